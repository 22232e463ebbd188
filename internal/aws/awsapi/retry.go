package awsapi

import (
	"context"
	"slices"
	"strings"
	"time"

	awsmiddleware "github.com/aws/aws-sdk-go-v2/aws/middleware"
	"github.com/aws/aws-sdk-go-v2/aws/retry"
	"github.com/aws/smithy-go/middleware"

	"github.com/cutover/cutover/internal/lib/clock"
)

const (
	// throttleRounds each hold the SDK's own tries.
	throttleRounds  = 3
	throttleBackoff = time.Second
)

// AllCalls is for Patient.
func AllCalls(context.Context) bool { return true }

// WithThrottleRetries returns a connection that goes on with a throttled read after the SDK would give up, where
// the context asks for that. A look is several reads on shared quotas, and giving up on one wastes
// what the others have taken.
func (c Connection) WithThrottleRetries(when func(context.Context) bool) Connection {
	retryThrottled := middleware.InitializeMiddlewareFunc("cutoverPatience", func(ctx context.Context, in middleware.InitializeInput, next middleware.InitializeHandler) (middleware.InitializeOutput, middleware.Metadata, error) {
		for round := 1; ; round++ {
			out, metadata, err := next.HandleInitialize(ctx, in)
			throttled := err != nil && retry.IsErrorThrottles(retry.DefaultThrottles).IsErrorThrottle(err).Bool()
			if !throttled || round == throttleRounds || !isRead(ctx) || !when(ctx) || c.Clock.Sleep(ctx, clock.Backoff(throttleBackoff, round)) != nil {
				return out, metadata, err
			}
		}
	})
	c.Config = withOption(c.Config, func(stack *middleware.Stack) error { return stack.Initialize.Add(retryThrottled, middleware.After) })
	return c
}

func isRead(ctx context.Context) bool {
	operation := awsmiddleware.GetOperationName(ctx)
	return slices.ContainsFunc([]string{"Describe", "List", "Get", "BatchGet"}, func(verb string) bool { return strings.HasPrefix(operation, verb) })
}
