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
	r, api := installed(t, fixtures.Spec{}, harness.Settings)
	for _, version := range []string{"v2", "v3"} {
		api.Push(version)
		r.AdvanceUntilIdle()
	}
	_, err := ecs.NewFromConfig(r.User).DeregisterTaskDefinition(t.Context(), &ecs.DeregisterTaskDefinitionInput{TaskDefinition: new("api:2")})
	r.Must(err)
	order(r, trigger.Command{Op: "hold"}, true)
	order(r, trigger.Command{Op: "rollback"}, true)
	r.AdvanceUntilIdle()
	api.IsLive("v2", api.B)
	order(r, trigger.Command{Op: "rollback"}, true)
	r.AdvanceUntilIdle()
	order(r, trigger.Command{Op: "rollback"}, false)

	order(r, trigger.Command{Op: "resume"}, true)
	for _, event := range r.Events() {
		r.Replay(event)
	}
	r.Sweep()
	r.AdvanceUntilIdle()
	api.IsLive("v1", api.A)
}

func TestARollbackDuringADeploymentStopsItAndWhatWaits(t *testing.T) {
	harness.UnderBothFacts(t, func(t *testing.T, r *harness.Harness) {
		api := install(r, canary, harness.Settings)
		api.Push("v2")
		r.Advance(2 * time.Minute)
		api.Push("v3")
		r.Advance(5 * time.Second)
		order(r, trigger.Command{Op: "rollback"}, true)
		r.AdvanceUntilIdle()
		r.Sweep()
		api.IsLive("v1", api.A)
		r.Outcomes("api", release.Failed, release.Succeeded, release.Superseded)
	})
}

func TestARollbackToAnExpiredImageIsRefusedBeforeAnythingStarts(t *testing.T) {
	r, api := installed(t, fixtures.Spec{}, harness.Settings)
	api.Push("v2")
	r.AdvanceUntilIdle()
	_, err := ecr.NewFromConfig(r.User).BatchDeleteImage(t.Context(), &ecr.BatchDeleteImageInput{RepositoryName: &api.Name, ImageIds: []ecrtypes.ImageIdentifier{{ImageDigest: new(api.Digest("v1"))}}})
	r.Must(err)
	if reply := order(r, trigger.Command{Op: "rollback"}, false); reply.Reason.Code != reason.ImageGone || r.Deployments() != 1 {
		t.Errorf("the reply is %+v, after %d deployments", reply, r.Deployments())
	}
}

func TestAnOrderShipsSecurityGroupsAndLaterPushesKeepThem(t *testing.T) {
	r, api := installed(t, fixtures.Spec{}, harness.Settings)
	groups := []string{"sg-0123456789abcdef0"}
	order(r, trigger.Command{Op: "deploy", Image: "no-such-tag"}, false)
	order(r, trigger.Command{Op: "deploy", SecurityGroups: groups}, true)
	r.AdvanceUntilIdle()
	api.IsLive("v1", api.B)
	api.Push("v2")
	r.AdvanceUntilIdle()
	out, err := ecs.NewFromConfig(r.User).DescribeServices(t.Context(), &ecs.DescribeServicesInput{Cluster: &api.Cluster, Services: []string{"api"}})
	r.Must(err)
	if got := out.Services[0].NetworkConfiguration.AwsvpcConfiguration.SecurityGroups; !slices.Equal(got, groups) {
		t.Errorf("the service has the security groups %v", got)
	}
}

func TestAnEmergencyReplacesACanaryAndPassesEveryGate(t *testing.T) {
	r, api := installed(t, canary, harness.Settings+harness.Checks)
	api.Push("v2")
	r.Advance(2 * time.Minute)
	order(r, trigger.Command{Op: "hold"}, true)
	api.PushProgram("fix", sandbox.BrokenShop("fix"), "fix")
	order(r, trigger.Command{Op: "deploy", Image: "fix", Emergency: true}, false)
	order(r, trigger.Command{Op: "deploy", Image: "fix", Emergency: true, Note: "checkout is down anyway"}, true)
	r.Advance(3 * time.Minute)
	if got := r.Record("api").Images["app"]; got != api.Images["fix"] {
		t.Errorf("%s is live, want the fix", got)
	}
}
