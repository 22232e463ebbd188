package release

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"maps"
	"slices"
	"strings"

	"github.com/cutover/cutover/internal/domain/imageref"
	"github.com/cutover/cutover/internal/domain/reason"
)

// Plan is a deployment to start: a copy of Base in which only Images differ.
type Plan struct {
	Release Release
	Base    Revision
	// Images maps container name to image reference.
	Images  map[string]string
	Network Network
	// IgnoreLease is set for a rollback that has waited long enough for Terraform.
	IgnoreLease bool
}

// Description is the deployment's, starting with the mark.
func (p Plan) Description() string { return p.Release.OwnerToken + " " + p.Release.Subject() }

// plan puts together all that waits and can go. With nothing that can, it says why.
func (d *decider) plan() (*Plan, reason.Reason) {
	if manual := d.waitingManual(); manual != nil {
		return d.validatePlan(d.planOrder(*manual))
	}
	template, rules := d.approvedTemplate(), d.approvedRules()
	if template == nil {
		return d.validatePlan(d.planOn(nil, rules))
	}
	var together []Rule
	if template.Number != d.State.Templates.Suspect {
		together = rules
	}
	plan, why := d.validatePlan(d.planOn(template, together))
	// A template that is suspect, or can't go, holds up no image.
	if apart := plan == nil || len(together) == 0; len(rules) > 0 && (apart || d.risk(*plan) != nil) {
		if alone, _ := d.validatePlan(d.planOn(nil, rules)); alone != nil && (apart || d.risk(*alone) == nil) {
			return alone, reason.Reason{}
		}
	}
	return plan, why
}

func (d *decider) planOn(template *Revision, rules []Rule) (*Plan, reason.Reason) {
	plan := &Plan{Base: d.observed.Live.Revision, Release: Release{Kind: KindTemplate, RequestedAt: d.observed.Now}}
	r := &plan.Release
	if template != nil {
		if why := d.renamedContainer(*template); why != nil {
			return nil, *why
		}
		plan.Base, r.Base, r.RequestedAt = *template, template.ref(), template.Registered
		if d.State.Templates.Approved == template.Number {
			r.Approval = d.State.Templates.Approval
		}
	}
	plan.Images = d.keptImages(d.observed.Live.Revision, plan.Base, d.observed.RunningDigests)

	var unplaced reason.Reason
	for _, rule := range rules {
		watch := d.watch(rule)
		if err := plan.place(rule, watch.Image); err != nil {
			unplaced = reason.New(reason.NoContainer, "%s waits: %v", watch.Image, err)
			continue
		}
		r.Kind, r.Images, r.Approval = KindPush, append(r.Images, watch.Image), cmp.Or(watch.Approval, r.Approval)
		if watch.Since.Before(r.RequestedAt) {
			r.RequestedAt = watch.Since
		}
	}
	if template == nil && len(r.Images) == 0 {
		return nil, unplaced
	}
	return plan, reason.Reason{}
}

// planOrder rolls back to a revision as it ran, and deploys one with the live images, but for those
// that the person names.
func (d *decider) planOrder(manual ManualRelease) (*Plan, reason.Reason) {
	plan := &Plan{Release: manual.Release, Base: d.observed.Live.Revision, Images: map[string]string{}, Network: manual.Network, IgnoreLease: d.waitedOutLease()}
	if manual.BaseID != "" {
		if plan.Base, _ = d.revision(manual.BaseID); plan.Base.ID == "" {
			return nil, reason.New(reason.CommandRefused, "%s can't start: that revision has been deleted", manual.Subject())
		}
	}
	if manual.Kind == KindDeploy {
		plan.Images = d.keptImages(d.observed.Live.Revision, plan.Base, d.observed.RunningDigests)
	} else if err := d.restore(plan); err != nil {
		return nil, reason.New(reason.CommandRefused, "%s can't start: %v", manual.Subject(), err)
	}
	for _, image := range manual.Images {
		rules := d.rulesWhere(func(rule Rule) bool { return manual.places(image, rule) })
		if len(rules) == 0 || len(rules) > 1 && len(manual.Containers) == 0 {
			return nil, reason.New(reason.CommandRefused, "%s can't go: the config no longer says which containers it is for; order it again", image)
		}
		for _, rule := range rules {
			if err := plan.place(rule, image); err != nil {
				return nil, reason.New(reason.NoContainer, "%s can't go: %v", image, err)
			}
		}
	}
	return plan, reason.Reason{}
}

