package release

import (
	"slices"
	"strings"

	"github.com/cutover/cutover/internal/domain/reason"
	"github.com/cutover/cutover/shared/event"
)

// failures returns the failures and rollbacks that still explain why something is not live. The latest is left out
// while another release is on its way, which may be the answer to it, unless what failed is live: a push may wait for long.
func (d *decider) failures() (all []reason.Reason) {
	add := func(why *reason.Reason) {
		if why != nil && !slices.Contains(all, *why) {
			all = append(all, *why)
		}
	}
	if serving := d.State.Serving(); d.State.Current == nil && (d.next().IsZero() || serving != nil && serving.Failed && d.State.Manual == nil) {
		add(d.State.LastFailure)
	}
	for _, rule := range d.service.Rules() {
		answered := d.State.Current != nil && d.State.Current.Covers(rule) || d.State.Manual != nil && d.State.Manual.Covers(rule)
		if watch := d.watch(rule); !answered && watch.Status != imageWaiting {
			add(watch.Reason)
		}
	}
	return all
}

// problems returns what needs a person, apart from whatever holds up the next release.
func (d *decider) problems() (all []reason.Reason) {
	for _, failure := range d.failures() {
		if failure.NeedsPerson() {
			all = append(all, failure)
		}
	}
	for _, dropped := range d.State.DroppedDeploys {
		if !slices.Contains(all, dropped.Reason) {
			all = append(all, dropped.Reason)
		}
	}
	for _, problem := range []*reason.Reason{d.templateProblem(), d.lostProblem(), d.followProblem()} {
		if problem != nil {
			all = append(all, *problem)
		}
	}
	all = append(all, slices.DeleteFunc(d.jobsBehind(), func(why reason.Reason) bool { return !why.NeedsPerson() })...)
	if why := d.promotionStatus(); why != nil && why.NeedsPerson() {
		all = append(all, *why)
	}
	for _, image := range d.State.MissingImages {
		all = append(all, reason.New(reason.LiveImageGone, "the live image %s no longer exists, so no new %s can start", image, WordsFor(d.service.Service).Unit))
	}
	return all
}

// syncLiveImages checks whether the live images can still be pulled. A push or a command skips the check, to stay fast.
func (d *decider) syncLiveImages() {
	if !d.observed.Live.Exists {
		d.State.LiveImages, d.State.MissingImages = nil, nil
	}
	if !d.idle() {
		return
	}
	// A sweep's summary has no containers, so it keeps the images of the last full reconcile.
	if containers := d.observed.Live.Revision.Containers; len(containers) > 0 {
		d.State.LiveImages = nil
		for _, container := range containers {
			if !slices.Contains(d.State.LiveImages, container.Image) {
				d.State.LiveImages = append(d.State.LiveImages, container.Image)
			}
		}
	}
	d.State.MissingImages = without(d.State.LiveImages, func(image string) bool {
		if d.observed.Push != nil || d.observed.Command != nil {
			return !slices.Contains(d.State.MissingImages, image)
		}
		return !d.isImageMissing(image)
	})
}

// announceProblems announces each new problem, except a failed release, which has had its own event.
func (d *decider) announceProblems(before []reason.Reason) {
	for _, problem := range d.State.Problems {
		if problem.IsFailedRelease() || slices.Contains(before, problem) {
			continue
		}
		var about Release
		if t := d.State.Templates; problem.Code == reason.TemplateNotLive {
			about = Release{Kind: KindTemplate, Base: &RevisionRef{Family: t.Family, Number: t.Newest}}
		}
		d.announce(event.Stuck, about, problem)
	}
}

// idleStatus returns the status of a service for which nothing waits. It has the code of the most important finding, and the
// text of all of them.
func (d *decider) idleStatus() reason.Reason {
	if mixed := d.observed.Live.MixedInstances; mixed != nil {
		return *mixed
	}
	all, failures := slices.Clone(d.State.Problems), d.failures()
	if d.State.Hold != nil && len(all) == 0 {
		all = append(all, reason.New(reason.Held, "nothing waits, and %s", d.State.Holds()))
	}
	all = append(all, slices.DeleteFunc(slices.Clone(failures), reason.Reason.NeedsPerson)...)
	all = append(all, slices.DeleteFunc(d.jobsBehind(), reason.Reason.NeedsPerson)...)
	if why := d.promotionStatus(); why != nil && !why.NeedsPerson() {
		all = append(all, *why)
	}
	if serving := d.State.Serving(); len(all) == 0 && serving != nil && serving.Release != nil && serving.Release.Analysis.Failed() {
		return reason.New(reason.UpToDate, "%s is live%s", serving.title(), serving.Release.Analysis.doubts())
	}
	switch {
	case len(all) > 0:
	case len(d.Ended) == 0 && d.State.Status.Code == reason.FirstSeen:
		return d.State.Status
	case d.observed.Live.Desired == 0:
		return reason.New(reason.UpToDate, "nothing waits to be deployed, and no %s runs, as the service is scaled to zero", WordsFor(d.service.Service).Unit)
	default:
		return reason.New(reason.UpToDate, "nothing waits to be deployed")
	}
	var texts []string
	for _, part := range all {
		texts = append(texts, part.Text)
	}
	if serving := d.State.Serving(); len(failures) > 0 && d.idle() && serving != nil && !serving.Failed {
		verb := " serves"
		if d.observed.Live.Desired == 0 {
			verb = " would serve, but the service is scaled to zero"
		} else if failures[0].IsFailedRelease() {
			verb = " still serves"
		}
		texts = append(texts, serving.String()+verb)
	}
	all[0].Text = strings.Join(texts, "; ")
	return all[0]
}
