package autoscaling_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	"github.com/aws/aws-sdk-go-v2/service/autoscaling/types"

	simscaling "github.com/cutover/cutover/internal/sim/fakeaws/autoscaling"
	"github.com/cutover/cutover/internal/sim/fakeaws/cloud"
	"github.com/cutover/cutover/internal/sim/fakeaws/ecs/ecstest"
	"github.com/cutover/cutover/internal/sim/fakeaws/fixtures"
)

func TestLaunchingFirstLosesNoRequest(t *testing.T) {
	underBothFacts(t, func(t *testing.T, facts cloud.Facts) {
		for _, size := range []int32{1, 3} {
			f := newFixture(t, facts, fixtures.GroupSpec{Desired: &size})
			f.startUsers()
			f.must(f.startRefresh(f.version("v2", http.StatusOK), launchFirst()))
			ecstest.Equal(t, "has a start time while pending", f.refresh().StartTime != nil, facts.StartTimeWhilePending)
			f.advanceUntil(func() bool { return strings.Contains(f.instances(), "2 InService") })
			ecstest.Equal(t, "the group's version midway", *f.describe().LaunchTemplate.Version, "1")
			r := f.finish("Successful")
			ecstest.Equal(t, "still drains", strings.Contains(f.instances(), "1 Terminating"), facts.RefreshEndsWhileDraining)
			ecstest.Equal(t, "percentage", *r.PercentageComplete, 100)
			ecstest.Equal(t, "the group's version", *f.describe().LaunchTemplate.Version, "2")
			f.awaitInstances("2 InService" + strings.Repeat(", 2 InService", int(size)-1))
			if seen := f.users.Stop(); seen.Failed > 0 || seen.Saw("v1") == 0 || seen.Saw("v2") == 0 {
				t.Errorf("users saw %+v", seen)
			}
			f.assertRefreshEvents("Started", "Succeeded")
			t.Logf("%d instances took %v", size, r.EndTime.Sub(*r.StartTime))
		}
	})
}

func TestTerminatingFirstGivesAGroupOfOne503s(t *testing.T) {
	for _, preferences := range []*types.RefreshPreferences{nil, {MinHealthyPercentage: new(int32(100))}} {
		f := newFixture(t, cloud.Facts{}, fixtures.GroupSpec{})
		f.startUsers()
		f.must(f.startRefresh(f.version("v2", http.StatusOK), preferences))
		f.finish("Successful")
		if seen := f.users.Stop(); !strings.Contains(seen.FirstFailure, "503") || seen.Saw("v2") == 0 {
			t.Errorf("users saw %+v", seen)
		}
	}
}

func TestARefreshThatNeverGetsHealthyFailsAfterAnHour(t *testing.T) {
	for status, events := range map[types.InstanceRefreshStatus][]string{
		"Failed": {"Started", "Failed"}, "RollbackSuccessful": {"Started", "Rollback Started", "Rollback Succeeded"},
	} {
		f := newFixture(t, cloud.Facts{}, fixtures.GroupSpec{})
		preferences := launchFirst()
		preferences.AutoRollback = new(status != "Failed")
		f.must(f.startRefresh(f.version("bad", http.StatusInternalServerError), preferences))
		f.startUsers()
		for range 118 {
			f.sim.Advance(30 * time.Second)
			f.users.Await(2)
		}
		ecstest.Equal(t, "status after 59 minutes", f.refresh().Status, "InProgress")
		if r := f.finish(status); !strings.Contains(*r.StatusReason, "health checks") {
			t.Errorf("the reason is %q", *r.StatusReason)
		}
		ecstest.Equal(t, "lost requests", f.users.Counts().Failed, 0)
		f.awaitInstances("1 InService")
		f.assertRefreshEvents(events...)
	}
}

func TestARollbackRestoresReplacedAndScaledOutInstances(t *testing.T) {
	underBothFacts(t, func(t *testing.T, facts cloud.Facts) {
		f := newFixture(t, facts, fixtures.GroupSpec{Desired: new(int32(2)), Hook: "check", HookTimeout: 30 * time.Second})
		f.startUsers()
		var waited bool
		f.sim.WatchRefreshSteps(func(step simscaling.Step) {
			waited = waited || step.Status == "RollbackInProgress" && step.State == "Pending:Wait"
		})
		f.must(f.startRefresh(f.version("v2", http.StatusOK), launchFirst()))
		f.awaitInstances("1 InService, 2 InService, 2 Pending:Wait")
		f.scale(3)
		f.awaitInstances("1 InService, 2 InService, 2 Pending:Wait, 2 Pending:Wait")
		f.must(f.rollBack())
		ecstest.Equal(t, "waiting instances stay", strings.Contains(f.instances(), "2 Pending:Wait"), !facts.RollbackTerminatesPending)
		ecstest.Refused(t, f.rollBack(), "ActiveInstanceRefreshNotFound", "web")
		r := f.finish("RollbackSuccessful")
		ecstest.Equal(t, "percentage", *r.PercentageComplete, 0)
		ecstest.Equal(t, "has details", r.RollbackDetails.RollbackStartTime != nil, true)
		ecstest.Equal(t, "the rollback's instances waited", waited, !facts.RollbackSkipsLaunchHooks)
		f.awaitInstances("1 InService, 1 InService, 1 InService")
		ecstest.Equal(t, "lost requests", f.users.Stop().Failed, 0)
	})
}

