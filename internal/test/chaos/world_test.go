package chaos

import (
	"context"
	"log/slog"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"github.com/cutover/cutover/internal/controller/guard"
	"github.com/cutover/cutover/internal/controller/reconcile"
	"github.com/cutover/cutover/internal/controller/recorder"
	configs "github.com/cutover/cutover/internal/controller/registry"
	"github.com/cutover/cutover/internal/controller/trigger"
	"github.com/cutover/cutover/internal/domain/checkreport"
	"github.com/cutover/cutover/internal/domain/reason"
	"github.com/cutover/cutover/internal/domain/release"
	"github.com/cutover/cutover/internal/install"
)

// world is one history: the product, the model that it runs against, and the journal.
type world struct {
	scheduler
	cloud
	table
	journal
	platform   platform
	faultRates faultRates
	stack
	registration
	claims  map[*invocation]*claim
	reached map[string]int
	crashed []crashedTask
	// actions are what people may do in this history. interruptions is how many more of them may be timed to fall inside a
	// reconcile.
	actions       []func()
	interruptions int
	// timingRNG is maybeSoon's source. No event reaches the hook function before hookEventsLostUntil, or the deploy function
	// before deployEventsLostUntil.
	timingRNG                                  *rand.Rand
	hookEventsLostUntil, deployEventsLostUntil moment
	// outageRNG is the source for the table's outages, and outagesLeft is how many more may begin.
	outageRNG      *rand.Rand
	outagesLeft    int
	probeDownUntil moment
	// These count the invocations so far, the running ones, and the retries that Lambda has scheduled.
	invoked, running, retriesDue int

	reconciler *reconcile.Reconciler
	recorder   *recorder.Recorder
	guard      *guard.Guard
}

// runHistory runs the seed's history to its end. It must be called in a synctest bubble.
func runHistory(on string, seed uint64, traced bool) *world {
	w := &world{claims: map[*invocation]*claim{}, reached: map[string]int{}}
	w.rng, w.timingRNG = rand.New(rand.NewPCG(seed, 0)), rand.New(rand.NewPCG(seed, 1))
	if traced {
		w.trace = []string{}
	}
	w.pushedAt, w.badImages, w.badSettings = map[string]time.Time{}, map[string]bool{}, map[int]bool{}
	w.history, w.settledPlans, w.reports = map[int]release.Release{}, map[string]bool{}, map[reportKey]checkreport.Report{}
	w.states, w.leases = map[string]reconcile.StateWrite{}, map[string]storedLease{}
	w.notices, w.channels = map[notice]bool{}, []string{"bus", "topic"}
	w.faultRates = w.pickFaultRates()

	w.amis = on == onAMIs
	service := w.pickService()
	w.allRevisionsAreTemplates = w.amis
	for rule := range w.rules() {
		w.first.images[rule] = w.newImage(rule, false)
		w.tag(service, w.first.images[rule], firstRank)
	}
	w.templates = []template{{number: 1}}
	w.platform = platforms[on](w, &service, w.register(w.first, true))
	w.reach("on " + on)
	w.planOutages(seed)
	w.planProbeOutage()
	w.maybeRegister(seed, &service)

	cfg := configOf(service)
	w.service, w.manifest = service, install.ManifestOf(cfg.FileOnly())
	log := slog.New(panicLog{slog.DiscardHandler, w})
	w.reconciler = &reconcile.Reconciler{Config: cfg, Store: w, Registry: w, Platform: w.platform, Notifier: w, Clock: w, Log: log}
	w.loader = &configs.Loader{File: cfg.FileOnly(), Store: w, Log: log}
	w.recorder = &recorder.Recorder{Config: cfg, Configs: w.loader, Store: w, Platform: w, Clock: w, Log: log}
	w.guard = &guard.Guard{Config: cfg, Recorder: w.recorder, Store: w, Clock: w, Log: log}

	w.at(time.Second, func() { w.sweep(-1) })
	w.planActions()
	w.run(w.dispatch)
	w.wantRoutes, w.endsObserveOnly = w.platform.steadyRoutes(), w.observeOnly()
	for _, r := range append([]reason.Reason{w.state.Status}, w.state.Problems...) {
		if r.NeedsPerson() {
			w.alerts = append(w.alerts, alert{string(r.Code), r.Text})
		}
	}
	return w
}

func (w *world) reach(situation string) { w.reached[situation]++ }

// sweep runs every minute. It stops once the faults have ended and a sweep of an idle service has written nothing. writes is
// the table's write count when the previous sweep began, or -1 if the service was not idle then.
func (w *world) sweep(writes int) {
	idle := w.now > max(faultsEnd, w.outagesEnd()) && w.running+w.retriesDue == 0 && !w.updating && !w.platform.busy() && len(w.queue) == 0 &&
		w.state.Status.Code != reason.AwaitingProbe && w.state.Current == nil && w.state.RollingBack == nil && len(w.state.Outbox) == 0 && !w.leased(slices.Collect(maps.Keys(w.leases)), w.Now()) &&
		(w.state.StartBackoff == nil || w.Now().After(w.state.StartBackoff.NotBefore.Add(sweepEvery)) || w.observeOnly())
	if w.converged = idle && writes == w.writes; w.converged || w.now > giveUpAt {
		return
	}
	if writes = w.writes; !idle {
		writes = -1
	}
	if w.now >= faultsEnd {
		w.openGates()
	}
	w.deliver(func() { w.invokeDeploy(trigger.Sweep{}, 0, nil) })
	w.deliver(func() { w.invokeRecord(trigger.Sweep{}, 0) })
	w.after(sweepEvery, func() { w.sweep(writes) })
}

func (w *world) invokeDeploy(event trigger.Trigger, retries int, succeeded func(*invocation)) {
	if w.now < w.deployEventsLostUntil {
		return
	}
	w.invoke(invocation{name: "deploy"}, retries, func(ctx context.Context) error {
		r, err := w.loadReconciler(ctx)
		if err != nil {
			return err
		}
		return r.Handle(ctx, event)
	}, succeeded)
}

func (w *world) invokeRecord(event trigger.Trigger, retries int) {
	w.invoke(invocation{name: "record"}, retries, func(ctx context.Context) error { return w.recorder.Handle(ctx, event) }, func(inv *invocation) {
		if !inv.faulted {
			w.records = append(w.records, recordRefresh{read: inv.routesRead})
		}
	})
}

// lambdaRetries is how often Lambda retries an asynchronous invocation that failed.
const lambdaRetries = 2

func (w *world) refreshRecord() { w.invokeRecord(w.platform.event(), lambdaRetries) }

// sendChangeEvents tells the deploy and record functions that a deployment has started or ended.
func (w *world) sendChangeEvents() {
	if w.now < giveUpAt {
		w.deliver(func() { w.invokeDeploy(w.platform.event(), lambdaRetries, nil) })
		w.deliver(w.refreshRecord)
	}
}

// panicLog is a log handler that keeps only the panics which the product recovered from.
type panicLog struct {
	slog.Handler
	w *world
}

func (panicLog) Enabled(_ context.Context, level slog.Level) bool { return level >= slog.LevelWarn }

func (p panicLog) Handle(_ context.Context, r slog.Record) error {
	if strings.Contains(r.Message, "panic: ") {
		p.w.problems = append(p.w.problems, r.Message)
	}
	return nil
}

func (w *world) awaitsApproval() bool { return w.state.Status.Code == reason.AwaitingApproval }
