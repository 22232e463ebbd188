package chaos

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// safeguards lists protections in the product. Each has a platform that needs it, and a text replacement that removes it.
var safeguards = []struct{ name, on, file, with, without string }{
	{"a claim outlasts the invocation that made it", "codedeploy", "domain/release/claim.go", "ClaimTTL = StartWindow + time.Minute", "ClaimTTL = time.Second"},
	{"a deployment is recognized by its owner token", "codedeploy", "domain/release/owner.go", "return owner.Token == r.OwnerToken", "return false"},
	{"nothing starts after the claim's start window", "codedeploy", "controller/reconcile/start.go", "if err == nil && left <= 0 {", "if false {"},
	{"a failed image waits for a person", "codedeploy", "domain/release/blame.go", "watch.apply(onBlamed)", "watch.apply(onRequeued) && false"},
	{"others' deployments supersede waiting requests", "codedeploy", "domain/release/decide.go", "d.dropSuperseded()", ""},
	{"a change of its image supersedes a manual release", "codedeploy", "domain/release/supersede.go", "d.dropSupersededManual()", ""},
	{"the status names a dropped manual release that may still be wanted", "codedeploy", "domain/release/dropped.go", "len(left) > 0 && manual.Kind == KindDeploy {", "false {"},
	{"a lower tag never replaces a higher one", "codedeploy", "domain/release/taghistory.go", "s.dropOutranked(r, s.Picked)", "s.watch, s.Picked = s.move(s.watch, s.image(r), r.PushedAt), r"},
	{"a repeated command does nothing", "codedeploy", "domain/release/command.go", "return a.ID == c.ID", "return false"},
	{"the guard checks for a claim", "codedeploy", "controller/guard/guard.go", "case phase.HasCurrent() && ", "case false && "},
	{"the fencing token is set before AWS is read", "codedeploy", "controller/recorder/recorder.go", "if err := r.Store.WriteRecord(ctx, live, token);", "_, _ = r.Store.SetFencingToken(ctx, service.Name, token)\nif err := r.Store.WriteRecord(ctx, live, token);"},
	{"a notice stays until it is sent", "codedeploy", "domain/release/notices.go", "now.Sub(notice.Event.Time) < noticeTTL &&", "false &&"},
	{"a release waits for its checks", "rolling", "domain/release/outcome.go", "d.unverified(); current.MayServeUnchecked {", "d.unverified(); current.MayServeUnchecked && deployment.Status == DeploymentRunning {"},
	{"a late failure requests a rollback", "rolling", "domain/release/verify.go", "rollback != nil && ", "false && "},
	{"the checks wait for the rest of the tasks", "rolling", "domain/release/verify.go", "return deployment.TasksPending && ", "return false && "},
	{"a silent hook fails the release", "rolling", "domain/release/verify.go", "\td.verify(deployment)", "d.finish(deployment)"},
	{"a lost request for checks is repeated", "rolling", "domain/release/checkrequests.go", "overdue := ", "overdue := false && "},
	{"a hook that can't reach the table doesn't count as silent", "rolling", "domain/release/checkrequests.go", "current != nil && current.CheckRequests > 0 &&", "false &&"},
	{"ChecksDelayed doesn't bring the next request forward", "rolling", "domain/release/checkrequests.go", "case !overdue:", "case !overdue && current.CheckRequests > 0:"},
	{"a gap between reconciles doesn't count as a silent hook", "rolling", "domain/release/checkrequests.go", "case d.observed.Now.Sub(d.State.ReconciledAt) > maxReconcileGap:", "case false:"},
	{"a reconcile that waits for checks is stored", "rolling", "domain/release/decide.go", " || d.needsHeartbeat()", ""},
	{"a crash that was seen is kept", "rolling", "domain/release/crashes.go", ", known.Last); !strings.Contains(", "); !strings.Contains("},
	{"a restart supersedes nothing", "rolling", "domain/release/owner.go", "return !d.Rollback && !d.Restart && ", "return !d.Rollback && "},
	{"a restart may continue a replaced deployment", "native", "domain/release/outcome.go", " && !d.observed.mayBeCarriedOn(deployment)", ""},
	{"an owner token counts only once", "rolling", "domain/release/owner.go", "if o.tokenReused(d) {", "if o.tokenReused(d) && false {"},
	{"the deployment names its revision", "rolling", "domain/release/outcome.go", "cmp.Or(deployment.Revision, current.Revision)", "cmp.Or(current.Revision, deployment.Revision)"},
	{"the ECS controller's bake is never ended early", "native", "domain/release/next.go", " && !progress.MustBake", ""},
	{"a plan of an older revision is stale", "rolling", "controller/guard/guard.go", "case planned.wouldRevert(live, setsService):", "case false && setsService:"},
	{"an apply waits for the checks", "rolling", "controller/guard/guard.go", "record.Steady && service.MayRequestChecks()", "record.Steady && false"},
	{"a refresh's outcome depends on its instances' checks", onAMIs, "domain/release/verify.go", " || deployment.Checks == ChecksPerInstance || ", " || "},
	{"every instance needs a report", onAMIs, "controller/reconcile/checkresults.go", "; unreported && ", "; false && unreported && "},
	{"a missing report causes a request for checks", onAMIs, "domain/release/verify.go", "d.awaitChecks(ready)", "d.awaitChecks(ready && !perInstance)"},
	{"a refresh waits for the table", onAMIs, "domain/release/checkrequests.go", "current != nil && current.CheckRequests > 0 &&", "false &&"},
	{"the count of requests for checks is reset", onAMIs, "domain/release/verify.go", "current.resetCheckRequests()", ""},
	{"some instance must have passed", onAMIs, "domain/release/verify.go", "case !empty || !ended ||", "case true || !ended ||"},
	{"a failed instance stops the refresh", onAMIs, "domain/release/startup.go", "if current.Stopping != nil {", "if false {"},
	{"a refresh that failed late is rolled back", onAMIs, "domain/release/verify.go", "rollback != nil && ", "false && "},
	{"a refresh is recognized by its version", onAMIs, "domain/release/owner.go", "return owner.ClaimedAt.After(r.ClaimedAt.Add(-margin))", "return false"},
	{"cutover's own refresh supersedes nothing", onAMIs, "domain/release/owner.go", "d.Owner.Installation != s.Installation", "(d.Owner.Installation != s.Installation || d.Owner.Token == \"\")"},
	{"a manual release's refresh supersedes waiting requests", onAMIs, "domain/release/owner.go", "owner.Manual, owner.SkipsChecks = r.isManual(), r.SkipsChecks()", ""},
	{"a plan of an older version is stale", onAMIs, "controller/guard/stale.go", "return p.LaunchTemplateVersion != live.LaunchTemplateVersion || ", "return "},
	{"an apply waits for a refresh's check results", onAMIs, "controller/guard/guard.go", "service.ChecksEachInstance():", "service.ChecksEachInstance():\ncase false:"},
	{"only a change of the same image supersedes a push", "codedeploy", "domain/release/supersede.go", "last.RequestedAt), d.imageChangedAt(rule),", "last.RequestedAt), d.observed.Now,"},
	{"a deployment is compared with the one before", "rolling", "domain/release/supersede.go", " && !leavesAlone(before, other)", " && (true || !leavesAlone(before, other))"},
	{"only a change of settings supersedes a template", "codedeploy", "domain/release/supersede.go", "template != nil && d.settingsChangedByOthers && ", "template != nil && "},
	{"a change of settings supersedes a template", "codedeploy", "domain/release/supersede.go", "template != nil && d.settingsChangedByOthers && ", "false && "},
	{"a rollback supersedes only what it changes", "codedeploy", "domain/release/outsidechanges.go", "rules := d.rulesMaybeChangedBy(manual)", "rules := d.service.Rules()"},
	{"a manual release's image goes to its own rule", "codedeploy", "controller/reconcile/command.go", "into.Containers, err = service.ContainersFor", "_, err = service.ContainersFor"},
	{"a push's image is for its own rule", "codedeploy", "domain/release/release.go", "return rule.WhyIgnored(image.Tag) == \"\"", "return true"},
	{"the status names a template that is not live", "codedeploy", "domain/release/status.go", "{d.templateProblem(), d.lostProblem(), ", "{d.lostProblem(), "},
	{"a template that changes nothing is skipped", "codedeploy", "domain/release/supersede.go", "case len(d.changes(live, *template)) == 0:", "case false:"},
	{"a change that failed alone waits", "codedeploy", "domain/release/blame.go", "d.refuseEditsBetween(serving.Revision, r.Base.String())", ""},
	{"a change that was rolled back waits", "codedeploy", "domain/release/rollback.go", "d.refuseEditsBetween(r.Revision, undone.Revision)", "_ = undone"},
	{"a template gets one more try alone", "codedeploy", "domain/release/blame.go", "!stopped && len(r.Images) == 0:", "!stopped:"},
	{"a failed image stays a problem", "codedeploy", "domain/release/status.go", "add(watch.Reason)", ""},
	{"a failed image is retried with a fix for another part", "codedeploy", "domain/release/supersede.go", "d.retryImagesWithFixes()", ""},
	{"an image is retried with a fix only once", "codedeploy", "domain/release/blame.go", "case watch.RetriedWithFix || undone:", "case undone:"},
	{"a fix is tried again without the retried image", "codedeploy", "domain/release/blame.go", "case r.HasRetriedImage && !stopped:", "case false:"},
	{"a rollback restores the digests", "codedeploy", "domain/release/rollback.go", "plan.Images[container.Name] = pin", ""},
	{"the digests of someone's tag are read", "codedeploy", "domain/release/revisionhistory.go", "next.PinnedImages, next.Generation = d.livePinnedImages()", "next.Generation = live.Generation"},
	{"a resume lifts only its own hold", "codedeploy", "domain/release/holds.go", "d.State.setHolds(others)", "d.State.setHolds(nil)"},
	{"a hold doesn't replace another person's hold", "codedeploy", "domain/release/holds.go", "append(d.State.Holds().without(hold.By), hold)", "Holds{hold}"},
	{"a deploy waits behind a rollback", "rolling", "domain/release/manual.go", "\t\treturn atOnce\n", "return true\n"},
	{"an automatic rollback keeps a waiting deploy in the queue", "rolling", "domain/release/manual.go", "if manual.By == byCutover && manual.goesBack() && (!manual.Returns || !old.Returns) {\n\t\treturn false", "if manual.By == byCutover {\nreturn true"},
	{"a held manual release doesn't interrupt checks", "rolling", "domain/release/verify.go", " && (manual.SkipsChecks() || d.closedPolicyGate() == nil)", ""},
	{"a rule keeps its watch when given containers", "codedeploy", "domain/release/watches.go", "\td.inheritWatches()\n", ""},
	{"a reconcile takes over a former name's state", "codedeploy", "controller/reconcile/reconcile.go", "if state.ReconciledAt.IsZero() {", "if false {"},
	{"a rename needs no renamed_from", "codedeploy", "domain/release/rename.go", "state.Created.Name == s.Address() || ", ""},
	{"a rename keeps the holds", "codedeploy", "domain/release/rename.go", "holds := old.Holds()", "holds := Holds{}"},
	{"a rename that is rolled back keeps its state", "codedeploy", "controller/reconcile/setup.go", "c.Name != name && service.WasNamed(name, state)", "false"},
	{"mode: observe waits for the checks", "rolling", "controller/reconcile/setup.go", "pending != \"\" && !deployed", "false && !deployed"},
	{"a release is unverified from its claim", onAMIs, "domain/release/claim.go", "MayServeUnchecked = !r.SkipsChecks() && ", "MayServeUnchecked = false && "},
	{"mode: observe waits for a rollback", "rolling", "domain/release/rename.go", "case s.Manual != nil && s.Manual.Kind == KindRollback:", "case false:"},
	{"joining an automatic rollback supersedes no other rule's image", "rolling", "domain/release/outsidechanges.go", "return d.rulesUndoneBy(rollback)", "return d.service.Rules()"},
	{"the status names an image that a rollback drops in doubt", "codedeploy", "domain/release/outsidechanges.go", "i.Unsure = true", "i.Unsure = false"},
	{"the status names an image that a deployment of unknown content drops", "codedeploy", "domain/release/supersede.go", "unsure = before.Revision", "unsure = false && before.Revision"},
	{"a lease outlives a rename", "codedeploy", "domain/release/rename.go", "if now.Before(former.LeftAt", "if false && now.Before(former.LeftAt"},
	{"an apply waits for a rename", "codedeploy", "controller/guard/guard.go", "moving || err != nil", "moving && false || err != nil"},
	{"an unreachable probe blames no image or template", "codedeploy", "domain/release/blame.go", "if r.Cause == reason.ProbeUnreachable {", "if false {"},
	{"a release waits between tries of the probe", "codedeploy", "domain/release/probebackoff.go", " && !d.observed.Now.Before(next)", ""},
	{"a reconcile under an older config starts again", "codedeploy", "controller/reconcile/reconcile.go", "if service.IsOutdatedBy(state) {", "if false {"},
	{"an apply waits for a start under the older config", "codedeploy", "controller/registry/registry.go", "return r.awaitStart(ctx, name)", "return nil"},
	{"a role that is not ready makes a release wait", "codedeploy", "controller/reconcile/start.go", "reason.New(reason.RoleNotReady, ", "reason.New(reason.StartRefused, "},
	{"a slow start reads the service again", "codedeploy", "controller/reconcile/start.go", "ok && err == nil; err =", "ok && false; err ="},
	{"a rollback that is joined outlives earlier deployments", "rolling", "domain/release/dropped.go", "manual.wantedAt()", "manual.RequestedAt"},
	{"a task's token is kept while its start is in doubt", "rolling", "domain/release/prepare.go", "if run.Token == \"\" {", "if true {"},
	{"a task passes only with the exit code 0", "codedeploy", "domain/release/taskrun.go", "case *task.ExitCode != 0:", "case false:"},
	{"a task that was stopped fails", "codedeploy", "domain/release/taskrun.go", "case !task.Exited:", "case false:"},
	{"a task waits for the one before", "rolling", "domain/release/prepare.go", "if d.State.RunningTask() != nil {", "if false {"},
	{"a task that ECS has forgotten is not run again", "rolling", "domain/release/taskrun.go", "run.TaskID == \"\" && now.Sub(run.Unanswered[0]) < taskRememberedFor:", "run.TaskID == \"\":"},
	{"followers and jobs wait for all the traffic", "native", "domain/release/accepted.go", " && d.progress().Baking && ", " && "},
	{"a follower waits while its leader goes back", "rolling", "domain/release/follow.go", " || read(d, LeaderQuery{}).mayLeaveAccepted()", ""},
	{"a rollback voids the proof", "codedeploy", "domain/release/proof.go", "return digests != to && ", "return false && digests != to && "},
	{"an emergency voids the proof", "codedeploy", "domain/release/proof.go", "\tif emergency {", "if false {"},
	{"a voided release stops waiting downstream", "codedeploy", "domain/release/promotion.go", "\t\td.dropVoided()\n", ""},
	{"a promotion waits for the soak", "native", "domain/release/promotion.go", "return time.Duration(d.service.Upstream().Soak)", "return 0"},
	{"a soak pauses while other images deploy", "rolling", "domain/release/proof.go", "open.pause(d.challengedSince())", ""},
	{"a scan's finding blocks its image", "rolling", "domain/release/scan.go", "if len(blocking) > 0 {", "if false {"},
	{"a failed verdict outlives its deployment's success", "native", "domain/release/verify.go", "(servesBadly || ", "(servesBadly && false || "},
}

// Only `make soak` applies the edits, so this test tells at once when the source no longer matches one.
func TestEachSafeguardsEditApplies(t *testing.T) {
	for _, s := range safeguards {
		source, err := os.ReadFile(filepath.Join("../..", s.file))
		if err != nil {
			t.Fatal(err)
		}
		if n := strings.Count(string(source), s.with); n != 1 {
			t.Errorf("%s: %s has %q %d times, not once", s.name, s.file, s.with, n)
		}
	}
}
