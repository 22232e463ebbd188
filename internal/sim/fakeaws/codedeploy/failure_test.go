package codedeploy_test

import (
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/codedeploy"
	"github.com/aws/aws-sdk-go-v2/service/codedeploy/types"
	"github.com/aws/aws-sdk-go-v2/service/ecs"

	"github.com/cutover/cutover/internal/sim/fakeaws/cloud"
	"github.com/cutover/cutover/internal/sim/fakeaws/ecs/ecstest"
	"github.com/cutover/cutover/internal/sim/fakeaws/fixtures"
)

func TestAFailedHookRollsBackInANewDeployment(t *testing.T) {
	for _, event := range []string{"BeforeInstall", "AfterInstall", "AfterAllowTestTraffic", "BeforeAllowTraffic", "AfterAllowTraffic"} {
		for name, facts := range map[string]cloud.Facts{"likely": {}, "late": {LatePrimary: true, ServiceTrails: true}} {
			t.Run(event+"/"+name, func(t *testing.T) {
				s := newScene(t, facts, fixtures.Spec{RollbackOnFailure: true, TestListener: true, TerminationWait: time.Hour})
				calls := s.hook(event, "Failed")
				id := s.deploy(appSpec(s.v2, event))
				s.runTo(id, "Failed")
				ecstest.Contains(t, s.problem(id), "HOOK_EXECUTION_FAILURE: The deployment failed because one or more of the lifecycle event validation functions failed.")
				rollback := *s.info(id).RollbackInfo.RollbackDeploymentId
				ecstest.Equal(t, "rollback", string(s.info(rollback).Creator)+" "+*s.info(rollback).RollbackInfo.RollbackTriggeringDeploymentId, "codeDeployRollback "+id)
				_, err := s.CodeDeploy.CreateDeployment(t.Context(), s.request(appSpec(s.v2)))
				ecstest.Refused(t, err, "DeploymentLimitExceededException", rollback)

				s.Advance(time.Minute)
				ecstest.Equal(t, "events", append(s.states(id), s.states(rollback)...), []string{"START", "FAILURE", "START", "SUCCESS"})
				ecstest.Equal(t, "afterwards", []string{s.routes(s.b.ListenerARN), s.routes(s.b.TestListenerARN), s.revisions()}, []string{"a", "a", "1: PRIMARY 1"})
				ecstest.Equal(t, "hook calls", len(*calls), 1)
			})
		}
	}
}

func TestHooksMayRunInARollbackToo(t *testing.T) {
	s := newScene(t, cloud.Facts{HooksOnRollback: true}, fixtures.Spec{RollbackOnFailure: true})
	calls := s.hook("BeforeAllowTraffic", "Failed")
	id := s.deploy(appSpec(s.v2, "BeforeAllowTraffic"))
	s.Advance(time.Hour)
	rollback := s.info(*s.info(id).RollbackInfo.RollbackDeploymentId)
	ecstest.Equal(t, "second call", *(*calls)[1].DeploymentId, *rollback.DeploymentId)
	ecstest.Equal(t, "status", rollback.Status, "Failed")
	ecstest.Equal(t, "the rollback's rollback", rollback.RollbackInfo.RollbackDeploymentId, nil)
}

func TestWithoutRollbackAFailureLeavesEverythingWhereItStood(t *testing.T) {
	s := newScene(t, cloud.Facts{}, fixtures.Spec{RollbackOnFailure: true})
	s.hook("AfterAllowTraffic", "Failed")
	in := s.request(appSpec(s.v2, "AfterAllowTraffic"))
	in.AutoRollbackConfiguration = &types.AutoRollbackConfiguration{Enabled: false}
	id := s.create(in)
	s.Advance(time.Hour)
	ecstest.Equal(t, "afterwards", []string{string(s.info(id).Status), s.routes(s.b.ListenerARN), s.revisions()}, []string{"Failed", "b", "2: PRIMARY 2, ACTIVE 1"})
	ecstest.Equal(t, "rollbackInfo is there, and empty", *s.info(id).RollbackInfo == types.RollbackInfo{}, true)
}

func TestAHookHasOneHourAndOneAnswer(t *testing.T) {
	s := newScene(t, cloud.Facts{}, fixtures.Spec{})
	calls := s.hook("BeforeAllowTraffic", "")
	id := s.deploy(appSpec(s.v2, "BeforeAllowTraffic"))
	s.runTo(id, "BeforeAllowTraffic InProgress")
	put := func(execution string, status types.LifecycleEventStatus) error {
		_, err := s.CodeDeploy.PutLifecycleEventHookExecutionStatus(t.Context(), &hookCall{DeploymentId: &id, LifecycleEventHookExecutionId: &execution, Status: status})
		return err
	}
	execution := *(*calls)[0].LifecycleEventHookExecutionId
	ecstest.Refused(t, put(execution, "Skipped"), "InvalidLifecycleEventHookExecutionStatusException", "")
	ecstest.Refused(t, put("", "Succeeded"), "InvalidLifecycleEventHookExecutionIdException", "")
	s.Advance(59 * time.Minute)
	ecstest.Equal(t, "status", s.info(id).Status, "InProgress")
	s.Advance(time.Minute)
	ecstest.Contains(t, s.problem(id), "timed out while waiting for a status callback")
	ecstest.Refused(t, put(execution, "Succeeded"), "LifecycleEventAlreadyCompletedException", "")
	var statuses []types.LifecycleEventStatus
	for _, e := range s.target(id).LifecycleEvents {
		statuses = append(statuses, e.Status)
	}
	ecstest.Equal(t, "events", statuses, []types.LifecycleEventStatus{"Succeeded", "Succeeded", "Succeeded", "Failed", "Skipped", "Skipped"})
}

