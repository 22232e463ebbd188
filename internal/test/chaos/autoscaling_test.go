package chaos

import (
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/cutover/cutover/internal/config"
	"github.com/cutover/cutover/internal/controller/trigger"
)

// autoScaling models an Auto Scaling group. It runs one instance refresh at a time, and refuses a second.
type autoScaling struct {
	*world
	// version is the group's launch template version, and changedBy is the deployment that last changed it.
	version   int
	changedBy *deployment
	instances []*instance
	launched  int
	refreshes []*refresh
}

// refresh is an instance refresh: its entry in the journal, and Auto Scaling's own state.
type refresh struct {
	*deployment
	// desiredVersion is zero for a refresh with no desired configuration, which keeps the group's version.
	desiredVersion int
	status         refreshStatus
	willFail       bool
	// old has the instances that are still to be replaced. abandoned counts the new instances that the hook refused.
	old       []*instance
	abandoned int
	// rollback is the journal's entry for the refresh's rollback.
	rollback *deployment
}

type refreshStatus int

const (
	refreshInProgress refreshStatus = iota
	refreshCancelling
	refreshRollingBack
	refreshSucceeded
	refreshCancelled
	refreshRolledBack
)

func (r *refresh) running() bool { return r.status < refreshSucceeded }

func newAutoScaling(w *world, service *config.Service, first int) platform {
	service.ECS, service.Images, service.CheckTimeout = config.ECS{}, nil, config.Duration(checkTimeout)
	service.EndBakeEarly = false
	service.ASG, service.AMI = &config.ASG{Name: serviceName}, &config.AMI{Name: "web-*", Owners: []string{"self"}}
	if w.chance(.15) {
		w.hookEventsLostUntil = []moment{faultsEnd, faultsEnd, forever}[w.rng.IntN(3)]
	}
	g := &autoScaling{world: w, version: first}
	for range 1 + w.rng.IntN(2) {
		g.add(first).serving = true
	}
	return g
}

func (g *autoScaling) event() trigger.Trigger { return trigger.RefreshChange{Group: serviceName} }

// active returns the running refresh, or nil.
func (g *autoScaling) active() *refresh {
	if last := len(g.refreshes) - 1; last >= 0 && g.refreshes[last].running() {
		return g.refreshes[last]
	}
	return nil
}

func (g *autoScaling) busy() bool { return g.active() != nil }

func (g *autoScaling) steadyRoutes() routes {
	return routes{status: "steady", active: groupARNs[0], revision: strconv.Itoa(g.version), image: g.revisions[g.version-1].images[app], latest: g.revisions[len(g.revisions)-1].images[app]}
}

// startRefresh must be called only while no refresh is running.
func (g *autoScaling) startRefresh(desiredVersion int, by *claim, willFail bool) *refresh {
	d := &deployment{id: fmt.Sprintf("ir-%03d", len(g.refreshes)+1), created: g.now, revision: desiredVersion, claim: by, perInstance: true, needsChecks: by != nil && !by.urgent}
	if d.isRestart = desiredVersion == 0; d.isRestart {
		d.revision = g.version
	}
	d.runs = g.revisions[d.revision-1].content
	// Most bad versions boot and look healthy to Auto Scaling, so that only a check can tell.
	r := &refresh{deployment: d, desiredVersion: desiredVersion, willFail: willFail || desiredVersion != 0 && g.bad(d.runs) && g.chance(.25)}
	r.old = slices.DeleteFunc(slices.Clone(g.instances), func(i *instance) bool { return i.version == desiredVersion })
	g.refreshes, g.deployments = append(g.refreshes, r), append(g.deployments, d)
	g.logStep("refresh", d.id, "to", strconv.Itoa(desiredVersion), d.runs.String())
	g.sendChangeEvents()
	g.replaceNext(r, refreshInProgress)
	if by != nil {
		g.maybeSoon(.15, 15*time.Second, g.scaleOut)
		g.maybeSoon(.08, 15*time.Second, g.cancel)
		g.interruptBadRelease(d)
	}
	if r.needsChecks && g.bad(d.runs) && !g.tableOnly {
		// The hook misses the launch events, so the bad instances go into service unchecked.
		g.maybeSoon(.4, time.Millisecond, func() { g.hookEventsLostUntil = max(g.hookEventsLostUntil, g.now+heartbeatTimeout+20*time.Second) })
	}
	g.maybeSoon(.1, 15*time.Second, g.terraformApply)
	return r
}

// replaceNext launches an instance and then terminates an old one. It goes on for as long as the refresh has the given status.
func (g *autoScaling) replaceNext(r *refresh, status refreshStatus) {
	g.after(g.between(time.Second, 10*time.Second), func() {
		if r.status != status || g.now > giveUpAt {
			return
		}
		r.old = slices.DeleteFunc(r.old, func(i *instance) bool { return !slices.Contains(g.instances, i) })
		switch {
		case len(r.old) == 0 && !r.willFail:
			g.finish(r)
		case len(r.old) == 0, status == refreshInProgress && r.claim == nil && r.abandoned >= 3:
			// Auto Scaling would keep trying for an hour. The model gives up early only on other people's refreshes, so cutover
			// must stop its own.
			g.rollBack(r)
		default:
			g.launch(func(serves bool) {
				switch {
				case r.status != status:
				case !serves:
					r.abandoned++
				case r.willFail:
					g.rollBack(r)
				default:
					g.terminate(r.old[0])
					g.maybeSoon(.25, time.Second, g.terraformApply)
				}
				g.replaceNext(r, status)
			})
		}
	})
}

