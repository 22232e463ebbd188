// Package awsapi is what every AWS adapter shares: the connection, the clock and the meaning of errors.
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

// callTimeout ends a call that hangs while there is still time to try again.
const callTimeout = 10 * time.Second

// Connection is a way to call AWS, and the time as AWS tells it.
type Connection struct {
	Config aws.Config
	Clock  clock.Clock
	// LocalClock is the clock that Clock corrects. It never jumps, so it is the one to measure time by.
	LocalClock clock.Clock
	// NoRateLimits makes WithRateLimits do nothing. It is for an endpoint that has no quotas to share.
	NoRateLimits bool
}

// HTTPClient suits many calls at once.
func HTTPClient() *awshttp.BuildableClient {
	return awshttp.NewBuildableClient().WithTimeout(callTimeout).WithTransportOptions(func(t *http.Transport) {
		t.MaxIdleConnsPerHost = 64
	})
}

// Connect uses the standard AWS environment.
func Connect(ctx context.Context) (Connection, error) {
	cfg, err := config.LoadDefaultConfig(ctx, config.WithHTTPClient(HTTPClient()))
	if err != nil {
		return Connection{}, fmt.Errorf("load the AWS settings: %w", err)
	}
	return NewConnection(cfg, clock.System{}), nil
}

// NewConnection takes a ready config, and a local clock to correct by AWS's replies.
func NewConnection(cfg aws.Config, local clock.Clock) Connection {
	corrected := &serverClock{Clock: local}
	return Connection{Config: withOption(cfg, corrected.addMiddleware), Clock: corrected, LocalClock: local}
}

// InRegionOf returns the config for calling a resource, which is another region's if its ARN says so.
func InRegionOf(cfg aws.Config, nameOrARN string) aws.Config {
	if parsed, err := arn.Parse(nameOrARN); err == nil && parsed.Region != "" {
		cfg.Region = parsed.Region
	}
	return cfg
}
