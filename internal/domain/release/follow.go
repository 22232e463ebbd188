package release

import (
	"fmt"
	"slices"

	"github.com/cutover/cutover/internal/domain/reason"
)

// LeaderQuery asks for the state of the service that this one follows.
type LeaderQuery struct{ returns[State] }

// leaderImage returns the image that the leader has accepted for a followed rule. It is the zero value if that is unknown.
func (d *decider) leaderImage(rule Rule) (Image, Accepted) {
	accepted := read(d, LeaderQuery{}).Accepted
	if accepted == nil {
		return Image{}, Accepted{}
	}
	images := imagesFrom(accepted.Images, rule.Repository.Name, rule.LeaderContainers)
	if len(images) != 1 || images[0].Digest == "" {
		return Image{}, Accepted{}
	}
	images[0].Rule = rule.Key()
	return images[0], *accepted
}

// syncFollowedRule turns each new digest of the leader into a request.
func (d *decider) syncFollowedRule(rule Rule) Watch {
	watch, known := d.State.Watches[rule.Key()]
	if !known {
		watch = Watch{Status: imageBaseline, Since: d.observed.Now}
	}
	switch image, accepted := d.leaderImage(rule); {
	case image.Digest == "":
		return watch
	// A new leader first runs its tag, and then releases that same digest. Only the release asks the follower to take it.
	case image.Digest == watch.Image.Digest && (watch.Status != imageBaseline || !accepted.Since.After(watch.Since)):
		watch.Image.Rule = image.Rule
		return watch
	case watch.Image.Digest == "" && !accepted.Since.After(watch.Since), !d.usesRepositoryOf(rule):
		return Watch{Image: image, Status: imageBaseline, Since: watch.Since}
	default:
		watch = d.move(watch, image, later(accepted.Since, d.State.ReconciledAt))
		if accepted.Returned && slices.Contains(d.State.RolledBackDigests, image.Digest) && !d.hasServed(rule, image) {
			watch.apply(onTurnedDown)
			watch.Reason = new(reason.New(reason.BehindLeader, "%s has gone back to %s, which someone had rolled back here; `cutover rollback` takes this service back too", d.service.Follows, image))
		}
		return watch
	}
}

// noteFollowerRollback keeps a leader's rollback from bringing back what a person has rolled back here.
func (d *decider) noteFollowerRollback(undone Release) {
	if d.service.Follows == "" || undone.RolledBack.By == byCutover {
		return
	}
	for _, image := range undone.Images {
		d.State.RolledBackDigests = appendKeeping(d.State.RolledBackDigests, image.Digest, 2*revisionHistoryDepth)
	}
}

// unfollowedRefusal refuses an ordinary deploy of an image that the leader doesn't vouch for, as it may have rejected it.
func (d *decider) unfollowedRefusal(c Command) string {
	wanted := Release{Kind: KindDeploy, Images: c.Images, Containers: c.Containers}
	for _, rule := range d.rulesWhere(func(rule Rule) bool { return rule.Followed && !c.Emergency && wanted.Covers(rule) }) {
		theirs, _ := d.leaderImage(rule)
		for _, image := range c.Images {
			if wanted.places(image, rule) && image.Digest != theirs.Digest && !rule.isLive(image, d.observed.Live.Revision) {
				return fmt.Sprintf("the service follows %s, which does not serve %s; deploy it there, or add `--emergency`", d.service.Follows, image)
			}
		}
	}
	return ""
}

// usesRepositoryOf reports whether a followed rule has anywhere to go. A follower needn't have all its leader's sidecars.
func (d *decider) usesRepositoryOf(rule Rule) bool {
	return !d.observed.Live.Exists || len(rule.containers(d.listing(rule).Repository, d.revision(d.observed.Live.Revision.ID))) > 0
}

// returnWithLeader turns the waiting images that the leader has gone back to into a release that goes at once, as a rollback
// does. It changes nothing else, and takes only images that have served here before.
func (d *decider) returnWithLeader() {
	var images []Image
	for _, rule := range d.waitingRules() {
		if !rule.Followed || !d.observed.Live.Exists || d.service.ObserveOnly() {
			continue
		}
		image, accepted := d.leaderImage(rule)
		deploying := d.State.Current != nil && d.State.Current.Covers(rule)
		if accepted.Returned && image.same(d.watch(rule).Image) && (deploying || !rule.isLive(image, d.observed.Live.Revision)) && d.hasServed(rule, image) {
			images = append(images, image)
		}
	}
	if len(images) > 0 {
		manual := d.requestManual(Command{Op: OpDeploy, By: byCutover, Note: d.service.Follows + " was rolled back", Images: images, Preempts: true, returns: true})
		if current := d.State.Current; current != nil && d.returnReplaces(*manual, *current) {
			d.abandonChecks()
		}
	}
}

// runningReturn returns the current release if it is a return that nobody is stopping, or nil.
func (d *decider) runningReturn() *Release {
	if r := d.State.Current; r != nil && r.Returns && r.Stopping == nil {
		return r
	}
	return nil
}

