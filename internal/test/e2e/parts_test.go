package e2e

import (
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/ecr"
	ecrtypes "github.com/aws/aws-sdk-go-v2/service/ecr/types"
	"github.com/aws/aws-sdk-go-v2/service/ecs"
	ecstypes "github.com/aws/aws-sdk-go-v2/service/ecs/types"

	"github.com/cutover/cutover/internal/controller/trigger"
	"github.com/cutover/cutover/internal/domain/reason"
	"github.com/cutover/cutover/internal/domain/release"
	"github.com/cutover/cutover/internal/lib/metrics"
	"github.com/cutover/cutover/internal/sim/fakeaws"
	"github.com/cutover/cutover/internal/sim/fakeaws/fixtures"
	"github.com/cutover/cutover/internal/sim/sandbox"
	"github.com/cutover/cutover/internal/test/harness"
)

// twoRuleSettings has a rule for each of two containers, on one repository.
var twoRuleSettings = strings.Replace(harness.Settings, "[{repository: shop/api, tag: latest}]",
	"[{repository: shop/api, tag: latest, containers: [app]}, {repository: shop/api, tag: nginx, containers: [nginx]}]", 1) + harness.Checks

func twoRules(t *testing.T) (*harness.Harness, *harness.Service, func(app, nginx string)) {
	r, api := installed(t, fixtures.Spec{Containers: []fixtures.Container{{Name: "app"}, {Name: "nginx"}}}, twoRuleSettings)
	return r, api, func(app, nginx string) {
		t.Helper()
		rest(r)
		if got := r.Record("api").Images; got["app"] != api.Images[app] || got["nginx"] != api.Images[nginx] {
			t.Errorf("%s and %s serve, want %s and %s", versionOf(api.Images, got["app"]), versionOf(api.Images, got["nginx"]), app, nginx)
		}
	}
}

func held(r *harness.Harness, do func()) {
	order(r, trigger.Command{Op: "hold"}, true)
	do()
	r.Advance(5 * time.Second)
	order(r, trigger.Command{Op: "resume"}, true)
}

func TestAnInnocentImageGoesWithTheFix(t *testing.T) {
	r, api, serve := twoRules(t)
	held(r, func() { api.PushBroken("v2"); api.PushProgram("n2", sandbox.Shop("n2"), "nginx") })
	serve("v1", "v1")
	api.Push("v3")
	serve("v3", "n2")
	says(r, reason.UpToDate)
}

func TestAGuiltyImageGoesAlongOnceAndHoldsUpNoFix(t *testing.T) {
	r, api, serve := twoRules(t)
	held(r, func() { api.PushBroken("v2"); api.PushProgram("n2", sandbox.Shop("n2"), "nginx") })
	serve("v1", "v1")
	api.PushProgram("n3", sandbox.Shop("n3"), "nginx")
	serve("v1", "n3")
	api.PushProgram("n4", sandbox.Shop("n4"), "nginx")
	serve("v1", "n4")
	r.Outcomes("api", release.Failed, release.Failed, release.Succeeded, release.Succeeded)
	says(r, reason.DeploymentFailed, "shop/api:latest@")
}

func TestAManualDeploymentChangesAndSupersedesOnlyItsOwnRulesImage(t *testing.T) {
	r, api, serve := twoRules(t)
	held(r, func() {
		api.PushProgram("n2", sandbox.Shop("n2"), "nginx")
		api.PushProgram("v2", sandbox.Shop("v2"), "latest", "build-2")
		order(r, trigger.Command{Op: "deploy", Image: "build-2"}, true)
	})
	serve("v2", "n2")

	api.PushProgram("v3", sandbox.Shop("v3"), "build-3")
	if reply := order(r, trigger.Command{Op: "deploy", Image: "build-3"}, false); !strings.Contains(reply.Reason.Text, "--container") {
		t.Errorf("the refusal is %+v", reply.Reason)
	}
	order(r, trigger.Command{Op: "deploy", Image: "build-3", Container: "web"}, false)
	order(r, trigger.Command{Op: "deploy", Image: "build-3", Container: "nginx"}, true)
	serve("v2", "v3")
}

