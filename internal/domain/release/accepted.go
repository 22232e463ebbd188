package release

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/cutover/cutover/internal/config"
	"github.com/cutover/cutover/internal/domain/imageref"
	"github.com/cutover/cutover/internal/domain/reason"
)

// Accepted is the revision that has all of a service's traffic and has not failed. Followers and jobs take its digests.
type Accepted struct {
	Revision string `json:"revision"`
	Number   int    `json:"number"`
	// Pins identifies the digests that were read from the tasks, for the containers that name a tag.
	Pins   string           `json:"pins,omitempty"`
	Images []ContainerImage `json:"images,omitempty"`
	// Since is zero for the first revision that cutover saw.
	Since time.Time `json:"since,omitzero"`
	// Returned is set if the service came to this revision by going back.
	Returned bool `json:"returned,omitempty"`
}

// ContainerImage is the ECR image that a container runs. Its digest is empty if no task has shown it.
type ContainerImage struct {
	Container string `json:"container"`
	Image
}

// syncAccepted keeps State.Accepted up to date.
func (d *decider) syncAccepted() {
	source, old := d.acceptedRevision(), d.State.Accepted
	if source == nil || d.service.ASG != nil || d.acceptedIsBeingReplaced() {
		return
	}
	next := Accepted{Revision: source.Revision, Number: source.Ref.Number, Since: source.Since}
	if len(source.PinnedImages) > 0 {
		next.Pins = shortSum(fmt.Sprint(source.PinnedImages))
	}
	switch {
	case old == nil:
	case old.Revision != next.Revision:
		next.Since, next.Returned = d.observed.Now, next.Number < old.Number || source.Release != nil && source.Release.goesBack()
	case old.Pins == next.Pins:
		return
	default:
		next.Since = later(old.Since, source.Since)
	}
	next.Images = d.imagesServed(*source)
	if old != nil && old.Returned && digestsOf(old.Images) == digestsOf(next.Images) {
		// A follower may have yet to see the return.
		next.Returned = true
	}
	d.State.Accepted, d.AcceptedChanged = &next, true
}

// acceptedIsBeingReplaced reports whether someone's deployment has cut the accepted release's bake short, and still runs. That
// release's tasks keep the traffic meanwhile, so the revision before it must not be accepted again.
func (d *decider) acceptedIsBeingReplaced() bool {
	old := d.State.Accepted
	if old == nil || d.State.Current != nil || d.idle() {
		return false
	}
	return !d.State.servedLately(old.Revision) &&
		!slices.ContainsFunc(d.Ended, func(r Release) bool { return r.DeploymentID != "" && r.Cause != reason.Superseded })
}

// imagesServed returns the ECR images that a revision's containers ran.
func (d *decider) imagesServed(served ServedRevision) (images []ContainerImage) {
	for _, container := range d.revision(served.Revision).Containers {
		ref := imageref.Parse(cmp.Or(served.PinnedImages[container.Name], container.Image))
		if repository, inECR := ref.ECR(); inECR {
			image := Image{Repository: repository, Digest: ref.Digest, Tag: imageref.Parse(container.Image).Tag}
			if i := slices.IndexFunc(served.Images, image.same); i >= 0 {
				image.Tag = served.Images[i].Tag
			}
			images = append(images, ContainerImage{container.Name, image})
		}
	}
	return images
}

// acceptedRevision returns the current release's revision once it only bakes, and otherwise the last one that served well.
func (d *decider) acceptedRevision() *ServedRevision {
	if r := d.State.Current; r != nil && r.Phase() == PhaseDeploying && r.Revision != "" && d.hasAllTraffic(*r) {
		served := ServedRevision{Revision: r.Revision, Ref: RevisionRef{Number: r.RevisionNumber()}, Release: r, Images: slices.Concat(r.Images, r.Restores)}
		if old := d.State.Serving(); old != nil {
			served.Images = append(served.Images, old.Images...)
		}
		return &served
	}
	for _, served := range slices.Backward(d.State.RevisionHistory) {
		if !served.Failed {
			return &served
		}
	}
	return nil
}

func (d *decider) hasAllTraffic(r Release) bool {
	// A reading of the progress that fails must not take the release back.
	if old := d.State.Accepted; old != nil && old.Revision == r.Revision {
		return true
	}
	own, found := d.ownDeployment()
	return found && own.Status == DeploymentRunning && !r.MayServeUnchecked && d.progress().Baking && !d.awaitsShiftVerdict(r)
}

func (d *decider) acceptedImages() []ContainerImage { return d.ownImages(d.State.Accepted.Images) }

// ownImages returns the images of the repositories that the service has rules for, or all if it has no rule.
func (d *decider) ownImages(images []ContainerImage) []ContainerImage {
	rules := d.service.ImageRules()
	return slices.DeleteFunc(slices.Clone(images), func(c ContainerImage) bool {
		return len(rules) > 0 && !slices.ContainsFunc(rules, func(rule config.Image) bool { return rule.Repository.Name == c.Repository.Name })
	})
}

// digestsOf returns a text that is equal for the same set of digests.
func digestsOf(images []ContainerImage) string {
	var digests []string
	for _, image := range images {
		digests = append(digests, image.Digest)
	}
	slices.Sort(digests)
	return strings.Join(slices.Compact(digests), " ")
}

// imagesFrom returns the images of one repository, with each digest once. If there are several, it prefers those of the
// named containers.
func imagesFrom(all []ContainerImage, repository string, containers []string) (images []Image) {
	all = slices.DeleteFunc(slices.Clone(all), func(c ContainerImage) bool { return c.Repository.Name != repository })
	if named := slices.DeleteFunc(slices.Clone(all), func(c ContainerImage) bool { return !slices.Contains(containers, c.Container) }); len(named) > 0 {
		all = named
	}
	for _, c := range all {
		if !slices.ContainsFunc(images, c.same) {
			images = append(images, c.Image)
		}
	}
	return images
}
