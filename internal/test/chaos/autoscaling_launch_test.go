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

// A group's instances, and the calls that the hook makes for each.

// heartbeat is how long the lifecycle hook holds an instance before it lets it go on.
const heartbeat = checkTimeout + time.Minute

type instance struct {
	id      string
	version int
	serving bool
	// answer is set while the lifecycle hook holds it.
	answer func(passed bool)
	// lapse is set while it serves without having passed the checks of the release that it belongs to.
	lapse *span
}

func (g *autoScaling) add(version int) *instance {
	g.launched++
	i := &instance{id: fmt.Sprintf("i-%03d", g.launched), version: version}
	g.instances = append(g.instances, i)
	return i
}

// releaseOf returns the release with checks to pass that a version was made for, or nil.
func (g *autoScaling) releaseOf(version int) *refresh {
	if i := slices.IndexFunc(g.refreshes, func(r *refresh) bool { return r.due && r.target == version }); i >= 0 {
		return g.refreshes[i]
	}
	return nil
}

// launch starts an instance of the running refresh's version, or else of the group's.
func (g *autoScaling) launch(then func(serves bool)) {
	version := g.version
	if r := g.active(); r != nil && r.status == refreshing {
		version = cmp.Or(r.target, version)
	}
	i := g.add(version)
	g.note("launch", i.id, "of", strconv.Itoa(version))
	i.answer = func(passed bool) {
		if i.answer = nil; passed && slices.Contains(g.instances, i) {
			g.admit(i)
		} else {
			g.reach("abandoned instance")
			g.terminate(i)
		}
		then(i.serving)
	}
	g.deliverToHook(func(ctx context.Context) error { return g.answerLaunch(ctx, i) })
	g.after(heartbeat, func() {
		if i.answer != nil {
			g.reach("launch that got no answer")
			i.answer(true)
		}
	})
}

func (g *autoScaling) admit(i *instance) {
	i.serving = true
	g.note("in service", i.id)
	if r := g.releaseOf(i.version); r != nil && !g.reports[reportKey{r.id, checkreport.InstanceEvent(i.id)}].Passed {
		i.lapse = &span{g.now, forever}
		if r.lapses = append(r.lapses, i.lapse); r.running() && g.bad(r.runs) {
			g.reach("bad instance in service unchecked")
		}
	}
}

func (g *autoScaling) terminate(i *instance) {
	g.instances = slices.DeleteFunc(g.instances, func(other *instance) bool { return other == i })
	g.note("terminated", i.id)
	if i.lapse != nil {
		i.lapse.to = min(i.lapse.to, g.now)
	}
	if r := g.releaseOf(i.version); r != nil && r.succeeded && len(g.serving(i.version)) == 0 {
		if r.emptied = firstOf(r.emptied, g.now); g.state.Current != nil && g.state.Current.Number == r.claim.release {
			g.reach("instances replaced before the verdict")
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
	if r := g.active(); r != nil && r.due {
		g.reach("scale-out during a refresh")
	}
	g.launch(func(bool) {})
}

// insist repeats a call once, where the hook would go on trying for a while.
func (g *autoScaling) insist(ctx context.Context, name string, effect func()) error {
	if g.read(ctx, name, effect) == nil {
		return nil
	}
	return g.read(ctx, name, effect)
}

// answerLaunch makes the hook's calls, in the hook's order.
func (g *autoScaling) answerLaunch(ctx context.Context, i *instance) error {
	r, unwanted := g.checkedFor(ctx, i)
	passed := !unwanted
	if r != nil {
		// Checks that could not run have failed.
		err := g.read(ctx, "Check", func() { passed = !g.bad(r.runs) && slices.Contains(g.instances, i) })
		passed = passed && err == nil
		_ = g.tellOfDelay(ctx, g.insist(ctx, "SaveReport", func() { g.report(r, i, passed) }))
	}
	err := g.insist(ctx, "Complete", func() {
		if i.answer != nil {
			i.answer(passed)
		} else {
			g.reach("launch answered twice or too late")
		}
	})
	if !passed && !unwanted {
		_ = g.read(ctx, "ChecksEnded", g.checksEnded)
	}
	return err
}

// checkedFor returns the refresh that an instance is to be checked for. It is unwanted if that has
// failed, and any trouble lets it by.
func (g *autoScaling) checkedFor(ctx context.Context, i *instance) (r *refresh, unwanted bool) {
	var (
		listed      []listedRefresh
		member, own bool
	)
	err := g.insist(ctx, callRefreshes, func() { listed = g.listRefreshes() })
	if err == nil && len(listed) > 0 {
		err = g.insist(ctx, "DescribeGroup", func() { member, own = slices.Contains(g.instances, i), g.version == i.version })
	}
	last := len(listed) - 1
	for last >= 0 && listed[last].target != i.version {
		last--
	}
	if err != nil || !member || last < 0 {
		return nil, false
	}
	status := listed[last].own[0].Status
	if failed := status == release.DeploymentFailed; failed || own && last < len(listed)-1 {
		return nil, failed && !own
	}
	state, _, err := g.LoadState(ctx, g.service.Name)
	if g.tellOfDelay(ctx, err) != nil {
		// The refresh itself shows that it is a rollback's or an emergency's.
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

// report files a pass under the instance, and a failure under the whole refresh.
func (g *autoScaling) report(r *refresh, i *instance, passed bool) {
	g.note("checked", r.id, i.id, strconv.FormatBool(passed))
	if !passed {
		r.lapses, r.refused = append(r.lapses, &span{g.now, forever}), firstOf(r.refused, g.now)
		g.file(r.id, install.BeforeAllowTraffic, false)
		return
	}
	g.file(r.id, checkreport.InstanceEvent(i.id), true)
	if r.passed, r.checked = true, firstOf(r.checked, g.now); i.lapse != nil && g.releaseOf(i.version) == r {
		i.lapse.to = min(i.lapse.to, g.now)
	}
}