func TestARollbackLeavesAnotherRulesImageWaiting(t *testing.T) {
	r, api, serve := twoRules(t)
	api.Push("v2")
	serve("v2", "v1")
	held(r, func() {
		api.PushProgram("n2", sandbox.Shop("n2"), "nginx")
		api.Push("v3")
		r.Advance(5 * time.Second)
		order(r, trigger.Command{Op: "rollback"}, true)
		serve("v1", "v1")
	})
	serve("v1", "n2")
}

func TestAWaitingPushOutlivesAnEditOfItsRuleOrEndsInTheHistory(t *testing.T) {
	r, api := installed(t, fixtures.Spec{}, picking(`semver: "1.x"`))
	held(r, func() {
		tagged(api.Repository, "1.1.0")
		r.Sweep()
		r.Install(picking(`semver: "1.x", containers: [app]`))
		r.Sweep()
	})
	rest(r)
	api.IsLive("1.1.0", api.B)
	held(r, func() {
		tagged(api.Repository, "1.2.0")
		r.Sweep()
		r.Install(picking(`tag: prod`))
		r.Sweep()
	})
	r.Outcomes("api", release.Succeeded, release.Skipped)
}

func TestANewTagOnAnOldBuildDeploysAfterARollbackThoughItsEventIsLost(t *testing.T) {
	t.Parallel()
	r := harness.New(t, fakeaws.Options{})
	api := r.Service(fixtures.Spec{})
	api.PushProgram("old", sandbox.Shop("old"), "build-7")
	r.Install(picking(`semver: "1.x"`))
	for _, version := range []string{"1.0.0", "1.2.0"} {
		r.Sweep()
		tagged(api.Repository, version)
		r.AdvanceUntilIdle()
	}
	order(r, trigger.Command{Op: "rollback"}, true)
	rest(r)
	dropEvents(r, "aws.ecr")
	client := ecr.NewFromConfig(r.User)
	old, err := client.BatchGetImage(t.Context(), &ecr.BatchGetImageInput{RepositoryName: &api.Name, ImageIds: []ecrtypes.ImageIdentifier{{ImageTag: new("build-7")}}})
	r.Must(err)
	_, err = client.PutImage(t.Context(), &ecr.PutImageInput{RepositoryName: &api.Name, ImageTag: new("1.0.1"), ImageManifest: old.Images[0].ImageManifest})
	r.Must(err)
	rest(r)
	api.IsLive("old", api.A)
}

func TestARollbackToARevisionThatNamesATagRestoresTheDigestThatServed(t *testing.T) {
	t.Parallel()
	r := harness.New(t, fakeaws.Options{})
	shop := r.Repository("shop/app")
	api := r.Service(fixtures.Spec{Image: shop.URI + ":latest"})
	r.Install(strings.ReplaceAll(harness.Settings, "shop/api", "shop/app"))
	r.Sweep()
	held(r, func() {
		shop.Push("bad")
		r.Advance(5 * time.Second)
		r.DeployByHand("api", shop.Images["bad"])
		rest(r)
		order(r, trigger.Command{Op: "rollback"}, true)
	})
	api.Repository = shop
	runs(r, api, "v1")
}

func TestALiveImageThatIsDeletedIsAnnouncedOnce(t *testing.T) {
	r, api := installed(t, fixtures.Spec{}, harness.Settings)
	_, err := ecr.NewFromConfig(r.User).BatchDeleteImage(t.Context(), &ecr.BatchDeleteImageInput{RepositoryName: &api.Name, ImageIds: []ecrtypes.ImageIdentifier{{ImageDigest: new(api.Digest("v1"))}}})
	r.Must(err)
	rest(r)
	if says(r, reason.LiveImageGone, api.Images["v1"]); len(eventsWith(r, reason.LiveImageGone)) != 1 {
		t.Errorf("the events are %+v", releaseEvents(r))
	}
	api.Push("v2")
	rest(r)
	says(r, reason.UpToDate)
}

