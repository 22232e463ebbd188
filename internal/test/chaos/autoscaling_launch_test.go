package chaos

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/cutover/cutover/internal/domain/checkreport"
	"github.com/cutover/cutover/internal/domain/release"
	"github.com/cutover/cutover/internal/install"
)

// This file models a group's instances, and the calls that the hook makes for each.

// heartbeatTimeout is how long the lifecycle hook holds an instance before it lets the launch continue.
const heartbeatTimeout = checkTimeout + time.Minute

type instance struct {
	id      string
	version int
	serving bool
	// complete ends the lifecycle action. It is set only while the lifecycle hook holds the instance.
	complete func(passed bool)
	// unverified is set if the instance went into service without having passed its release's checks.
	unverified *span
}

func (g *autoScaling) add(version int) *instance {
	g.launched++
	i := &instance{id: fmt.Sprintf("i-%03d", g.launched), version: version}
	g.instances = append(g.instances, i)
	return i
}

// releaseOf returns the refresh of the release that a version was created for, if it has checks to pass. Otherwise it returns
// nil.
func (g *autoScaling) releaseOf(version int) *refresh {
	if i := slices.IndexFunc(g.refreshes, func(r *refresh) bool { return r.needsChecks && r.desiredVersion == version }); i >= 0 {
		return g.refreshes[i]
	}
	return nil
}

// launch starts an instance of the running refresh's version, or else of the group's version.
func (g *autoScaling) launch(then func(serves bool)) {
	version := g.version
	if r := g.active(); r != nil && r.status == refreshInProgress {
		version = cmp.Or(r.desiredVersion, version)
	}
	i := g.add(version)
	g.logStep("launch", i.id, "of", strconv.Itoa(version))
	i.complete = func(passed bool) {
		if i.complete = nil; passed && slices.Contains(g.instances, i) {
			g.putInService(i)
		} else {
			g.reach("abandoned instance")
			g.terminate(i)
		}
		then(i.serving)
	}
	g.deliverToHook(func(ctx context.Context) error { return g.handleLaunchEvent(ctx, i) })
	g.after(heartbeatTimeout, func() {
		if i.complete != nil {
			g.reach("launch that got no answer")
			i.complete(true)
		}
	})
}

func (g *autoScaling) putInService(i *instance) {
	i.serving = true
	g.logStep("in service", i.id)
	if r := g.releaseOf(i.version); r != nil && !g.reports[reportKey{r.id, checkreport.InstanceEvent(i.id)}].Passed {
		i.unverified = &span{g.now, forever}
		if r.unverified = append(r.unverified, i.unverified); r.running() && g.bad(r.runs) {
			g.reach("bad instance in service unchecked")
		}
	}
}

func (g *autoScaling) terminate(i *instance) {
	g.instances = slices.DeleteFunc(g.instances, func(other *instance) bool { return other == i })
	g.logStep("terminated", i.id)
	if i.unverified != nil {
		i.unverified.to = min(i.unverified.to, g.now)
	}
	if r := g.releaseOf(i.version); r != nil && r.succeeded && len(g.serving(i.version)) == 0 {
		if r.allReplacedAt = firstNonZero(r.allReplacedAt, g.now); g.state.Current != nil && g.state.Current.Number == r.claim.release {
			g.reach("instances replaced before their results were read")
		}
	}
}

func (g *autoScaling) serving(version int) (ids []string) {
	for _, i := range g.instances {
		if i.serving && i.version == version {
			ids = append(ids, i.id)
		}
	}
	return ids
}

func (g *autoScaling) scaleOut() {
	if r := g.active(); r != nil && r.needsChecks {
		g.reach("scale-out during a refresh")
	}
	g.launch(func(bool) {})
}

// callWithRetry retries a call once. The real hook keeps retrying for a while.
func (g *autoScaling) callWithRetry(ctx context.Context, name string, effect func()) error {
	if g.call(ctx, name, effect) == nil {
		return nil
	}
	return g.call(ctx, name, effect)
}

// handleLaunchEvent makes the same calls as the hook, in the same order.
func (g *autoScaling) handleLaunchEvent(ctx context.Context, i *instance) error {
	r, unwanted := g.refreshToCheck(ctx, i)
	passed := !unwanted
	if r != nil {
		// Checks that could not run count as failed.
		err := g.call(ctx, "Check", func() { passed = !g.bad(r.runs) && slices.Contains(g.instances, i) })
		passed = passed && err == nil
		_ = g.reportChecksDelayed(ctx, g.callWithRetry(ctx, "SaveReport", func() { g.saveInstanceReport(r, i, passed) }))
	}
	err := g.callWithRetry(ctx, "Complete", func() {
		if i.complete != nil {
			i.complete(passed)
		} else {
			g.reach("launch answered twice or too late")
		}
	})
	if !passed && !unwanted {
		_ = g.call(ctx, "ChecksEnded", g.checksEnded)
	}
	return err
}

// refreshToCheck returns the refresh for which an instance must be checked, or nil. unwanted is set if the instance's refresh
// has failed. If Auto Scaling can't be read, the instance is let through.
func (g *autoScaling) refreshToCheck(ctx context.Context, i *instance) (r *refresh, unwanted bool) {
	var (
		listed      []listedRefresh
		member, own bool
	)
	err := g.callWithRetry(ctx, callRefreshes, func() { listed = g.listRefreshes() })
	if err == nil && len(listed) > 0 {
		err = g.callWithRetry(ctx, "DescribeGroup", func() { member, own = slices.Contains(g.instances, i), g.version == i.version })
	}
	last := len(listed) - 1
	for last >= 0 && listed[last].desiredVersion != i.version {
		last--
	}
	if err != nil || !member || last < 0 {
		return nil, false
	}
	status := listed[last].deployments[0].Status
	if failed := status == release.DeploymentFailed; failed || own && last < len(listed)-1 {
		return nil, failed && !own
	}
	state, _, err := g.LoadState(ctx, g.service.Name)
	if g.reportChecksDelayed(ctx, err) != nil {
		// Without the table, the refresh itself shows that it belongs to a rollback or an emergency.
		if by := g.refreshes[last].claim; by != nil && by.urgent {
			return nil, false
		}
		state = release.State{}
	}
	ours := state.Current != nil && revisionNumber(state.Current.Revision) == i.version
	if ours && !state.Current.SkipsChecks() || !ours && status == release.DeploymentRunning {
		return g.refreshes[last], false
	}
	return nil, false
}

// saveInstanceReport stores a pass under the instance, and a failure under the whole refresh.
func (g *autoScaling) saveInstanceReport(r *refresh, i *instance, passed bool) {
	g.logStep("checked", r.id, i.id, strconv.FormatBool(passed))
	if !passed {
		r.unverified, r.checkFailedAt = append(r.unverified, &span{g.now, forever}), firstNonZero(r.checkFailedAt, g.now)
		g.putReport(r.id, install.BeforeAllowTraffic, false)
		return
	}
	g.putReport(r.id, checkreport.InstanceEvent(i.id), true)
	if r.passed, r.checkedAt = true, firstNonZero(r.checkedAt, g.now); i.unverified != nil && g.releaseOf(i.version) == r {
		i.unverified.to = min(i.unverified.to, g.now)
	}
}
