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
	eitherWay(t, func(t *testing.T, facts cloud.Facts) {
		for _, size := range []int32{1, 3} {
			s := newScene(t, facts, fixtures.GroupSpec{Desired: &size})
			s.admitUsers()
			s.must(s.start(s.version("v2", http.StatusOK), launchFirst()))
			ecstest.Equal(t, "has a start time while pending", s.refresh().StartTime != nil, facts.StartTimeWhilePending)
			s.until(func() bool { return strings.Contains(s.fleet(), "2 InService") })
			ecstest.Equal(t, "the group's version midway", *s.describe().LaunchTemplate.Version, "1")
			r := s.finish("Successful")
			ecstest.Equal(t, "still drains", strings.Contains(s.fleet(), "1 Terminating"), facts.RefreshEndsWhileDraining)
			ecstest.Equal(t, "percentage", *r.PercentageComplete, 100)
			ecstest.Equal(t, "the group's version", *s.describe().LaunchTemplate.Version, "2")
			s.becomes("2 InService" + strings.Repeat(", 2 InService", int(size)-1))
			if seen := s.users.Stop(); seen.Failed > 0 || seen.Saw("v1") == 0 || seen.Saw("v2") == 0 {
				t.Errorf("users saw %+v", seen)
			}
			s.refreshEvents("Started", "Succeeded")
			t.Logf("%d instances took %v", size, r.EndTime.Sub(*r.StartTime))
		}
	})
}

func TestTerminatingFirstGivesAGroupOfOne503s(t *testing.T) {
	for _, preferences := range []*types.RefreshPreferences{nil, {MinHealthyPercentage: new(int32(100))}} {
		s := newScene(t, cloud.Facts{}, fixtures.GroupSpec{})
		s.admitUsers()
		s.must(s.start(s.version("v2", http.StatusOK), preferences))
		s.finish("Successful")
		if seen := s.users.Stop(); !strings.Contains(seen.FirstFailure, "503") || seen.Saw("v2") == 0 {
			t.Errorf("users saw %+v", seen)
		}
	}
}

func TestARefreshThatNeverGetsHealthyFailsAfterAnHour(t *testing.T) {
	for status, events := range map[types.InstanceRefreshStatus][]string{
		"Failed": {"Started", "Failed"}, "RollbackSuccessful": {"Started", "Rollback Started", "Rollback Succeeded"},
	} {
		s := newScene(t, cloud.Facts{}, fixtures.GroupSpec{})
		preferences := launchFirst()
		preferences.AutoRollback = new(status != "Failed")
		s.must(s.start(s.version("bad", http.StatusInternalServerError), preferences))
		s.admitUsers()
		for range 118 {
			s.sim.Advance(30 * time.Second)
			s.users.Await(2)
		}
		ecstest.Equal(t, "status after 59 minutes", s.refresh().Status, "InProgress")
		if r := s.finish(status); !strings.Contains(*r.StatusReason, "health checks") {
			t.Errorf("the reason is %q", *r.StatusReason)
		}
		ecstest.Equal(t, "lost requests", s.users.Counts().Failed, 0)
		s.becomes("1 InService")
		s.refreshEvents(events...)
	}
}

func TestARollbackRestoresReplacedAndScaledOutInstances(t *testing.T) {
	eitherWay(t, func(t *testing.T, facts cloud.Facts) {
		s := newScene(t, facts, fixtures.GroupSpec{Desired: new(int32(2)), Hook: "check", HookTimeout: 30 * time.Second})
		s.admitUsers()
		var waited bool
		s.sim.WatchRefreshSteps(func(step simscaling.Step) {
			waited = waited || step.Status == "RollbackInProgress" && step.State == "Pending:Wait"
		})
		s.must(s.start(s.version("v2", http.StatusOK), launchFirst()))
		s.becomes("1 InService, 2 InService, 2 Pending:Wait")
		s.scale(3)
		s.becomes("1 InService, 2 InService, 2 Pending:Wait, 2 Pending:Wait")
		s.must(s.rollBack())
		ecstest.Equal(t, "waiting instances stay", strings.Contains(s.fleet(), "2 Pending:Wait"), !facts.RollbackEndsWaiting)
		ecstest.Refused(t, s.rollBack(), "ActiveInstanceRefreshNotFound", "web")
		r := s.finish("RollbackSuccessful")
		ecstest.Equal(t, "percentage", *r.PercentageComplete, 0)
		ecstest.Equal(t, "has details", r.RollbackDetails.RollbackStartTime != nil, true)
		ecstest.Equal(t, "the rollback's instances waited", waited, !facts.RollbackSkipsLaunchHooks)
		s.becomes("1 InService, 1 InService, 1 InService")
		ecstest.Equal(t, "lost requests", s.users.Stop().Failed, 0)
	})
}

