package bench

import (
	"slices"
	"testing"
	"time"

	"github.com/cutover/cutover/internal/sim/fakeaws/gateway"
	"github.com/cutover/cutover/internal/sim/fakeaws/wire"
	"github.com/cutover/cutover/internal/sim/sandbox"
)

// watchAlarms begins with a sweep, as the alarms on silence would find in an installation that is running.
func (a *account) watchAlarms() *sandbox.Alarms {
	alarms := a.WatchAlarms()
	a.deliver(all)
	a.pass(time.Minute)
	// The quotas refill.
	a.deliver(none)
	a.pass(2 * time.Minute)
	a.take()
	alarms.Reset()
	a.deliver(all)
	return alarms
}

// It is here for the virtual clock, as the SDK pauses between throttled tries.
func TestThrottlingRingsOnlyIfItLasts(t *testing.T) {
	virtually(t, layout{services: 1}, func(a *account) {
		alarms := a.watchAlarms()
		a.Intercept(func(call *wire.Call) gateway.Fault {
			if call.Operation == "DescribeServices" {
				return gateway.Fault{Refuse: wire.Errorf("ThrottlingException", "Rate exceeded")}
			}
			return gateway.Fault{}
		})
		a.push("api-000", "latest")
		a.pass(20 * time.Minute)
		if got := alarms.Fired(); len(got) > 0 {
			t.Errorf("%v rang within 20 minutes", got)
		}
		a.pass(10 * time.Minute)
		if got := alarms.Fired(); !slices.Equal(got, []string{"sweep-throttled"}) {
			t.Errorf("%v rang", got)
		}
	})
}