func TestCancellingKeepsTheNewInstanceButNotItsVersion(t *testing.T) {
	f := newFixture(t, cloud.Facts{}, fixtures.GroupSpec{})
	f.must(f.startRefresh(f.version("v2", http.StatusOK), launchFirst()))
	f.awaitInstances("1 InService, 2 Pending")
	f.must(f.cancel())
	ecstest.Equal(t, "status", f.refresh().Status, "Cancelling")
	f.finish("Cancelled")
	f.awaitInstances("2 InService")
	ecstest.Equal(t, "the group's version", *f.describe().LaunchTemplate.Version, "1")
}

func TestSkipMatchingReplacesNothingAndHistoryPagesNewestFirst(t *testing.T) {
	f := newFixture(t, cloud.Facts{}, fixtures.GroupSpec{})
	before := *f.describe().Instances[0].InstanceId
	var want, got []string
	for range 3 {
		f.must(f.startRefresh(nil, &types.RefreshPreferences{SkipMatching: new(true), BakeTime: new(int32(60))}))
		f.sim.Advance(time.Minute)
		ecstest.Equal(t, "status", f.refresh().Status, "Baking")
		want = append([]string{*f.finish("Successful").InstanceRefreshId}, want...)
	}
	ecstest.Equal(t, "instance", *f.describe().Instances[0].InstanceId, before)
	pages := autoscaling.NewDescribeInstanceRefreshesPaginator(f.api, &autoscaling.DescribeInstanceRefreshesInput{AutoScalingGroupName: f.name, MaxRecords: new(int32(1))})
	for pages.HasMorePages() {
		page, err := pages.NextPage(t.Context())
		f.must(err)
		got = append(got, *page.InstanceRefreshes[0].InstanceRefreshId)
	}
	ecstest.Equal(t, "refreshes", got, want)
}

func TestAMixedPolicyPassesThroughARefresh(t *testing.T) {
	f := newFixture(t, cloud.Facts{}, fixtures.GroupSpec{Mixed: true})
	policy := f.describe().MixedInstancesPolicy
	policy.LaunchTemplate.LaunchTemplateSpecification = f.version("v2", http.StatusOK).LaunchTemplate
	f.must(f.startRefresh(&types.DesiredConfiguration{MixedInstancesPolicy: policy}, launchFirst()))
	f.finish("Successful")
	got := f.describe().MixedInstancesPolicy
	ecstest.Equal(t, "policy", fmt.Sprintln(f.instances(), *got.LaunchTemplate.LaunchTemplateSpecification.Version, *got.LaunchTemplate.Overrides[1].InstanceType,
		*got.InstancesDistribution.OnDemandPercentageAboveBaseCapacity), "2 InService 2 t3a.micro 50\n")
}

func TestRefreshesAreRefusedAsOnAWS(t *testing.T) {
	f := newFixture(t, cloud.Facts{}, fixtures.GroupSpec{Version: "$Latest"})
	desired := f.version("v2", http.StatusOK)
	ecstest.Refused(t, f.rollBack(), "ActiveInstanceRefreshNotFound", "web")
	ecstest.Refused(t, f.cancel(), "ActiveInstanceRefreshNotFound", "web")
	for why, preferences := range map[string]*types.RefreshPreferences{
		"$Latest":           launchFirst(),
		"must be specified": {MaxHealthyPercentage: new(int32(150))},
		"0 to 100":          {MinHealthyPercentage: new(int32(101))},
		"difference":        {MinHealthyPercentage: new(int32(50)), MaxHealthyPercentage: new(int32(200))},
	} {
		ecstest.Refused(t, f.startRefresh(desired, preferences), "ValidationError", why)
	}
	ecstest.Refused(t, f.startRefresh(nil, launchFirst()), "ValidationError", "DesiredConfiguration")
	f.must(f.startRefresh(desired, nil))
	ecstest.Refused(t, f.startRefresh(desired, nil), "InstanceRefreshInProgress", "already")
	ecstest.Refused(t, f.rollBack(), "IrreversibleInstanceRefresh", "$Latest")
	_, err := f.api.UpdateAutoScalingGroup(t.Context(), &autoscaling.UpdateAutoScalingGroupInput{AutoScalingGroupName: f.name, LaunchTemplate: desired.LaunchTemplate})
	ecstest.Refused(t, err, "ValidationError", "active instance refresh")
}
