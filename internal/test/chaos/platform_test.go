package chaos

import (
	"context"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/cutover/cutover/internal/config"
	"github.com/cutover/cutover/internal/controller/reconcile"
	"github.com/cutover/cutover/internal/controller/trigger"
	"github.com/cutover/cutover/internal/domain/release"
	"github.com/cutover/cutover/internal/domain/routing"
	"github.com/cutover/cutover/internal/lib/diff"
	"github.com/cutover/cutover/internal/lib/fault"
	"github.com/cutover/cutover/shared/event"
)

// platform is all that differs between the ways of deploying. Each reads in the order that its adapter does.
type platform interface {
	reconcile.Platform
	Snapshot(ctx context.Context, service config.Service) (routing.Snapshot, error)

	// event is what it sends when a deployment starts or ends.
	event() trigger.Trigger
	busy() bool
	// steady is what the record should say once it isn't busy.
	steady() routes

	deployByHand()
	// meddling is what else others can do to the service.
	meddling() []func()
	// write is the work of an apply that was planned on a revision.
	write(a *apply, planned int)
}

// onAMIs is the platform whose images are AMIs.
const onAMIs = "autoscaling"

// platforms each complete the service's config, and begin on a revision.
var platforms = map[string]func(w *world, service *config.Service, first int) platform{
	"codedeploy": newCodeDeploy, "rolling": newRolling, "native": newNative, onAMIs: newAutoScaling,
}

// The rest is the model's side of the ports that all have in common.

func (w *world) ListAll(ctx context.Context, rule release.Rule) (release.Listing, error) {
	return w.listTags(ctx, rule, release.Listing{Complete: true})
}

func (w *world) List(ctx context.Context, rule release.Rule, tags []string) (release.Listing, error) {
	return w.listTags(ctx, rule, release.Listing{ListedTags: tags})
}

// listTags gives each rule's call a name of its own, since the scheduler orders calls by name.
func (w *world) listTags(ctx context.Context, of release.Rule, listing release.Listing) (release.Listing, error) {
	rule := app
	if of.Tag == sidecarTag {
		rule = sidecar
	}
	listing.Repository = w.source(rule)
	// An invocation lists its rules' tags in parallel.
	w.mu.Lock()
	caller(ctx).listed = caller(ctx).looked
	w.mu.Unlock()
	err := w.read(ctx, "List "+containers[rule], func() {
		for _, c := range slices.Concat(w.tags[:]...) {
			if c.Image.Repository == listing.Repository && (listing.Complete || slices.Contains(listing.ListedTags, c.Image.Tag)) {
				listing.Images = append(listing.Images, c)
			}
		}
		if of.Tag != "" {
			caller(ctx).saw[rule] = w.tags[rule][0].Image.Digest
		}
	})
	return listing, err
}

// Find names its call after the image, because several images may be looked up in parallel.
func (w *world) Find(ctx context.Context, image release.Image) (found *release.Candidate, err error) {
	err = w.read(ctx, "Find "+image.Digest+":"+image.Tag, func() {
		if at, ok := w.pushedAt[image.Digest]; ok {
			found = &release.Candidate{Image: image, PushedAt: at}
			for _, c := range w.tags[ruleOf(image.Digest)] {
				if c.Image.Digest == image.Digest {
					found.Tags = append(found.Tags, c.Image.Tag)
				}
			}
		}
	})
	return found, err
}

func (w *world) Lookup(ctx context.Context, _ release.Rule, name string) (release.Image, *release.Candidate, error) {
	wanted := release.Image{Repository: w.source(ruleOf(name)), Digest: name}
	found, err := w.Find(ctx, wanted)
	return wanted, found, err
}

// target is the part of a reconcile.Target that needs no platform.
type target struct {
	w    *world
	live release.Live
	// newest, unless zero, is the family's newest revision as it was read ahead.
	newest int
	// suspects are the cue's.
	suspects []string
}

