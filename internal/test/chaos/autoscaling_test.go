package chaos

import (
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/cutover/cutover/internal/config"
	"github.com/cutover/cutover/internal/controller/trigger"
)

// autoScaling is an Auto Scaling group. It runs one instance refresh at a time, and refuses another.
type autoScaling struct {
	*world
	// version is the one that the group names, and author the deployment that last changed it.
	version   int
	author    *deployment
	instances []*instance
	launched  int
	refreshes []*refresh
}

// refresh is an instance refresh, in the journal's terms and in Auto Scaling's.
type refresh struct {
	*deployment
	// target is zero for one that replaces instances with their like.
	target int
	status refreshStatus
	doomed bool
	// old holds the instances that it has yet to replace, and abandoned counts the new ones that the hook refused.
	old       []*instance
	abandoned int
	// undo is the journal's entry for its rollback.
	undo *deployment
}

type refreshStatus int

const (
	refreshing refreshStatus = iota
	cancelling
	reversing
	refreshed
	cancelled
	reversed
)

func (r *refresh) running() bool { return r.status < refreshed }

func newAutoScaling(w *world, service *config.Service, first int) platform {
	service.ECS, service.Images, service.CheckTimeout = config.ECS{}, nil, config.Duration(checkTimeout)
	service.ASG, service.AMI = &config.ASG{Name: serviceName}, &config.AMI{Name: "web-*", Owners: []string{"self"}}
	if w.chance(.15) {
		w.deafUntil = []moment{calmFrom, calmFrom, forever}[w.rng.IntN(3)]
	}
	g := &autoScaling{world: w, version: first}
	for range 1 + w.rng.IntN(2) {
		g.add(first).serving = true
	}
	return g
}

func (g *autoScaling) event() trigger.Trigger { return trigger.RefreshChange{Group: serviceName} }

// active returns the refresh that runs, or nil.
func (g *autoScaling) active() *refresh {
	if last := len(g.refreshes) - 1; last >= 0 && g.refreshes[last].running() {
		return g.refreshes[last]
	}
	return nil
}

func (g *autoScaling) busy() bool { return g.active() != nil }

func (g *autoScaling) steady() routes {
	return routes{status: "steady", active: groupARNs[0], revision: strconv.Itoa(g.version), image: g.revisions[g.version-1].images[app], latest: g.revisions[len(g.revisions)-1].images[app]}
}

// begin starts a refresh of a group that has none running.
func (g *autoScaling) begin(target int, by *claim, doomed bool) *refresh {
	d := &deployment{id: fmt.Sprintf("ir-%03d", len(g.refreshes)+1), created: g.now, revision: target, claim: by, byInstance: true, due: by != nil && !by.urgent}
	if d.restarts = target == 0; d.restarts {
		d.revision = g.version
	}
	d.runs = g.revisions[d.revision-1].content
	// Most bad versions boot and look healthy to Auto Scaling, so that only a check can tell.
	r := &refresh{deployment: d, target: target, doomed: doomed || target != 0 && g.bad(d.runs) && g.chance(.25)}
	r.old = slices.DeleteFunc(slices.Clone(g.instances), func(i *instance) bool { return i.version == target })
	g.refreshes, g.deployments = append(g.refreshes, r), append(g.deployments, d)
	g.note("refresh", d.id, "to", strconv.Itoa(target), d.runs.String())
	g.changed()
	g.proceed(r, refreshing)
	if by != nil {
		g.provoke(.15, 15*time.Second, g.scaleOut)
		g.provoke(.08, 15*time.Second, g.cancel)
		g.disturb(d)
	}
	if r.due && g.bad(d.runs) && !g.tableOnly {
		// Its instances then serve unchecked.
		g.provoke(.4, time.Millisecond, func() { g.deafUntil = max(g.deafUntil, g.now+heartbeat+20*time.Second) })
	}
	g.provoke(.1, 15*time.Second, g.applyRoutes)
	return r
}

// proceed replaces the next instance, launching first. It stops once the refresh has left that status.
func (g *autoScaling) proceed(r *refresh, status refreshStatus) {
	g.after(g.between(time.Second, 10*time.Second), func() {
		if r.status != status || g.now > giveUpAt {
			return
		}
		r.old = slices.DeleteFunc(r.old, func(i *instance) bool { return !slices.Contains(g.instances, i) })
		switch {
		case len(r.old) == 0 && !r.doomed:
			g.conclude(r)
		case len(r.old) == 0, status == refreshing && r.claim == nil && r.abandoned >= 3:
			// Auto Scaling would try ours for an hour, so it is for cutover to stop that.
			g.reverse(r)
		default:
			g.launch(func(serves bool) {
				switch {
				case r.status != status:
				case !serves:
					r.abandoned++
				case r.doomed:
					g.reverse(r)
				default:
					g.terminate(r.old[0])
					g.provoke(.25, time.Second, g.applyRoutes)
				}
				g.proceed(r, status)
			})
		}
	})
}

