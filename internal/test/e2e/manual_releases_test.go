package e2e

import (
	"slices"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/ecr"
	ecrtypes "github.com/aws/aws-sdk-go-v2/service/ecr/types"
	"github.com/aws/aws-sdk-go-v2/service/ecs"

	"github.com/cutover/cutover/internal/controller/trigger"
	"github.com/cutover/cutover/internal/domain/reason"
	"github.com/cutover/cutover/internal/domain/release"
	"github.com/cutover/cutover/internal/sim/fakeaws/fixtures"
	"github.com/cutover/cutover/internal/sim/sandbox"
	"github.com/cutover/cutover/internal/test/harness"
)

func TestARollbackGoesBackStepByStepAndStays(t *testing.T) {
	h, api := installed(t, fixtures.Spec{}, harness.Settings)
	for _, version := range []string{"v2", "v3"} {
		api.Push(version)
		h.AdvanceUntilIdle()
	}
	_, err := ecs.NewFromConfig(h.User).DeregisterTaskDefinition(t.Context(), &ecs.DeregisterTaskDefinitionInput{TaskDefinition: new("api:2")})
	h.Must(err)
	sendCommand(h, trigger.Command{Op: "hold"}, true)
	sendCommand(h, trigger.Command{Op: "rollback"}, true)
	h.AdvanceUntilIdle()
	api.IsLive("v2", api.B)
	sendCommand(h, trigger.Command{Op: "rollback"}, true)
	h.AdvanceUntilIdle()
	sendCommand(h, trigger.Command{Op: "rollback"}, false)

	sendCommand(h, trigger.Command{Op: "resume"}, true)
	for _, event := range h.Events() {
		h.Replay(event)
	}
	h.Sweep()
	h.AdvanceUntilIdle()
	api.IsLive("v1", api.A)
}

func TestARollbackDuringADeploymentStopsItAndWhatWaits(t *testing.T) {
	harness.UnderBothFacts(t, func(t *testing.T, h *harness.Harness) {
		api := install(h, canarySpec, harness.Settings)
		api.Push("v2")
		h.Advance(2 * time.Minute)
		api.Push("v3")
		h.Advance(5 * time.Second)
		sendCommand(h, trigger.Command{Op: "rollback"}, true)
		h.AdvanceUntilIdle()
		h.Sweep()
		api.IsLive("v1", api.A)
		h.Outcomes("api", release.Failed, release.Succeeded, release.Superseded)
	})
}

func TestARollbackToAnExpiredImageIsRefusedBeforeAnythingStarts(t *testing.T) {
	h, api := installed(t, fixtures.Spec{}, harness.Settings)
	api.Push("v2")
	h.AdvanceUntilIdle()
	_, err := ecr.NewFromConfig(h.User).BatchDeleteImage(t.Context(), &ecr.BatchDeleteImageInput{RepositoryName: &api.Name, ImageIds: []ecrtypes.ImageIdentifier{{ImageDigest: new(api.Digest("v1"))}}})
	h.Must(err)
	if reply := sendCommand(h, trigger.Command{Op: "rollback"}, false); reply.Reason.Code != reason.ImageGone || h.Deployments() != 1 {
		t.Errorf("the reply is %+v, after %d deployments", reply, h.Deployments())
	}
}

func TestAManualReleaseShipsSecurityGroupsAndLaterPushesKeepThem(t *testing.T) {
	h, api := installed(t, fixtures.Spec{}, harness.Settings)
	groups := []string{"sg-0123456789abcdef0"}
	sendCommand(h, trigger.Command{Op: "deploy", Image: "no-such-tag"}, false)
	sendCommand(h, trigger.Command{Op: "deploy", SecurityGroups: groups}, true)
	h.AdvanceUntilIdle()
	api.IsLive("v1", api.B)
	api.Push("v2")
	h.AdvanceUntilIdle()
	out, err := ecs.NewFromConfig(h.User).DescribeServices(t.Context(), &ecs.DescribeServicesInput{Cluster: &api.Cluster, Services: []string{"api"}})
	h.Must(err)
	if got := out.Services[0].NetworkConfiguration.AwsvpcConfiguration.SecurityGroups; !slices.Equal(got, groups) {
		t.Errorf("the service has the security groups %v", got)
	}
}

func TestAnEmergencyReplacesACanaryAndPassesEveryGate(t *testing.T) {
	h, api := installed(t, canarySpec, harness.Settings+harness.Checks)
	api.Push("v2")
	h.Advance(2 * time.Minute)
	sendCommand(h, trigger.Command{Op: "hold"}, true)
	api.PushProgram("fix", sandbox.BrokenShop("fix"), "fix")
	sendCommand(h, trigger.Command{Op: "deploy", Image: "fix", Emergency: true}, false)
	sendCommand(h, trigger.Command{Op: "deploy", Image: "fix", Emergency: true, Note: "checkout is down anyway"}, true)
	h.Advance(3 * time.Minute)
	if got := h.Record("api").Images["app"]; got != api.Images["fix"] {
		t.Errorf("%s is live, want the fix", got)
	}
}
