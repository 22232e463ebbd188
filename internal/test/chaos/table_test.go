package chaos

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/cutover/cutover/internal/config"
	"github.com/cutover/cutover/internal/controller/reconcile"
	"github.com/cutover/cutover/internal/controller/trigger"
	"github.com/cutover/cutover/internal/domain/checkreport"
	"github.com/cutover/cutover/internal/domain/reason"
	"github.com/cutover/cutover/internal/domain/release"
	"github.com/cutover/cutover/internal/install"
	"github.com/cutover/cutover/internal/lib/fault"
	"github.com/cutover/cutover/shared/record"
)

// table models DynamoDB, with the conditions that the store puts on its writes.
type table struct {
	// states has each stored state by service name, after a round trip through JSON. state is the last one written, under
	// whichever name.
	states   map[string]reconcile.StateWrite
	state    release.State
	manifest install.Manifest
	history  map[int]release.Release
	reports  map[reportKey]checkreport.Report

	leases       map[string]storedLease
	settledPlans map[string]bool

	record       *record.Record
	fencingToken string
	writes       int
}

type storedLease struct {
	release.Lease
	version int64
}

// leased reports whether an apply holds any of the names at a time.
func (t *table) leased(names []string, at time.Time) bool {
	return slices.ContainsFunc(names, func(name string) bool { return t.leases[name].Until().Unix() > at.Unix() })
}

type reportKey struct{ deployment, event string }

const transactionLimit = 100

func (w *world) LoadState(ctx context.Context, name string) (state release.State, version int64, err error) {
	if name == upstreamName {
		err = w.call(ctx, "LoadState "+name, func() { state = w.upstream.state })
		return state, 0, err
	}
	err = w.call(ctx, "LoadState "+name, func() {
		state, version = w.states[name].State, w.states[name].Version
		if inv := caller(ctx); strings.HasPrefix(inv.name, "deploy") && inv.configVersion < w.registryVersion {
			w.reach("function that holds an older registry")
		}
	})
	// After a crash, the scheduler no longer keeps an invocation's goroutines apart.
	if inv := caller(ctx); !inv.crashed {
		inv.stateReadAt, inv.sawBadTraffic = w.now, [2]*deployment{}
	}
	return state, version, err
}

func (w *world) LoadStates(ctx context.Context, services []config.Service) (map[string]release.State, error) {
	state, _, err := w.LoadState(ctx, services[0].Name)
	return map[string]release.State{services[0].Name: state}, err
}

func (w *world) LoadManifest(ctx context.Context) (manifest install.Manifest, err error) {
	err = w.call(ctx, "LoadManifest", func() { manifest = w.manifest })
	caller(ctx).stateReadAt = w.now
	return manifest, err
}

func (w *world) SaveManifest(ctx context.Context, manifest install.Manifest) error {
	return w.call(ctx, "SaveManifest", func() { w.manifest, w.writes = manifest, w.writes+1 })
}

func (w *world) MoveState(ctx context.Context, to, from reconcile.StateWrite) error {
	return w.fallibleCall(ctx, "MoveState", func() error {
		if to.Version != w.states[to.Service].Version || from.Version != w.states[from.Service].Version {
			return fault.ErrConflict
		}
		by, _, _ := strings.Cut(caller(ctx).name, "#")
		if by == "serviceset" || by == "deploy" {
			w.reach("state moved by " + by)
		}
		if to.State.Current != nil {
			w.reach("rename in mid-release")
		}
		w.logStep("state moves from", from.Service, "to", to.Service)
		w.putState(from)
		w.putState(to)
		return nil
	})
}

// putState stores the next version of a state, after a round trip through JSON.
func (w *world) putState(next reconcile.StateWrite) {
	var state release.State
	data, err := json.Marshal(next.State)
	if err == nil {
		err = json.Unmarshal(data, &state)
	}
	if err != nil {
		w.problems = append(w.problems, err.Error())
	}
	w.states[next.Service] = reconcile.StateWrite{Service: next.Service, Version: next.Version + 1, State: state}
	w.state, w.writes = state, w.writes+1
}

func (w *world) SaveState(ctx context.Context, name string, version int64, d release.Decision) error {
	return w.fallibleCall(ctx, "SaveState", func() error {
		stored, items := slices.Concat(d.Ended, d.Amended), map[int]release.Release{}
		for _, r := range stored {
			items[r.Number] = r
		}
		if len(items) < len(stored) || len(items)+2 > transactionLimit {
			w.problems = append(w.problems, fmt.Sprintf("a transaction makes %d writes to %d releases", len(stored), len(items)))
			return fault.ErrRefused
		}
		if version != w.states[name].Version {
			w.reach("lost race for the state")
			return fault.ErrConflict
		}
		if plan := d.PlanToStart(); plan != nil && !plan.IgnoreLease && w.leased(d.State.LeaseNames(name, plan.Release.ClaimedAt), plan.Release.ClaimedAt) {
			w.reach("claim that met a lease")
			return fault.ErrConflict
		}
		before := w.state.Current
		w.putState(reconcile.StateWrite{Service: name, Version: version, State: d.State})
		maps.Copy(w.history, items)
		w.journalDecision(caller(ctx), before, d)
		w.journalApplication(caller(ctx), d)
		w.checkCrashes(before, d)
		w.checkOutsideDeployment(d.State.OutsideDeployment)
		return nil
	})
}