func (g *autoScaling) conclude(r *refresh) {
	if r.status == reversing {
		r.status, r.undo.ended, r.undo.succeeded = reversed, g.now, true
		g.note("rolled back", r.id)
		g.provoke(.2, 5*time.Second, g.deployByHand)
	} else {
		r.status, r.ended, r.succeeded = refreshed, g.now, true
		if r.target != 0 && r.target != g.version {
			g.version, g.author = r.target, r.deployment
		}
		g.note("succeeded", r.id)
		if r.due {
			g.provoke(.4, 2*time.Second, func() { g.reach("scale-out just after a refresh"); g.scaleOut() })
			g.provoke(.25, 2*time.Second, g.deployByHand)
			if len(r.lapses) > 0 {
				g.provoke(.4, time.Millisecond, g.replaceUnseen)
			} else {
				g.provoke(.15, time.Millisecond, g.replaceUnseen)
			}
			g.provoke(.25, 2*time.Second, g.applyRoutes)
		}
	}
	g.changed()
}

// reverse is Auto Scaling's answer both to a failure and to being told to roll back.
func (g *autoScaling) reverse(r *refresh) {
	g.reach("rollback within a refresh")
	r.status, r.ended, r.doomed = reversing, g.now, false
	r.undo = &deployment{id: r.id + rollbackSuffix, created: g.now, runs: g.revisions[g.version-1].content, undoes: true}
	r.old = slices.DeleteFunc(slices.Clone(g.instances), func(i *instance) bool { return i.version == g.version })
	g.deployments = append(g.deployments, r.undo)
	g.note("failed", r.id)
	g.changed()
	g.proceed(r, reversing)
}

// cancel leaves the instances as they are, and the group on its old version.
func (g *autoScaling) cancel() {
	r := g.active()
	if r == nil || r.status != refreshing {
		return
	}
	if r.status = cancelling; r.claim != nil {
		g.reach("release cancelled by someone")
	}
	g.after(g.between(time.Second, 10*time.Second), func() {
		r.status, r.ended = cancelled, g.now
		g.note("cancelled", r.id)
		g.changed()
	})
}

// deployByHand refreshes to a version of someone's own, or to that of an earlier refresh.
func (g *autoScaling) deployByHand() {
	if g.busy() {
		return
	}
	if len(g.refreshes) > 0 && g.chance(.6) {
		earlier := g.refreshes[g.rng.IntN(len(g.refreshes))]
		if earlier.claim != nil {
			g.reach("someone's refresh to a version of ours")
		}
		g.begin(earlier.revision, nil, g.chance(.3))
		return
	}
	// No tag tells their version from a template.
	runs := g.altered(g.version)
	number := g.register(runs, true)
	g.templates = append(g.templates, template{g.now, number, runs.settings})
	g.reach("someone's refresh to their own version")
	g.begin(number, nil, g.chance(.3))
}

// replaceUnseen takes away the instances that show how a release's checks went, before deploy has looked.
func (g *autoScaling) replaceUnseen() {
	g.blindUntil = min(g.now+2*time.Minute, calmFrom)
	g.deployByHand()
}

func (g *autoScaling) meddling() []func() {
	restart := func() {
		if !g.busy() {
			g.reach("refresh with no version")
			g.begin(0, nil, false)
		}
	}
	return []func(){restart, g.cancel, g.scaleOut, g.deployByHand, g.applyRoutes}
}

// write takes the worst case: that Terraform sends the version along with what it changes. Auto Scaling
// refuses that during a refresh that names one.
func (g *autoScaling) write(a *apply, planned int) {
	if r := g.active(); planned == g.version || r != nil && r.target != 0 {
		return
	}
	g.reach("apply that undoes a later change")
	g.note("apply sets version", strconv.Itoa(planned))
	// It is no refresh, and so nobody's word.
	d := &deployment{id: "apply", created: g.now, ended: g.now, kept: g.now, runs: g.revisions[planned-1].content, undoes: true}
	a.undid, g.author, g.version, g.deployments = g.author, d, planned, append(g.deployments, d)
}
