package release_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"time"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/cutover/cutover/internal/config"
	"github.com/cutover/cutover/internal/domain/imageref"
	"github.com/cutover/cutover/internal/domain/ownertoken"
	"github.com/cutover/cutover/internal/domain/reason"
	"github.com/cutover/cutover/internal/domain/release"
)

var (
	apiRepository = imageref.Repository{Account: "111122223333", Region: "eu-west-1", Name: "api"}

	movingRule  = config.Image{Tag: "latest"}
	rankedRules = []config.Image{
		{Semver: ">=1"},
		{Pattern: `^1\.(\d+)\.0$`, Order: config.OrderNumber},
		{Pattern: `^1\.\d+\.0$`, Order: config.OrderPush},
	}
	everyRule = append([]config.Image{movingRule}, rankedRules...)
)

// account is one service in a generated history. Build n has the digest sha256:n and the tag 1.n.0.
type account struct {
	*rapid.T
	service release.Service
	state   release.State
	now     time.Time

	tags        map[string]int
	firstPush   map[int]time.Time
	events      []release.Push
	live        release.Live
	revisions   []release.Revision
	template    int
	deployments []release.Deployment
	deploying   release.Revision
	lease       release.Lease
	commands    int

	// property is shown each decision before it is stored.
	property func(a *account, observed release.Observation, decision release.Decision)
}

// play runs a random history under one of the rules.
func play(t *rapid.T, rules []config.Image, property func(*account, release.Observation, release.Decision)) {
	rule := rapid.SampledFrom(rules).Draw(t, "rule")
	rule.Repository.Name = apiRepository.Name
	a := &account{
		T: t, property: property, now: time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC), tags: map[string]int{}, firstPush: map[int]time.Time{},
		service: release.Service{Installation: "cutover", Service: config.Service{Name: "api", Mode: config.ModeDeploy, Images: []config.Image{rule}}},
	}
	a.service.ECS.Family = "api"
	if rapid.IntRange(0, 4).Draw(t, "approval") == 4 {
		a.service.Approval = config.ApprovalRequired
	}
	a.push(3)
	a.events = nil
	a.live = release.Live{Exists: true, Desired: 2, Revision: a.register(running(3)), Generation: "first"}

	builds := rapid.IntRange(1, 12)
	t.Repeat(map[string]func(*rapid.T){
		"push":                   func(*rapid.T) { a.reconcile(a.push(builds.Draw(t, "build")), nil) },
		"push with a lost event": func(*rapid.T) { a.push(builds.Draw(t, "build")) },
		"remove a tag":           func(*rapid.T) { a.untag(builds.Draw(t, "build")) },
		"sweep":                  func(*rapid.T) { a.reconcile(nil, nil) },
		"wait":                   func(*rapid.T) { a.now = a.now.Add(release.ClaimTTL) },
		"template":               func(*rapid.T) { a.template = a.register(running(1)).Number },
		"apply":                  func(*rapid.T) { a.lease = release.Lease{"plan": a.now.Add(time.Minute)} },
		"succeed":                func(*rapid.T) { a.finish(release.DeploymentSucceeded) },
		"fail":                   func(*rapid.T) { a.finish(release.DeploymentFailed) },
		"deploy by hand":         func(*rapid.T) { a.deployByHand(builds.Draw(t, "build")) },
		"command":                func(*rapid.T) { a.reconcile(nil, a.command()) },
		"late event": func(*rapid.T) {
			if len(a.events) > 0 {
				a.reconcile(new(rapid.SampledFrom(a.events).Draw(t, "event")), nil)
			}
		},
	})
}

func digestOf(build int) string { return fmt.Sprint("sha256:", build) }

func running(build int) []release.Container {
	return []release.Container{{Name: "app", Image: apiRepository.Ref().Pinned(digestOf(build))}}
}

func (a *account) rule() release.Rule { return a.service.Rules()[0] }

func (a *account) tagOf(build int) string {
	if tag := a.rule().Tag; tag != "" {
		return tag
	}
	return fmt.Sprintf("1.%d.0", build)
}

func (a *account) tick() time.Time {
	a.now = a.now.Add(5 * time.Second)
	return a.now
}

func (a *account) push(build int) *release.Push {
	push := release.Push{Rules: []string{a.rule().Key()}, Tag: a.tagOf(build), Digest: digestOf(build), Time: a.tick()}
	if _, known := a.firstPush[build]; !known {
		a.firstPush[build] = push.Time
	}
	a.tags[push.Tag], a.events = build, append(a.events, push)
	return &push
}

func (a *account) untag(build int) {
	delete(a.tags, a.tagOf(build))
}

func (a *account) register(containers []release.Container) release.Revision {
	n := len(a.revisions) + 1
	a.revisions = append(a.revisions, release.Revision{ID: fmt.Sprint("api:", n), Family: "api", Number: n, Containers: containers, Registered: a.tick()})
	return a.revisions[n-1]
}

func (a *account) busy() bool {
	return len(a.deployments) > 0 && a.deployments[len(a.deployments)-1].Status == release.DeploymentRunning
}

// deploy returns an empty id if another deployment is running.
func (a *account) deploy(description string, revision release.Revision) string {
	if a.busy() {
		return ""
	}
	id := fmt.Sprint("d-", len(a.deployments)+1)
	a.deployments, a.deploying = append(a.deployments, release.Deployment{ID: id, Owner: ownertoken.Parse(description), Created: a.tick()}), revision
	return id
}

