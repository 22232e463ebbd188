package e2e

import (
	"slices"
	"testing"
	"time"

	"github.com/cutover/cutover/internal/rig"
	"github.com/cutover/cutover/internal/sandbox"
	"github.com/cutover/cutover/internal/sim"
	"github.com/cutover/cutover/internal/sim/blueprint"
	"github.com/cutover/cutover/internal/sim/gateway"
	"github.com/cutover/cutover/internal/sim/wire"
)

// ringsOnlyAfter wants no alarm for so many minutes, and these three minutes later.
func ringsOnlyAfter(r *rig.Rig, alarms *sandbox.Alarms, minutes int, want ...string) {
	r.T.Helper()
	r.Advance(time.Duration(minutes) * time.Minute)
	if got := alarms.Rung(); len(got) > 0 {
		r.T.Errorf("%v rang within %d minutes", got, minutes)
	}
	r.Advance(3 * time.Minute)
	if got := alarms.Rung(); !slices.Equal(got, want) {
		r.T.Errorf("%v rang, want %v", got, want)
	}
}

func TestANewStackRingsOnlyIfItNeverSweeps(t *testing.T) {
	t.Parallel()
	r := rig.New(t, sim.Options{})
	alarms := r.WatchAlarms()
	dropEvents(r, "aws.events")
	r.Install(rig.Settings)
	if lost := r.Stack("cutover").Undelivered; len(lost) > 0 {
		t.Errorf("%v fired before they were permitted to", lost)
	}
	ringsOnlyAfter(r, alarms, 9, "deploy-sweep-stopped", "record-sweep-stopped")
}

func TestAPushThatKeepsFailingIsADeadLetter(t *testing.T) {
	t.Parallel()
	r := rig.New(t, sim.Options{})
	api := r.Service(blueprint.Spec{})
	alarms := r.WatchAlarms()
	r.Install(rig.Settings)
	r.ExpectErrors()
	breakCalls(r, "DescribeServices", gateway.Fault{Refuse: wire.Errorf("ClientException", "no")})
	api.Push("v2")
	ringsOnlyAfter(r, alarms, 2, "dead-letters")
}
