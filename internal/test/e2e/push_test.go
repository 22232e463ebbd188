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
	harness.UnderBothFacts(t, func(t *testing.T, r *harness.Harness) {
		api := install(r, harness.Fargate, harness.Settings+harness.Checks)
		users := r.Users(api.ListenerARN, "", "/checkout")
		api.IsLive("v1", api.A)

		api.Push("v2")
		r.AdvanceUntilIdle()
		api.IsLive("v2", api.B)
		r.Serves(users, "v2")

		api.PushBroken("v3")
		r.AdvanceUntilIdle()
		r.Logged(reason.CheckFailed, "GET /checkout", "status 500", "no such table")
		api.IsLive("v2", api.B)

		// A failed image waits for a person, whatever comes again.
		for _, event := range r.Events() {
			r.Replay(event)
		}
		r.Sweep()
		r.Sweep()
		if got := r.Deployments(); got != 2 {
			t.Errorf("%d deployments were made, want 2", got)
		}

		api.Push("v4")
		r.AdvanceUntilIdle()
		api.IsLive("v4", api.A)
		r.AssertUsersUnaffected(users, "v3")
		r.Outcomes("api", release.Succeeded, release.Failed, release.Succeeded)
	})
}

func TestPushesWaitForABusyGroupAndTheLastWins(t *testing.T) {
	r, api := installed(t, fixtures.Spec{TerminationWait: time.Minute}, harness.Settings)
	r.DeleteRule("cutover-sweep")
	for _, version := range []string{"v2", "v3", "v4"} {
		api.Push(version)
		r.Advance(5 * time.Second)
	}
	r.Logged(reason.GroupBusy)
	r.AdvanceUntilIdle()
	api.IsLive("v4", api.A)
	r.Outcomes("api", release.Succeeded, release.Superseded, release.Succeeded)
}

func TestMovingTheTagBackDeploysTheEarlierImage(t *testing.T) {
	r, api := installed(t, fixtures.Spec{}, harness.Settings)
	api.Push("v2")
	r.AdvanceUntilIdle()
	r.Must(r.Retag(api.Name, api.Digest("v1"), "latest"))
	r.AdvanceUntilIdle()
	api.IsLive("v1", api.A)
}

func TestInstallingDeploysNothing(t *testing.T) {
	t.Parallel()
	r := harness.New(t, fakeaws.Options{})
	api := r.Service(fixtures.Spec{})
	api.Push("v2")
	r.Advance(time.Minute)
	r.Install(harness.Settings)
	r.Sweep()
	r.Sweep()
	api.IsLive("v1", api.A)
	r.Outcomes("api")
}

func TestAPushDeploysBeforeTheFirstSweep(t *testing.T) {
	t.Parallel()
	r := harness.New(t, fakeaws.Options{})
	api := r.Service(fixtures.Spec{})
	r.Install(harness.Settings)
	r.DeleteRule("cutover-sweep")
	api.Push("v2")
	r.AdvanceUntilIdle()
	api.IsLive("v2", api.B)
}

func TestAnAbsentServiceGetsTheWatchedImageOnceItExists(t *testing.T) {
	t.Parallel()
	r := harness.New(t, fakeaws.Options{})
	repository := r.Repository("shop/api")
	repository.Push("v2")
	r.Install(harness.Settings)
	r.Sweep()
	if got := r.Record("api"); got.Status != record.Absent {
		t.Fatalf("the record is %+v, want absent", got)
	}
	_, err := fixtures.Create(t.Context(), r.User, fixtures.Spec{DeploymentGroup: "prod", Image: repository.Images["v1"]})
	r.Must(err)
	r.Sweep()
	r.AdvanceUntilIdle()
	if got := r.Record("api").Images["app"]; got != repository.Images["v2"] {
		t.Errorf("%s is live, want v2", got)
	}
}

func TestOnlyTheWatchedRunnableImageDeploys(t *testing.T) {
	r, api := installed(t, fixtures.Spec{}, harness.Settings)
	api.PushProgram("feature", sandbox.Shop("feature"), "feature-x")
	r.AdvanceUntilIdle()
	r.Logged(reason.TagNotWatched, "feature-x")
	api.PushImage("chart", ecr.Image{Kind: ecr.Chart, Tags: []string{"latest"}})
	r.AdvanceUntilIdle()
	r.Logged(reason.NotRunnable, "helm")

	api.PushImage("v2", ecr.Image{Kind: ecr.MultiArch, Tags: []string{"latest"}, Program: sandbox.Shop("v2")})
	api.PushImage("soci", ecr.Image{Kind: ecr.SOCIImage, Tags: []string{"latest-soci"}, Program: sandbox.Shop("v2")})
	api.PushImage("signature", ecr.Image{Kind: ecr.Signature, Subject: api.Digest("v2")})
	r.AdvanceUntilIdle()
	api.IsLive("v2", api.B)

	api.PushImage("v3", ecr.Image{Replicated: true, Tags: []string{"latest"}, Program: sandbox.Shop("v3")})
	r.AdvanceUntilIdle()
	api.IsLive("v3", api.A)
	r.Outcomes("api", release.Succeeded, release.Succeeded)
}

