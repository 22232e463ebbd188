package release

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/cutover/cutover/internal/domain/imageref"
	"github.com/cutover/cutover/internal/domain/reason"
)

// Served is a revision that had all the traffic with no deployment running.
type Served struct {
	Revision string   `json:"revision"`
	Name     Template `json:"name"`
	// Since is when it got the traffic, or when cutover found that it had. It is zero for the first that cutover saw.
	Since time.Time `json:"since,omitzero"`
	// Pins maps container name to the image that it ran, where the revision names a tag. They were read from the
	// tasks of Generation.
	Pins       map[string]string `json:"pins,omitempty"`
	Generation string            `json:"generation,omitempty"`
	// Images are those of its images that cutover knew a tag of.
	Images []Image `json:"images,omitempty"`
	// Network is the one that it ran in, where a later release replaced that.
	Network Network `json:"network,omitzero"`
	// Failed is set where its release failed and was not undone at once. No rollback leads to it.
	Failed bool `json:"failed,omitempty"`
	// Release is nil where cutover didn't deploy it.
	Release *Release `json:"release,omitempty"`
}

// servedDepth is the live revision, and four for rollbacks in a row.
const servedDepth = 5

// restores reports whether the entry is a revision, or the copy of it that a rollback made.
func (s Served) restores(name Template) bool {
	return s.Name == name || s.Release != nil && s.Release.Kind == KindRollback && *s.Release.Template == name
}

// String says what it is, for people.
func (s Served) String() string {
	if len(s.Images) == 0 {
		return s.Name.String()
	}
	return fmt.Sprintf("%s (%s)", s.Name, Release{Images: s.Images}.Subject())
}

// Serving returns the revision that was live at the last look with no deployment running, or nil.
func (s State) Serving() *Served {
	if len(s.Served) == 0 {
		return nil
	}
	return &s.Served[len(s.Served)-1]
}

// servedAs returns the index of the entry that restores a revision, or -1.
func (d *draft) servedAs(name Template) int {
	return slices.IndexFunc(d.State.Served, func(s Served) bool { return s.restores(name) })
}

// noteServed keeps up with revisions that went live without cutover.
func (d *draft) noteServed() {
	if d.idle() {
		d.serveLive()
	}
}

func (d *draft) serveLive() {
	top, live := d.State.Serving(), d.seen.Live
	next := Served{Revision: live.Revision.ID, Name: *live.Revision.name()}
	same := top != nil && top.Revision == next.Revision
	if next.Revision == "" || same && top.Generation == live.Generation {
		return
	}
	next.Pins, next.Generation = d.livePins()
	if same && !repinned(top.Pins, next.Pins) {
		if next.Generation != "" {
			top.Pins, top.Generation = merged(top.Pins, next.Pins), next.Generation
		}
		return
	}
	if same {
		next.Name.Rerun = top.Name.Rerun + 1
	}
	if top != nil {
		next.Since = d.seen.Now
	}
	if next.Failed = d.isLeftByFailure(next.Revision); !next.Failed {
		d.noteForeign(top, next)
	}
	d.serve(next, len(d.State.Served))
}

// isLeftByFailure reports whether the live revision is that of a release which has just failed, and not someone's
// choice. One that they replaced is live only if they have put it back.
func (d *draft) isLeftByFailure(revision string) bool {
	return slices.ContainsFunc(d.Ended, func(r Release) bool {
		_, chosen := d.seen.find(func(other Deployment) bool {
			return other.ID != r.DeploymentID && other.Revision == revision && other.Status == DeploymentSucceeded && d.service.isForeign(other)
		})
		return r.Outcome == Failed && r.Revision == revision && r.Cause != reason.Superseded && (!chosen || slices.Contains(d.State.Reverted, r.DeploymentID))
	})
}

// livePins returns the digests that the live tasks run in place of tags, and the generation of those tasks. That is
// empty where there is nothing to read.
func (d *draft) livePins() (pins map[string]string, generation string) {
	for _, container := range d.seen.Live.Revision.Containers {
		ref := imageref.Parse(container.Image)
		if ref.Digest != "" || d.seen.Live.Desired == 0 {
			continue
		}
		d.lacks.RunningDigests, generation = true, d.seen.Live.Generation
		if digest := d.seen.RunningDigests[container.Name]; digest != "" {
			pins = merged(pins, map[string]string{container.Name: ref.Pinned(digest)})
		}
	}
	return pins, generation
}

// repinned reports whether a container is known to run another image than before.
func repinned(before, after map[string]string) bool {
	return slices.ContainsFunc(slices.Collect(maps.Keys(after)), func(name string) bool { return before[name] != "" && before[name] != after[name] })
}

// merged returns a new map, or nil in place of an empty one, which is how that is loaded.
func merged(old, added map[string]string) map[string]string {
	if len(old)+len(added) == 0 {
		return nil
	}
	all := map[string]string{}
	maps.Copy(all, old)
	maps.Copy(all, added)
	return all
}

// serve puts a revision on top of the first keep that served.
func (d *draft) serve(top Served, keep int) {
	old := d.State.Served
	top.Images = d.liveImages(top.Release)
	from := max(0, keep+1-servedDepth)
	for _, gone := range slices.Concat(old[:from], old[keep:]) {
		if gone.Release != nil {
			retired := *gone.Release
			retired.ExpiresAt = d.expiry(retired)
			d.amend(retired)
		}
	}
	d.State.Served = append(slices.Clone(old[from:keep]), top)
}

// liveImages names the live revision's images by the tags that they were picked by.
func (d *draft) liveImages(by *Release) []Image {
	var known, live []Image
	if by != nil {
		known = slices.Clone(by.Images)
	}
	for _, served := range slices.Backward(d.State.Served) {
		known = append(known, served.Images...)
	}
	for _, rule := range d.service.Rules() {
		known = append(known, d.State.Watches[rule.Key()].Image)
	}
	for _, image := range known {
		runs := func(c Container) bool { return image.Digest != "" && imageref.Parse(c.Image).Digest == image.Digest }
		if slices.ContainsFunc(d.seen.Live.Revision.Containers, runs) && !slices.ContainsFunc(live, image.same) {
			live = append(live, image)
		}
	}
	return live
}

// imagesOf returns the containers' AMI or watched images, each with a tag if one is known.
func (d *draft) imagesOf(containers []Container) (images []Image) {
	var known []Image
	repositories := []imageref.Repository{imageref.AMIs}
	for _, served := range slices.Backward(d.State.Served) {
		known = append(known, served.Images...)
	}
	for _, rule := range d.service.Rules() {
		listing := d.seen.Listings[rule.Key()]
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

// noteWayBack remembers what a rollback would need and the live revision doesn't say, before a release replaces it.
func (d *draft) noteWayBack(plan Plan) {
	top, live := d.State.Serving(), d.seen.Live.Revision
	if top == nil {
		return
	}
	top.Pins = merged(top.Pins, d.keptImages(live, live, d.seen.RunningDigests))
	if plan.Network.given() {
		top.Network = d.seen.Live.Network
	}
}

// lastServed is where a rollback leads: to what a running deployment is replacing, or else to what
// the live revision replaced.
func (d *draft) lastServed() *Served {
	i := len(d.State.Served) - 1
	// A restart replaces nothing, so stopping it would be no way back.
	if running, _ := d.seen.Occupant(); d.idle() && !d.seen.Live.Stranded || running.Restart && d.State.Current == nil {
		i--
	}
	for i >= 0 && d.State.Served[i].Failed {
		i--
	}
	if i < 0 {
		return nil
	}
	return &d.State.Served[i]
}
