package e2e

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ecs"
	"github.com/aws/aws-sdk-go-v2/service/ecs/types"
	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/cutover/cutover/internal/domain/reason"
	"github.com/cutover/cutover/internal/domain/release"
	"github.com/cutover/cutover/internal/sim/fakeaws"
	"github.com/cutover/cutover/internal/sim/fakeaws/cloud"
	"github.com/cutover/cutover/internal/sim/fakeaws/ecr"
	"github.com/cutover/cutover/internal/sim/fakeaws/fixtures"
	"github.com/cutover/cutover/internal/sim/fakeaws/gateway"
	"github.com/cutover/cutover/internal/sim/fakeaws/wire"
	"github.com/cutover/cutover/internal/sim/sandbox"
	"github.com/cutover/cutover/internal/test/harness"
	"github.com/cutover/cutover/shared/record"
)

func TestAGoodPushGoesLiveAndABadOneReachesNoUser(t *testing.T) {
	harness.UnderBothFacts(t, func(t *testing.T, h *harness.Harness) {
		api := install(h, harness.Fargate, harness.Settings+harness.Checks)
		users := h.Users(api.ListenerARN, "", "/checkout")
		api.IsLive("v1", api.A)

		api.Push("v2")
		h.AdvanceUntilIdle()
		api.IsLive("v2", api.B)
		h.Serves(users, "v2")

		api.PushBroken("v3")
		h.AdvanceUntilIdle()
		h.Logged(reason.CheckFailed, "GET /checkout", "status 500", "no such table")
		api.IsLive("v2", api.B)

		// A failed image waits for a person. Neither a replayed event nor a sweep may deploy it again.
		for _, event := range h.Events() {
			h.Replay(event)
		}
		h.Sweep()
		h.Sweep()
		if got := h.Deployments(); got != 2 {
			t.Errorf("%d deployments were made, want 2", got)
		}

		api.Push("v4")
		h.AdvanceUntilIdle()
		api.IsLive("v4", api.A)
		h.AssertUsersUnaffected(users, "v3")
		h.Outcomes("api", release.Succeeded, release.Failed, release.Succeeded)
	})
}

func TestPushesWaitForABusyGroupAndTheLastWins(t *testing.T) {
	h, api := installed(t, fixtures.Spec{TerminationWait: time.Minute}, harness.Settings)
	h.DeleteRule("cutover-sweep")
	for _, version := range []string{"v2", "v3", "v4"} {
		api.Push(version)
		h.Advance(5 * time.Second)
	}
	h.Logged(reason.GroupBusy)
	h.AdvanceUntilIdle()
	api.IsLive("v4", api.A)
	h.Outcomes("api", release.Succeeded, release.Superseded, release.Succeeded)
}

func TestMovingTheTagBackDeploysTheEarlierImage(t *testing.T) {
	h, api := installed(t, fixtures.Spec{}, harness.Settings)
	api.Push("v2")
	h.AdvanceUntilIdle()
	h.Must(h.Retag(api.Name, api.Digest("v1"), "latest"))
	h.AdvanceUntilIdle()
	api.IsLive("v1", api.A)
}

func TestInstallingDeploysNothing(t *testing.T) {
	t.Parallel()
	h := harness.New(t, fakeaws.Options{})
	api := h.Service(fixtures.Spec{})
	api.Push("v2")
	h.Advance(time.Minute)
	h.Install(harness.Settings)
	h.Sweep()
	h.Sweep()
	api.IsLive("v1", api.A)
	h.Outcomes("api")
}

func TestAPushDeploysBeforeTheFirstSweep(t *testing.T) {
	t.Parallel()
	h := harness.New(t, fakeaws.Options{})
	api := h.Service(fixtures.Spec{})
	h.Install(harness.Settings)
	h.DeleteRule("cutover-sweep")
	api.Push("v2")
	h.AdvanceUntilIdle()
	api.IsLive("v2", api.B)
}

