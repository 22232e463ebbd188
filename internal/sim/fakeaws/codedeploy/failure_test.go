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
		for name, facts := range map[string]cloud.Facts{"likely": {}, "late": {LatePrimary: true, LateServiceUpdate: true}} {
			t.Run(event+"/"+name, func(t *testing.T) {
				f := newFixture(t, facts, fixtures.Spec{RollbackOnFailure: true, TestListener: true, TerminationWait: time.Hour})
				calls := f.hook(event, "Failed")
				id := f.deploy(appSpec(f.v2, event))
				f.runTo(id, "Failed")
				ecstest.Contains(t, f.errorInformation(id), "HOOK_EXECUTION_FAILURE: The deployment failed because one or more of the lifecycle event validation functions failed.")
				rollback := *f.info(id).RollbackInfo.RollbackDeploymentId
				ecstest.Equal(t, "rollback", string(f.info(rollback).Creator)+" "+*f.info(rollback).RollbackInfo.RollbackTriggeringDeploymentId, "codeDeployRollback "+id)
				_, err := f.CodeDeploy.CreateDeployment(t.Context(), f.request(appSpec(f.v2)))
				ecstest.Refused(t, err, "DeploymentLimitExceededException", rollback)

				f.Advance(time.Minute)
				ecstest.Equal(t, "events", append(f.states(id), f.states(rollback)...), []string{"START", "FAILURE", "START", "SUCCESS"})
				ecstest.Equal(t, "afterwards", []string{f.routes(f.infra.ListenerARN), f.routes(f.infra.TestListenerARN), f.revisions()}, []string{"a", "a", "1: PRIMARY 1"})
				ecstest.Equal(t, "hook calls", len(*calls), 1)
			})
		}
	}
}

func TestHooksMayRunInARollbackToo(t *testing.T) {
	f := newFixture(t, cloud.Facts{HooksOnRollback: true}, fixtures.Spec{RollbackOnFailure: true})
	calls := f.hook("BeforeAllowTraffic", "Failed")
	id := f.deploy(appSpec(f.v2, "BeforeAllowTraffic"))
	f.Advance(time.Hour)
	rollback := f.info(*f.info(id).RollbackInfo.RollbackDeploymentId)
	ecstest.Equal(t, "second call", *(*calls)[1].DeploymentId, *rollback.DeploymentId)
	ecstest.Equal(t, "status", rollback.Status, "Failed")
	ecstest.Equal(t, "the rollback's rollback", rollback.RollbackInfo.RollbackDeploymentId, nil)
}

func TestWithoutRollbackAFailureLeavesEverythingWhereItStood(t *testing.T) {
	f := newFixture(t, cloud.Facts{}, fixtures.Spec{RollbackOnFailure: true})
	f.hook("AfterAllowTraffic", "Failed")
	in := f.request(appSpec(f.v2, "AfterAllowTraffic"))
	in.AutoRollbackConfiguration = &types.AutoRollbackConfiguration{Enabled: false}
	id := f.create(in)
	f.Advance(time.Hour)
	ecstest.Equal(t, "afterwards", []string{string(f.info(id).Status), f.routes(f.infra.ListenerARN), f.revisions()}, []string{"Failed", "b", "2: PRIMARY 2, ACTIVE 1"})
	ecstest.Equal(t, "rollbackInfo is there, and empty", *f.info(id).RollbackInfo == types.RollbackInfo{}, true)
}

func TestAHookHasOneHourAndOneAnswer(t *testing.T) {
	f := newFixture(t, cloud.Facts{}, fixtures.Spec{})
	calls := f.hook("BeforeAllowTraffic", "")
	id := f.deploy(appSpec(f.v2, "BeforeAllowTraffic"))
	f.runTo(id, "BeforeAllowTraffic InProgress")
	put := func(execution string, status types.LifecycleEventStatus) error {
		_, err := f.CodeDeploy.PutLifecycleEventHookExecutionStatus(t.Context(), &hookCall{DeploymentId: &id, LifecycleEventHookExecutionId: &execution, Status: status})
		return err
	}
	execution := *(*calls)[0].LifecycleEventHookExecutionId
	ecstest.Refused(t, put(execution, "Skipped"), "InvalidLifecycleEventHookExecutionStatusException", "")
	ecstest.Refused(t, put("", "Succeeded"), "InvalidLifecycleEventHookExecutionIdException", "")
	f.Advance(59 * time.Minute)
	ecstest.Equal(t, "status", f.info(id).Status, "InProgress")
	f.Advance(time.Minute)
	ecstest.Contains(t, f.errorInformation(id), "timed out while waiting for a status callback")
	ecstest.Refused(t, put(execution, "Succeeded"), "LifecycleEventAlreadyCompletedException", "")
	var statuses []types.LifecycleEventStatus
	for _, e := range f.target(id).LifecycleEvents {
		statuses = append(statuses, e.Status)
	}
	ecstest.Equal(t, "events", statuses, []types.LifecycleEventStatus{"Succeeded", "Succeeded", "Succeeded", "Failed", "Skipped", "Skipped"})
}

