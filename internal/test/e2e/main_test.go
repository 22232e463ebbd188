// Package e2e tests the real function binaries in the simulator.
package e2e

import (
	"bytes"
	"flag"
	"runtime"
	"strconv"
	"testing"
	"time"

	"github.com/cutover/cutover/internal/sim/fakeaws"
	"github.com/cutover/cutover/internal/sim/fakeaws/cloud"
	"github.com/cutover/cutover/internal/sim/fakeaws/fixtures"
	"github.com/cutover/cutover/internal/sim/fakeaws/gateway"
	"github.com/cutover/cutover/internal/sim/fakeaws/wire"
	"github.com/cutover/cutover/internal/test/harness"
)

func TestMain(m *testing.M) {
	// A check that fails waits out its timeout, which takes no CPU. The command line still has the last word.
	_ = flag.Set("test.parallel", strconv.Itoa(4*runtime.GOMAXPROCS(0)))
	harness.Main(m, harness.EveryGrantUsed(usedByAWS...))
}

// usedByAWS are the actions that no function calls itself, because AWS does so under the function's role.
var usedByAWS = []string{
	// Lambda writes the logs.
	"logs:CreateLogStream", "logs:PutLogEvents",
	// Lambda attaches the hook to the VPC.
	"ec2:CreateNetworkInterface", "ec2:DeleteNetworkInterface", "ec2:DescribeNetworkInterfaces",
	"ec2:DescribeSubnets", "ec2:AssignPrivateIpAddresses", "ec2:UnassignPrivateIpAddresses",
	// Lambda sends an event that kept failing to the dead-letter queue.
	"sqs:SendMessage",
	// SNS, Secrets Manager and SSM use a customer's key.
	"kms:Decrypt", "kms:GenerateDataKey",
}

// installed returns a running service that cutover has swept once.
func installed(t *testing.T, spec fixtures.Spec, settings string) (*harness.Harness, *harness.Service) {
	t.Parallel()
	r := harness.New(t, fakeaws.Options{})
	return r, install(r, spec, settings)
}

func install(r *harness.Harness, spec fixtures.Spec, settings string) *harness.Service {
	api := r.Service(spec)
	r.Install(settings)
	r.Sweep()
	return api
}

func dropEvents(r *harness.Harness, source string) {
	r.SetDelivery(func(event cloud.Event, _ string) []time.Duration {
		if event.Source == source {
			return nil
		}
		return []time.Duration{time.Second}
	})
}

// breakCalls gives the fault to every call of an operation by cutover, until mend is called.
func breakCalls(r *harness.Harness, operation string, fault gateway.Fault) (mend func()) {
	return r.Intercept(func(call *wire.Call) gateway.Fault {
		if call.Operation == operation && call.Caller != "user" {
			return fault
		}
		return gateway.Fault{}
	})
}

func containsJSON(body []byte, text string) bool { return bytes.Contains(body, []byte(`"`+text+`"`)) }
