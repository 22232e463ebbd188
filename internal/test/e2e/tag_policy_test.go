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

// withImageRule returns the usual test settings with the rule in place of "tag: latest".
func withImageRule(rule string) string {
	return strings.Replace(harness.Settings, "tag: latest", rule, 1)
}

// pushTagged pushes a working version for each tag, named after that tag.
func pushTagged(repository *harness.Repository, tags ...string) {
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
				h, api := installed(t, fixtures.Spec{}, withImageRule(rule))
				pushTagged(api.Repository, tags[0])
				h.Advance(time.Second + gap)
				pushTagged(api.Repository, tags[1])
				h.AdvanceUntilIdle()
				h.Sweep()
				api.IsLive(tags[0], api.B)
				h.Logged(reason.Outranked, tags[1], "ranks below")
				h.Outcomes("api", release.Succeeded, release.Superseded)
			})
		}
	}
}

func TestTagsThatDoNotFitTheRuleNeitherDeployNorBlockARelease(t *testing.T) {
	t.Parallel()
	h := harness.New(t, fakeaws.Options{})
	repository := h.Repository("shop/api")
	// The stray version 1.99.0 is pushed before cutover is installed, and ranks far above the live version.
	pushTagged(repository, "1.4.0", "1.99.0", "2024", "1.4", "not-a-version")
	_, err := fixtures.Create(t.Context(), h.User, fixtures.Spec{DeploymentGroup: "prod", Image: repository.URI + ":1.4.0"})
	h.Must(err)
	h.Install(withImageRule(`semver: ">=1.4 <2", ignore: [1.6.*]`))
	h.Sweep()
	h.Sweep()
	pushTagged(repository, "2.0.0", "1.5.0-rc.1", "1.6.1", "1.4.2-soci")
	h.Sweep()
	h.Logged(reason.TagNotWatched)
	h.Outcomes("api")

	pushTagged(repository, "1.4.1")
	h.AdvanceUntilIdle()
	if got := h.Record("api").Images["app"]; got != repository.Images["1.4.1"] {
		t.Errorf("%s is live, want 1.4.1", got)
	}
}

func TestAFixBelowAFailedVersionDeploysAndKnowsItsTag(t *testing.T) {
	h, api := installed(t, fixtures.Spec{}, withImageRule(`semver: ">=1"`)+`    checks: [{path: /version, body_contains: "${image.tag}"}]`)
	api.PushProgram("2.0.0", programServing(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "1.0.0") }), "2.0.0")
	h.AdvanceUntilIdle()
	h.Logged(reason.CheckFailed, "2.0.0")
	api.PushProgram("1.9.1", sandbox.Shop("1.9.1"), "1.9.1", "commit-abc")
	h.AdvanceUntilIdle()
	h.Sweep()
	api.IsLive("1.9.1", api.B)
	h.Outcomes("api", release.Failed, release.Succeeded)
}

func TestByPushOrderARetagOfAnOldDigestIsNotNew(t *testing.T) {
	h, api := installed(t, fixtures.Spec{}, withImageRule(`pattern: '^sha-'`))
	for _, tag := range []string{"sha-f00", "sha-0ba"} {
		pushTagged(api.Repository, tag)
		h.AdvanceUntilIdle()
	}
	h.Must(h.Retag(api.Name, api.Digest("sha-f00"), "sha-fff"))
	h.Sweep()
	h.AdvanceUntilIdle()
	api.IsLive("sha-0ba", api.A)
}

func TestAPushCostsTheSameInALargeRepositoryAndTheSweepPagesThroughIt(t *testing.T) {
	t.Parallel()
	calls := map[int]int{}
	// One page of DescribeImages holds 1,000 images, so the large repository takes two.
	const small, large = 10, 1100
	for size, pages := range map[int]int{small: 1, large: 2} {
		h := harness.New(t, fakeaws.Options{})
		api := h.Service(fixtures.Spec{})
		for i := range size {
			pushTagged(api.Repository, fmt.Sprint("main-", i))
		}
		h.Install(withImageRule(`pattern: '^main-(\d+)$', order: number`))
		h.Sweep()
		idle := h.CountCalls("DescribeImages")
		h.Advance(time.Minute)
		before := h.CountCalls("DescribeImages")
		if before-idle != pages {
			t.Errorf("an idle sweep of %d images made %d calls to ECR", size, before-idle)
		}
		pushTagged(api.Repository, "main-5000")
		h.Advance(time.Second)
		calls[size] = h.CountCalls("DescribeImages") - before
		h.AdvanceUntilIdle()

		dropEvents(h, "aws.ecr")
		pushTagged(api.Repository, "main-5001")
		h.Sweep()
		h.AdvanceUntilIdle()
		api.IsLive("main-5001", api.A)
	}
	if calls[small] != calls[large] {
		t.Errorf("a push made these calls to ECR, by repository size: %v", calls)
	}
}

func TestRepositoriesAndServicesCombineFreely(t *testing.T) {
	t.Parallel()
	h := harness.New(t, fakeaws.Options{})
	// The proxy's repository is in another account, whose push events never reach this one.
	proxy := h.Repository("444455556666.dkr.ecr.us-east-1.amazonaws.com/proxy")
	api := h.Service(fixtures.Spec{Containers: []fixtures.Container{{Name: "app"}, {Name: "proxy", Image: proxy.URI + ":latest"}}})
	_, err := fixtures.Create(t.Context(), h.User, fixtures.Spec{Service: "jobs", Image: api.Images["v1"]})
	h.Must(err)
	h.Install(withImageRule("tag: latest}, {repository: "+proxy.URI+", tag: latest") +
		"  jobs: {ecs: {cluster: shop}, roles: [jobs-task, jobs-exec], codedeploy: {application: shop, deployment_group: jobs}, images: [{repository: shop/api, tag: latest}]}\n")
	h.Sweep()

	api.Push("v2")
	h.AdvanceUntilIdle()
	proxy.PushImage("v2", ecr.Image{Tags: []string{"latest"}})
	h.Sweep()
	h.AdvanceUntilIdle()
	if got := h.Record("api").Images; got["app"] != api.Images["v2"] || got["proxy"] != proxy.Images["v2"] || h.Record("jobs").Images["app"] != api.Images["v2"] {
		t.Errorf("api runs %v and jobs %v", got, h.Record("jobs").Images)
	}
}

func TestARevisionWithNoTagsAndOnlyTaskLevelMemoryIsCopiedSo(t *testing.T) {
	h, api := installed(t, fixtures.Spec{EditTaskDefinition: func(in *ecs.RegisterTaskDefinitionInput) { in.ContainerDefinitions[0].Memory = nil }}, harness.Settings)
	api.Push("v2")
	h.AdvanceUntilIdle()
	if before, after := h.TaskDefinition("api:1"), h.TaskDefinition("api:2"); *after.TaskDefinition.Memory != *before.TaskDefinition.Memory || after.TaskDefinition.ContainerDefinitions[0].Memory != nil || len(after.Tags) != 0 {
		t.Errorf("the copy is %+v", after.TaskDefinition)
	}
}
