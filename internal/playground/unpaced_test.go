package playground

import (
	"context"
	"testing"
	"time"

	elb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"

	"github.com/cutover/cutover/internal/fleet"
	"github.com/cutover/cutover/internal/function"
	"github.com/cutover/cutover/internal/install"
	"github.com/cutover/cutover/internal/platform/awsapi"
	"github.com/cutover/cutover/internal/sim"
)

// stillClock counts the waits that are asked of it.
type stillClock struct{ sleeps int }

func (*stillClock) Now() time.Time { return time.Unix(1e9, 0) }

func (c *stillClock) Sleep(context.Context, time.Duration) error {
	c.sleeps++
	return nil
}

func TestAnUnpacedSweepNeverWaits(t *testing.T) {
	account := must(sim.Start(sim.Options{InMemory: true}))
	defer account.Close()
	sweep := func(env function.Env) (function.Handler, error) {
		client := elb.NewFromConfig(env.AWS.Paced(install.BinaryDeploy).Config)
		for range 20 {
			must(client.DescribeTargetGroups(fleet.AsSweep(t.Context()), nil))
		}
		return nil, nil
	}
	sleeps := func(wire function.Wire) int {
		clock := &stillClock{}
		must(wire(function.Env{AWS: awsapi.Connection{Config: account.AWSConfig("deploy"), Clock: clock}}))
		return clock.sleeps
	}
	if paced, unpaced := sleeps(sweep), sleeps(Unpaced(sweep)); paced == 0 || unpaced > 0 {
		t.Errorf("it waits %d times as it is, and %d times unpaced", paced, unpaced)
	}
}