// journalDecision copies a stored decision's facts into the journal. before is the release that was current until then.
func (w *world) journalDecision(inv *invocation, before *release.Release, d release.Decision) {
	during := span{inv.stateReadAt, w.now}
	w.logStep(inv.name, "stores", d.State.Status.Text)
	w.reach("status " + string(d.State.Status.Code))
	if from := d.State.ReconciledAt.Sub(epoch); from == inv.stateReadAt || from == inv.tagsListedAt {
		w.reconciles = append(w.reconciles, storedReconcile{span{from, w.now}, inv.seenImages, d.State.Current != nil && d.PlanToStart() == nil})
	}
	if c, a := inv.command, d.CommandResult; c != nil && a != nil && (a.Accepted || a.Release != 0) && !slices.Contains(w.commands, c) {
		c.during, c.release = during, a.Release
		w.commands = append(w.commands, c)
		w.reach("command " + c.op)
		if before != nil {
			c.claimed = imagesOf(*before)
		}
		if c.release != 0 {
			manual := findRelease(d, c.release)
			if c.revision, c.joinsAutoRollback = templateOf(manual), manual.By == "cutover"; c.revision != 0 {
				c.base = w.revisions[c.revision-1].content
			}
			if c.promotes = c.op == "promote"; c.promotes {
				c.op, c.images = "deploy", imagesOf(manual)
			}
		}
	}
	if len(d.State.ManualQueue) > 0 {
		w.reach("queued manual release")
	}
	if len(d.State.LaterHolds) > 0 {
		w.reach("several holders")
	}
	for _, watch := range d.State.Watches {
		if watch.RetriedWithFix {
			w.reach("image retried with a fix")
		}
	}
	for _, r := range d.Ended {
		w.endedReleases = append(w.endedReleases, endedRelease{w.now, r.Number, imagesOf(r), string(r.Outcome), r.DeploymentID, revisionNumber(r.Revision), templateOf(r), r.Reason.Code == reason.MaybeSuperseded})
		w.journalTaskFailure(r)
		w.logStep("ended", r.Reason.Text)
		w.reach("ended " + string(r.Reason.Code))
		if r.Cause != "" {
			w.reach("failed by " + string(r.Cause))
			if w.amis {
				w.reach("refresh failed by " + string(r.Cause))
			}
		}
		if r.Cause == reason.ProbeUnreachable {
			w.failedByProbe = append(w.failedByProbe, r.Number)
		}
		if r.Cause == reason.StoppedByPerson {
			w.stoppedByPerson = append(w.stoppedByPerson, r.Number)
		}
		if r.Outcome == release.Succeeded && r.Kind == release.KindTemplate {
			w.maybeSoon(.2, 5*time.Second, func() {
				w.sendCommand(trigger.Command{Op: "rollback"})
				w.maybeSoon(1, time.Minute, w.editTemplate)
			})
		}
		if r.Cause == reason.HookSilent {
			if w.failedAsHookSilent = append(w.failedAsHookSilent, r.Number); len(w.deployment(r.DeploymentID).checkRequests) > 1 {
				w.reach("checks never answered")
			}
		}
		if r.Outcome == release.Succeeded && r.DeploymentID != "" && len(w.deployment(r.DeploymentID).checkRequests) > 2 {
			w.reach("success after many requests for checks")
		}
	}
	if end, ok := d.Action.(release.EndBake); ok && w.service.CodeDeploy == nil {
		w.problems = append(w.problems, "the platform can't end the bake of "+end.DeploymentID)
	}
	if _, ok := d.Action.(release.RequestChecks); ok {
		asked := w.deployment(d.State.Current.DeploymentID)
		if asked.checkRequests = append(asked.checkRequests, w.now); len(asked.checkRequests) > 1 {
			w.reach("checks requested again")
		}
		w.maybeStartOutage(.7)
	}
	if plan := d.PlanToStart(); plan != nil {
		w.maybeStartOutage(.3)
		r := plan.Release
		w.claims[inv] = w.newClaim(inv, r)
		if w.claims[inv].autoRollback {
			w.maybeSoon(.3, time.Second, w.pushImage)
			w.maybeSoon(.15, time.Millisecond, w.switchToObserve)
			w.maybeSoon(.3, 20*time.Second, func() { w.sendCommand(trigger.Command{Op: "rollback"}) })
		}
		if len(r.Images) > 1 {
			w.reach("release of two images")
		}
	}
}

func (w *world) newClaim(inv *invocation, r release.Release) *claim {
	return &claim{
		during: span{inv.stateReadAt, w.now}, listingAge: max(0, inv.stateReadAt-inv.tagsListedAt), release: r.Number, images: imagesOf(r), template: templateOf(r),
		observeOnly: inv.observeOnly && !w.registered || w.observeOnly() && w.registered, needsApproval: w.service.Approval == config.ApprovalRequired, configVersion: inv.configVersion,
		autoRollback: r.By == "cutover" && !r.Returns, urgent: r.Emergency || r.Kind == release.KindRollback || r.Returns,
	}
}