func TestOnlyTheImagesChange(t *testing.T) {
	spot := []types.CapacityProviderStrategyItem{{CapacityProvider: aws.String("FARGATE_SPOT"), Weight: 3, Base: 1}}
	r, api := installed(t, fixtures.Spec{
		Containers:        []fixtures.Container{{Name: "app"}, {Name: "migrate"}, {Name: "logs", Image: "public.ecr.aws/aws-observability/aws-for-fluent-bit:stable"}},
		CapacityProviders: spot, PlatformVersion: "1.4.0", Tags: map[string]string{"team": "shop"},
		EditTaskDefinition: func(in *ecs.RegisterTaskDefinitionInput) {
			in.RuntimePlatform = &types.RuntimePlatform{CpuArchitecture: types.CPUArchitectureArm64}
			in.EphemeralStorage = &types.EphemeralStorage{SizeInGiB: 40}
			in.ContainerDefinitions[0].Environment = []types.KeyValuePair{{Name: aws.String("MOTD"), Value: aws.String(`<a href="x">é & ${y}</a>`)}}
		},
	}, harness.Settings)
	describe := func() types.Service {
		out, err := ecs.NewFromConfig(r.User).DescribeServices(t.Context(), &ecs.DescribeServicesInput{Cluster: &api.Cluster, Services: []string{"api"}})
		r.Must(err)
		return out.Services[0]
	}
	want, before := r.TaskDefinition("api:1"), describe()

	api.Push("v2")
	r.AdvanceUntilIdle()

	after := describe()
	got := r.TaskDefinition(*after.TaskDefinition)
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
	r, api := installed(t, fixtures.Spec{}, harness.Settings)
	r.SetDelivery(func(event cloud.Event, _ string) []time.Duration {
		if event.Source == "aws.events" {
			return []time.Duration{0}
		}
		return nil
	})
	api.Push("v2")
	r.Sweep()
	r.AdvanceUntilIdle()
	r.Sweep()
	api.IsLive("v2", api.B)
	r.Outcomes("api", release.Succeeded)
}

func TestEventsThatComeManyTimesAtOnceDeployOnce(t *testing.T) {
	r, api := installed(t, fixtures.Spec{}, harness.Settings)
	r.SetDelivery(func(cloud.Event, string) []time.Duration { return []time.Duration{0, 0, 0, 0, 2 * time.Minute} })
	api.Push("v2")
	r.AdvanceUntilIdle()
	r.Advance(3 * time.Minute)
	api.IsLive("v2", api.B)
	if got := r.CountCalls("CreateDeployment"); got != 1 {
		t.Errorf("CreateDeployment was called %d times, want 1", got)
	}
}

func TestADoubtfulStartDeploysOnce(t *testing.T) {
	for name, test := range map[string]struct {
		fault gateway.Fault
		calls int
	}{
		"the reply is lost":     {gateway.Fault{LoseReply: true}, 1},
		"the request is lost":   {gateway.Fault{Drop: true}, 2},
		"the call is throttled": {gateway.Fault{Refuse: wire.Errorf("ThrottlingException", "Rate exceeded")}, 2},
	} {
		t.Run(name, func(t *testing.T) {
			r, api := installed(t, fixtures.Spec{}, harness.Settings)
			r.ExpectErrors()
			mend := breakCalls(r, "CreateDeployment", test.fault)
			api.Push("v2")
			r.Advance(2 * time.Second)
			mend()
			r.Advance(release.ClaimTTL + time.Minute)
			r.AdvanceUntilIdle()
			api.IsLive("v2", api.B)
			if got := fmt.Sprint(r.Deployments(), r.CountCalls("CreateDeployment"), r.CountCalls("RegisterTaskDefinition")); got != fmt.Sprint(1, test.calls, 1) {
				t.Errorf("deployments, calls to create and revisions: %s, want 1 %d 1", got, test.calls)
			}
		})
	}
}

func TestARefusedStartGoesOnOnceMended(t *testing.T) {
	r, api := installed(t, fixtures.Spec{}, harness.Settings)
	mend := breakCalls(r, "RegisterTaskDefinition", gateway.Fault{Refuse: wire.Errorf("AccessDeniedException", "not authorized to perform: iam:PassRole")})
	api.Push("v2")
	r.Advance(30 * time.Minute)
	r.Logged(reason.StartRefused, "iam:PassRole")
	if got := r.CountCalls("RegisterTaskDefinition"); got > 7 {
		t.Errorf("the refused call was made %d times in half an hour", got)
	}
	mend()
	r.Advance(16 * time.Minute)
	r.AdvanceUntilIdle()
	api.IsLive("v2", api.B)
}

