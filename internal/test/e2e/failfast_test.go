package e2e

import (
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ecr"
	ecrtypes "github.com/aws/aws-sdk-go-v2/service/ecr/types"
	"github.com/aws/aws-sdk-go-v2/service/ecs"

	"github.com/cutover/cutover/internal/domain/reason"
	"github.com/cutover/cutover/internal/domain/release"
	"github.com/cutover/cutover/internal/sim/fakeaws/cloud"
	"github.com/cutover/cutover/internal/sim/fakeaws/fixtures"
	"github.com/cutover/cutover/internal/sim/fakeaws/gateway"
	"github.com/cutover/cutover/internal/sim/fakeaws/wire"
	"github.com/cutover/cutover/internal/sim/sandbox"
	"github.com/cutover/cutover/internal/test/harness"
)

// stoppedEarly expects the first release to have failed for the cause, within the time from its start.
func stoppedEarly(t *testing.T, r *harness.Harness, cause reason.Code, says string, within time.Duration) {
	t.Helper()
	ended := r.History("api")[0]
	if took := ended.EndedAt.Sub(ended.StartedAt); ended.Outcome != release.Failed || ended.Cause != cause || !strings.Contains(ended.Reason.Text, says) || took > within {
		t.Errorf("after %s the release ended as %+v; want %s, with %q, within %s", took, ended, cause, says, within)
	}
}

func TestTasksThatExitAtStartAreRolledBackAndTheQueueMovesOn(t *testing.T) {
	harness.UnderBothFacts(t, func(t *testing.T, r *harness.Harness) {
		api := install(r, fixtures.Spec{}, harness.Settings)
		users := r.Users(api.ListenerARN, "", "/")
		api.PushProgram("v2", cloud.Program{ExitCode: 3}, "latest")
		r.Advance(10 * time.Second)
		api.Push("v3")
		r.AdvanceUntilIdle()
		// The third failure comes about 90 seconds in.
		stoppedEarly(t, r, reason.TasksFailing, "app exited with code 3", 3*time.Minute)
		api.IsLive("v3", api.B)
		r.AssertUsersUnaffected(users)
	})
}

func TestAnImageThatCannotBePulledIsRolledBack(t *testing.T) {
	r, api := installed(t, fixtures.Spec{DesiredCount: aws.Int32(4)}, harness.Settings)
	api.Push("v2")
	r.Advance(time.Second)
	_, err := ecr.NewFromConfig(r.User).BatchDeleteImage(t.Context(), &ecr.BatchDeleteImageInput{RepositoryName: &api.Name, ImageIds: []ecrtypes.ImageIdentifier{{ImageDigest: new(api.Digest("v2"))}}})
	r.Must(err)
	r.AdvanceUntilIdle()
	stoppedEarly(t, r, reason.TasksFailing, "CannotPullContainerError", 2*time.Minute)
	api.IsLive("v1", api.A)
}

func TestTasksThatFindNoRoomAreRolledBack(t *testing.T) {
	r, api := installed(t, fixtures.Spec{Bridge: true, EditTaskDefinition: func(in *ecs.RegisterTaskDefinitionInput) {
		// The one host's fixed port is taken by the live task.
		in.ContainerDefinitions[0].PortMappings[0].HostPort = new(harness.FreePort(t))
	}}, harness.Settings)
	api.Push("v2")
	r.AdvanceUntilIdle()
	stoppedEarly(t, r, reason.NoCapacity, "already using a port", 2*time.Minute+15*time.Second)
	api.IsLive("v1", api.A)
}

func TestASlowButHealthyStartIsNeverKilled(t *testing.T) {
	r, api := installed(t, fixtures.Spec{}, harness.Settings)
	slow := sandbox.Shop("v2")
	slow.StartDelay = 25 * time.Minute
	api.PushProgram("v2", slow, "latest")
	r.AdvanceUntilIdle()
	api.IsLive("v2", api.B)
}

func TestAHookThatCannotReportIsNotWaitedFor(t *testing.T) {
	r, api := installed(t, fixtures.Spec{}, harness.Settings)
	r.ExpectErrors()
	breakCalls(r, "PutLifecycleEventHookExecutionStatus", gateway.Fault{Refuse: wire.Errorf("AccessDeniedException", "no")})
	api.Push("v2")
	r.AdvanceUntilIdle()
	stoppedEarly(t, r, reason.HookSilent, "BeforeAllowTraffic", 5*time.Minute)
	api.IsLive("v1", api.A)
}

func TestSomeoneElsesDeploymentIsNeverStopped(t *testing.T) {
	r, api := installed(t, fixtures.Spec{}, harness.Settings)
	api.PushProgram("theirs", cloud.Program{ExitCode: 1}, "theirs")
	r.DeployByHand("api", api.Images["theirs"])
	r.Advance(20 * time.Minute)
	if got := r.CountCalls("StopDeployment"); got != 0 {
		t.Errorf("StopDeployment was called %d times", got)
	}
}

func TestAReleaseCaughtByScalingToZeroWaitsAgain(t *testing.T) {
	r, api := installed(t, fixtures.Spec{}, harness.Settings)
	scale := func(count int32) {
		_, err := ecs.NewFromConfig(r.User).UpdateService(t.Context(), &ecs.UpdateServiceInput{Cluster: &api.Cluster, Service: &api.Service, DesiredCount: &count})
		r.Must(err)
	}
	api.Push("v2")
	r.Advance(10 * time.Second)
	scale(0)
	r.AdvanceUntilIdle()
	scale(1)
	r.Sweep()
	r.AdvanceUntilIdle()
	api.IsLive("v2", api.B)
	r.Outcomes("api", release.Skipped, release.Succeeded)
}
