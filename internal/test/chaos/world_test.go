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
	platform platform
	weather  weather
	stack
	claims  map[*invocation]*claim
	reached map[string]int
	crashed []crashedTask
	// acts are what people do in this history, and ambushes how many more they time to hit a look.
	acts     []func()
	ambushes int
	// aim is for provoke. No event reaches the hook before deafUntil, or deploy before blindUntil.
	aim                   *rand.Rand
	deafUntil, blindUntil moment
	// mishap is for the table's outages, of which outagesLeft more may come.
	mishap        *rand.Rand
	outagesLeft   int
	unprobedUntil moment
	// awaited counts the retries that are due.
	invoked, running, awaited int

	reconciler *reconcile.Reconciler
	recorder   *recorder.Recorder
	guard      *guard.Guard
}

// play runs the seed's history to its end. It must be called in a synctest bubble.
func play(on string, seed uint64, traced bool) *world {
	w := &world{claims: map[*invocation]*claim{}, reached: map[string]int{}}
	w.rng, w.aim = rand.New(rand.NewPCG(seed, 0)), rand.New(rand.NewPCG(seed, 1))
	if traced {
		w.trace = []string{}
	}
	w.pushedAt, w.badImages, w.badSettings = map[string]time.Time{}, map[string]bool{}, map[int]bool{}
	w.history, w.settledPlans, w.reports = map[int]release.Release{}, map[string]bool{}, map[reportKey]checkreport.Report{}
	w.states, w.leases = map[string]reconcile.StateWrite{}, map[string]storedLease{}
	w.notices, w.channels = map[notice]bool{}, []string{"bus", "topic"}
	w.weather = w.pickWeather()

	w.amis = on == onAMIs
	service := w.pickService()
	w.untagged = w.amis
	for rule := range w.rules() {
		w.first.images[rule] = w.newImage(rule, false)
		w.tag(service, w.first.images[rule], firstRank)
	}
	w.templates = []template{{number: 1}}
	w.platform = platforms[on](w, &service, w.register(w.first, true))
	w.reach("on " + on)
	w.planOutages(seed)
	w.planProbeOutage()

	cfg := configOf(service)
	w.service, w.manifest = service, install.ManifestOf(cfg)
	log := slog.New(panics{slog.DiscardHandler, w})
	w.reconciler = &reconcile.Reconciler{Config: cfg, Store: w, Registry: w, Platform: w.platform, Notifier: w, Clock: w, Log: log}
	w.recorder = &recorder.Recorder{Config: cfg, Store: w, Platform: w, Clock: w, Log: log}
	w.guard = &guard.Guard{Config: cfg, Recorder: w.recorder, Store: w, Clock: w, Log: log}

	w.at(time.Second, func() { w.sweep(-1) })
	w.planTraffic()
	w.run(w.dispatch)
	w.truth, w.observed = w.platform.steady(), w.observes()
	for _, r := range append([]reason.Reason{w.state.Status}, w.state.Problems...) {
		if r.NeedsPerson() {
			w.alerts = append(w.alerts, alert{string(r.Code), r.Text})
		}
	}
	return w
}

func (w *world) reach(situation string) { w.reached[situation]++ }

// sweep comes every minute, until one after the faults has written nothing with nothing under way.
// Writes is the table's count when the last began, if all was still then.
func (w *world) sweep(writes int) {
	still := w.now > max(calmFrom, w.tableBack()) && w.running+w.awaited == 0 && !w.updating && !w.platform.busy() && len(w.agenda) == 0 &&
		w.state.Status.Code != reason.AwaitingProbe && w.state.Current == nil && w.state.RollingBack == nil && len(w.state.Outbox) == 0 && !w.leased(slices.Collect(maps.Keys(w.leases)), w.Now()) &&
		(w.state.StartBackoff == nil || w.Now().After(w.state.StartBackoff.NotBefore.Add(sweepEvery)) || w.observes())
	if w.settled = still && writes == w.writes; w.settled || w.now > giveUpAt {
		return
	}
	if writes = w.writes; !still {
		writes = -1
	}
	if w.now >= calmFrom {
		w.openGates()
	}
	w.deliver(func() { w.look(trigger.Sweep{}, 0, nil) })
	w.deliver(func() { w.refresh(trigger.Sweep{}, 0) })
	w.after(sweepEvery, func() { w.sweep(writes) })
}

func (w *world) look(event trigger.Trigger, retries int, succeeded func(*invocation)) {
	if w.now < w.blindUntil {
		return
	}
	w.invoke(invocation{name: "deploy"}, retries, func(ctx context.Context) error { return w.reconciler.Handle(ctx, event) }, succeeded)
}

func (w *world) refresh(event trigger.Trigger, retries int) {
	w.invoke(invocation{name: "record"}, retries, func(ctx context.Context) error { return w.recorder.Handle(ctx, event) }, func(inv *invocation) {
		if !inv.troubled {
			w.records = append(w.records, recording{observed: inv.observed})
		}
	})
}

// lambdaRetries is how often Lambda repeats an event's failed invocation.
const lambdaRetries = 2

func (w *world) refreshRecord() { w.refresh(w.platform.event(), lambdaRetries) }

// changed sends the events of a deployment's start or end.
func (w *world) changed() {
	if w.now < giveUpAt {
		w.deliver(func() { w.look(w.platform.event(), lambdaRetries, nil) })
		w.deliver(w.refreshRecord)
	}
}

// panics is a log that keeps only the panics which the product caught.
type panics struct {
	slog.Handler
	w *world
}

func (panics) Enabled(_ context.Context, level slog.Level) bool { return level >= slog.LevelWarn }

func (p panics) Handle(_ context.Context, r slog.Record) error {
	if strings.Contains(r.Message, "panic: ") {
		p.w.problems = append(p.w.problems, r.Message)
	}
	return nil
}

func (w *world) awaitsApproval() bool { return w.state.Status.Code == reason.AwaitingApproval }