func (d *decider) hasServed(rule Rule, image Image) (served bool) {
	for _, old := range d.State.RevisionHistory {
		served = !old.Failed && slices.Equal(d.imagesRun(rule, d.revision(old.Revision), old.PinnedImages), []string{image.Digest}) || served
	}
	return served
}

// returnReplaces reports whether a return takes away all that a release has brought.
func (d *decider) returnReplaces(manual ManualRelease, r Release) bool {
	return r.Base == nil && len(r.Images) > 0 && !slices.ContainsFunc(d.rulesWhere(r.Covers), func(rule Rule) bool { return !manual.Covers(rule) })
}

// dropNeedlessReturn ends a return whose images are live, because stopping the running deployment was enough.
func (d *decider) dropNeedlessReturn() {
	manual, live := d.waitingManual(), d.observed.Live
	if manual == nil || !manual.Returns || live.FailedWithoutRollback {
		return
	}
	for _, rule := range d.rulesWhere(manual.Covers) {
		if !slices.ContainsFunc(manual.Images, func(image Image) bool { return manual.places(image, rule) && rule.isLive(image, live.Revision) }) {
			return
		}
	}
	r := d.endManual(Succeeded, reason.New(reason.RolledBack, "the service is back on %s, as %s", manual.Subject(), manual.Note))
	d.recordReturn(r)
	d.announce(stateAfter(r), r, r.Reason)
	d.advanceManualQueue()
}

// recordReturn records that a follower has gone back with its leader.
func (d *decider) recordReturn(r Release) {
	d.recordManualDeploy(r)
	d.State.LastFailure = new(reason.New(reason.RolledBack, "the service went back to %s, as %s", r.Subject(), r.Note))
	if serving := d.State.Serving(); r.DeploymentID != "" && serving != nil && serving.Release != nil && slices.ContainsFunc(d.rulesWhere(r.Covers), serving.Release.Covers) {
		d.markRolledBack(len(d.State.RevisionHistory)-1, Rollback{By: byCutover, At: r.EndedAt, Release: r.Number})
	}
}

// leaderGate withholds a follower's images while it can't follow, or while its leader is about to go back.
func (d *decider) leaderGate(rule Rule) *reason.Reason {
	image := d.watch(rule).Image
	if following := d.service.Following; following != nil && following.Problem != "" {
		return new(reason.New(reason.CannotFollow, "%s waits: %s", image, following.Problem))
	}
	if !rule.Followed {
		return nil
	}
	if theirs, _ := d.leaderImage(rule); !theirs.same(image) || read(d, LeaderQuery{}).mayLeaveAccepted() {
		return new(reason.New(reason.AwaitingLeader, "%s waits, as %s may be about to leave it", image, d.service.Follows))
	}
	return nil
}

// mayLeaveAccepted reports whether the service is going back, or someone is replacing its accepted release. ECS doesn't show
// whether it had begun to roll that one back.
func (s State) mayLeaveAccepted() bool {
	serving := s.Serving()
	return s.isGoingBack() || s.Current == nil && serving != nil && s.Accepted != nil && s.Accepted.Number > serving.Ref.Number
}

// isGoingBack reports whether a rollback has been requested, and has yet to change what is accepted.
func (s State) isGoingBack() bool {
	r := s.Current
	return r != nil && r.goesBack() && (s.Accepted == nil || s.Accepted.Revision != r.Revision) ||
		slices.ContainsFunc(s.waitingManuals(), ManualRelease.goesBack)
}

// followProblem says why a follower doesn't run what its leader has accepted, if no release is going to see to that.
func (d *decider) followProblem() *reason.Reason {
	following, own := d.service.Following, d.State.Accepted
	if following != nil && following.Problem != "" {
		return new(reason.New(reason.CannotFollow, "%s", following.Problem))
	}
	if following == nil || own == nil || !d.atRest() || len(d.waitingRules()) > 0 {
		return nil
	}
	text := fmt.Sprintf("no container uses a repository of %s", d.service.Follows)
	for _, rule := range d.rulesWhere(func(rule Rule) bool { return rule.Followed }) {
		running, watch := imagesFrom(own.Images, rule.Repository.Name, rule.Containers), d.watch(rule)
		if len(running) == 0 {
			continue
		}
		other := slices.IndexFunc(running, func(image Image) bool { return image.Digest != "" && image.Digest != watch.Image.Digest })
		// A failure or a rollback is its own explanation.
		if text = ""; watch.Reason == nil && watch.Image.Digest != "" && other >= 0 {
			return new(reason.New(reason.BehindLeader, "the service runs %s, but %s serves %s", running[other], d.service.Follows, watch.Image))
		}
	}
	if text == "" {
		return nil
	}
	return new(reason.New(reason.CannotFollow, "%s", text))
}

// wasLeftWithLeader reports whether a return has undone the images of an entry of the revision history, so that no rollback
// should lead there.
func (d *decider) wasLeftWithLeader(i int) bool {
	history := d.State.RevisionHistory
	for j, next := range history[i+1:] {
		if r := next.Release; r != nil && r.Returns {
			return j == 0 || !slices.ContainsFunc(d.rulesThatDiffer(history[i], history[i+j]), r.Covers)
		}
	}
	return false
}
