// Package awsapi holds what every AWS adapter shares: the connection, the clock, rate limits, retries and the classification of
// errors.
package awsapi

import (
	"context"
	"fmt"
	"net/http"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/arn"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/aws-sdk-go-v2/config"

	"github.com/cutover/cutover/internal/lib/clock"
)

// callTimeout ends a hanging call early enough that there is still time to retry it.
const callTimeout = 10 * time.Second

// Connection is an SDK config together with a clock that follows AWS's time.
type Connection struct {
	Config aws.Config
	Clock  clock.Clock
	// LocalClock is the uncorrected clock. It never jumps, so use it to measure durations.
	LocalClock clock.Clock
	// NoRateLimits makes WithRateLimits do nothing. Set it for an endpoint that has no quotas, such as the simulator.
	NoRateLimits bool
}

// HTTPClient returns a client that times calls out, and keeps enough idle connections for many concurrent calls.
func HTTPClient() *awshttp.BuildableClient {
	return awshttp.NewBuildableClient().WithTimeout(callTimeout).WithTransportOptions(func(t *http.Transport) {
		t.MaxIdleConnsPerHost = 64
	})
}

// Connect returns a connection that is configured by the standard AWS environment variables and files.
func Connect(ctx context.Context) (Connection, error) {
	cfg, err := config.LoadDefaultConfig(ctx, config.WithHTTPClient(HTTPClient()))
	if err != nil {
		return Connection{}, fmt.Errorf("load the AWS settings: %w", err)
	}
	return NewConnection(cfg, clock.System{}), nil
}

// NewConnection returns a connection for an SDK config. Its Clock is the local clock, corrected by AWS's replies.
func NewConnection(cfg aws.Config, local clock.Clock) Connection {
	corrected := &serverClock{Clock: local}
	return Connection{Config: withOption(cfg, corrected.addMiddleware), Clock: corrected, LocalClock: local}
}

// InRegionOf returns the config with which to call a resource: cfg, switched to the resource's region if nameOrARN is an ARN
// that has one.
func InRegionOf(cfg aws.Config, nameOrARN string) aws.Config {
	if parsed, err := arn.Parse(nameOrARN); err == nil && parsed.Region != "" {
		cfg.Region = parsed.Region
	}
	return cfg
}
