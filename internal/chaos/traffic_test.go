package chaos

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/cutover/cutover/internal/config"
	"github.com/cutover/cutover/internal/guard"
	"github.com/cutover/cutover/internal/release"
	"github.com/cutover/cutover/internal/trigger"
)

const (
	firstRank   = 10
	leaseLength = 2 * time.Minute
)

func (w *world) pickService() config.Service {
	w.rule = config.Image{Repository: config.Repository{Name: repository.Name}}
	switch w.rng.IntN(4) {
	case 0:
		w.ranked, w.rule.Semver = true, ">=1.0.0"
	case 1:
		w.ranked, w.rule.Pattern, w.rule.Order = true, `^build-(\d+)$`, config.OrderNumber
	default:
		w.rule.Tag = movingTag
	}
	w.ranked = w.ranked || w.amis
	service := config.Service{
		Name: serviceName, Mode: config.ModeDeploy, Images: []config.Image{w.rule},
		ECS: config.ECS{Cluster: "shop", Service: serviceName, Family: serviceName}, EndBakeEarly: w.chance(.3),
	}
	if w.approval = w.chance(.2); w.approval {
		service.Approval = config.ApprovalRequired
	}
	if w.chance(.15) {
		from := time.Duration(1+w.rng.IntN(3)) * time.Minute
		w.freeze = span{from, from + 2*time.Minute}
		const layout = "2006-01-02 15:04"
		service.Freeze = []config.Freeze{{From: epoch.Add(from).Format(layout), To: epoch.Add(w.freeze.to).Format(layout), TimeZone: "UTC"}}
	}
	return service
}

// planTraffic picks what people do. Half of it comes hard on the heels of something else.
func (w *world) planTraffic() {
	acts := []func(){w.pushImage, w.pushImage, w.pushImage}
	for _, act := range append([]func(){w.pushImage, w.editTemplate, w.applyRoutes, w.platform.deployByHand, w.operate, w.operate}, w.platform.meddling()...) {
		if w.chance(.55) {
			acts = append(acts, act)
		}
	}
	if w.approval {
		acts = append(acts, func() { w.send(trigger.Command{Op: "approve"}) }, func() { w.send(trigger.Command{Op: "approve"}) })
	}
	w.acts, w.ambushes = acts, w.rng.IntN(3)
	var at moment
	for range 2 + w.rng.IntN(7) {
		if at += w.between(0, 3*time.Second); at < trafficFrom || at >= calmFrom || w.chance(.5) {
			at = w.between(trafficFrom, calmFrom)
		}
		w.at(at, acts[w.rng.IntN(len(acts))])
	}
}

func (w *world) newImage(bad bool) string {
	digest := fmt.Sprintf("sha256:%03d%061d", len(w.pushedAt), 0)
	if w.amis {
		digest = fmt.Sprintf("ami-%017d", len(w.pushedAt))
	}
	w.pushedAt[digest], w.badImages[digest] = w.Now(), bad
	return digest
}

func (w *world) tag(digest string, rank int) string {
	name := movingTag
	switch {
	case w.amis:
		// Only its age ranks an AMI, so the names run the other way.
		name = fmt.Sprintf("web-%d", 99-rank)
	case w.rule.Semver != "":
		name = fmt.Sprintf("1.%d.0", rank)
	case w.rule.Pattern != "":
		name = fmt.Sprintf("build-%d", rank)
	default:
		w.tags = nil
	}
	w.tags = append(w.tags, release.Candidate{Image: release.Image{Repository: w.source(), Tag: name, Digest: digest}, PushedAt: w.pushedAt[digest]})
	return name
}

func (w *world) earlierImage() string {
	if i := w.rng.IntN(len(w.pushes) + 1); i < len(w.pushes) {
		return w.pushes[i].image
	}
	return w.first.image
}

func (w *world) pushImage() {
	p := &push{at: w.now, image: w.earlierImage(), again: true}
	if w.ranked || p.image == w.tags[0].Image.Digest || w.chance(.5) {
		p.image, p.again = w.newImage(w.chance(.25)), false
	} else {
		w.reach("tag moved back")
	}
	if w.amis {
		p.rank = firstRank + 1 + len(w.pushes)
	}
	for w.ranked && (p.rank == 0 || p.rank == firstRank || slices.ContainsFunc(w.pushes, func(old *push) bool { return old.rank == p.rank })) {
		p.rank = firstRank - 2 + 2*len(w.pushes) + w.rng.IntN(10)
	}
	w.pushes = append(w.pushes, p)
	tag, at := w.tag(p.image, p.rank), w.Now().Truncate(time.Second)
	var event trigger.Trigger = trigger.Push{Repository: repository.Name, Tag: tag, Digest: p.image, Time: at}
	if w.amis {
		event = trigger.AMIReady{ID: p.image, Time: at}
	}
	w.note("push", tag, p.image)
	w.deliver(func() { w.look(event, lambdaRetries, func(*invocation) { p.heard = true }) })
}