func TestAnAbsentServiceGetsTheWatchedImageOnceItExists(t *testing.T) {
	t.Parallel()
	h := harness.New(t, fakeaws.Options{})
	repository := h.Repository("shop/api")
	repository.Push("v2")
	h.Install(harness.Settings)
	h.Sweep()
	if got := h.Record("api"); got.Status != record.Absent {
		t.Fatalf("the record is %+v, want absent", got)
	}
	_, err := fixtures.Create(t.Context(), h.User, fixtures.Spec{DeploymentGroup: "prod", Image: repository.Images["v1"]})
	h.Must(err)
	h.Sweep()
	h.AdvanceUntilIdle()
	if got := h.Record("api").Images["app"]; got != repository.Images["v2"] {
		t.Errorf("%s is live, want v2", got)
	}
}

func TestOnlyTheWatchedRunnableImageDeploys(t *testing.T) {
	h, api := installed(t, fixtures.Spec{}, harness.Settings)
	api.PushProgram("feature", sandbox.Shop("feature"), "feature-x")
	h.AdvanceUntilIdle()
	h.Logged(reason.TagNotWatched, "feature-x")
	api.PushImage("chart", ecr.Image{Kind: ecr.Chart, Tags: []string{"latest"}})
	h.AdvanceUntilIdle()
	h.Logged(reason.NotRunnable, "helm")

	api.PushImage("v2", ecr.Image{Kind: ecr.MultiArch, Tags: []string{"latest"}, Program: sandbox.Shop("v2")})
	api.PushImage("soci", ecr.Image{Kind: ecr.SOCIImage, Tags: []string{"latest-soci"}, Program: sandbox.Shop("v2")})
	api.PushImage("signature", ecr.Image{Kind: ecr.Signature, Subject: api.Digest("v2")})
	h.AdvanceUntilIdle()
	api.IsLive("v2", api.B)

	api.PushImage("v3", ecr.Image{Replicated: true, Tags: []string{"latest"}, Program: sandbox.Shop("v3")})
	h.AdvanceUntilIdle()
	api.IsLive("v3", api.A)
	h.Outcomes("api", release.Succeeded, release.Succeeded)
}

func TestOnlyTheImagesChange(t *testing.T) {
	spot := []types.CapacityProviderStrategyItem{{CapacityProvider: aws.String("FARGATE_SPOT"), Weight: 3, Base: 1}}
	h, api := installed(t, fixtures.Spec{
		Containers:        []fixtures.Container{{Name: "app"}, {Name: "migrate"}, {Name: "logs", Image: "public.ecr.aws/aws-observability/aws-for-fluent-bit:stable"}},
		CapacityProviders: spot, PlatformVersion: "1.4.0", Tags: map[string]string{"team": "shop"},
		EditTaskDefinition: func(in *ecs.RegisterTaskDefinitionInput) {
			in.RuntimePlatform = &types.RuntimePlatform{CpuArchitecture: types.CPUArchitectureArm64}
			in.EphemeralStorage = &types.EphemeralStorage{SizeInGiB: 40}
			in.ContainerDefinitions[0].Environment = []types.KeyValuePair{{Name: aws.String("MOTD"), Value: aws.String(`<a href="x">é & ${y}</a>`)}}
		},
	}, harness.Settings)
	describe := func() types.Service {
		out, err := ecs.NewFromConfig(h.User).DescribeServices(t.Context(), &ecs.DescribeServicesInput{Cluster: &api.Cluster, Services: []string{"api"}})
		h.Must(err)
		return out.Services[0]
	}
	want, before := h.TaskDefinition("api:1"), describe()

	api.Push("v2")
	h.AdvanceUntilIdle()

	after := describe()
	got := h.TaskDefinition(*after.TaskDefinition)
	for i := range 2 {
		want.TaskDefinition.ContainerDefinitions[i].Image = aws.String(api.Images["v2"])
	}
	exported := cmp.FilterPath(func(p cmp.Path) bool { return p.Last().String() == ".noSmithyDocumentSerde" }, cmp.Ignore())
	if diff := cmp.Diff(want.TaskDefinition, got.TaskDefinition, exported, cmpopts.IgnoreFields(types.TaskDefinition{}, "TaskDefinitionArn", "Revision", "RegisteredAt", "RegisteredBy")); diff != "" {
		t.Errorf("the copy (-want +got):\n%s", diff)
	}
	if diff := cmp.Diff(want.Tags, got.Tags, exported); diff != "" {
		t.Errorf("the copy's tags (-want +got):\n%s", diff)
	}
	if diff := cmp.Diff(spot, after.CapacityProviderStrategy, exported) + cmp.Diff("1.4.0", *after.PlatformVersion) + cmp.Diff(before.NetworkConfiguration, after.NetworkConfiguration, exported); diff != "" {
		t.Errorf("the service (-want +got):\n%s", diff)
	}
}

