package e2e

import (
	"slices"
	"testing"
	"time"

	"github.com/cutover/cutover/internal/sim/fakeaws"
	"github.com/cutover/cutover/internal/sim/fakeaws/fixtures"
	"github.com/cutover/cutover/internal/sim/fakeaws/gateway"
	"github.com/cutover/cutover/internal/sim/fakeaws/wire"
	"github.com/cutover/cutover/internal/sim/sandbox"
	"github.com/cutover/cutover/internal/test/harness"
)

// assertAlarmsFireAfter fails the test if any alarm fires within the given minutes, or unless exactly the wanted alarms
// have fired three minutes later.
func assertAlarmsFireAfter(h *harness.Harness, alarms *sandbox.Alarms, minutes int, want ...string) {
	h.T.Helper()
	h.Advance(time.Duration(minutes) * time.Minute)
	if got := alarms.Fired(); len(got) > 0 {
		h.T.Errorf("%v fired within %d minutes", got, minutes)
	}
	h.Advance(3 * time.Minute)
	if got := alarms.Fired(); !slices.Equal(got, want) {
		h.T.Errorf("%v fired, want %v", got, want)
	}
}

func TestANewStackFiresAlarmsOnlyIfItNeverSweeps(t *testing.T) {
	t.Parallel()
	h := harness.New(t, fakeaws.Options{})
	alarms := h.WatchAlarms()
	dropEvents(h, "aws.events")
	h.Install(harness.Settings)
	if lost := h.Stack("cutover").LostFirstEvents; len(lost) > 0 {
		t.Errorf("%v fired before they were permitted to", lost)
	}
	assertAlarmsFireAfter(h, alarms, 9, "deploy-sweep-stopped", "record-sweep-stopped")
}

func TestAPushThatKeepsFailingIsADeadLetter(t *testing.T) {
	t.Parallel()
	h := harness.New(t, fakeaws.Options{})
	api := h.Service(fixtures.Spec{})
	alarms := h.WatchAlarms()
	h.Install(harness.Settings)
	h.ExpectErrors()
	breakCalls(h, "DescribeServices", gateway.Fault{Refuse: wire.Errorf("ClientException", "no")})
	api.Push("v2")
	assertAlarmsFireAfter(h, alarms, 2, "dead-letters")
}
