package server

import (
	"context"
	"testing"
	"time"

	elb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"

	"github.com/cutover/cutover/internal/aws/awsapi"
	"github.com/cutover/cutover/internal/handler"
	"github.com/cutover/cutover/internal/install"
	"github.com/cutover/cutover/internal/lib/priority"
	"github.com/cutover/cutover/internal/sim/fakeaws"
)

// stillClock counts the waits that are asked of it.
type stillClock struct{ sleeps int }

func (*stillClock) Now() time.Time { return time.Unix(1e9, 0) }

func (c *stillClock) Sleep(context.Context, time.Duration) error {
	c.sleeps++
	return nil
}

func TestAnUnpacedSweepNeverWaits(t *testing.T) {
	account := must(fakeaws.Start(fakeaws.Options{InMemory: true}))
	defer account.Close()
	sweep := func(env handler.Env) (handler.Handler, error) {
		client := elb.NewFromConfig(env.AWS.WithRateLimits(install.BinaryDeploy).Config)
		for range 20 {
			must(client.DescribeTargetGroups(priority.Background(t.Context()), nil))
		}
		return nil, nil
	}
	sleeps := func(wire handler.Factory) int {
		clock := &stillClock{}
		must(wire(handler.Env{AWS: awsapi.Connection{Config: account.AWSConfig("deploy"), Clock: clock}}))
		return clock.sleeps
	}
	if paced, unpaced := sleeps(sweep), sleeps(Unpaced(sweep)); paced == 0 || unpaced > 0 {
		t.Errorf("it waits %d times as it is, and %d times unpaced", paced, unpaced)
	}
}
