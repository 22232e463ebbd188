package chaos

import (
	"fmt"
	"slices"
	"time"

	"github.com/cutover/cutover/internal/config"
	"github.com/cutover/cutover/internal/controller/trigger"
	"github.com/cutover/cutover/internal/domain/release"
)

// The images and templates that people make.

func (c *cloud) rules() int {
	if c.sidecarIn == "" {
		return 1
	}
	return 2
}

func (w *world) newImage(rule int, bad bool) string {
	digest := fmt.Sprintf("sha256:%03d%060d%c", len(w.pushedAt), 0, "0f"[rule])
	if w.amis {
		digest = fmt.Sprintf("ami-%017d", len(w.pushedAt))
	}
	w.pushedAt[digest], w.badImages[digest] = w.Now(), bad
	return digest
}

func (w *world) tag(service config.Service, digest string, rank int) (name string) {
	rule := ruleOf(digest)
	switch {
	case w.amis:
		// Only its age ranks an AMI, so the names run the other way.
		name = fmt.Sprintf("web-%d", 99-rank)
	case service.Images[rule].Semver != "":
		name = fmt.Sprintf("1.%d.0", rank)
	case service.Images[rule].Pattern != "":
		name = fmt.Sprintf("build-%d", rank)
	default:
		name, w.tags[rule] = service.Images[rule].Tag, nil
	}
	w.tags[rule] = append(w.tags[rule], release.Candidate{Image: release.Image{Repository: w.source(rule), Tag: name, Digest: digest}, PushedAt: w.pushedAt[digest]})
	return name
}

func (w *world) earlierImage(rule int) string {
	pushes := w.pushesOf(rule)
	if i := w.rng.IntN(len(pushes) + 1); i < len(pushes) {
		return pushes[i].image
	}
	return w.first.images[rule]
}

func (w *world) pushImage() { w.pushFor(w.rng.IntN(w.rules())) }

func (w *world) pushFor(rule int) {
	p := &push{at: w.now, rule: rule, image: w.earlierImage(rule), again: true}
	ranked, earlier := w.ranks(rule), w.pushesOf(rule)
	if ranked || p.image == w.tags[rule][0].Image.Digest || w.chance(.5) {
		p.image, p.again = w.newImage(rule, w.chance(.25)), false
	} else {
		w.reach("tag moved back")
	}
	if w.amis {
		p.rank = firstRank + 1 + len(earlier)
	}
	for ranked && (p.rank == 0 || p.rank == firstRank || slices.ContainsFunc(earlier, func(old *push) bool { return old.rank == p.rank })) {
		p.rank = firstRank - 2 + 2*len(earlier) + w.rng.IntN(10)
	}
	w.pushes = append(w.pushes, p)
	tag, at := w.tag(w.service, p.image, p.rank), w.Now().Truncate(time.Second)
	var event trigger.Trigger = trigger.Push{Repository: w.source(rule).Name, Tag: tag, Digest: p.image, Time: at}
	if w.amis {
		event = trigger.AMIReady{ID: p.image, Time: at}
	}
	w.note("push", tag, shortName(p.image))
	w.deliver(func() { w.look(event, lambdaRetries, func(*invocation) { p.heard = true }) })
}

// editTemplate registers one as Terraform does, with the images that the service began on. It changes one
// setting of the last, or goes back to an earlier one, or changes nothing.
func (w *world) editTemplate() {
	number, next := len(w.revisions)+1, w.templates[len(w.templates)-1].settings
	switch w.rng.IntN(6) {
	case 0:
		w.reach("template like the last")
	case 1:
		w.reach("template that reverts")
		next = w.templates[w.rng.IntN(len(w.templates))].settings
	default:
		next[w.rng.IntN(len(next))], w.badSettings[number] = number, w.chance(.25)
	}
	w.register(content{w.first.images, next}, true)
	w.templates = append(w.templates, template{w.now, number, next})
	w.note("template", fmt.Sprint(number, next))
}

// changeAll is a pipeline that changes several parts at once, so that they share a release.
func (w *world) changeAll() {
	if w.rules() == 1 || w.chance(.4) {
		w.editTemplate()
	}
	for rule := range w.rules() {
		w.pushFor(rule)
	}
}

// altered is what someone makes of a revision by hand, to be registered next: it has another image, or another setting.
func (w *world) altered(number int) content {
	runs, rule := w.revisions[number-1].content, w.rng.IntN(w.rules())
	switch w.rng.IntN(5) {
	case 0:
		w.reach("someone's change of a setting")
		runs.settings[w.rng.IntN(len(runs.settings))] = len(w.revisions) + 1
	case 1, 2:
		runs.images[rule] = w.earlierImage(rule)
	default:
		runs.images[rule] = w.newImage(rule, false)
	}
	return runs
}
