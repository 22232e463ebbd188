package release

import (
	"cmp"
	"slices"

	"github.com/cutover/cutover/internal/domain/imageref"
	"github.com/cutover/cutover/internal/domain/reason"
)

// validatePlan turns down a plan that the platform would accept and then fail on, minutes later.
func (d *decider) validatePlan(plan *Plan, why reason.Reason) (*Plan, reason.Reason) {
	if plan == nil {
		return nil, why
	}
	if why := cmp.Or(d.observed.Preflight.checkTargetGroup(plan.Base), d.missingImage(*plan)); why != nil {
		return nil, reason.New(why.Code, "%s can't start: %s", plan.Release.Subject(), why.Text)
	}
	plan.Release.Fingerprint = plan.fingerprint()
	return plan, reason.Reason{}
}

func (g Preflight) checkTargetGroup(revision Revision) *reason.Reason {
	if g.Container == "" {
		return nil
	}
	i := slices.IndexFunc(revision.Containers, func(c Container) bool { return c.Name == g.Container })
	switch awsvpc := revision.NetworkMode == "awsvpc"; {
	case i < 0:
		return new(reason.New(reason.WrongContainer, "the load balancer sends traffic to container %s, which %s lacks", g.Container, revision))
	case !slices.Contains(revision.Containers[i].Ports, g.Port):
		return new(reason.New(reason.WrongContainer, "the load balancer sends traffic to port %d, which container %s of %s does not map", g.Port, g.Container, revision))
	case g.TargetType == "ip" && !awsvpc, g.TargetType == "instance" && awsvpc:
		return new(reason.New(reason.WrongNetworkMode, "%s has the network mode %s, which can't use a target group of type %s", revision, cmp.Or(revision.NetworkMode, "bridge"), g.TargetType))
	}
	return nil
}

func (d *decider) missingImage(plan Plan) *reason.Reason {
	for _, container := range plan.Containers() {
		if d.isImageMissing(container.Image) {
			return new(reason.New(reason.ImageGone, "%s no longer exists", container.image()))
		}
	}
	return nil
}

// isImageMissing looks only at the images of watched repositories, as cutover may ask about no others.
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
	if !slices.Contains(d.lacks.Images, image) {
		d.lacks.Images = append(d.lacks.Images, image)
	}
	return slices.Contains(d.observed.Gone, image)
}

// image names the container's, for a message.
func (c Container) image() string {
	if imageref.IsAMI(c.Image) {
		return "the AMI " + c.Image
	}
	return "the image " + c.Image + ", of " + c.Name + ","
}
