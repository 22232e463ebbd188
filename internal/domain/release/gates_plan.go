package release

import (
	"cmp"
	"slices"

	"github.com/cutover/cutover/internal/domain/imageref"
	"github.com/cutover/cutover/internal/domain/reachability"
	"github.com/cutover/cutover/internal/domain/reason"
)

// PreflightQuery asks the platform what a deployment would run into.
type PreflightQuery struct{ returns[Preflight] }

// Preflight is what the platform finds around the service: its load balancer, its hooks and its rollback settings.
type Preflight struct {
	// Blocker is why any deployment would fail, and Unsafe why one could not be checked or rolled back. Each may be nil.
	Blocker, Unsafe *reason.Reason
	// Checks describes how the checks would reach the new tasks, apart from what the revision decides. It is nil if
	// nothing is checked.
	Checks *reachability.Setup
	// Container and Port are where the load balancer sends the traffic.
	Container string
	Port      int
	// TargetType is "ip" or "instance", for the target group that the new tasks would join.
	TargetType string
}

func (d *decider) preflight() Preflight {
	if d.observed.Live.Blocker != nil {
		// Nothing can start, and the platform may lack the parts that it would read.
		return Preflight{Blocker: d.observed.Live.Blocker}
	}
	return read(d, PreflightQuery{})
}

func (d *decider) platformReadyGate(Plan) *reason.Reason { return d.preflight().Blocker }

func (d *decider) platformSafeGate(Plan) *reason.Reason { return d.preflight().Unsafe }

// targetGroupGate refuses a revision that the load balancer can't use. The platform would accept it, and fail minutes later.
func (d *decider) targetGroupGate(plan Plan) *reason.Reason {
	p, revision := d.preflight(), plan.Base
	if p.Container == "" {
		return nil
	}
	i := slices.IndexFunc(revision.Containers, func(c Container) bool { return c.Name == p.Container })
	switch awsvpc := revision.NetworkMode == "awsvpc"; {
	case i < 0:
		return new(reason.New(reason.WrongContainer, "the load balancer sends traffic to container %s, which %s lacks", p.Container, revision))
	case !slices.Contains(revision.Containers[i].Ports, p.Port):
		return new(reason.New(reason.WrongContainer, "the load balancer sends traffic to port %d, which container %s of %s does not map", p.Port, p.Container, revision))
	case p.TargetType == "ip" && !awsvpc, p.TargetType == "instance" && awsvpc:
		return new(reason.New(reason.WrongNetworkMode, "%s has the network mode %s, which can't use a target group of type %s", revision, cmp.Or(revision.NetworkMode, "bridge"), p.TargetType))
	}
	return nil
}

// ImageMissingQuery asks whether an image has been deleted, or can no longer run.
type ImageMissingQuery struct {
	returns[bool]
	Image Image
}

func (d *decider) imagesExistGate(plan Plan) *reason.Reason {
	for _, c := range plan.Containers() {
		switch {
		case !d.isImageMissing(c.Image):
		case imageref.IsAMI(c.Image):
			return new(reason.New(reason.ImageGone, "the AMI %s no longer exists", c.Image))
		default:
			return new(reason.New(reason.ImageGone, "the image %s, of %s, no longer exists", c.Image, c.Name))
		}
	}
	return nil
}

// isImageMissing is false for an image outside the watched repositories, because cutover's role may read no others.
func (d *decider) isImageMissing(reference string) bool {
	ref := imageref.Parse(reference)
	var holder *Listing
	for _, rule := range d.service.Rules() {
		listing := d.listing(rule)
		if !listing.Repository.Holds(ref) {
			continue
		}
		if holder = &listing; slices.ContainsFunc(listing.Images, func(c Candidate) bool {
			return c.NotRunnable == "" && (c.Image.Digest == ref.Digest || ref.Follows(c.Image.Tag))
		}) {
			return false
		}
	}
	if holder == nil {
		return false
	}
	image := Image{Repository: holder.Repository, Digest: ref.Digest}
	if ref.Digest == "" {
		image.Tag = cmp.Or(ref.Tag, "latest")
	}
	return read(d, ImageMissingQuery{Image: image})
}
