package chaos

import (
	"context"
	"slices"
	"time"

	"github.com/cutover/cutover/internal/config"
	"github.com/cutover/cutover/internal/controller/trigger"
	"github.com/cutover/cutover/internal/domain/checkreport"
	"github.com/cutover/cutover/internal/domain/release"
	"github.com/cutover/cutover/internal/install"
)

// rolling models a rolling update, which replaces the tasks in place and has no lifecycle hook.
type rolling struct {
	*ecsController
	hasChecks, breaker, countsExits bool
	// succeedsEarly makes an update succeed once its first task runs.
	succeedsEarly bool
	// healthyButBad has the bad revisions whose tasks run and are healthy, so that only a check can tell.
	healthyButBad map[int]bool
}

func newRolling(w *world, service *config.Service, first int) platform {
	c := newECSController(w, first)
	r := &rolling{ecsController: c, hasChecks: w.chance(.8), breaker: w.chance(.5), countsExits: w.chance(.5), succeedsEarly: w.chance(.25), healthyButBad: map[int]bool{}}
	if w.chance(.12) {
		// This lasts longer than the other faults. Otherwise a second request for checks would seldom be lost too.
		w.hookEventsLostUntil = []moment{2 * faultsEnd, forever}[w.rng.IntN(2)]
	}
	if c.strategy = r; r.hasChecks {
		service.Checks, service.CheckTimeout = []config.Check{{Path: "/healthz"}}, config.Duration(checkTimeout)
	}
	return c
}

func (*rolling) shifts() bool { return false }

func (r *rolling) run(u *update) {
	d := u.entry
	if d.needsChecks = r.hasChecks && d.claim != nil && !d.claim.urgent; d.needsChecks && d.id == u.id {
		r.healthyButBad[d.revision] = r.bad(d.runs) && r.chance(.75)
	}
	if u.willFail || r.bad(d.runs) && !r.healthyButBad[d.revision] {
		r.crash(u)
	} else {
		r.startTask(u)
	}
}

func (r *rolling) startTask(u *update) {
	r.then(u, 3*time.Second, 15*time.Second, func() {
		switch r.addTask(u.generation); {
		case r.succeedsEarly:
			r.then(u, time.Second, 10*time.Second, func() { r.succeedEarly(u) })
		case len(u.generation.running) < desired:
			r.startTask(u)
		default:
			r.then(u, time.Second, 30*time.Second, func() { r.succeed(u); r.holdThenDeployNow(u.entry) })
		}
	})
}

func (r *rolling) addTask(f *generation) {
	f.running = append(slices.Clip(f.running), r.Now())
	r.reach("task event")
	r.deliver(func() { r.invokeDeploy(trigger.TaskStart{ServiceName: ecsName}, lambdaRetries, nil) })
}

// succeedEarly starts the second task after the update has succeeded, and sometimes only after cutover has stopped waiting for
// it.
func (r *rolling) succeedEarly(u *update) {
	r.reach("early success")
	rest := r.between(time.Second, 90*time.Second)
	if r.chance(.15) {
		rest += capacityWait
	}
	u.entry.tasksPending = span{r.now, r.now + min(rest, capacityWait)}
	r.succeed(u)
	r.holdThenDeployNow(u.entry)
	r.after(rest, func() { r.addTask(u.generation) })
}

// holdThenDeployNow may have someone hold the service and then send deploy --now, while only the checks are left.
func (r *rolling) holdThenDeployNow(d *deployment) {
	if d.needsChecks && d.checkedAt == 0 {
		r.maybeSoon(.15, time.Millisecond, func() {
			r.sendCommand(trigger.Command{Op: "hold"})
			r.maybeSoon(1, 3*time.Second, func() { r.sendCommand(trigger.Command{Op: "deploy", Now: true, TaskDefinition: 1}) })
		})
	}
}

// crash goes on until the circuit breaker trips. Without a breaker that counts exits, whoever started the update must stop it.
// In mode: observe, a person stops it.
func (r *rolling) crash(u *update) {
	r.then(u, 3*time.Second, 12*time.Second, func() {
		if r.crashTask(u.entry) >= 3 && (r.breaker && r.countsExits || u.entry.claim == nil || r.observeOnly() && !u.entry.needsChecks) {
			r.rollBack(u)
		} else if r.now < giveUpAt {
			r.crash(u)
		}
	})
}

func (r *rolling) startup(f *generation) release.TaskStartup {
	return release.TaskStartup{Desired: desired, Placed: desired, RunningSince: f.running, CanAddCapacity: true, HasCircuitBreaker: r.breaker}
}

// RequestChecks sends an event, which the hook may get once, twice, late or never. The hook ignores a service name that is not
// in its config.
func (w *world) RequestChecks(ctx context.Context, name string) error {
	return w.call(ctx, "RequestChecks", func() {
		w.deliverToHook(func(ctx context.Context) error {
			if name != w.service.Name {
				return nil
			}
			return w.handleCheckRequest(ctx)
		})
	})
}

// handleCheckRequest makes the same calls as the hook, in the same order.
func (w *world) handleCheckRequest(ctx context.Context) error {
	state, _, err := w.LoadState(ctx, w.service.Name)
	if err != nil || state.Current == nil || !state.Current.AwaitsChecks() {
		return w.reportChecksDelayed(ctx, err)
	}
	if g, ok := w.platform.(*autoScaling); ok {
		return g.checkUnreported(ctx, state.Current.DeploymentID)
	}
	var (
		earlier *checkreport.Report
		id      = state.Current.DeploymentID
		passed  bool
	)
	if earlier, err = w.Report(ctx, id, install.BeforeAllowTraffic); err != nil {
		return w.reportChecksDelayed(ctx, err)
	}
	if earlier == nil {
		// Checks that could not run count as failed.
		err := w.call(ctx, "Check", func() {
			d := w.deployment(id)
			passed = !w.bad(d.runs) && slices.ContainsFunc(w.platform.(*ecsController).generations, func(f *generation) bool { return f.revision == d.revision })
		})
		passed = passed && err == nil
		err = w.call(ctx, "SaveReport", func() {
			if d := w.deployment(id); d.checkedAt == 0 && d.succeeded {
				w.reach("check result after the deployment")
			}
			w.saveReport(w.deployment(id), passed)
			w.maybeSoon(.7, time.Millisecond, func() { w.deliverToHook(w.handleCheckRequest) })
		})
		if err != nil {
			return w.reportChecksDelayed(ctx, err)
		}
	}
	// The event may be lost, because the sweep would find the report too.
	_ = w.call(ctx, "ChecksEnded", func() {
		if earlier != nil {
			w.reach("checks answered twice")
		}
		w.checksEnded()
	})
	return nil
}

func (w *world) checksEnded() {
	w.deliver(func() {
		w.invokeDeploy(trigger.ChecksEnded{Installation: installation, Service: w.service.Name}, lambdaRetries, nil)
	})
}