func TestSomeoneElsesDeploymentIsRecordedAndNeverUndone(t *testing.T) {
	harness.UnderBothFacts(t, func(t *testing.T, r *harness.Harness) {
		api := install(r, fixtures.Spec{TerminationWait: time.Minute}, harness.Settings)
		api.PushProgram("hotfix", sandbox.Shop("hotfix"), "hotfix")
		dropEvents(r, "aws.ecr")
		api.Push("v2")
		r.Advance(5 * time.Second)
		id := r.DeployByHand("api", api.Images["hotfix"])
		r.Advance(5 * time.Second)
		r.SetDelivery(nil)
		r.AdvanceUntilIdle()
		r.Sweep()
		api.IsLive("hotfix", api.B)
		if got := r.Record("api").DeploymentID; got != id {
			t.Errorf("the record names deployment %s, want %s", got, id)
		}
		r.Outcomes("api", release.Superseded)

		// A push made while their deployment runs is the later change.
		r.DeployByHand("api", api.Images["v1"])
		r.Advance(5 * time.Second)
		api.Push("v3")
		r.AdvanceUntilIdle()
		api.IsLive("v3", api.B)
	})
}

func TestObserveModeOnlySaysWhatWouldDeploy(t *testing.T) {
	r, api := installed(t, fixtures.Spec{}, harness.Settings+"    mode: observe\n")
	api.Push("v2")
	r.Sweep()
	r.Logged(reason.ObserveOnly, "would deploy shop/api:latest")
	api.IsLive("v1", api.A)
	if got := r.CountCalls("RegisterTaskDefinition"); got != 0 {
		t.Errorf("%d revisions were registered", got)
	}
}

func TestAServiceScaledToZeroWaits(t *testing.T) {
	r, api := installed(t, fixtures.Spec{DesiredCount: aws.Int32(0)}, harness.Settings)
	api.Push("v2")
	r.Sweep()
	r.Logged(reason.ScaledToZero)
	_, err := ecs.NewFromConfig(r.User).UpdateService(t.Context(), &ecs.UpdateServiceInput{Cluster: &api.Cluster, Service: &api.Service, DesiredCount: aws.Int32(1)})
	r.Must(err)
	r.Sweep()
	r.AdvanceUntilIdle()
	api.IsLive("v2", api.B)
}

func TestOneServicesTroubleLeavesTheOthersAlone(t *testing.T) {
	t.Parallel()
	r := harness.New(t, fakeaws.Options{})
	r.ExpectErrors()
	api, web := r.Service(fixtures.Spec{}), r.Service(fixtures.Spec{Service: "web"})
	r.Install(harness.Settings + webService)
	r.Sweep()
	r.Intercept(func(call *wire.Call) gateway.Fault {
		if call.Operation == "DescribeServices" && containsJSON(call.Body, "api") {
			return gateway.Fault{Refuse: wire.Errorf("AccessDeniedException", "no")}
		}
		return gateway.Fault{}
	})
	dropEvents(r, "aws.ecr")
	api.Push("v2")
	web.Push("v2")
	r.Sweep()
	r.AdvanceUntilIdle()
	web.IsLive("v2", web.B)
	if line := r.Logged(reason.ServiceError, "AccessDenied"); line.Service != "api" {
		t.Errorf("the error names the service %q", line.Service)
	}
}

func TestCorrectingNamesInTheConfigUndoesNoHotfix(t *testing.T) {
	r, api := installed(t, fixtures.Spec{}, harness.Settings)
	api.PushProgram("hotfix", sandbox.Shop("hotfix"), "hotfix")
	r.DeployByHand("api", api.Images["hotfix"])
	r.AdvanceUntilIdle()
	for typo, code := range map[string]reason.Code{"cluster: shop": reason.ServiceAbsent, "repository: shop/api": reason.NoRepository} {
		r.Install(strings.Replace(harness.Settings, typo, typo+"x", 1))
		r.Sweep()
		if line := r.Logged(code); line.Level != "WARN" {
			t.Errorf("%s is logged as %s", code, line.Level)
		}
		r.Install(harness.Settings)
		r.Sweep()
		r.AdvanceUntilIdle()
		api.IsLive("hotfix", api.B)
	}
	r.Logged(reason.FirstSeen, "began to watch shop/api:latest")
}

func TestAServiceReplacedBetweenTwoLooksGetsTheWatchedImageAgain(t *testing.T) {
	r, api := installed(t, fixtures.Spec{}, harness.Settings)
	api.Push("v2")
	r.AdvanceUntilIdle()
	dropEvents(r, "aws.events")
	r.Must(api.DeleteService(t.Context()))
	r.Advance(5 * time.Minute)
	r.Must(api.CreateService(t.Context()))
	r.Advance(time.Minute)
	r.SetDelivery(nil)
	r.Sweep()
	r.AdvanceUntilIdle()
	api.IsLive("v2", api.A)
}