func TestTasksThatNeverStartFailTheInstallAfterAnHour(t *testing.T) {
	f := newFixture(t, cloud.Facts{}, fixtures.Spec{RollbackOnFailure: true})
	id := f.deploy(appSpec(f.register("absent")))
	f.Advance(59 * time.Minute)
	ecstest.Equal(t, "status", f.info(id).Status, "InProgress")
	f.Advance(3 * time.Minute)
	ecstest.Contains(t, f.errorInformation(id), "timed out while waiting for the replacement task set to become healthy")
	ecstest.Equal(t, "revisions", f.revisions(), "1: PRIMARY 1")
}

func TestStoppingACanary(t *testing.T) {
	for rollBack, want := range map[bool][]string{true: {"a=100 b=0", "1: PRIMARY 1"}, false: {"a=90 b=10", "1: ACTIVE 2, PRIMARY 1"}} {
		f := newFixture(t, cloud.Facts{}, fixtures.Spec{DeploymentConfig: "CodeDeployDefault.ECSCanary10Percent5Minutes"})
		id := f.deploy(appSpec(f.v2))
		f.runTo(id, "AllowTraffic InProgress")
		stop := &codedeploy.StopDeploymentInput{DeploymentId: &id, AutoRollbackEnabled: &rollBack}
		out, err := f.CodeDeploy.StopDeployment(t.Context(), stop)
		ecstest.Check(t, err)
		ecstest.Equal(t, "reply", out.Status, "Pending")
		f.Advance(time.Hour)
		ecstest.Equal(t, "events", f.states(id), []string{"START", "STOP"})
		ecstest.Equal(t, "afterwards", []string{f.routes(f.infra.ListenerARN), f.revisions()}, want)
		_, err = f.CodeDeploy.StopDeployment(t.Context(), stop)
		ecstest.Refused(t, err, "DeploymentAlreadyCompletedException", "")
	}
}

// Whatever a deployment is doing, a stop with rollback restores the original routes and task set, and the group can
// deploy again.
func TestAStopWithRollbackAtAnyMoment(t *testing.T) {
	for _, facts := range []cloud.Facts{{}, cloud.UnlikelyFacts} {
		f := newFixture(t, facts, fixtures.Spec{TestListener: true, Weighted: facts.WeightedAllAtOnce, TerminationWait: time.Minute})
		f.hook("BeforeAllowTraffic", "Succeeded")
		state := func() []string {
			return []string{f.routes(f.infra.ListenerARN), f.routes(f.infra.TestListenerARN), f.revisions()}
		}
		before := state()
		for at := time.Duration(0); at < 45*time.Second; at += 500 * time.Millisecond {
			id := f.deploy(appSpec(f.v2, "BeforeAllowTraffic"))
			f.Advance(at)
			_, err := f.CodeDeploy.StopDeployment(t.Context(), &codedeploy.StopDeploymentInput{DeploymentId: &id, AutoRollbackEnabled: new(true)})
			ecstest.Check(t, err)
			f.Advance(2 * time.Minute)
			ecstest.Equal(t, "status", f.info(id).Status, "Stopped")
			ecstest.Equal(t, "stopped at "+at.String(), state(), before)
		}
	}
}

func TestDeletingTheServiceFailsItsDeploymentAtAnyMoment(t *testing.T) {
	f := newFixture(t, cloud.Facts{}, fixtures.Spec{RollbackOnFailure: true, TerminationWait: time.Minute})
	for at := time.Duration(0); at < 45*time.Second; at += 1500 * time.Millisecond {
		id := f.deploy(appSpec(f.v2))
		f.Advance(at)
		ecstest.Check(t, f.infra.DeleteService(t.Context()))
		f.Advance(2 * time.Minute)
		ecstest.Equal(t, "deleted at "+at.String(), f.info(id).Status, "Failed")
		ecstest.Check(t, f.infra.CreateService(t.Context()))
	}
}

func TestAWrongRevisionFailsOnlyOnceItHasAnID(t *testing.T) {
	f := newFixture(t, cloud.Facts{}, fixtures.Spec{})
	retired := f.register("v2")
	_, err := f.ECS.DeregisterTaskDefinition(t.Context(), &ecs.DeregisterTaskDefinitionInput{TaskDefinition: &retired})
	ecstest.Check(t, err)
	good := appSpec(f.v2)
	for _, c := range []struct{ text, code, cause string }{
		{"a: [", "INVALID_REVISION", "neither JSON nor YAML"},
		{"version: 0.0", "INVALID_REVISION", "exactly one service"},
		{good + "        Colour: green\n", "INVALID_REVISION", "Colour"},
		{good + "        NetworkConfiguration: {AwsvpcConfiguration: {Subnets: [s]}}\n", "INVALID_REVISION", "needs all of"},
		{appSpec(f.v2, "AllowTraffic"), "INVALID_REVISION", "AllowTraffic is not"},
		{appSpec(f.v2, "BeforeInstall"), "HOOK_EXECUTION_FAILURE", "no such function"},
		{appSpec(retired), "ECS_UPDATE_ERROR", "inactive"},
		{strings.Replace(good, "8080", "81", 1), "ECS_UPDATE_ERROR", "container port 81"},
	} {
		id := f.deploy(c.text)
		f.runTo(id, "Failed")
		ecstest.Contains(t, f.errorInformation(id), c.code)
		ecstest.Contains(t, f.errorInformation(id), c.cause)
	}
	ecstest.Equal(t, "revisions", f.revisions(), "1: PRIMARY 1")
}
