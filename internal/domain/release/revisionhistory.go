package release

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/cutover/cutover/internal/domain/imageref"
	"github.com/cutover/cutover/internal/domain/reason"
)

// ServedRevision is a revision that had all the traffic while no deployment was running.
type ServedRevision struct {
	Revision string      `json:"revision"`
	Ref      RevisionRef `json:"name"`
	// Since is when the revision got the traffic, or when cutover found that it had. It is zero for the first revision that
	// cutover saw.
	Since time.Time `json:"since,omitzero"`
	// PinnedImages maps a container's name to the digest that it ran, if the revision names only a tag. The digests were
	// read from the tasks of Generation.
	PinnedImages map[string]string `json:"pins,omitempty"`
	Generation   string            `json:"generation,omitempty"`
	// Images holds those of the revision's images that cutover knew a tag of.
	Images []Image `json:"images,omitempty"`
	// Network is the network that the revision ran in. It is set only if a later release changed the network.
	Network Network `json:"network,omitzero"`
	// Failed is set if the revision's release failed and was not undone at once. No rollback leads to such a revision.
	Failed bool `json:"failed,omitempty"`
	// Release is nil if cutover didn't deploy the revision.
	Release *Release `json:"release,omitempty"`
}

// revisionHistoryDepth covers the live revision and four rollbacks in a row.
const revisionHistoryDepth = 5

// restores reports whether the entry is the named revision, or a copy of it that a rollback made.
func (s ServedRevision) restores(name RevisionRef) bool {
	return s.Ref == name || s.Release != nil && s.Release.Kind == KindRollback && *s.Release.Base == name
}

func (s ServedRevision) String() string {
	if len(s.Images) == 0 {
		return s.Ref.String()
	}
	return fmt.Sprintf("%s (%s)", s.Ref, Release{Images: s.Images}.Subject())
}

// Serving returns the revision that was live at the last reconcile with no deployment running, or nil.
func (s State) Serving() *ServedRevision {
	if len(s.RevisionHistory) == 0 {
		return nil
	}
	return &s.RevisionHistory[len(s.RevisionHistory)-1]
}

// servedLately reports whether a revision is in the revision history.
func (s State) servedLately(revision string) bool {
	return slices.ContainsFunc(s.RevisionHistory, func(served ServedRevision) bool { return served.Revision == revision })
}

// historyIndexOf returns the index of the entry that restores a revision, or -1.
func (d *decider) historyIndexOf(name RevisionRef) int {
	return slices.IndexFunc(d.State.RevisionHistory, func(s ServedRevision) bool { return s.restores(name) })
}

// syncRevisionHistory records a revision that went live without cutover.
func (d *decider) syncRevisionHistory() {
	if d.idle() {
		d.recordLiveRevision()
	}
}

func (d *decider) recordLiveRevision() {
	top, live := d.State.Serving(), d.observed.Live
	next := ServedRevision{Revision: live.Revision.ID, Ref: *live.Revision.ref()}
	same := top != nil && top.Revision == next.Revision
	if next.Revision == "" || same && top.Generation == live.Generation {
		return
	}
	next.PinnedImages, next.Generation = d.livePinnedImages()
	if same && !repinned(top.PinnedImages, next.PinnedImages) {
		if next.Generation != "" {
			top.PinnedImages, top.Generation = merged(top.PinnedImages, next.PinnedImages), next.Generation
		}
		return
	}
	if same {
		next.Ref.Rerun = top.Ref.Rerun + 1
	}
	if top != nil {
		next.Since = d.observed.Now
	}
	if next.Failed = d.isLeftByFailure(next.Revision); !next.Failed {
		if d.recordForeignRevision(top, next); top != nil {
			d.noteForeignDeployment(*top, next)
		}
	}
	d.pushRevision(next, len(d.State.RevisionHistory))
}

// isLeftByFailure reports whether the live revision is that of a release which has just failed, or whose rollback never came or
// led back to its own tasks, rather than someone's choice. If a foreign deployment replaced the release, its revision is live
// only because someone put it back.
func (d *decider) isLeftByFailure(revision string) bool {
	ended := d.Ended
	if d.wasRollingBack != nil {
		ended = append(slices.Clone(ended), *d.wasRollingBack)
	}
	return slices.ContainsFunc(ended, func(r Release) bool {
		_, chosen := d.observed.find(func(other Deployment) bool {
			return other.ID != r.DeploymentID && other.Revision == revision && other.Status == DeploymentSucceeded && (d.service.isForeign(other) || d.observed.tokenReused(other))
		})
		return r.Outcome == Failed && r.Revision == revision && r.Cause != reason.Superseded && (!chosen || slices.Contains(d.State.FailedAfterSuccess, r.DeploymentID))
	})
}