func (g *autoScaling) finish(r *refresh) {
	if r.status == refreshRollingBack {
		r.status, r.rollback.ended, r.rollback.succeeded = refreshRolledBack, g.now, true
		g.logStep("rolled back", r.id)
		g.maybeSoon(.2, 5*time.Second, g.deployByHand)
	} else {
		r.status, r.ended, r.succeeded = refreshSucceeded, g.now, true
		if r.desiredVersion != 0 && r.desiredVersion != g.version {
			g.version, g.changedBy = r.desiredVersion, r.deployment
		}
		g.logStep("succeeded", r.id)
		if r.needsChecks {
			g.maybeSoon(.4, 2*time.Second, func() { g.reach("scale-out just after a refresh"); g.scaleOut() })
			g.maybeSoon(.25, 2*time.Second, g.deployByHand)
			if len(r.unverified) > 0 {
				g.maybeSoon(.4, time.Millisecond, g.replaceBeforeReconcile)
			} else {
				g.maybeSoon(.15, time.Millisecond, g.replaceBeforeReconcile)
			}
			g.maybeSoon(.25, 2*time.Second, g.terraformApply)
		}
	}
	g.sendChangeEvents()
}

// rollBack is what Auto Scaling does after a failure, and on RollbackInstanceRefresh.
func (g *autoScaling) rollBack(r *refresh) {
	g.reach("rollback within a refresh")
	r.status, r.ended, r.willFail = refreshRollingBack, g.now, false
	r.rollback = &deployment{id: r.id + rollbackSuffix, created: g.now, runs: g.revisions[g.version-1].content, platformRollback: true}
	r.old = slices.DeleteFunc(slices.Clone(g.instances), func(i *instance) bool { return i.version == g.version })
	g.deployments = append(g.deployments, r.rollback)
	g.logStep("failed", r.id)
	g.sendChangeEvents()
	g.replaceNext(r, refreshRollingBack)
}

// cancel leaves the instances as they are, and the group on its old version.
func (g *autoScaling) cancel() {
	r := g.active()
	if r == nil || r.status != refreshInProgress {
		return
	}
	if r.status = refreshCancelling; r.claim != nil {
		g.reach("release cancelled by someone")
	}
	g.after(g.between(time.Second, 10*time.Second), func() {
		r.status, r.ended = refreshCancelled, g.now
		g.logStep("cancelled", r.id)
		g.sendChangeEvents()
	})
}

// deployByHand starts someone else's refresh, to a new version or to the version of an earlier refresh.
func (g *autoScaling) deployByHand() {
	if g.busy() {
		return
	}
	if len(g.refreshes) > 0 && g.chance(.6) {
		earlier := g.refreshes[g.rng.IntN(len(g.refreshes))]
		if earlier.claim != nil {
			g.reach("someone's refresh to a version of ours")
		}
		g.startRefresh(earlier.revision, nil, g.chance(.3))
		return
	}
	// Versions have no tags, so this version counts as a template.
	runs := g.altered(g.version)
	number := g.register(runs, true)
	g.templates = append(g.templates, template{g.now, number, runs.settings})
	g.reach("someone's refresh to their own version")
	g.startRefresh(number, nil, g.chance(.3))
}

// replaceBeforeReconcile replaces a release's instances before the deploy function has read their check results.
func (g *autoScaling) replaceBeforeReconcile() {
	g.deployEventsLostUntil = min(g.now+2*time.Minute, faultsEnd)
	g.deployByHand()
}

func (g *autoScaling) otherActions() []func() {
	restart := func() {
		if !g.busy() {
			g.reach("refresh with no version")
			g.startRefresh(0, nil, false)
		}
	}
	return []func(){restart, g.cancel, g.scaleOut, g.deployByHand, g.terraformApply}
}

// applyPlan assumes the worst case, in which Terraform sends the planned version along with its other changes. Auto Scaling
// refuses that during a refresh that names a version.
func (g *autoScaling) applyPlan(a *apply, planned int) {
	if r := g.active(); planned == g.version || r != nil && r.desiredVersion != 0 {
		return
	}
	g.reach("apply that undoes a later change")
	g.logStep("apply sets version", strconv.Itoa(planned))
	// This is no refresh, so it supersedes nothing. The checker ignores it in the same way as a platform's rollback.
	d := &deployment{id: "apply", created: g.now, ended: g.now, keptTrafficAt: g.now, runs: g.revisions[planned-1].content, platformRollback: true}
	a.reverted, g.changedBy, g.version, g.deployments = g.changedBy, d, planned, append(g.deployments, d)
}
