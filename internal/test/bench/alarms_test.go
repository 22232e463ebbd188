package bench

import (
	"slices"
	"testing"
	"time"

	"github.com/cutover/cutover/internal/sim/fakeaws/gateway"
	"github.com/cutover/cutover/internal/sim/fakeaws/wire"
	"github.com/cutover/cutover/internal/sim/sandbox"
)

// watchAlarms starts evaluating the alarms. It lets one sweep run first, so that the alarms on missing sweeps have
// data, as they would in a running installation.
func (a *account) watchAlarms() *sandbox.Alarms {
	alarms := a.WatchAlarms()
	a.deliver(allEvents)
	a.advance(time.Minute)
	// Two quiet minutes let the API rate limits refill.
	a.deliver(noEvents)
	a.advance(2 * time.Minute)
	a.take()
	alarms.Reset()
	a.deliver(allEvents)
	return alarms
}

// This test is in this package because it needs the virtual clock: the SDK pauses between throttled tries.
func TestThrottlingFiresAnAlarmOnlyIfItLasts(t *testing.T) {
	inVirtualTime(t, layout{services: 1}, func(a *account) {
		alarms := a.watchAlarms()
		a.Intercept(func(call *wire.Call) gateway.Fault {
			if call.Operation == "DescribeServices" {
				return gateway.Fault{Refuse: wire.Errorf("ThrottlingException", "Rate exceeded")}
			}
			return gateway.Fault{}
		})
		a.push("api-000", "latest")
		a.advance(20 * time.Minute)
		if got := alarms.Fired(); len(got) > 0 {
			t.Errorf("%v fired within 20 minutes", got)
		}
		a.advance(10 * time.Minute)
		if got := alarms.Fired(); !slices.Equal(got, []string{"sweep-throttled"}) {
			t.Errorf("%v fired", got)
		}
	})
}