func (a *account) deployByHand(build int) {
	if _, pushed := a.firstPush[build]; !pushed {
		a.push(build)
	}
	a.deploy("by hand", a.register(running(build)))
}

func (a *account) finish(status release.DeploymentStatus) {
	if !a.busy() {
		return
	}
	d := &a.deployments[len(a.deployments)-1]
	if d.Status, d.Ended = status, a.tick(); status == release.DeploymentSucceeded {
		a.live.Revision, a.live.Generation = a.deploying, d.ID
	}
}

func (a *account) command() *release.Command {
	a.commands++
	ops := []release.Op{release.OpApprove, release.OpRollback, release.OpDeploy, release.OpResume, release.OpReject, release.OpHold}
	return &release.Command{ID: fmt.Sprint("c-", a.commands), Op: rapid.SampledFrom(ops).Draw(a.T, "op"), By: "ada"}
}

// observe returns what a reconcile reads before any query.
func (a *account) observe(push *release.Push, command *release.Command) release.Observation {
	listing := release.Listing{Repository: apiRepository}
	listing.ListedTags, listing.Complete = a.rule().TagsToList(a.state, push, push == nil && command == nil)
	for _, tag := range slices.Sorted(maps.Keys(a.tags)) {
		if build := a.tags[tag]; listing.Complete || slices.Contains(listing.ListedTags, tag) {
			image := release.Image{Repository: apiRepository, Tag: tag, Digest: digestOf(build)}
			listing.Images = append(listing.Images, release.Candidate{Image: image, PushedAt: a.firstPush[build]})
		}
	}
	observed := release.Observation{
		Now: a.tick(), Push: push, Command: command, Live: a.live, Family: release.Family{Latest: len(a.revisions)},
		Listings: map[string]release.Listing{a.rule().Key(): listing},
	}
	if a.template > a.state.TemplatesHandledUpTo(a.live.Revision) {
		observed.Family.Template = new(a.revisions[a.template-1])
	}
	for _, d := range a.deployments {
		if d.Status == release.DeploymentRunning || slices.Contains(a.state.Deployments(), d.ID) {
			observed.Live.Deployments = append(observed.Live.Deployments, d)
		}
	}
	return observed
}

// maxRounds is longer than any chain of queries in which one answer leads to the next query.
const maxRounds = 8

func (a *account) facts() release.Facts {
	return release.Facts{Deployments: a.deployments, Revisions: a.revisions, Lease: a.lease, AllTags: func() map[string]release.Listing { return a.observe(nil, nil).Listings }}
}

// complete answers a decision's queries until it has none. It fails if anything is decided before then.
func (a *account) complete(state release.State, observed release.Observation) release.Observation {
	for range maxRounds {
		decision := release.Decide(a.service, state, observed)
		if len(decision.Missing) == 0 {
			return observed
		}
		if !reflect.DeepEqual(decision, release.Decision{Missing: decision.Missing, State: state}) {
			a.Fatalf("something was decided while a query had no answer: %+v", decision)
		}
		observed = observed.With(a.facts().Answer(decision.Missing)...)
	}
	a.Fatalf("after %d rounds, the decision still asks for %+v", maxRounds, release.Decide(a.service, state, observed).Missing)
	return observed
}

func (a *account) reconcile(push *release.Push, command *release.Command) {
	observed := a.observe(push, command)
	var full release.Observation
	var decision release.Decision
	a.unchangedBy("answering the queries", observed, func() { full = a.complete(a.state, observed) })
	a.unchangedBy("Decide", full, func() { decision = release.Decide(a.service, a.state, full) })
	a.Logf("%s: %s", decision.State.Status.Code, decision.State.Status.Text)
	a.property(a, full, decision)
	a.state = a.stored(a.state, decision)
	if _, stops := decision.Action.(release.Stop); stops {
		a.finish(release.DeploymentFailed)
	}
	if decision.PlanToStart() != nil {
		a.start(*decision.PlanToStart())
	}
}

func (a *account) unchangedBy(name string, observed release.Observation, call func()) {
	input := func() string { return a.encode(a.service) + a.encode(a.state) + a.encode(observed) }
	before := input()
	call()
	if after := input(); after != before {
		a.Fatalf("%s changed its input (-before +after):\n%s", name, cmp.Diff(before, after))
	}
}

func (a *account) start(plan release.Plan) {
	outcome := rapid.SampledFrom([]string{"started", "started", "started", "reply lost", "refused", "died"}).Draw(a.T, "outcome")
	if outcome == "died" {
		return
	}
	revision := a.register(plan.Containers())
	result := release.StartResult{OwnerToken: plan.Release.OwnerToken, At: a.now, Revision: revision.ID}
	if outcome == "refused" {
		result.StartError = new(reason.New(reason.StartRefused, "no"))
	} else if id := a.deploy(plan.Description(), revision); outcome == "started" {
		result.DeploymentID = id
	}
	a.state = a.stored(a.state, release.RecordStart(a.service, a.state, result))
}

// stored returns what the table holds after a decision.
func (a *account) stored(before release.State, decision release.Decision) (after release.State) {
	if !decision.Changed {
		return before
	}
	if err := json.Unmarshal([]byte(a.encode(decision.State)), &after); err != nil {
		a.Fatal(err)
	}
	return after
}

func (a *account) encode(value any) string {
	data, err := json.Marshal(value)
	if err != nil {
		a.Fatal(err)
	}
	return string(data)
}
