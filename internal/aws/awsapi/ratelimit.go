package awsapi

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	awsmiddleware "github.com/aws/aws-sdk-go-v2/aws/middleware"
	"github.com/aws/smithy-go/middleware"
	"golang.org/x/time/rate"

	"github.com/cutover/cutover/internal/install"
	"github.com/cutover/cutover/internal/lib/clock"
	"github.com/cutover/cutover/internal/lib/fault"
	"github.com/cutover/cutover/internal/lib/priority"
)

// quota is an AWS rate limit that all callers in an account and region share, including Terraform.
type quota struct {
	service string
	// operationPrefixes selects the operations that count against the quota, by the start of their names.
	operationPrefixes []string
	burst, perSecond  float64
	// deployShare and recordShare are the fractions of the quota that each function's sweep may use.
	deployShare, recordShare float64
}

// ECS and EC2 publish their limits, and those of Elastic Load Balancing are widely reported. The other services publish none
// for these calls, so their figures are cautious guesses.
var quotas = []quota{
	// A sweep registers task definitions only for waiting releases, so it may use this whole quota. Other callers get their
	// turn between sweeps.
	{"ECS", []string{"RegisterTaskDefinition"}, 20, 1, 1, 0},
	{"ECS", []string{"DescribeTaskDefinition"}, 50, 20, 0.65, 0.1},
	{"ECS", []string{"DescribeService", "ListServiceDeployments"}, 100, 20, 0.25, 0.25},
	{"ECS", []string{"ListTasks", "DescribeTasks"}, 100, 20, 0.5, 0},
	{"Elastic Load Balancing v2", []string{"Describe"}, 40, 10, 0.25, 0.25},
	{"ECR", []string{"DescribeImages"}, 100, 20, 0.65, 0},
	{"EC2", []string{"Describe"}, 100, 20, 0.25, 0.25},
	{"Auto Scaling", []string{"Describe"}, 100, 20, 0.2, 0.3},
	{"CodeDeploy", []string{"Get", "List", "BatchGet"}, 200, 40, 0.2, 0.3},
}

// WithRateLimits returns a connection on which a sweep stays within the binary's share of each quota. Calls that are caused by
// an event are few and urgent, so they never wait.
func (c Connection) WithRateLimits(binary string) Connection {
	if c.NoRateLimits {
		return c
	}
	limiters := make([]*rate.Limiter, len(quotas))
	for i, q := range quotas {
		share := q.deployShare
		if binary != install.BinaryDeploy {
			share = q.recordShare
		}
		limiters[i] = rate.NewLimiter(rate.Limit(q.perSecond*share), int(q.burst*share))
	}
	limit := middleware.FinalizeMiddlewareFunc("cutoverRateLimit", func(ctx context.Context, in middleware.FinalizeInput, next middleware.FinalizeHandler) (middleware.FinalizeOutput, middleware.Metadata, error) {
		i := slices.IndexFunc(quotas, func(q quota) bool { return priority.IsBackground(ctx) && q.covers(ctx) })
		if i >= 0 {
			if err := waitForToken(ctx, c.Clock, limiters[i]); err != nil {
				return middleware.FinalizeOutput{}, middleware.Metadata{}, err
			}
		}
		return next.HandleFinalize(ctx, in)
	})
	c.Config = withOption(c.Config, func(stack *middleware.Stack) error {
		// The limiter runs inside the SDK's retry loop, so that every attempt is counted.
		return stack.Finalize.Add(limit, middleware.After)
	})
	return c
}

func (q quota) covers(ctx context.Context) bool {
	return awsmiddleware.GetServiceID(ctx) == q.service &&
		slices.ContainsFunc(q.operationPrefixes, func(prefix string) bool { return strings.HasPrefix(awsmiddleware.GetOperationName(ctx), prefix) })
}

func waitForToken(ctx context.Context, c clock.Clock, limiter *rate.Limiter) error {
	now := c.Now()
	reservation := limiter.ReserveN(now, 1)
	delay := reservation.DelayFrom(now)
	if deadline, ok := ctx.Deadline(); !reservation.OK() || ok && delay > time.Until(deadline) {
		reservation.CancelAt(now)
		return fmt.Errorf("the sweep has used its part of AWS's quota: %w", fault.ErrThrottled)
	}
	if delay == 0 {
		return nil
	}
	return c.Sleep(ctx, delay)
}

func withOption(cfg aws.Config, option func(*middleware.Stack) error) aws.Config {
	cfg.APIOptions = append(slices.Clip(cfg.APIOptions), option)
	return cfg
}