func TestAServiceThatIsGoneWhileItsRoutesRemainIsAnnouncedAndRingsTheAlarm(t *testing.T) {
	r, api := installed(t, fixtures.Spec{}, harness.Settings)
	r.Must(api.DeleteService(t.Context()))
	r.Sweep()
	says(r, reason.ServiceAbsent)
	r.Advance(4 * time.Minute)
	if says(r, reason.ServiceLost, api.A.Name); len(eventsWith(r, reason.ServiceLost)) != 1 || measured(r)[metrics.Stuck] == 0 {
		t.Errorf("the events are %+v, and the metrics %v", releaseEvents(r), measured(r))
	}
}

func TestAManualDeploymentReplacesOnlyOneOfTheSameThing(t *testing.T) {
	r, api, serve := twoRules(t)
	held(r, func() {
		for _, deploy := range [][2]string{{"v2", "app"}, {"n2", "nginx"}, {"v3", "app"}} {
			api.PushProgram(deploy[0], sandbox.Shop(deploy[0]), deploy[0])
			order(r, trigger.Command{Op: "deploy", Image: deploy[0], Container: deploy[1]}, true)
		}
	})
	serve("v3", "n2")
	r.Outcomes("api", release.Superseded, release.Succeeded, release.Succeeded)
}

func TestRejectingAManualDeploymentRejectsThePushOfItsImage(t *testing.T) {
	r, api, serve := twoRules(t)
	held(r, func() {
		api.Push("v2")
		api.PushProgram("n2", sandbox.Shop("n2"), "nginx")
		order(r, trigger.Command{Op: "deploy", Image: "latest"}, true)
		order(r, trigger.Command{Op: "reject"}, true)
	})
	serve("v1", "n2")
}

func TestARenamedContainerKeepsItsLiveImage(t *testing.T) {
	r, api, serve := twoRules(t)
	api.PushProgram("n2", sandbox.Shop("n2"), "nginx")
	serve("v1", "n2")
	def := r.TaskDefinition("api:1").TaskDefinition
	def.ContainerDefinitions[1].Name = new("proxy")
	_, err := ecs.NewFromConfig(r.User).RegisterTaskDefinition(t.Context(), &ecs.RegisterTaskDefinitionInput{
		Family: def.Family, ContainerDefinitions: def.ContainerDefinitions, NetworkMode: def.NetworkMode, Cpu: def.Cpu, Memory: def.Memory,
		RequiresCompatibilities: def.RequiresCompatibilities, TaskRoleArn: def.TaskRoleArn, ExecutionRoleArn: def.ExecutionRoleArn, Tags: []ecstypes.Tag{templateTag},
	})
	r.Must(err)
	rest(r)
	says(r, reason.NoContainer, "proxy")
	r.Install(strings.Replace(twoRuleSettings, "[nginx]", "[proxy]", 1))
	if rest(r); r.Record("api").Images["proxy"] != api.Images["n2"] {
		t.Errorf("the record is %+v", r.Record("api"))
	}
}

func TestAnImageThatARollbackOfSomeonesDeploymentDropsNeedsAPerson(t *testing.T) {
	r, api, serve := twoRules(t)
	api.PushProgram("v2", sandbox.Shop("v2"), "build-2")
	r.DeployByHand("api", api.Images["v2"])
	api.PushProgram("n2", sandbox.Shop("n2"), "nginx")
	r.Advance(2 * time.Second)
	order(r, trigger.Command{Op: "rollback"}, true)
	serve("v1", "v1")
	says(r, reason.MaybeSuperseded, "shop/api:nginx@")
	if events := eventsWith(r, reason.MaybeSuperseded); len(events) != 1 {
		t.Errorf("the events are %+v", events)
	}
	order(r, trigger.Command{Op: "deploy", Image: "nginx"}, true)
	serve("v1", "n2")
	says(r, reason.UpToDate)
}
