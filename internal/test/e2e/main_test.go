// Package e2e runs the real function binaries against the simulator, from a push or a command to what users and the
// record show.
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
	// A failing check waits for its timeout without using the CPU, so more tests than cores can run at once. A
	// -parallel flag on the command line overrides this.
	_ = flag.Set("test.parallel", strconv.Itoa(4*runtime.GOMAXPROCS(0)))
	harness.Main(m, harness.EveryGrantUsed(usedByAWS...))
}

// usedByAWS are the granted actions that no function calls itself, because AWS calls them under the function's role.
var usedByAWS = []string{
	// Lambda writes the logs.
	"logs:CreateLogStream", "logs:PutLogEvents",
	// Lambda attaches the probe to the VPC.
	"ec2:CreateNetworkInterface", "ec2:DeleteNetworkInterface", "ec2:DescribeNetworkInterfaces",
	"ec2:DescribeSubnets", "ec2:AssignPrivateIpAddresses", "ec2:UnassignPrivateIpAddresses",
	// Lambda sends an event that kept failing to the dead-letter queue.
	"sqs:SendMessage",
	// SNS, Secrets Manager and SSM use a customer managed KMS key.
	"kms:Decrypt", "kms:GenerateDataKey",
}

// installed marks the test as parallel, and returns a new harness with a running service that cutover has swept once.
func installed(t *testing.T, spec fixtures.Spec, settings string) (*harness.Harness, *harness.Service) {
	t.Parallel()
	h := harness.New(t, fakeaws.Options{})
	return h, install(h, spec, settings)
}

func install(h *harness.Harness, spec fixtures.Spec, settings string) *harness.Service {
	api := h.Service(spec)
	h.Install(settings)
	h.Sweep()
	return api
}

func dropEvents(h *harness.Harness, source string) {
	h.SetDelivery(func(event cloud.Event, _ string) []time.Duration {
		if event.Source == source {
			return nil
		}
		return []time.Duration{time.Second}
	})
}

// breakCalls applies the fault to every call of the operation, except the test's own calls, until restore is called.
func breakCalls(h *harness.Harness, operation string, fault gateway.Fault) (restore func()) {
	return h.Intercept(func(call *wire.Call) gateway.Fault {
		if call.Operation == operation && call.Caller != "user" {
			return fault
		}
		return gateway.Fault{}
	})
}

func containsJSON(body []byte, text string) bool { return bytes.Contains(body, []byte(`"`+text+`"`)) }
