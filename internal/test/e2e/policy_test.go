package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/ecs"

	"github.com/cutover/cutover/internal/domain/reason"
	"github.com/cutover/cutover/internal/domain/release"
	"github.com/cutover/cutover/internal/sim/fakeaws"
	"github.com/cutover/cutover/internal/sim/fakeaws/ecr"
	"github.com/cutover/cutover/internal/sim/fakeaws/fixtures"
	"github.com/cutover/cutover/internal/sim/sandbox"
	"github.com/cutover/cutover/internal/test/harness"
)

// picking is the default settings with another rule in place of the moving tag.
func picking(rule string) string { return strings.Replace(harness.Settings, "tag: latest", rule, 1) }

// tagged pushes a working version under its own name.
func tagged(repository *harness.Repository, tags ...string) {
	for _, tag := range tags {
		repository.PushProgram(tag, sandbox.Shop(tag), tag)
	}
}

func TestASlowEarlierBuildNeverReplacesALaterOne(t *testing.T) {
	for rule, tags := range map[string][2]string{
		`pattern: '^main-(\d+)$', order: number`: {"main-11", "main-9"},
		`semver: ">=1.4 <2"`:                     {"v1.11.0", "1.9.0"},
	} {
		for name, gap := range map[string]time.Duration{"at once": 0, "while it deploys": 10 * time.Second, "after it": 5 * time.Minute} {
			t.Run(tags[0]+" "+name, func(t *testing.T) {
				r, api := installed(t, fixtures.Spec{}, picking(rule))
				tagged(api.Repository, tags[0])
				r.Advance(time.Second + gap)
				tagged(api.Repository, tags[1])
				r.AdvanceUntilIdle()
				r.Sweep()
				api.IsLive(tags[0], api.B)
				r.Logged(reason.Outranked, tags[1], "ranks below")
				r.Outcomes("api", release.Succeeded, release.Superseded)
			})
		}
	}
}

func TestOddTagsSpoilNothing(t *testing.T) {
	t.Parallel()
	r := harness.New(t, fakeaws.Options{})
	repository := r.Repository("shop/api")
	// The stray version is there before cutover is, and far above what is live.
	tagged(repository, "1.4.0", "1.99.0", "2024", "1.4", "not-a-version")
	_, err := fixtures.Create(t.Context(), r.User, fixtures.Spec{DeploymentGroup: "prod", Image: repository.URI + ":1.4.0"})
	r.Must(err)
	r.Install(picking(`semver: ">=1.4 <2", ignore: [1.6.*]`))
	r.Sweep()
	r.Sweep()
	tagged(repository, "2.0.0", "1.5.0-rc.1", "1.6.1", "1.4.2-soci")
	r.Sweep()
	r.Logged(reason.TagNotWatched)
	r.Outcomes("api")

	tagged(repository, "1.4.1")
	r.AdvanceUntilIdle()
	if got := r.Record("api").Images["app"]; got != repository.Images["1.4.1"] {
		t.Errorf("%s is live, want 1.4.1", got)
	}
}

func TestAFixBelowAFailedVersionDeploysAndKnowsItsTag(t *testing.T) {
	r, api := installed(t, fixtures.Spec{}, picking(`semver: ">=1"`)+`    checks: [{path: /version, body_contains: "${image.tag}"}]`)
	api.PushProgram("2.0.0", serving(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "1.0.0") }), "2.0.0")
	r.AdvanceUntilIdle()
	r.Logged(reason.CheckFailed, "2.0.0")
	api.PushProgram("1.9.1", sandbox.Shop("1.9.1"), "1.9.1", "commit-abc")
	r.AdvanceUntilIdle()
	r.Sweep()
	api.IsLive("1.9.1", api.B)
	r.Outcomes("api", release.Failed, release.Succeeded)
}