// readAhead gives up in silence, as the adapter does.
func (t *target) readAhead(ctx context.Context, ahead *reconcile.Prefetch) {
	var newest int
	if ahead != nil && t.w.read(ctx, "ReadAhead", func() { newest = len(t.w.revisions) }) == nil {
		t.newest = newest
	}
}

// keepOnlyNames leaves what a glance has of the revision.
func (t *target) keepOnlyNames() { t.live.Revision.Containers, t.live.Revision.Settings = nil, nil }

func (t *target) Live() release.Live { return t.live }

func (t *target) Family(ctx context.Context, above int) (family release.Family, err error) {
	err = t.w.read(ctx, "Family", func() {
		if family.Latest = len(t.w.revisions); t.newest >= t.live.Revision.Number && t.newest > 0 {
			family.Latest = t.newest
		}
		for n := family.Latest; n > above && family.Template == nil; n-- {
			if t.w.revisions[n-1].template {
				family.Template = new(t.w.describe(n))
			}
		}
	})
	return family, err
}

// taskTarget is the part of a workload that the two ECS platforms share.
type taskTarget struct{ target }

var _ reconcile.TaskReader = (*taskTarget)(nil)

func (t *taskTarget) RunningDigests(ctx context.Context) (map[string]string, error) {
	r := t.w.revisions[t.live.Revision.Number-1]
	if !r.floats {
		return nil, nil
	}
	return map[string]string{containers[app]: r.images[app]}, t.w.read(ctx, "RunningDigests", func() {})
}

func (t *target) Preflight(ctx context.Context) (release.Preflight, error) {
	return release.Preflight{Container: "app", Port: 80, TargetType: "ip"}, t.w.read(ctx, "Ground", func() {})
}

func revisionNumber(name string) int {
	number, _ := strconv.Atoi(name[strings.LastIndex(name, ":")+1:])
	return number
}

func (t *target) Revision(ctx context.Context, name string) (found release.Revision, err error) {
	err = t.w.read(ctx, "Revision "+name, func() { found = t.w.describe(revisionNumber(name)) })
	return found, err
}

// Changes is for dry runs, of which no history has any.
func (t *target) Changes(release.Plan) ([]diff.Change, error) { return nil, fault.ErrRefused }

func (t *target) Register(ctx context.Context, plan release.Plan) (string, error) {
	if plan.Release.Revision != "" {
		return plan.Release.Revision, nil
	}
	return t.register(ctx, plan, "")
}

func (t *target) register(ctx context.Context, plan release.Plan, mark string) (string, error) {
	var number int
	err := t.w.read(ctx, "Register", func() {
		runs := t.w.revisions[plan.Base.Number-1].content
		floats := false
		for rule, c := range plan.Containers() {
			if runs.images[rule] = c.Image[strings.Index(c.Image, "@")+1:]; strings.HasSuffix(c.Image, ":"+movingTag) {
				runs.images[rule], floats = t.w.tags[rule][0].Image.Digest, true
			}
		}
		number = t.w.register(runs, false)
		t.w.revisions[number-1].mark, t.w.revisions[number-1].floats = mark, floats
	})
	if err != nil {
		return "", err
	}
	if t.w.Now().Sub(plan.Release.ClaimedAt) > 2*time.Minute {
		t.w.reach("holder that wakes after its claim")
	}
	return revisionARN + strconv.Itoa(number), nil
}

func (w *world) Snapshot(ctx context.Context, service config.Service) (routing.Snapshot, error) {
	return w.platform.Snapshot(ctx, service)
}

func (w *world) SnapshotAll(ctx context.Context, services []config.Service) (map[string]routing.Snapshot, error) {
	s, err := w.Snapshot(ctx, services[0])
	for i := range s.TaskSets {
		// An AMI comes with its version, at no further cost.
		if !w.amis {
			s.TaskSets[i].Images = nil
		}
	}
	return map[string]routing.Snapshot{serviceName: s}, err
}

func (w *world) Channels() []string { return w.channels }

func (w *world) Send(ctx context.Context, channel string, news event.Release) error {
	return w.read(ctx, callSend+channel, func() { w.notices[notice{channel, news.DeploymentID, string(news.State)}] = true })
}
