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

// assertStoppedEarly fails the test unless the first release failed with the cause and the text, within the given time
// from its start.
func assertStoppedEarly(t *testing.T, h *harness.Harness, cause reason.Code, text string, within time.Duration) {
	t.Helper()
	ended := h.History("api")[0]
	if took := ended.EndedAt.Sub(ended.StartedAt); ended.Outcome != release.Failed || ended.Cause != cause || !strings.Contains(ended.Reason.Text, text) || took > within {
		t.Errorf("after %s the release ended as %+v; want %s, with %q, within %s", took, ended, cause, text, within)
	}
}

func TestTasksThatExitAtStartAreRolledBackAndTheQueueMovesOn(t *testing.T) {
	harness.UnderBothFacts(t, func(t *testing.T, h *harness.Harness) {
		api := install(h, fixtures.Spec{}, harness.Settings)
		users := h.Users(api.ListenerARN, "", "/")
		api.PushProgram("v2", cloud.Program{ExitCode: 3}, "latest")
		h.Advance(10 * time.Second)
		api.Push("v3")
		h.AdvanceUntilIdle()
		// The third task failure, which decides it, comes about 90 seconds after the start.
		assertStoppedEarly(t, h, reason.TasksFailing, "app exited with code 3", 3*time.Minute)
		api.IsLive("v3", api.B)
		h.AssertUsersUnaffected(users)
	})
}

func TestAnImageThatCannotBePulledIsRolledBack(t *testing.T) {
	h, api := installed(t, fixtures.Spec{DesiredCount: aws.Int32(4)}, harness.Settings)
	api.Push("v2")
	h.Advance(time.Second)
	_, err := ecr.NewFromConfig(h.User).BatchDeleteImage(t.Context(), &ecr.BatchDeleteImageInput{RepositoryName: &api.Name, ImageIds: []ecrtypes.ImageIdentifier{{ImageDigest: new(api.Digest("v2"))}}})
	h.Must(err)
	h.AdvanceUntilIdle()
	assertStoppedEarly(t, h, reason.TasksFailing, "CannotPullContainerError", 2*time.Minute)
	api.IsLive("v1", api.A)
}

func TestTasksThatFindNoRoomAreRolledBack(t *testing.T) {
	h, api := installed(t, fixtures.Spec{Bridge: true, EditTaskDefinition: func(in *ecs.RegisterTaskDefinitionInput) {
		// The cluster has one host and the live task holds this fixed port, so ECS can't place a new task.
		in.ContainerDefinitions[0].PortMappings[0].HostPort = new(harness.FreePort(t))
	}}, harness.Settings)
	api.Push("v2")
	h.AdvanceUntilIdle()
	assertStoppedEarly(t, h, reason.NoCapacity, "already using a port", 2*time.Minute+15*time.Second)
	api.IsLive("v1", api.A)
}

func TestASlowButHealthyStartIsNeverKilled(t *testing.T) {
	h, api := installed(t, fixtures.Spec{}, harness.Settings)
	slow := sandbox.Shop("v2")
	slow.StartDelay = 25 * time.Minute
	api.PushProgram("v2", slow, "latest")
	h.AdvanceUntilIdle()
	api.IsLive("v2", api.B)
}

func TestAHookThatCannotReportIsNotWaitedFor(t *testing.T) {
	h, api := installed(t, fixtures.Spec{}, harness.Settings)
	h.ExpectErrors()
	breakCalls(h, "PutLifecycleEventHookExecutionStatus", gateway.Fault{Refuse: wire.Errorf("AccessDeniedException", "no")})
	api.Push("v2")
	h.AdvanceUntilIdle()
	assertStoppedEarly(t, h, reason.HookSilent, "BeforeAllowTraffic", 5*time.Minute)
	api.IsLive("v1", api.A)
}

func TestSomeoneElsesDeploymentIsNeverStopped(t *testing.T) {
	h, api := installed(t, fixtures.Spec{}, harness.Settings)
	api.PushProgram("theirs", cloud.Program{ExitCode: 1}, "theirs")
	h.DeployByHand("api", api.Images["theirs"])
	h.Advance(20 * time.Minute)
	if got := h.CountCalls("StopDeployment"); got != 0 {
		t.Errorf("StopDeployment was called %d times", got)
	}
}

func TestAReleaseCaughtByScalingToZeroWaitsAgain(t *testing.T) {
	h, api := installed(t, fixtures.Spec{}, harness.Settings)
	scale := func(count int32) {
		_, err := ecs.NewFromConfig(h.User).UpdateService(t.Context(), &ecs.UpdateServiceInput{Cluster: &api.Cluster, Service: &api.Service, DesiredCount: &count})
		h.Must(err)
	}
	api.Push("v2")
	h.Advance(10 * time.Second)
	scale(0)
	h.AdvanceUntilIdle()
	scale(1)
	h.Sweep()
	h.AdvanceUntilIdle()
	api.IsLive("v2", api.B)
	h.Outcomes("api", release.Skipped, release.Succeeded)
}