func imagesOf(r release.Release) (all images) {
	for _, image := range r.Images {
		all[ruleOf(image.Digest)] = image.Digest
	}
	return all
}

func templateOf(r release.Release) int {
	if r.Base == nil {
		return 0
	}
	return r.Base.Number
}

// findRelease finds a release in a decision, whether it is waiting, current or ended.
func findRelease(d release.Decision, number int) release.Release {
	all := slices.Clone(d.Ended)
	for _, manual := range d.State.ManualReleases() {
		all = append(all, manual.Release)
	}
	if d.State.Current != nil {
		all = append(all, *d.State.Current)
	}
	return all[slices.IndexFunc(all, func(r release.Release) bool { return r.Number == number })]
}

func (w *world) Release(ctx context.Context, _ string, number int) (found *release.Release, err error) {
	err = w.call(ctx, "Release", func() {
		if r, ok := w.history[number]; ok {
			found = &r
		}
	})
	return found, err
}

func (w *world) Report(ctx context.Context, id, event string) (found *checkreport.Report, err error) {
	err = w.call(ctx, "Report "+event, func() {
		if r, ok := w.reports[reportKey{id, event}]; ok {
			found = &r
		}
	})
	return found, err
}

// saveReport keeps only a deployment's first report.
func (w *world) saveReport(d *deployment, passed bool) {
	if d.checkedAt != 0 {
		return
	}
	d.checkedAt, d.passed = w.now, passed
	w.putReport(d.id, install.BeforeAllowTraffic, passed)
	w.logStep("checked", d.id, strconv.FormatBool(passed))
}

func (w *world) putReport(id, event string, passed bool) {
	report := checkreport.Report{Service: serviceName, DeploymentID: id, Event: event, At: w.Now(), Passed: passed}
	if !passed {
		report.Reason = reason.New(reason.CheckFailed, "a check failed")
	}
	if _, stored := w.reports[reportKey{id, event}]; !stored {
		w.reports[reportKey{id, event}] = report
	}
}

// One service never fills a sweep, so there is no cursor to keep.
func (w *world) LoadCursor(context.Context, string) (string, error) { return "", nil }
func (w *world) SaveCursor(context.Context, string, string) error   { return fault.ErrRefused }

func (w *world) LoadLease(ctx context.Context, name string) (lease release.Lease, version int64, err error) {
	err = w.call(ctx, "LoadLease", func() { lease, version = maps.Clone(w.leases[name].Lease), w.leases[name].version })
	return lease, version, err
}

func (w *world) SaveLease(ctx context.Context, name string, version int64, lease release.Lease) error {
	return w.fallibleCall(ctx, "SaveLease", func() error {
		if version != w.leases[name].version {
			return fault.ErrConflict
		}
		w.leases[name], w.writes = storedLease{maps.Clone(lease), version + 1}, w.writes+1
		return nil
	})
}

func (w *world) MarkSettled(ctx context.Context, _, plan string, _ time.Time) error {
	return w.call(ctx, "MarkSettled", func() { w.settledPlans[plan] = true })
}

func (w *world) IsSettled(ctx context.Context, _, plan string) (settled bool, err error) {
	err = w.call(ctx, "IsSettled", func() { settled = w.settledPlans[plan] })
	return settled, err
}

func (w *world) ReadRecord(ctx context.Context, _ string) (stored *record.Record, fenced bool, err error) {
	err = w.call(ctx, "ReadRecord", func() { stored, fenced = w.record, w.fencingToken != "" })
	return stored, fenced, err
}

func (w *world) ReadRecords(ctx context.Context, _ []config.Service) (map[string]record.Record, error) {
	stored, fenced, err := w.ReadRecord(ctx, serviceName)
	if err != nil || stored == nil || fenced {
		return nil, err
	}
	return map[string]record.Record{serviceName: *stored}, nil
}

func (w *world) SetFencingToken(ctx context.Context, _, token string) (stored *record.Record, err error) {
	err = w.call(ctx, "SetFencingToken", func() {
		if stored = w.record; stored != nil {
			w.fencingToken, w.writes = token, w.writes+1
		}
	})
	return stored, err
}

func (w *world) WriteRecord(ctx context.Context, r record.Record, token string) error {
	return w.fallibleCall(ctx, "WriteRecord", func() error {
		if token == "" && w.record != nil || token != w.fencingToken {
			w.reach("stale fencing token")
			return fault.ErrConflict
		}
		w.record, w.fencingToken, w.writes = &r, "", w.writes+1
		written := routes{string(r.Status), r.ActiveTargetGroupARN, r.ServiceTargetGroupARN, r.ProductionForward, r.TaskDefinitionARN, strings.TrimPrefix(r.Images["app"], imagePrefix), r.TemplateImageID}
		if w.amis {
			written.revision, written.image = r.LaunchTemplateVersion, r.ImageID
		}
		w.records = append(w.records, recordRefresh{caller(ctx).routesRead, true, written, r.Version})
		return nil
	})
}
