package chaos

import (
	"cmp"
	"context"
	"strconv"
	"time"

	"github.com/cutover/cutover/internal/config"
	"github.com/cutover/cutover/internal/controller/guard"
	"github.com/cutover/cutover/internal/controller/trigger"
)

const (
	firstRank   = 10
	leaseLength = 2 * time.Minute
)

func (w *world) pickService() config.Service {
	rule := config.Image{Repository: config.Repository{Name: repository.Name}}
	switch w.rng.IntN(4) {
	case 0:
		w.ranked, rule.Semver = true, ">=1.0.0"
	case 1:
		w.ranked, rule.Pattern, rule.Order = true, `^build-(\d+)$`, config.OrderNumber
	default:
		rule.Tag = movingTag
	}
	w.ranked = w.ranked || w.amis
	service := config.Service{
		Name: serviceName, Mode: config.ModeDeploy, Images: []config.Image{rule},
		ECS: config.ECS{Cluster: "shop", Service: serviceName, Family: serviceName}, EndBakeEarly: w.chance(.3),
	}
	if !w.amis && w.chance(.6) {
		proxy := config.Image{Repository: config.Repository{Name: "proxy"}, Tag: sidecarTag}
		if w.chance(.5) {
			w.reach("two rules on one repository")
			proxy.Repository, proxy.Containers, service.Images[app].Containers = rule.Repository, containers[sidecar:], containers[:sidecar]
		}
		w.sidecarIn, service.Images = proxy.Repository.Name, append(service.Images, proxy)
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
	for _, act := range append([]func(){w.pushImage, w.editTemplate, w.editTemplate, w.changeAll, w.editConfig, w.applyRoutes, w.platform.deployByHand, w.operate, w.operate}, w.platform.meddling()...) {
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

func (w *world) operate() {
	ops := []string{"hold", "hold", "resume", "reject", "deploy", "deploy", "rollback", "rollback"}
	c := trigger.Command{Op: ops[w.rng.IntN(len(ops))]}
	switch {
	case c.Op == "hold" && w.chance(.5):
		// Someone else may hold it too, and one of them resumes.
		w.provoke(1, 5*time.Second, func() { w.send(c) })
		w.provoke(1, 30*time.Second, func() { w.send(trigger.Command{Op: "resume"}) })
	case c.Op == "deploy":
		c = w.pickDeploy()
	case c.Op == "rollback" && w.chance(.2):
		c.To = 1 + w.rng.IntN(3)
	case c.Op == "rollback":
		w.provoke(.2, 5*time.Second, func() { w.send(w.pickDeploy()) })
	}
	w.send(c)
}

// pickDeploy names a template or an image. Where two rules share a repository, only its tags may say whose the image is.
func (w *world) pickDeploy() trigger.Command {
	c := trigger.Command{Op: "deploy", Now: w.chance(.3), Emergency: w.chance(.2)}
	if w.chance(.2) {
		c.TaskDefinition = w.templates[w.rng.IntN(len(w.templates))].number
		return c
	}
	rule := w.rng.IntN(w.rules())
	c.Image, c.Repository = w.earlierImage(rule), w.source(rule).Name
	if w.sidecarIn == repository.Name && w.chance(.6) {
		c.Container = containers[rule]
	}
	return c
}

// disturb aims at a bad release whose checks may come after its deployment.
func (w *world) disturb(d *deployment) {
	if !d.due || !w.bad(d.runs) {
		return
	}
	w.provoke(.15, 50*time.Second, w.editConfig)
	if !w.tableOnly {
		w.provoke(.06, time.Millisecond, func() { w.blindUntil = min(w.now+time.Minute, calmFrom); w.observeForGood() })
	}
	w.provoke(.15, 50*time.Second, func() {
		if w.chance(.5) {
			w.send(trigger.Command{Op: "hold"})
		}
		w.send(w.pickDeploy())
	})
}

// send gives a command, and repeats it under its id after a failure, or at times for no reason.
func (w *world) send(c trigger.Command) {
	w.invoked++
	c.Service, c.By, c.ID = w.service.Name, []string{"ada", "bob", "ci"}[w.rng.IntN(3)], strconv.Itoa(w.invoked)
	inv := invocation{name: c.Op, command: &command{op: c.Op, by: c.By, all: c.All, emergency: c.Emergency, now: c.Now}}
	if c.Image != "" {
		inv.command.images[ruleOf(c.Image)] = c.Image
	}
	w.note("command", inv.command.op, c.By, c.Image)
	obey := func() {
		w.invoke(inv, 1, func(ctx context.Context) error { _, err := w.reconciler.HandleCommand(ctx, c); return err }, nil)
	}
	w.after(0, obey)
	if w.strikes("repeated command", .3) {
		w.after(w.lateBy(time.Minute), obey)
	}
}

// openGates is the operator who, once the faults have stopped, lets everything through.
func (w *world) openGates() {
	if w.state.Hold != nil {
		w.send(trigger.Command{Op: "resume", All: true})
	} else if w.observes() && !w.keepsObserving {
		w.toggleMode()
	} else if w.awaitsApproval() {
		w.send(trigger.Command{Op: "approve"})
	}
}

// applyRoutes plans and applies as the Terraform module does. An apply may die holding its lease.
func (w *world) applyRoutes() {
	request := guard.Request{Service: w.service.Name, LeaseMinutes: int(leaseLength / time.Minute)}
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
			if w.service.CodeDeploy == nil && request.Planned.TaskDefinitionARN != w.record.TaskDefinitionARN {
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
		w.provoke(.1, 5*time.Second, w.editConfig)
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