// editTemplate registers one as Terraform does, with the image that the service began on.
func (w *world) editTemplate() {
	number := len(w.revisions) + 1
	w.register(content{w.first.image, number}, true)
	w.badSettings[number] = w.chance(.25)
	w.templates = append(w.templates, template{w.now, number, number})
	w.note("template", strconv.Itoa(number))
}

// withOtherImage is what someone makes of a revision by hand.
func (w *world) withOtherImage(number int) content {
	runs := w.revisions[number-1].content
	if runs.image = w.earlierImage(); w.chance(.5) {
		runs.image = w.newImage(false)
	}
	return runs
}

func (w *world) operate() {
	ops := []string{"hold", "hold", "resume", "reject", "deploy", "deploy", "rollback", "rollback"}
	c := trigger.Command{Op: ops[w.rng.IntN(len(ops))]}
	switch {
	case c.Op == "deploy":
		c.Image, c.Now, c.Emergency = w.earlierImage(), w.chance(.3), w.chance(.2)
	case c.Op == "rollback" && w.chance(.2):
		c.To = 1 + w.rng.IntN(3)
	}
	w.send(c)
}

// send gives a command, and repeats it under its id after a failure, or at times for no reason.
func (w *world) send(c trigger.Command) {
	w.invoked++
	c.Service, c.By, c.ID = serviceName, "ada", strconv.Itoa(w.invoked)
	inv := invocation{name: c.Op, command: &command{op: c.Op, image: c.Image, emergency: c.Emergency, now: c.Now}}
	obey := func() {
		w.invoke(inv, 1, func(ctx context.Context) error { _, err := w.reconciler.Obey(ctx, c); return err }, nil)
	}
	w.after(0, obey)
	if w.strikes("repeated command", .3) {
		w.after(w.lateBy(time.Minute), obey)
	}
}

// openGates is the operator who, once the faults have stopped, lets everything through.
func (w *world) openGates() {
	if w.state.Hold != nil {
		w.send(trigger.Command{Op: "resume"})
	} else if w.awaitsApproval() {
		w.send(trigger.Command{Op: "approve"})
	}
}

// applyRoutes plans and applies as the Terraform module does. An apply may die holding its lease.
func (w *world) applyRoutes() {
	request := guard.Request{Service: serviceName, LeaseMinutes: int(leaseLength / time.Minute)}
	var examined span
	ask := func(op string, then func(guard.Answer)) {
		var answer guard.Answer
		request.Op = op
		w.invoke(invocation{name: "guard " + op}, 0, func(ctx context.Context) (err error) {
			answer, err = w.guard.Handle(ctx, request)
			return err
		}, func(inv *invocation) { examined = inv.observed; then(answer) })
	}
	change := func(asked moment, answer guard.Answer) {
		if !answer.OK {
			w.reach("apply refused " + string(answer.Code))
			if w.guard.Config.Services[serviceName].CodeDeploy == nil && request.Planned.TaskDefinitionARN != w.record.TaskDefinitionARN {
				w.reach("plan that would revert an update")
			}
			if request.Planned.LaunchTemplateVersion != w.record.LaunchTemplateVersion {
				w.reach("plan that would put a version back")
			}
			return
		}
		w.reach("apply admitted")
		a := &apply{during: span{w.now, asked + leaseLength - time.Second}, examined: examined.from}
		w.applies = append(w.applies, a)
		w.provoke(.1, 5*time.Second, w.platform.deployByHand)
		if !w.strikes("abandoned lease", .2) {
			w.after(w.between(time.Second, time.Minute), func() {
				if a.during.holds(w.now) {
					w.platform.write(a, revisionNumber(cmp.Or(request.Planned.TaskDefinitionARN, request.Planned.LaunchTemplateVersion)))
				}
				a.during.to = min(a.during.to, w.now)
				ask("settled", func(guard.Answer) {})
			})
		}
	}
	ask("refresh", func(answer guard.Answer) {
		r := w.record
		request.Plan = answer.Plan
		request.Planned = guard.Planned{
			Status: r.Status, ProductionForward: r.ProductionForward, TestForward: r.TestForward,
			ServiceTargetGroupARN: r.ServiceTargetGroupARN, TasksTargetGroupARN: r.TasksTargetGroupARN, TaskDefinitionARN: r.TaskDefinitionARN,
			LaunchTemplateVersion: r.LaunchTemplateVersion,
		}
		w.after(w.between(0, []time.Duration{2 * time.Second, time.Minute}[w.rng.IntN(2)]), func() {
			asked := w.now
			if asked < calmFrom {
				ask("apply", func(answer guard.Answer) { change(asked, answer) })
			}
		})
	})
}