func TestTheSweepMakesUpForLostEvents(t *testing.T) {
	h, api := installed(t, fixtures.Spec{}, harness.Settings)
	h.SetDelivery(func(event cloud.Event, _ string) []time.Duration {
		if event.Source == "aws.events" {
			return []time.Duration{0}
		}
		return nil
	})
	api.Push("v2")
	h.Sweep()
	h.AdvanceUntilIdle()
	h.Sweep()
	api.IsLive("v2", api.B)
	h.Outcomes("api", release.Succeeded)
}

func TestEventsThatComeManyTimesAtOnceDeployOnce(t *testing.T) {
	h, api := installed(t, fixtures.Spec{}, harness.Settings)
	h.SetDelivery(func(cloud.Event, string) []time.Duration { return []time.Duration{0, 0, 0, 0, 2 * time.Minute} })
	api.Push("v2")
	h.AdvanceUntilIdle()
	h.Advance(3 * time.Minute)
	api.IsLive("v2", api.B)
	if got := h.CountCalls("CreateDeployment"); got != 1 {
		t.Errorf("CreateDeployment was called %d times, want 1", got)
	}
}

func TestAStartWhoseCallIsLostOrThrottledDeploysOnce(t *testing.T) {
	for name, test := range map[string]struct {
		fault gateway.Fault
		calls int
	}{
		"the reply is lost":     {gateway.Fault{LoseReply: true}, 1},
		"the request is lost":   {gateway.Fault{Drop: true}, 2},
		"the call is throttled": {gateway.Fault{Refuse: wire.Errorf("ThrottlingException", "Rate exceeded")}, 2},
	} {
		t.Run(name, func(t *testing.T) {
			h, api := installed(t, fixtures.Spec{}, harness.Settings)
			h.ExpectErrors()
			restore := breakCalls(h, "CreateDeployment", test.fault)
			api.Push("v2")
			h.Advance(2 * time.Second)
			restore()
			h.Advance(release.ClaimTTL + time.Minute)
			h.AdvanceUntilIdle()
			api.IsLive("v2", api.B)
			if got := fmt.Sprint(h.Deployments(), h.CountCalls("CreateDeployment"), h.CountCalls("RegisterTaskDefinition")); got != fmt.Sprint(1, test.calls, 1) {
				t.Errorf("deployments, calls to create and revisions: %s, want 1 %d 1", got, test.calls)
			}
		})
	}
}

func TestARefusedStartBacksOffAndSucceedsOnceFixed(t *testing.T) {
	h, api := installed(t, fixtures.Spec{}, harness.Settings)
	restore := breakCalls(h, "RegisterTaskDefinition", gateway.Fault{Refuse: wire.Errorf("AccessDeniedException", "not authorized to perform: iam:PassRole")})
	api.Push("v2")
	h.Advance(30 * time.Minute)
	h.Logged(reason.StartRefused, "iam:PassRole")
	if got := h.CountCalls("RegisterTaskDefinition"); got > 7 {
		t.Errorf("the refused call was made %d times in half an hour", got)
	}
	restore()
	h.Advance(16 * time.Minute)
	h.AdvanceUntilIdle()
	api.IsLive("v2", api.B)
}

func TestSomeoneElsesDeploymentIsRecordedAndNeverUndone(t *testing.T) {
	harness.UnderBothFacts(t, func(t *testing.T, h *harness.Harness) {
		api := install(h, fixtures.Spec{TerminationWait: time.Minute}, harness.Settings)
		api.PushProgram("hotfix", sandbox.Shop("hotfix"), "hotfix")
		dropEvents(h, "aws.ecr")
		api.Push("v2")
		h.Advance(5 * time.Second)
		id := h.DeployByHand("api", api.Images["hotfix"])
		h.Advance(5 * time.Second)
		h.SetDelivery(nil)
		h.AdvanceUntilIdle()
		h.Sweep()
		api.IsLive("hotfix", api.B)
		if got := h.Record("api").DeploymentID; got != id {
			t.Errorf("the record names deployment %s, want %s", got, id)
		}
		h.Outcomes("api", release.Superseded)

		// A push made while someone else's deployment runs is the later change, so it deploys afterwards.
		h.DeployByHand("api", api.Images["v1"])
		h.Advance(5 * time.Second)
		api.Push("v3")
		h.AdvanceUntilIdle()
		api.IsLive("v3", api.B)
	})
}

