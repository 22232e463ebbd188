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

// rolling replaces the tasks in place. It calls no hook and waits for none.
type rolling struct {
	*controller
	hasChecks, breaker, countsExits bool
	// early has an update succeed once its first task runs.
	early bool
	// subtle holds the bad revisions whose tasks run and are healthy, so that only a check can tell.
	subtle map[int]bool
}

func newRolling(w *world, service *config.Service, first int) platform {
	c := newController(w, first)
	r := &rolling{controller: c, hasChecks: w.chance(.8), breaker: w.chance(.5), countsExits: w.chance(.5), early: w.chance(.25), subtle: map[int]bool{}}
	if w.chance(.12) {
		// That outlasts the other faults, or a second request would seldom be lost too.
		w.deafUntil = []moment{2 * calmFrom, forever}[w.rng.IntN(2)]
	}
	if c.strategy = r; r.hasChecks {
		service.Checks, service.CheckTimeout = []config.Check{{Path: "/healthz"}}, config.Duration(checkTimeout)
	}
	return c
}

func (*rolling) shifts() bool { return false }

func (r *rolling) run(u *update) {
	d := u.entry
	if d.due = r.hasChecks && d.claim != nil && !d.claim.urgent; d.due && d.id == u.id {
		r.subtle[d.revision] = r.bad(d.runs) && r.chance(.75)
	}
	if u.doomed || r.bad(d.runs) && !r.subtle[d.revision] {
		r.crash(u)
	} else {
		r.startTask(u)
	}
}

func (r *rolling) startTask(u *update) {
	r.then(u, 3*time.Second, 15*time.Second, func() {
		switch r.addTask(u.fleet); {
		case r.early:
			r.then(u, time.Second, 10*time.Second, func() { r.succeedEarly(u) })
		case len(u.fleet.running) < desired:
			r.startTask(u)
		default:
			r.then(u, time.Second, 30*time.Second, func() { r.succeed(u); r.hurry(u.entry) })
		}
	})
}

func (r *rolling) addTask(f *fleet) {
	f.running = append(slices.Clip(f.running), r.Now())
	r.reach("task event")
	r.deliver(func() { r.look(trigger.TaskStart{ServiceName: ecsName}, lambdaRetries, nil) })
}

// succeedEarly starts the other task afterwards, and at times only once cutover has given up on it.
func (r *rolling) succeedEarly(u *update) {
	r.reach("early success")
	rest := r.between(time.Second, 90*time.Second)
	if r.chance(.15) {
		rest += capacityWait
	}
	u.entry.short = span{r.now, r.now + min(rest, capacityWait)}
	r.succeed(u)
	r.hurry(u.entry)
	r.after(rest, func() { r.addTask(u.fleet) })
}

// hurry may have someone hold the service and then order an urgent deployment, while only the checks are left.
func (r *rolling) hurry(d *deployment) {
	if d.due && d.checked == 0 {
		r.provoke(.15, time.Millisecond, func() {
			r.send(trigger.Command{Op: "hold"})
			r.provoke(1, 3*time.Second, func() { r.send(trigger.Command{Op: "deploy", Now: true, TaskDefinition: 1}) })
		})
	}
}

// crash goes on until the circuit breaker trips. Without one that counts exits, whoever started the update must stop it.
// In mode: observe that falls to a person.
func (r *rolling) crash(u *update) {
	r.then(u, 3*time.Second, 12*time.Second, func() {
		if r.crashTask(u.entry) >= 3 && (r.breaker && r.countsExits || u.entry.claim == nil || r.observes() && !u.entry.due) {
			r.rollBack(u)
		} else if r.now < giveUpAt {
			r.crash(u)
		}
	})
}

func (r *rolling) launch(f *fleet) release.TaskStartup {
	return release.TaskStartup{Desired: desired, Placed: desired, RunningSince: f.running, CanAddCapacity: true, HasCircuitBreaker: r.breaker}
}

// RequestChecks puts an event, which the hook may get once, twice, late or never. It ignores a name that its config lacks.
func (w *world) RequestChecks(ctx context.Context, name string) error {
	return w.read(ctx, "AskChecks", func() {
		w.deliverToHook(func(ctx context.Context) error {
			if name != w.service.Name {
				return nil
			}
			return w.answerChecks(ctx)
		})
	})
}

// answerChecks makes the hook's calls, in the hook's order.
func (w *world) answerChecks(ctx context.Context) error {
	state, _, err := w.LoadState(ctx, w.service.Name)
	if err != nil || state.Current == nil || !state.Current.AwaitsChecks() {
		return w.tellOfDelay(ctx, err)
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
		return w.tellOfDelay(ctx, err)
	}
	if earlier == nil {
		// Checks that could not run have failed.
		err := w.read(ctx, "Check", func() {
			d := w.deployment(id)
			passed = !w.bad(d.runs) && slices.ContainsFunc(w.platform.(*controller).fleets, func(f *fleet) bool { return f.revision == d.revision })
		})
		passed = passed && err == nil
		err = w.read(ctx, "SaveReport", func() {
			if d := w.deployment(id); d.checked == 0 && d.succeeded {
				w.reach("verdict after the deployment")
			}
			w.saveReport(w.deployment(id), passed)
			w.provoke(.7, time.Millisecond, func() { w.deliverToHook(w.answerChecks) })
		})
		if err != nil {
			return w.tellOfDelay(ctx, err)
		}
	}
	// The sweep would find the report too.
	_ = w.read(ctx, "ChecksEnded", func() {
		if earlier != nil {
			w.reach("checks answered twice")
		}
		w.checksEnded()
	})
	return nil
}

func (w *world) checksEnded() {
	w.deliver(func() {
		w.look(trigger.ChecksEnded{Installation: installation, Service: w.service.Name}, lambdaRetries, nil)
	})
}