func TestTasksThatNeverStartFailTheInstallAfterAnHour(t *testing.T) {
	s := newScene(t, cloud.Facts{}, fixtures.Spec{RollbackOnFailure: true})
	id := s.deploy(appSpec(s.register("absent")))
	s.Advance(59 * time.Minute)
	ecstest.Equal(t, "status", s.info(id).Status, "InProgress")
	s.Advance(3 * time.Minute)
	ecstest.Contains(t, s.problem(id), "timed out while waiting for the replacement task set to become healthy")
	ecstest.Equal(t, "revisions", s.revisions(), "1: PRIMARY 1")
}

func TestStoppingACanary(t *testing.T) {
	for rollBack, want := range map[bool][]string{true: {"a=100 b=0", "1: PRIMARY 1"}, false: {"a=90 b=10", "1: ACTIVE 2, PRIMARY 1"}} {
		s := newScene(t, cloud.Facts{}, fixtures.Spec{DeploymentConfig: "CodeDeployDefault.ECSCanary10Percent5Minutes"})
		id := s.deploy(appSpec(s.v2))
		s.runTo(id, "AllowTraffic InProgress")
		stop := &codedeploy.StopDeploymentInput{DeploymentId: &id, AutoRollbackEnabled: &rollBack}
		out, err := s.CodeDeploy.StopDeployment(t.Context(), stop)
		ecstest.Check(t, err)
		ecstest.Equal(t, "reply", out.Status, "Pending")
		s.Advance(time.Hour)
		ecstest.Equal(t, "events", s.states(id), []string{"START", "STOP"})
		ecstest.Equal(t, "afterwards", []string{s.routes(s.b.ListenerARN), s.revisions()}, want)
		_, err = s.CodeDeploy.StopDeployment(t.Context(), stop)
		ecstest.Refused(t, err, "DeploymentAlreadyCompletedException", "")
	}
}

// Whatever a deployment is doing, a stop with rollback restores the original routes and task set, and the group can
// deploy again.
func TestAStopWithRollbackAtAnyMoment(t *testing.T) {
	for _, facts := range []cloud.Facts{{}, cloud.UnlikelyFacts} {
		s := newScene(t, facts, fixtures.Spec{TestListener: true, Weighted: facts.WeightedAllAtOnce, TerminationWait: time.Minute})
		s.hook("BeforeAllowTraffic", "Succeeded")
		state := func() []string {
			return []string{s.routes(s.b.ListenerARN), s.routes(s.b.TestListenerARN), s.revisions()}
		}
		before := state()
		for at := time.Duration(0); at < 45*time.Second; at += 500 * time.Millisecond {
			id := s.deploy(appSpec(s.v2, "BeforeAllowTraffic"))
			s.Advance(at)
			_, err := s.CodeDeploy.StopDeployment(t.Context(), &codedeploy.StopDeploymentInput{DeploymentId: &id, AutoRollbackEnabled: new(true)})
			ecstest.Check(t, err)
			s.Advance(2 * time.Minute)
			ecstest.Equal(t, "status", s.info(id).Status, "Stopped")
			ecstest.Equal(t, "stopped at "+at.String(), state(), before)
		}
	}
}

func TestDeletingTheServiceFailsItsDeploymentAtAnyMoment(t *testing.T) {
	s := newScene(t, cloud.Facts{}, fixtures.Spec{RollbackOnFailure: true, TerminationWait: time.Minute})
	for at := time.Duration(0); at < 45*time.Second; at += 1500 * time.Millisecond {
		id := s.deploy(appSpec(s.v2))
		s.Advance(at)
		ecstest.Check(t, s.b.DeleteService(t.Context()))
		s.Advance(2 * time.Minute)
		ecstest.Equal(t, "deleted at "+at.String(), s.info(id).Status, "Failed")
		ecstest.Check(t, s.b.CreateService(t.Context()))
	}
}

func TestAWrongRevisionFailsOnlyOnceItHasAnID(t *testing.T) {
	s := newScene(t, cloud.Facts{}, fixtures.Spec{})
	retired := s.register("v2")
	_, err := s.ECS.DeregisterTaskDefinition(t.Context(), &ecs.DeregisterTaskDefinitionInput{TaskDefinition: &retired})
	ecstest.Check(t, err)
	good := appSpec(s.v2)
	for _, c := range []struct{ text, code, cause string }{
		{"a: [", "INVALID_REVISION", "neither JSON nor YAML"},
		{"version: 0.0", "INVALID_REVISION", "exactly one service"},
		{good + "        Colour: green\n", "INVALID_REVISION", "Colour"},
		{good + "        NetworkConfiguration: {AwsvpcConfiguration: {Subnets: [s]}}\n", "INVALID_REVISION", "needs all of"},
		{appSpec(s.v2, "AllowTraffic"), "INVALID_REVISION", "AllowTraffic is not"},
		{appSpec(s.v2, "BeforeInstall"), "HOOK_EXECUTION_FAILURE", "no such function"},
		{appSpec(retired), "ECS_UPDATE_ERROR", "inactive"},
		{strings.Replace(good, "8080", "81", 1), "ECS_UPDATE_ERROR", "container port 81"},
	} {
		id := s.deploy(c.text)
		s.runTo(id, "Failed")
		ecstest.Contains(t, s.problem(id), c.code)
		ecstest.Contains(t, s.problem(id), c.cause)
	}
	ecstest.Equal(t, "revisions", s.revisions(), "1: PRIMARY 1")
}
