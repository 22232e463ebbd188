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
	// throttleRounds is how often a throttled read is made. Each round includes the SDK's own retries.
	throttleRounds  = 3
	throttleBackoff = time.Second
)

// AllCalls is the condition for WithThrottleRetries that accepts every call.
func AllCalls(context.Context) bool { return true }

// WithThrottleRetries returns a connection that keeps retrying a throttled read after the SDK has given up, if when accepts the
// call's context. A reconcile makes several reads against shared quotas, and giving up on one read wastes the quota that the
// others used.
func (c Connection) WithThrottleRetries(when func(context.Context) bool) Connection {
	retryThrottled := middleware.InitializeMiddlewareFunc("cutoverThrottleRetries", func(ctx context.Context, in middleware.InitializeInput, next middleware.InitializeHandler) (middleware.InitializeOutput, middleware.Metadata, error) {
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