func TestByPushOrderARetagOfAnOldDigestIsNotNew(t *testing.T) {
	r, api := installed(t, fixtures.Spec{}, picking(`pattern: '^sha-'`))
	for _, tag := range []string{"sha-f00", "sha-0ba"} {
		tagged(api.Repository, tag)
		r.AdvanceUntilIdle()
	}
	r.Must(r.Retag(api.Name, api.Digest("sha-f00"), "sha-fff"))
	r.Sweep()
	r.AdvanceUntilIdle()
	api.IsLive("sha-0ba", api.A)
}

func TestAPushCostsTheSameInALargeRepositoryAndTheSweepPagesThroughIt(t *testing.T) {
	t.Parallel()
	calls := map[int]int{}
	// A page holds 1,000 images.
	const small, large = 10, 1100
	for size, pages := range map[int]int{small: 1, large: 2} {
		r := harness.New(t, fakeaws.Options{})
		api := r.Service(fixtures.Spec{})
		for i := range size {
			tagged(api.Repository, fmt.Sprint("main-", i))
		}
		r.Install(picking(`pattern: '^main-(\d+)$', order: number`))
		r.Sweep()
		idle := r.CountCalls("DescribeImages")
		r.Advance(time.Minute)
		before := r.CountCalls("DescribeImages")
		if before-idle != pages {
			t.Errorf("an idle sweep of %d images made %d calls to ECR", size, before-idle)
		}
		tagged(api.Repository, "main-5000")
		r.Advance(time.Second)
		calls[size] = r.CountCalls("DescribeImages") - before
		r.AdvanceUntilIdle()

		dropEvents(r, "aws.ecr")
		tagged(api.Repository, "main-5001")
		r.Sweep()
		r.AdvanceUntilIdle()
		api.IsLive("main-5001", api.A)
	}
	if calls[small] != calls[large] {
		t.Errorf("a push made these calls to ECR, by repository size: %v", calls)
	}
}

func TestRepositoriesAndServicesCombineFreely(t *testing.T) {
	t.Parallel()
	r := harness.New(t, fakeaws.Options{})
	// The proxy is in another account, whose events never come here.
	proxy := r.Repository("444455556666.dkr.ecr.us-east-1.amazonaws.com/proxy")
	api := r.Service(fixtures.Spec{Containers: []fixtures.Container{{Name: "app"}, {Name: "proxy", Image: proxy.URI + ":latest"}}})
	_, err := fixtures.Create(t.Context(), r.User, fixtures.Spec{Service: "jobs", Image: api.Images["v1"]})
	r.Must(err)
	r.Install(picking("tag: latest}, {repository: "+proxy.URI+", tag: latest") +
		"  jobs: {ecs: {cluster: shop}, roles: [jobs-task, jobs-exec], codedeploy: {application: shop, deployment_group: jobs}, images: [{repository: shop/api, tag: latest}]}\n")
	r.Sweep()

	api.Push("v2")
	r.AdvanceUntilIdle()
	proxy.PushImage("v2", ecr.Image{Tags: []string{"latest"}})
	r.Sweep()
	r.AdvanceUntilIdle()
	if got := r.Record("api").Images; got["app"] != api.Images["v2"] || got["proxy"] != proxy.Images["v2"] || r.Record("jobs").Images["app"] != api.Images["v2"] {
		t.Errorf("api runs %v and jobs %v", got, r.Record("jobs").Images)
	}
}

func TestARevisionWithNoTagsAndOnlyTaskLevelMemoryIsCopiedSo(t *testing.T) {
	r, api := installed(t, fixtures.Spec{EditTaskDefinition: func(in *ecs.RegisterTaskDefinitionInput) { in.ContainerDefinitions[0].Memory = nil }}, harness.Settings)
	api.Push("v2")
	r.AdvanceUntilIdle()
	if before, after := r.TaskDefinition("api:1"), r.TaskDefinition("api:2"); *after.TaskDefinition.Memory != *before.TaskDefinition.Memory || after.TaskDefinition.ContainerDefinitions[0].Memory != nil || len(after.Tags) != 0 {
		t.Errorf("the copy is %+v", after.TaskDefinition)
	}
}
