package chaos

import (
	"context"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/cutover/cutover/internal/diff"
	"github.com/cutover/cutover/internal/fault"
	"github.com/cutover/cutover/internal/parallel"
	"github.com/cutover/cutover/internal/reconcile"
	"github.com/cutover/cutover/internal/release"
	"github.com/cutover/cutover/internal/routing"
	"github.com/cutover/cutover/shared/config"
	"github.com/cutover/cutover/shared/event"
	"github.com/cutover/cutover/shared/record"
)

// The model's side of the ports to AWS. Each reads in the order that its adapter does.

func (w *world) ListAll(ctx context.Context, _ config.Repository) (release.Listing, error) {
	listing := release.Listing{Repository: repository, Complete: true}
	err := w.read(ctx, "ListAll", func() { listing.Images = slices.Clone(w.tags) })
	return listing, err
}

func (w *world) List(ctx context.Context, _ config.Repository, tags []string) (release.Listing, error) {
	listing := release.Listing{Repository: repository, Asked: tags}
	err := w.read(ctx, "List", func() {
		for _, c := range w.tags {
			if slices.Contains(tags, c.Image.Tag) {
				listing.Images, caller(ctx).saw = append(listing.Images, c), c.Image.Digest
			}
		}
	})
	return listing, err
}

func (w *world) Find(ctx context.Context, image release.Image) (found *release.Candidate, err error) {
	err = w.read(ctx, "Find", func() {
		if at, ok := w.pushedAt[image.Digest]; ok {
			found = &release.Candidate{Image: image, PushedAt: at}
		}
	})
	return found, err
}

type target struct {
	w    *world
	live release.Live
}

func (w *world) runningID() string {
	if w.occupant == nil || w.occupant.ended != 0 {
		return ""
	}
	return w.occupant.id
}

// infos describes deployments, and the rollbacks that they name.
func (w *world) infos(ids ...string) (found []release.Deployment) {
	for _, r := range w.rollouts {
		if slices.Contains(ids, r.id) {
			found, ids = append(found, r.info), append(slices.Clip(ids), r.info.RollbackID)
		}
	}
	return found
}

// readService returns the deployment that made the newest tasks.
func (t *target) readService() (newest string) {
	w := t.w
	set, other := w.sets[w.primary], w.sets[1-w.primary]
	t.live.Exists, t.live.Desired, t.live.Revision = true, 2, w.describe(set.revision)
	t.live.Generation, t.live.Leftovers = "set-"+set.deploymentID, other != nil
	if other != nil {
		return max(set.deploymentID, other.deploymentID)
	}
	return set.deploymentID
}

func (w *world) Observe(ctx context.Context, _ release.Service, known []string) (reconcile.Target, error) {
	t := &target{w: w}
	var running, newest string
	err := w.read(ctx, "ListRunning", func() { running = w.runningID() })
	if err == nil && (running != "" || len(known) > 0) {
		err = w.read(ctx, "GetDeployments", func() { t.live.Deployments = w.infos(append(known, running)...) })
	}
	if err == nil {
		err = w.read(ctx, "DescribeService", func() { newest = t.readService() })
	}
	if err == nil && running == "" && t.live.Leftovers && !slices.Contains(known, newest) {
		err = w.read(ctx, "GetDeployments", func() { t.live.Deployments = append(t.live.Deployments, w.infos(newest)...) })
	}
	return t, err
}

func (w *world) Glance(ctx context.Context, _ []config.Service) (map[string]reconcile.Glance, error) {
	t := &target{w: w}
	err := w.read(ctx, "DescribeService", func() { t.readService(); t.live.Revision.Containers = nil })
	return map[string]reconcile.Glance{serviceName: t}, err
}

func (t *target) Live() release.Live { return t.live }

func (t *target) Family(ctx context.Context, above int) (family release.Family, err error) {
	err = t.w.read(ctx, "Family", func() {
		family.Latest = len(t.w.revisions)
		for n := family.Latest; n > above && family.Template == nil; n-- {
			if t.w.revisions[n-1].template {
				family.Template = new(t.w.describe(n))
			}
		}
	})
	return family, err
}

func (t *target) History(ctx context.Context, since time.Time) (found []release.Deployment, err error) {
	var ids []string
	err = t.w.read(ctx, "ListDeployments", func() {
		for _, r := range t.w.rollouts {
			if r.info.Created.Unix() >= since.Unix() {
				ids = append(ids, r.id)
			}
		}
	})
	if err == nil && len(ids) > 0 {
		err = t.w.read(ctx, "GetDeployments", func() { found = t.w.infos(ids...) })
	}
	return found, err
}

// RunningDigests has nothing to add: the model's revisions all name digests.
func (t *target) RunningDigests(context.Context) (map[string]string, error) { return nil, nil }

