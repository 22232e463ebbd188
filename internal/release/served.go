package release

import (
	"slices"

	"github.com/cutover/cutover/internal/imageref"
)

// Served is a revision that had all the traffic with no deployment running.
type Served struct {
	Revision string   `json:"revision"`
	Name     Template `json:"name"`
	// Pins maps container name to the image that it ran, where the revision names a watched tag,
	// which has moved on since.
	Pins map[string]string `json:"pins,omitempty"`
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

// noteServed keeps up with revisions that went live without cutover.
func (d *draft) noteServed() {
	if d.idle() {
		d.serveLive()
	}
}

func (d *draft) serveLive() {
	served, live := d.State.Served, d.seen.Live.Revision
	if live.ID != "" && (len(served) == 0 || served[len(served)-1].Revision != live.ID) {
		failed := slices.ContainsFunc(d.Ended, func(r Release) bool { return r.Outcome == Failed && r.Revision == live.ID })
		d.serve(Served{Revision: live.ID, Name: *live.name(), Failed: failed}, len(served))
	}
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
			d.Retired = append(d.Retired, retired)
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
		for _, candidate := range listing.Images {
			known = append(known, candidate.Image)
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
	if len(d.State.Served) == 0 {
		return
	}
	d.State.Served = slices.Clone(d.State.Served)
	top := &d.State.Served[len(d.State.Served)-1]
	if pins := d.keptImages(d.seen.Live.Revision, false); len(pins) > 0 {
		top.Pins = pins
	}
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