func TestCancellingKeepsTheNewInstanceButNotItsVersion(t *testing.T) {
	s := newScene(t, cloud.Facts{}, fixtures.GroupSpec{})
	s.must(s.start(s.version("v2", http.StatusOK), launchFirst()))
	s.becomes("1 InService, 2 Pending")
	s.must(s.cancel())
	ecstest.Equal(t, "status", s.refresh().Status, "Cancelling")
	s.finish("Cancelled")
	s.becomes("2 InService")
	ecstest.Equal(t, "the group's version", *s.describe().LaunchTemplate.Version, "1")
}

func TestSkipMatchingReplacesNothingAndHistoryPagesNewestFirst(t *testing.T) {
	s := newScene(t, cloud.Facts{}, fixtures.GroupSpec{})
	before := *s.describe().Instances[0].InstanceId
	var want, got []string
	for range 3 {
		s.must(s.start(nil, &types.RefreshPreferences{SkipMatching: new(true), BakeTime: new(int32(60))}))
		s.sim.Advance(time.Minute)
		ecstest.Equal(t, "status", s.refresh().Status, "Baking")
		want = append([]string{*s.finish("Successful").InstanceRefreshId}, want...)
	}
	ecstest.Equal(t, "instance", *s.describe().Instances[0].InstanceId, before)
	pages := autoscaling.NewDescribeInstanceRefreshesPaginator(s.api, &autoscaling.DescribeInstanceRefreshesInput{AutoScalingGroupName: s.name, MaxRecords: new(int32(1))})
	for pages.HasMorePages() {
		page, err := pages.NextPage(t.Context())
		s.must(err)
		got = append(got, *page.InstanceRefreshes[0].InstanceRefreshId)
	}
	ecstest.Equal(t, "refreshes", got, want)
}

func TestAMixedPolicyPassesThroughARefresh(t *testing.T) {
	s := newScene(t, cloud.Facts{}, fixtures.GroupSpec{Mixed: true})
	policy := s.describe().MixedInstancesPolicy
	policy.LaunchTemplate.LaunchTemplateSpecification = s.version("v2", http.StatusOK).LaunchTemplate
	s.must(s.start(&types.DesiredConfiguration{MixedInstancesPolicy: policy}, launchFirst()))
	s.finish("Successful")
	got := s.describe().MixedInstancesPolicy
	ecstest.Equal(t, "policy", fmt.Sprintln(s.fleet(), *got.LaunchTemplate.LaunchTemplateSpecification.Version, *got.LaunchTemplate.Overrides[1].InstanceType,
		*got.InstancesDistribution.OnDemandPercentageAboveBaseCapacity), "2 InService 2 t3a.micro 50\n")
}

func TestRefreshesAreRefusedAsOnAWS(t *testing.T) {
	s := newScene(t, cloud.Facts{}, fixtures.GroupSpec{Version: "$Latest"})
	desired := s.version("v2", http.StatusOK)
	ecstest.Refused(t, s.rollBack(), "ActiveInstanceRefreshNotFound", "web")
	ecstest.Refused(t, s.cancel(), "ActiveInstanceRefreshNotFound", "web")
	for why, preferences := range map[string]*types.RefreshPreferences{
		"$Latest":           launchFirst(),
		"must be specified": {MaxHealthyPercentage: new(int32(150))},
		"0 to 100":          {MinHealthyPercentage: new(int32(101))},
		"difference":        {MinHealthyPercentage: new(int32(50)), MaxHealthyPercentage: new(int32(200))},
	} {
		ecstest.Refused(t, s.start(desired, preferences), "ValidationError", why)
	}
	ecstest.Refused(t, s.start(nil, launchFirst()), "ValidationError", "DesiredConfiguration")
	s.must(s.start(desired, nil))
	ecstest.Refused(t, s.start(desired, nil), "InstanceRefreshInProgress", "already")
	ecstest.Refused(t, s.rollBack(), "IrreversibleInstanceRefresh", "$Latest")
	_, err := s.api.UpdateAutoScalingGroup(t.Context(), &autoscaling.UpdateAutoScalingGroupInput{AutoScalingGroupName: s.name, LaunchTemplate: desired.LaunchTemplate})
	ecstest.Refused(t, err, "ValidationError", "active instance refresh")
}