func TestObserveModeOnlySaysWhatWouldDeploy(t *testing.T) {
	h, api := installed(t, fixtures.Spec{}, harness.Settings+"    mode: observe\n")
	api.Push("v2")
	h.Sweep()
	h.Logged(reason.ObserveOnly, "would deploy shop/api:latest")
	api.IsLive("v1", api.A)
	if got := h.CountCalls("RegisterTaskDefinition"); got != 0 {
		t.Errorf("%d revisions were registered", got)
	}
}

func TestAServiceScaledToZeroWaits(t *testing.T) {
	h, api := installed(t, fixtures.Spec{DesiredCount: aws.Int32(0)}, harness.Settings)
	api.Push("v2")
	h.Sweep()
	h.Logged(reason.ScaledToZero)
	_, err := ecs.NewFromConfig(h.User).UpdateService(t.Context(), &ecs.UpdateServiceInput{Cluster: &api.Cluster, Service: &api.Service, DesiredCount: aws.Int32(1)})
	h.Must(err)
	h.Sweep()
	h.AdvanceUntilIdle()
	api.IsLive("v2", api.B)
}

func TestAnErrorOnOneServiceLeavesTheOthersAlone(t *testing.T) {
	t.Parallel()
	h := harness.New(t, fakeaws.Options{})
	h.ExpectErrors()
	api, web := h.Service(fixtures.Spec{}), h.Service(fixtures.Spec{Service: "web"})
	h.Install(harness.Settings + webService)
	h.Sweep()
	h.Intercept(func(call *wire.Call) gateway.Fault {
		if call.Operation == "DescribeServices" && containsJSON(call.Body, "api") {
			return gateway.Fault{Refuse: wire.Errorf("AccessDeniedException", "no")}
		}
		return gateway.Fault{}
	})
	dropEvents(h, "aws.ecr")
	api.Push("v2")
	web.Push("v2")
	h.Sweep()
	h.AdvanceUntilIdle()
	web.IsLive("v2", web.B)
	if line := h.Logged(reason.ServiceError, "AccessDenied"); line.Service != "api" {
		t.Errorf("the error names the service %q", line.Service)
	}
}

func TestCorrectingNamesInTheConfigUndoesNoHotfix(t *testing.T) {
	h, api := installed(t, fixtures.Spec{}, harness.Settings)
	api.PushProgram("hotfix", sandbox.Shop("hotfix"), "hotfix")
	h.DeployByHand("api", api.Images["hotfix"])
	h.AdvanceUntilIdle()
	for typo, code := range map[string]reason.Code{"cluster: shop": reason.ServiceAbsent, "repository: shop/api": reason.NoRepository} {
		h.Install(strings.Replace(harness.Settings, typo, typo+"x", 1))
		h.Sweep()
		if line := h.Logged(code); line.Level != "WARN" {
			t.Errorf("%s is logged as %s", code, line.Level)
		}
		h.Install(harness.Settings)
		h.Sweep()
		h.AdvanceUntilIdle()
		api.IsLive("hotfix", api.B)
	}
	h.Logged(reason.FirstSeen, "began to watch shop/api:latest")
}

func TestAServiceReplacedBetweenTwoReconcilesGetsTheWatchedImageAgain(t *testing.T) {
	h, api := installed(t, fixtures.Spec{}, harness.Settings)
	api.Push("v2")
	h.AdvanceUntilIdle()
	dropEvents(h, "aws.events")
	h.Must(api.DeleteService(t.Context()))
	h.Advance(5 * time.Minute)
	h.Must(api.CreateService(t.Context()))
	h.Advance(time.Minute)
	h.SetDelivery(nil)
	h.Sweep()
	h.AdvanceUntilIdle()
	api.IsLive("v2", api.A)
}