// livePinnedImages returns the digests that the live tasks run for containers that name a tag, and those tasks' generation.
// The generation is empty if there was nothing to read.
func (d *decider) livePinnedImages() (pins map[string]string, generation string) {
	for _, container := range d.observed.Live.Revision.Containers {
		ref := imageref.Parse(container.Image)
		if ref.Digest != "" || d.observed.Live.Desired == 0 {
			continue
		}
		generation = d.observed.Live.Generation
		if digest := d.runningDigest(container.Name); digest != "" {
			pins = merged(pins, map[string]string{container.Name: ref.Pinned(digest)})
		}
	}
	return pins, generation
}

// repinned reports whether a container is known to run another image than before.
func repinned(before, after map[string]string) bool {
	return slices.ContainsFunc(slices.Collect(maps.Keys(after)), func(name string) bool { return before[name] != "" && before[name] != after[name] })
}

// merged returns the union of two maps. An empty result is nil, as it would be once loaded from the table, so that the two
// compare equal.
func merged(old, added map[string]string) map[string]string {
	if len(old)+len(added) == 0 {
		return nil
	}
	all := map[string]string{}
	maps.Copy(all, old)
	maps.Copy(all, added)
	return all
}

// pushRevision cuts the revision history to its first keep entries, and adds a revision on top.
func (d *decider) pushRevision(top ServedRevision, keep int) {
	old := d.State.RevisionHistory
	top.Images = d.liveImages(top.Release)
	from := max(0, keep+1-revisionHistoryDepth)
	for _, gone := range slices.Concat(old[:from], old[keep:]) {
		if gone.Release != nil {
			retired := *gone.Release
			retired.ExpiresAt = d.expiry(retired)
			d.amend(retired)
		}
	}
	d.State.RevisionHistory = append(slices.Clone(old[from:keep]), top)
}

// liveImages names the live revision's images by the tags that they were picked by.
func (d *decider) liveImages(by *Release) []Image {
	var known, live []Image
	if by != nil {
		known = slices.Clone(by.Images)
	}
	for _, served := range slices.Backward(d.State.RevisionHistory) {
		known = append(known, served.Images...)
	}
	for _, rule := range d.service.Rules() {
		known = append(known, d.watch(rule).Image)
	}
	for _, image := range known {
		runs := func(c Container) bool { return image.Digest != "" && imageref.Parse(c.Image).Digest == image.Digest }
		if slices.ContainsFunc(d.observed.Live.Revision.Containers, runs) && !slices.ContainsFunc(live, image.same) {
			live = append(live, image)
		}
	}
	return live
}

// imagesOf returns the containers' AMI or watched images, each with a tag if one is known.
func (d *decider) imagesOf(containers []Container) (images []Image) {
	var known []Image
	repositories := []imageref.Repository{imageref.AMIs}
	for _, served := range slices.Backward(d.State.RevisionHistory) {
		known = append(known, served.Images...)
	}
	for _, rule := range d.service.Rules() {
		listing := d.listing(rule)
		repositories = append(repositories, listing.Repository)
		for _, container := range containers {
			digest := imageref.Parse(container.Image).Digest
			if i := slices.IndexFunc(listing.Images, func(c Candidate) bool { return c.Image.Digest == digest }); i >= 0 {
				known = append(known, listing.Images[i].Image)
			}
		}
	}
	for _, container := range containers {
		ref := imageref.Parse(container.Image)
		i := slices.IndexFunc(repositories, func(r imageref.Repository) bool { return r.Holds(ref) })
		if i < 0 || ref.Digest == "" {
			continue
		}
		image := Image{Repository: repositories[i], Digest: ref.Digest}
		if j := slices.IndexFunc(known, image.same); j >= 0 {
			image = known[j]
		}
		if !slices.ContainsFunc(images, image.same) {
			images = append(images, image)
		}
	}
	return images
}

// saveRollbackInfo records the digests and the network that a rollback would need, before a release replaces the live
// revision.
func (d *decider) saveRollbackInfo(plan Plan) {
	top, live := d.State.Serving(), d.observed.Live.Revision
	if top == nil {
		return
	}
	top.PinnedImages = merged(top.PinnedImages, d.keptImages(live, live, d.runningDigest))
	if plan.Network.isSet() {
		top.Network = d.observed.Live.Network
	}
}

// defaultRollbackTarget returns where a rollback leads: to the revision that a running deployment is replacing, or else to
// the one that the live revision replaced.
func (d *decider) defaultRollbackTarget() *ServedRevision {
	i := len(d.State.RevisionHistory) - 1
	running, busy := d.deploymentToUndo()
	// A restart replaces nothing, so stopping it would be no way back.
	if live := d.observed.Live; d.State.Current == nil && (live.Exists && !busy && !live.FailedWithoutRollback || running.Restart) {
		i--
	}
	for i >= 0 && (d.State.RevisionHistory[i].Failed || d.wasLeftWithLeader(i)) {
		i--
	}
	if i < 0 {
		return nil
	}
	return &d.State.RevisionHistory[i]
}
