package release

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/cutover/cutover/internal/imageref"
	"github.com/cutover/cutover/internal/reason"
)

// Plan is a deployment to start: a copy of Base in which only Images differ.
type Plan struct {
	Release Release
	Base    Revision
	// Images maps container name to image reference.
	Images map[string]string
}

// Description is the deployment's, starting with the mark.
func (p Plan) Description() string { return p.Release.Mark + " " + p.Release.Subject() }

// plan puts together all that waits and can go. With nothing that can, it says why.
func (d *draft) plan() (*Plan, reason.Reason) {
	template := d.waitingTemplate()
	if template == nil {
		return d.planOn(nil, d.waitingRules())
	}
	if template.Number == d.State.Template.Suspect {
		if plan, _ := d.planOn(nil, d.waitingRules()); plan != nil {
			return plan, reason.Reason{}
		}
		return d.planOn(template, nil)
	}
	return d.planOn(template, d.waitingRules())
}

func (d *draft) planOn(template *Revision, rules []Rule) (*Plan, reason.Reason) {
	plan := &Plan{Base: d.seen.Live.Revision}
	plan.Release.RequestedAt = d.seen.Now
	if template != nil {
		plan.Base = *template
		plan.Release.Template = &Template{template.Family, template.Number}
		plan.Release.RequestedAt = template.Registered
	}
	plan.Images = d.keptImages(plan.Base, template != nil)

	var unplaced reason.Reason
	for _, rule := range rules {
		watch := d.State.Watches[rule.Key()]
		targets, err := rule.targets(watch.Image.Repository, plan.Base)
		if err != nil {
			unplaced = reason.New(reason.NoContainer, "%s waits: %v", watch.Image, err)
			continue
		}
		for _, container := range targets {
			// The host stays, since a dual-stack or FIPS one may be all that the tasks can reach.
			ref := imageref.Parse(container.Image)
			if !watch.Image.Repository.Holds(ref) {
				ref = watch.Image.Repository.Ref()
			}
			plan.Images[container.Name] = ref.Pinned(watch.Image.Digest)
		}
		plan.Release.Images = append(plan.Release.Images, watch.Image)
		if watch.Since.Before(plan.Release.RequestedAt) {
			plan.Release.RequestedAt = watch.Since
		}
	}
	if template == nil && len(plan.Release.Images) == 0 {
		return nil, unplaced
	}
	plan.Release.Fingerprint = plan.fingerprint()
	return plan, reason.Reason{}
}

// keptImages returns the images that the watched containers must be given to go on running what
// they run now. A template names whatever Terraform started with, and a live container that names
// the watched tag would pull an image that nobody released.
func (d *draft) keptImages(base Revision, isTemplate bool) map[string]string {
	images := map[string]string{}
	for _, rule := range d.service.Rules() {
		repository := d.seen.Candidates[rule.Key()].Image.Repository
		live := rule.containers(repository, d.seen.Live.Revision)
		for _, container := range rule.containers(repository, base) {
			source := container
			if isTemplate && len(live) > 0 {
				source = live[max(slices.IndexFunc(live, func(c Container) bool { return c.Name == container.Name }), 0)]
			}
			ref := imageref.Parse(source.Image)
			if digest := d.seen.RunningDigests[source.Name]; digest != "" && repository.Holds(ref) && ref.Follows(rule.Tag) {
				source.Image = ref.Pinned(digest)
			}
			if source.Image != container.Image {
				images[container.Name] = source.Image
			}
		}
	}
	return images
}

// keepsMovingTag reports whether a release could carry over a container that names a watched tag.
// One whose own image waits counts too: the history may yet show that image to be superseded.
func (d *draft) keepsMovingTag() bool {
	for _, rule := range d.service.Rules() {
		for _, container := range rule.containers(d.seen.Candidates[rule.Key()].Image.Repository, d.seen.Live.Revision) {
			if imageref.Parse(container.Image).Follows(rule.Tag) {
				return true
			}
		}
	}
	return false
}

func (p Plan) fingerprint() string {
	parts := []string{p.Base.ID}
	for _, name := range slices.Sorted(maps.Keys(p.Images)) {
		parts = append(parts, name, p.Images[name])
	}
	sum := sha256.Sum256([]byte(strings.Join(parts, "\n")))
	return hex.EncodeToString(sum[:12])
}

// containers returns those of the revision that the rule's images go into.
func (r Rule) containers(repository imageref.Repository, revision Revision) []Container {
	return slices.DeleteFunc(slices.Clone(revision.Containers), func(c Container) bool {
		if len(r.Containers) > 0 {
			return !slices.Contains(r.Containers, c.Name)
		}
		return !repository.Holds(imageref.Parse(c.Image))
	})
}

// targets is containers, or an error where the revision lacks any that the rule needs.
func (r Rule) targets(repository imageref.Repository, revision Revision) ([]Container, error) {
	found := r.containers(repository, revision)
	for _, name := range r.Containers {
		if !slices.ContainsFunc(found, func(c Container) bool { return c.Name == name }) {
			return nil, fmt.Errorf("%s:%d has no container named %s", revision.Family, revision.Number, name)
		}
	}
	if len(found) == 0 {
		ref := repository.Ref()
		return nil, fmt.Errorf("no container of %s:%d uses %s/%s", revision.Family, revision.Number, ref.Host, ref.Repository)
	}
	return found, nil
}

func (r Rule) isLive(image Image, live Revision) bool {
	targets, err := r.targets(image.Repository, live)
	return err == nil && !slices.ContainsFunc(targets, func(c Container) bool { return imageref.Parse(c.Image).Digest != image.Digest })
}
