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

// ringsOnlyAfter wants no alarm for so many minutes, and these three minutes later.
func ringsOnlyAfter(r *harness.Harness, alarms *sandbox.Alarms, minutes int, want ...string) {
	r.T.Helper()
	r.Advance(time.Duration(minutes) * time.Minute)
	if got := alarms.Fired(); len(got) > 0 {
		r.T.Errorf("%v rang within %d minutes", got, minutes)
	}
	r.Advance(3 * time.Minute)
	if got := alarms.Fired(); !slices.Equal(got, want) {
		r.T.Errorf("%v rang, want %v", got, want)
	}
}

func TestANewStackRingsOnlyIfItNeverSweeps(t *testing.T) {
	t.Parallel()
	r := harness.New(t, fakeaws.Options{})
	alarms := r.WatchAlarms()
	dropEvents(r, "aws.events")
	r.Install(harness.Settings)
	if lost := r.Stack("cutover").Undelivered; len(lost) > 0 {
		t.Errorf("%v fired before they were permitted to", lost)
	}
	ringsOnlyAfter(r, alarms, 9, "deploy-sweep-stopped", "record-sweep-stopped")
}

func TestAPushThatKeepsFailingIsADeadLetter(t *testing.T) {
	t.Parallel()
	r := harness.New(t, fakeaws.Options{})
	api := r.Service(fixtures.Spec{})
	alarms := r.WatchAlarms()
	r.Install(harness.Settings)
	r.ExpectErrors()
	breakCalls(r, "DescribeServices", gateway.Fault{Refuse: wire.Errorf("ClientException", "no")})
	api.Push("v2")
	ringsOnlyAfter(r, alarms, 2, "dead-letters")
}
