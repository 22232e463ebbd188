package explain

import (
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/cutover/cutover/internal/domain/imageref"
	"github.com/cutover/cutover/internal/domain/reason"
	"github.com/cutover/cutover/internal/domain/release"
)

// Image is an image that someone asks about.
type Image struct {
	// Image has a digest if the person gave one, or the repository has the tag.
	release.Image
	// Found is nil where the repository has no such image.
	Found *release.Candidate
}

func (i Image) name() string {
	if i.Digest == "" && i.Repository != imageref.AMIs {
		return i.Repository.Name + ":" + i.Tag
	}
	return i.String()
}

func (i Image) is(other release.Image) bool {
	// A tag that is gone from the repository may still be in the history.
	return other.Repository.Name == i.Repository.Name && (other.Digest == i.Digest || i.Digest == "" && other.Tag == i.Tag)
}

// OfImage says why a push did or didn't deploy.
func OfImage(s Input, image Image) Status {
	it := subject{name: image.name(), live: s.runs(image.Digest)}
	it.in = func(r release.Release) bool { return slices.ContainsFunc(r.Images, image.is) }
	it.servedAs = func(served release.ServedRevision) bool { return slices.ContainsFunc(served.Images, image.is) }
	it.replacedBy = func(r release.Release) bool {
		return slices.ContainsFunc(r.Images, func(other release.Image) bool { return other.Repository.Name == image.Repository.Name })
	}
	if fate, known := s.trace(it); known {
		_, busy := s.Observed.ActiveDeployment()
		switch {
		case fate.Stage != Live || image.Digest == "" || busy || !s.Observed.Live.Exists || s.Decision.State.Current != nil:
		case it.live:
			return s.unlessPartial(fate, image)
		case fate.Release != nil:
			// A template or an edit of the rules can take an image's container away.
			fate.Stage, fate.Reason = Replaced, reason.New(reason.Superseded, "%s went live, and no container runs it any more", it.name)
		}
		return fate
	}
	switch {
	case image.Found == nil:
		fate := never(reason.ImageGone, "there is no image %s, and cutover has seen none", it.name)
		if ami := s.Service.AMI; ami != nil && image.Digest == "" {
			fate.Reason.Text += "; a name is looked for only among the AMIs of " + strings.Join(ami.Owners, " and ")
		}
		fate.Tentative = true
		return fate
	case image.Found.NotRunnable != "":
		return never(reason.NotRunnable, "%s %s", it.name, image.Found.NotRunnable)
	case image.Found.Unwatched != "":
		return never(reason.TagNotWatched, "%s does not deploy: %s", it.name, image.Found.Unwatched)
	}
	return s.passedOver(image)
}

// unlessPartial keeps an image that one container runs from passing for live while a rule wants it in another.
// Where the person named a tag that some rules watch, only those count.
func (s Input) unlessPartial(fate Status, image Image) Status {
	rules := s.Service.Rules()
	watches := func(rule release.Rule) bool {
		return rule.Repository.Name == image.Repository.Name && image.Tag != "" && rule.WhyIgnored(image.Tag) == ""
	}
	named := slices.ContainsFunc(rules, watches)
	for _, rule := range rules {
		watch := s.Decision.State.Watches[rule.Key()]
		if watch.Image.Digest != image.Digest || named && !watches(rule) {
			continue
		}
		lacking := rule.ContainersLacking(watch.Image, s.Observed.Live.Revision, s.Observed.RunningDigests)
		switch {
		case len(lacking) == 0:
		case watch.Reason == nil:
			return never(reason.PartlyLive, "%s is live, but not in container %s", image, strings.Join(lacking, " or "))
		case watch.Reason.Code == reason.DeploymentFailed:
			return Status{Stage: Failed, Reason: *watch.Reason}
		case watch.Reason.Code == reason.RolledBack:
			return Status{Stage: RolledBack, Reason: *watch.Reason}
		default:
			return Status{Stage: Never, Reason: *watch.Reason}
		}
	}
	return fate
}

func (s Input) runs(digest string) bool {
	return digest != "" && (slices.Contains(slices.Collect(maps.Values(s.Observed.RunningDigests)), digest) ||
		slices.ContainsFunc(s.Observed.Live.Revision.Containers, func(c release.Container) bool { return imageref.Parse(c.Image).Digest == digest }))
}

// passedOver is for an image that could run, and that no release has ever carried.
func (s Input) passedOver(image Image) Status {
	var (
		refusals  []string
		overtaken bool
	)
	for _, rule := range s.Service.Rules() {
		if rule.Repository.Name != image.Repository.Name {
			continue
		}
		watch := s.Decision.State.Watches[rule.Key()]
		if watch.TagHistory != nil && watch.TagHistory.Deferred.Digest == image.Digest {
			return Status{Stage: Waiting, Reason: reason.New(reason.Outranked, "%s deploys only if the higher tag that is being deployed fails", image)}
		}
		for _, tag := range image.Found.Tags {
			refusal := rule.WhyIgnored(tag)
			if refusal == "" {
				fate := never(reason.FirstSeen, "%s was there before cutover began to watch, or its release has left the history", image)
				fate.Tentative = watch.Image.Digest == image.Digest
				return fate
			}
			refusals = append(refusals, "the tag "+tag+" "+refusal)
		}
		if rule.Tag != "" && slices.Contains(s.Decision.State.MissedDigests, image.Digest) {
			return Status{Stage: Superseded, Reason: reason.New(reason.Superseded, "%s was superseded by %s before cutover had looked", image, watch.Image)}
		}
		// Its event may yet show that it had the tag before that push.
		overtaken = overtaken || rule.Tag != "" && !s.pushedAt(rule).Before(image.Found.PushedAt)
	}
	if len(refusals) == 0 {
		refusals = []string{"it has no tag"}
	}
	fate := never(reason.TagNotWatched, "%s does not deploy: %s", image, strings.Join(refusals, ", and "))
	fate.Tentative = overtaken
	return fate
}

// pushedAt is the first push of the image that a moving tag names now.
func (s Input) pushedAt(rule release.Rule) (at time.Time) {
	if images := s.Observed.Listings[rule.Key()].Images; len(images) > 0 {
		at = images[0].PushedAt
	}
	return at
}