func (t *target) Ground(ctx context.Context) (release.Ground, error) {
	return release.Ground{Container: "app", Port: 80, TargetType: "ip"}, t.w.read(ctx, "Ground", func() {})
}

func (t *target) Progress(ctx context.Context, id string) (progress release.Progress, err error) {
	err = t.w.read(ctx, "Progress", func() { progress.Baking = t.w.runningID() == id && t.w.occupant.shifted != 0 })
	return progress, err
}

func revisionNumber(name string) int {
	number, _ := strconv.Atoi(name[strings.LastIndex(name, ":")+1:])
	return number
}

func (t *target) Revision(ctx context.Context, name string) (found release.Revision, err error) {
	err = t.w.read(ctx, "Revision", func() { found = t.w.describe(revisionNumber(name)) })
	return found, err
}

// Changes is for dry runs, of which no history has any.
func (t *target) Changes(release.Plan) ([]diff.Change, error) { return nil, fault.ErrRefused }

func (t *target) Register(ctx context.Context, plan release.Plan) (string, error) {
	if plan.Release.Revision != "" {
		return plan.Release.Revision, nil
	}
	var number int
	err := t.w.read(ctx, "Register", func() {
		runs := t.w.revisions[plan.Base.Number-1].content
		if image, ok := plan.Images["app"]; ok {
			runs.image = strings.TrimPrefix(image, imagePrefix)
		}
		number = t.w.register(runs, false)
	})
	if err != nil {
		return "", err
	}
	if t.w.Now().Sub(plan.Release.ClaimedAt) > 2*time.Minute {
		t.w.reach("holder that wakes after its claim")
	}
	return revisionARN + strconv.Itoa(number), nil
}

func (t *target) Start(ctx context.Context, plan release.Plan, revision string) (string, error) {
	var id string
	err := t.w.park(ctx, callCreate, func() (err error) {
		id, err = t.w.create(plan.Description(), revisionNumber(revision), t.w.claims[caller(ctx)], false)
		return err
	})
	if err != nil {
		return "", err
	}
	return id, nil
}

func (t *target) Stop(ctx context.Context, id string) error {
	return t.w.read(ctx, "Stop", func() {
		if t.w.runningID() == id {
			t.w.reach("stopped deployment")
			t.w.fail(t.w.occupant)
		}
	})
}

// EndBake lets a deployment that is going to fail do so: its checks have not passed yet.
func (t *target) EndBake(ctx context.Context, id string) error {
	return t.w.read(ctx, "EndBake", func() {
		if r := t.w.occupant; t.w.runningID() == id && r.claim != nil && !t.w.badImages[r.runs.image] && !t.w.badSettings[r.runs.settings] {
			t.w.reach("bake ended early")
			t.w.succeed(r, 1-r.home)
		}
	})
}

func (w *world) forward() record.Forward {
	arn := groupARNs[w.routed]
	return record.Forward{TargetGroups: []record.TargetGroup{{ARN: arn, Name: []string{"blue", "green"}[w.routed], Weight: 1}}}
}

func (w *world) Snapshot(ctx context.Context, _ config.Service) (routing.Snapshot, error) {
	s, began := routing.Snapshot{Exists: true, Pair: groupARNs}, w.now
	err := parallel.Do(
		func() error { return w.read(ctx, "ListRunning", func() { s.RunningDeployment = w.runningID() }) },
		func() error {
			return w.read(ctx, "DescribeService", func() {
				s.ServiceGroupARN, s.TaskDefinitionARN = groupARNs[w.primary], revisionARN+strconv.Itoa(w.sets[w.primary].revision)
				for i, set := range w.sets {
					if set != nil {
						images := map[string]string{"app": imagePrefix + w.revisions[set.revision-1].image}
						s.TaskSets = append(s.TaskSets, routing.TaskSet{GroupARN: groupARNs[i], DeploymentID: set.deploymentID, Primary: i == w.primary, Images: images})
					}
				}
			})
		},
	)
	if err == nil {
		err = w.read(ctx, "DescribeRules", func() { s.Production, caller(ctx).observed = []record.Forward{w.forward()}, span{began, w.now} })
	}
	return s, err
}

func (w *world) Survey(ctx context.Context, services []config.Service) (map[string]routing.Snapshot, error) {
	s, err := w.Snapshot(ctx, services[0])
	for i := range s.TaskSets {
		s.TaskSets[i].Images = nil
	}
	return map[string]routing.Snapshot{serviceName: s}, err
}

func (w *world) AskChecks(context.Context, string) error { return fault.ErrRefused }

func (w *world) Channels() []string { return w.channels }

func (w *world) Send(ctx context.Context, channel string, news event.Release) error {
	return w.read(ctx, callSend+channel, func() { w.notices[notice{channel, news.DeploymentID, string(news.State)}] = true })
}