// place puts an image into the containers that the rule covers.
func (p *Plan) place(rule Rule, image Image) error {
	targets, err := rule.targets(image.Repository, p.Base)
	for _, container := range targets {
		// The host stays, since a dual-stack or FIPS one may be all that the tasks can reach.
		ref := imageref.Parse(container.Image)
		if !image.Repository.Holds(ref) {
			ref = image.Repository.Ref()
		}
		p.Images[container.Name] = ref.Pinned(image.Digest)
	}
	return err
}

// Containers returns those of the revision that the plan would register.
func (p Plan) Containers() []Container {
	containers := slices.Clone(p.Base.Containers)
	for i, c := range containers {
		containers[i].Image = cmp.Or(p.Images[c.Name], c.Image)
	}
	return containers
}

// keptImages returns the images that the watched containers must be given to go on running what
// they run now. A template names whatever Terraform started with, and a live container that names
// the watched tag would pull an image that nobody released.
func (d *decider) keptImages(running, base Revision, digests map[string]string) map[string]string {
	images := map[string]string{}
	for _, rule := range d.service.Rules() {
		repository := d.listing(rule).Repository
		live := rule.containers(repository, running)
		if len(live) == 0 {
			// The rule's container has a new name, and the old one is no rule's any more.
			live = d.unwatched(repository, running)
		}
		for _, container := range rule.containers(repository, base) {
			source := container
			if len(live) > 0 {
				source = live[max(slices.IndexFunc(live, func(c Container) bool { return c.Name == container.Name }), 0)]
			}
			ref := imageref.Parse(source.Image)
			if digest := digests[source.Name]; digest != "" && repository.Holds(ref) && rule.Tag != "" && ref.Follows(rule.Tag) {
				source.Image = ref.Pinned(digest)
			}
			if source.Image != container.Image {
				images[container.Name] = source.Image
			}
		}
	}
	return images
}

// unwatched returns the revision's containers that use a repository, and that no rule covers.
func (d *decider) unwatched(repository imageref.Repository, revision Revision) []Container {
	return slices.DeleteFunc(slices.Clone(revision.Containers), func(c Container) bool {
		return !repository.Holds(imageref.Parse(c.Image)) || slices.ContainsFunc(d.service.Rules(), func(rule Rule) bool {
			return slices.ContainsFunc(rule.containers(d.listing(rule).Repository, revision), c.is)
		})
	})
}

func (c Container) is(other Container) bool { return c.Name == other.Name }

// renamedContainer is for a template that has a new container in place of one that a rule names. Until the rule
// follows, that would get the template's own image, which is whatever Terraform started with.
func (d *decider) renamedContainer(template Revision) *reason.Reason {
	live := d.observed.Live.Revision
	for _, rule := range d.service.Rules() {
		repository := d.listing(rule).Repository
		_, lacking := rule.targets(repository, template)
		for _, added := range d.unwatched(repository, template) {
			if lacking != nil && len(rule.containers(repository, live)) > 0 && !slices.ContainsFunc(live.Containers, added.is) {
				return new(reason.New(reason.NoContainer, "template %s waits: %v, and no rule names its new container %s", template, lacking, added.Name))
			}
		}
	}
	return nil
}

// keepsMovingTag reports whether a release could carry over a container that names a watched tag.
// One whose own image waits counts too: the history may yet show that image to be superseded.
func (d *decider) keepsMovingTag() bool {
	for _, rule := range d.service.Rules() {
		for _, container := range rule.containers(d.listing(rule).Repository, d.observed.Live.Revision) {
			if rule.Tag != "" && imageref.Parse(container.Image).Follows(rule.Tag) {
				return true
			}
		}
	}
	return false
}

func (p Plan) fingerprint() string {
	parts := slices.Concat([]string{p.Base.ID}, p.Network.Subnets, p.Network.SecurityGroups)
	for _, name := range slices.Sorted(maps.Keys(p.Images)) {
		parts = append(parts, name, p.Images[name])
	}
	sum := sha256.Sum256([]byte(strings.Join(parts, "\n")))
	return hex.EncodeToString(sum[:12])
}
