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

// bucket is a quota that everything in an account and region draws on, Terraform included.
type bucket struct {
	service string
	// operations holds the starts of their names.
	operations       []string
	burst, perSecond float64
	// deploy and record are the parts of it that each function's sweep may take.
	deploy, record float64
}

// ECS and EC2 publish their figures, and the load balancer's are commonly reported. The rest give
// none for these calls, so theirs are cautious guesses.
var buckets = []bucket{
	// A sweep registers only for releases that wait, so it may take it all. Others get their turn between sweeps.
	{"ECS", []string{"RegisterTaskDefinition"}, 20, 1, 1, 0},
	{"ECS", []string{"DescribeTaskDefinition"}, 50, 20, 0.5, 0.1},
	{"ECS", []string{"DescribeService", "ListServiceDeployments"}, 100, 20, 0.25, 0.25},
	{"ECS", []string{"ListTasks", "DescribeTasks"}, 100, 20, 0.5, 0},
	{"Elastic Load Balancing v2", []string{"Describe"}, 40, 10, 0.25, 0.25},
	{"ECR", []string{"DescribeImages"}, 100, 20, 0.5, 0},
	{"EC2", []string{"Describe"}, 100, 20, 0.25, 0.25},
	{"Auto Scaling", []string{"Describe"}, 100, 20, 0.2, 0.3},
	{"CodeDeploy", []string{"Get", "List", "BatchGet"}, 200, 40, 0.2, 0.3},
}

// WithRateLimits returns a connection whose sweeps stay within the binary's part of each quota. Calls that
// an event prompts are few and urgent, and never wait.
func (c Connection) WithRateLimits(binary string) Connection {
	if c.NoRateLimits {
		return c
	}
	limiters := make([]*rate.Limiter, len(buckets))
	for i, b := range buckets {
		part := b.deploy
		if binary != install.BinaryDeploy {
			part = b.record
		}
		limiters[i] = rate.NewLimiter(rate.Limit(b.perSecond*part), int(b.burst*part))
	}
	limit := middleware.FinalizeMiddlewareFunc("cutoverPace", func(ctx context.Context, in middleware.FinalizeInput, next middleware.FinalizeHandler) (middleware.FinalizeOutput, middleware.Metadata, error) {
		i := slices.IndexFunc(buckets, func(b bucket) bool { return priority.IsBackground(ctx) && b.covers(ctx) })
		if i >= 0 {
			if err := waitForToken(ctx, c.Clock, limiters[i]); err != nil {
				return middleware.FinalizeOutput{}, middleware.Metadata{}, err
			}
		}
		return next.HandleFinalize(ctx, in)
	})
	c.Config = withOption(c.Config, func(stack *middleware.Stack) error {
		// After the retries, so that each try is counted.
		return stack.Finalize.Add(limit, middleware.After)
	})
	return c
}

func (b bucket) covers(ctx context.Context) bool {
	return awsmiddleware.GetServiceID(ctx) == b.service &&
		slices.ContainsFunc(b.operations, func(prefix string) bool { return strings.HasPrefix(awsmiddleware.GetOperationName(ctx), prefix) })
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
