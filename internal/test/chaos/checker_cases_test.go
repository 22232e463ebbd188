package chaos

import (
	"slices"
	"testing"
	"time"
)

const sec = time.Second

// validJournal returns a journal that breaks no rule: one push, and its deployment.
func validJournal() *journal {
	now := routes{status: "steady", image: "b"}
	return &journal{
		first:     content{images: images{"a"}},
		templates: []template{{number: 1}},
		pushes:    []*push{{at: 20 * sec, image: "b", rank: firstRank + 1}},
		deployments: []*deployment{{
			id: "d-1", created: 62 * sec, shifted: 70 * sec, ended: 80 * sec, runs: content{images: images{"b"}}, revision: 2, succeeded: true,
			claim: &claim{during: span{60 * sec, 61 * sec}, release: 1, images: images{"b"}},
		}},
		endedReleases: []endedRelease{{81 * sec, 1, images{"b"}, "succeeded", "d-1", 2, 0, false}},
		records:       []recordRefresh{{span{sec, 2 * sec}, true, routes{status: "steady", image: "a"}, 1}, {span{81 * sec, 82 * sec}, true, now, 2}},
		channels:      []string{"bus"},
		notices:       map[notice]bool{{"bus", "d-1", "started"}: true, {"bus", "d-1", "succeeded"}: true},
		converged:     true, wantRoutes: now,
	}
}

func TestTheCheckerNamesEachBrokenRule(t *testing.T) {
	early := span{30 * sec, 31 * sec}
	byHand := func(j *journal, created moment) {
		j.deployments = slices.Insert(j.deployments, 0, &deployment{id: "d-0", created: created, ended: 40 * sec, runs: content{images: images{"x"}}, succeeded: true})
	}
	// failsChecks makes the release fail checks whose result comes after its deployment. reverted adds the rollback.
	failsChecks := func(j *journal) {
		d := j.deployments[0]
		d.needsChecks, d.checkRequests, d.checkedAt = true, []moment{75 * sec}, 85*sec
		j.endedReleases[0].at, j.endedReleases[0].outcome, j.notices[notice{"bus", "d-1", "failed"}] = 86*sec, "failed", true
		j.alerts = []alert{{"deployment_failed", "b"}}
	}
	reverted := func(j *journal) {
		j.deployments = append(j.deployments, &deployment{
			id: "d-2", created: 87 * sec, ended: 99 * sec, runs: j.first, revision: 3, succeeded: true,
			claim: &claim{during: span{86 * sec, 87 * sec}, release: 2, urgent: true, autoRollback: true},
		})
		j.endedReleases = append(j.endedReleases, endedRelease{100 * sec, 2, images{}, "succeeded", "d-2", 3, 0, false})
		j.notices[notice{"bus", "d-2", "started"}], j.notices[notice{"bus", "d-2", "rolled_back"}] = true, true
	}
	refreshed := func(unverified ...*span) func(*journal) {
		return func(j *journal) {
			d := j.deployments[0]
			d.needsChecks, d.perInstance, d.passed, d.checkedAt, d.checkRequests, d.unverified = true, true, true, 70*sec, nil, unverified
		}
	}
	// unanswered leaves an instance without a report after two requests. failsAsHookSilent makes the release fail for that.
	unanswered := func(j *journal) {
		failsChecks(j)
		refreshed(&span{75 * sec, forever})(j)
		j.deployments[0].checkRequests = []moment{76 * sec, 84 * sec}
	}
	failsAsHookSilent := func(j *journal) { unanswered(j); reverted(j); j.failedAsHookSilent = []int{1} }
	replaces := func(created moment) func(*journal) {
		return func(j *journal) {
			j.deployments[0].lastReadAt, j.deployments[0].replaced = 61*sec, &deployment{created: created}
		}
	}
	undoes := func(created moment) func(*journal) {
		return func(j *journal) {
			j.applies = []*apply{{during: span{91 * sec, 99 * sec}, guardReadAt: 90 * sec, reverted: &deployment{created: created}}}
		}
	}
	// takenBack has someone change the image and change it back. The push deploys only after a third image has gone live.
	takenBack := func(reconciledAt moment) func(*journal) {
		return func(j *journal) {
			j.deployments = slices.Insert(j.deployments, 0,
				&deployment{id: "d-x", created: 25 * sec, ended: 30 * sec, runs: content{images: images{"x"}}, succeeded: true},
				&deployment{id: "d-a", created: 35 * sec, ended: 40 * sec, runs: j.first, succeeded: true},
				&deployment{id: "d-y", created: 45 * sec, ended: 50 * sec, keptTrafficAt: 50 * sec, runs: content{images: images{"y"}}, platformRollback: true})
			j.reconciles = []storedReconcile{{during: span{reconciledAt, reconciledAt + sec}}}
		}
	}
	// undoesEdit has a person deploy a revision, which removes an edit. A later template still holds that edit.
	undoesEdit := func(revision int) func(*journal) {
		return func(j *journal) {
			j.first.settings, j.pushes, j.deployments[0].runs.images = settings{2}, nil, j.first.images
			j.templates = append(j.templates, template{sec, 2, settings{2}}, template{90 * sec, 4, settings{2, 4}})
			j.commands, j.alerts = []*command{{during: early, op: "deploy", release: 1, revision: revision}}, []alert{{"template_not_live", "web:4,"}}
		}
	}
	for _, tc := range []struct {
		name, want string
		alter      func(*journal)
	}{
		{"nothing wrong", "", func(*journal) {}},
		{"a push deploys twice", "once", func(j *journal) {
			again := *j.deployments[0]
			again.claim = &claim{during: span{90 * sec, 91 * sec}, release: 2, images: images{"b"}}
			j.deployments = append(j.deployments, &again)
		}},
		{"the tag had moved on", "requested", func(j *journal) {
			j.pushes = append(j.pushes, &push{at: 30 * sec, image: "c"}, &push{at: 90 * sec, image: "b"})
		}},
		{"settings change unasked", "unrequested change", func(j *journal) { j.deployments[0].runs.settings[0] = 2 }},
		{"a lower rank deploys", "rank", func(j *journal) { j.ranked, j.pushes[0].rank = true, firstRank-1 }},
		{"a later deployment by hand is undone", "undoes later change", func(j *journal) { byHand(j, 30*sec) }},
		{"an earlier deployment by hand is replaced", "", func(j *journal) { byHand(j, 15*sec) }},
		{"a change is taken back before any reconcile", "", takenBack(42 * sec)},
		{"a change is taken back after a reconcile", "undoes later change", takenBack(32 * sec)},
		{"a template waits, as a person's earlier template undid its edit", "", undoesEdit(1)},
		{"a template waits, though nobody went back to an earlier one", "template lost", undoesEdit(3)},
		{"a rollback is undone", "undoes later change", func(j *journal) { j.commands = []*command{{during: early, op: "rollback"}} }},
		{"a rollback that leaves the image alone supersedes nothing", "", func(j *journal) { j.commands = []*command{{during: early, op: "rollback", base: j.first}} }},
		{"held", "hold", func(j *journal) { j.commands = []*command{{during: early, op: "hold"}} }},
		{"held and resumed", "", func(j *journal) { j.commands = []*command{{during: early, op: "hold"}, {during: early, op: "resume"}} }},
		{"frozen", "freeze", func(j *journal) { j.freeze = span{0, 2 * time.Minute} }},
		{"approved before the push", "approval", func(j *journal) {
			j.deployments[0].claim.needsApproval, j.commands = true, []*command{{during: span{sec, 2 * sec}, op: "approve"}}
		}},
		{"approved after the push", "", func(j *journal) {
			j.deployments[0].claim.needsApproval, j.commands = true, []*command{{during: early, op: "approve"}}
		}},
		{"started during an apply", "lease", func(j *journal) { j.applies = []*apply{{during: span{50 * sec, 65 * sec}}} }},
		{"applied before the shift", "lease", func(j *journal) { j.applies = []*apply{{during: span{65 * sec, 90 * sec}}} }},
		{"applied after the shift", "", func(j *journal) { j.applies = []*apply{{during: span{75 * sec, 90 * sec}}} }},
		{"it replaces a deployment that it could have seen", "replaces", replaces(60 * sec)},
		{"it replaces a deployment that began after its last read", "", replaces(61*sec + 1)},
		{"an apply undoes what the guard could have seen", "apply reverts", undoes(89 * sec)},
		{"an apply undoes what someone began after the guard's read", "", undoes(92 * sec)},
		{"it succeeds unchecked", "checked", func(j *journal) { j.deployments[0].needsChecks = true }},
		{"it succeeds before its checks", "checked", func(j *journal) {
			d := j.deployments[0]
			d.needsChecks, d.passed, d.checkedAt = true, true, 90*sec
		}},
		{"its checks don't wait for all its tasks", "all tasks", func(j *journal) {
			j.deployments[0].tasksPending, j.deployments[0].checkRequests = span{80 * sec, 90 * sec}, []moment{81 * sec}
		}},
		{"it fails its checks and stays", "failed is live", failsChecks},
		{"it fails its checks and is rolled back", "", func(j *journal) { failsChecks(j); reverted(j) }},
		{"it passes its checks and is stored as failed", "stored", func(j *journal) { failsChecks(j); j.deployments[0].passed = true }},
		{"a good release is rolled back", "requested", reverted},
		{"the rollback leads to what failed", "rollback", func(j *journal) { failsChecks(j); reverted(j); j.deployments[1].runs = j.deployments[0].runs }},
		{"an apply comes before the check result", "apply waits", func(j *journal) {
			failsChecks(j)
			j.applies = []*apply{{during: span{83 * sec, 84 * sec}, guardReadAt: 82 * sec}}
		}},
		{"each instance passes", "", refreshed()},
		{"an instance serves unchecked", "checked", refreshed(&span{75 * sec, forever})},
		{"an instance joins unchecked after the refresh", "", refreshed(&span{80*sec + 1, forever})},
		{"an unchecked instance fails the release, which stays live", "failed is live", unanswered},
		{"an unchecked instance fails the release, which is rolled back", "", failsAsHookSilent},
		{"it fails as hook_silent though only the table had faults", "table alone", func(j *journal) { failsAsHookSilent(j); j.tableOnly = true }},
		{"it fails as hook_silent though the first request was answered", "requested twice", func(j *journal) {
			failsAsHookSilent(j)
			j.deployments[0].unverified, j.reconciles = []*span{{75 * sec, 77 * sec}, {80 * sec, forever}}, []storedReconcile{{during: span{78 * sec, 79 * sec}}}
		}},
		{"checks are asked for in a loop", "no loop", func(j *journal) { j.tableOnly, j.deployments[0].checkRequests = true, []moment{75 * sec, 76 * sec} }},
		{"each instance passes, and the release is stored as failed", "stored", func(j *journal) { failsChecks(j); refreshed()(j) }},
		{"an apply comes before a refresh's outcome is stored", "apply waits", func(j *journal) {
			refreshed()(j)
			j.endedReleases[0].at, j.applies = 86*sec, []*apply{{during: span{83 * sec, 84 * sec}, guardReadAt: 82 * sec}}
		}},
		{"a number is used twice", "numbers", func(j *journal) { j.endedReleases = append(j.endedReleases, endedRelease{release: 1}) }},
		{"an old reading lands after a refresh that wrote nothing", "record order", func(j *journal) {
			j.records = slices.Insert(j.records, 1, recordRefresh{read: span{90 * sec, 91 * sec}})
		}},
		{"the version jumps", "record version", func(j *journal) { j.records[1].version++ }},
		{"the record is stale", "record true", func(j *journal) { j.records = j.records[:1] }},
		{"a start is late", "late start", func(j *journal) { j.deployments[0].created = 10 * time.Minute }},
		{"it fails, and no status says so", "push unnamed", func(j *journal) { failsChecks(j); reverted(j); j.alerts = nil }},
		{"it fails, its rollback is rejected, and no status says so", "failed is unnamed", func(j *journal) {
			failsChecks(j)
			j.alerts, j.commands = nil, []*command{{during: span{90 * sec, 91 * sec}, op: "reject"}}
		}},
		{"someone changes only a setting first", "", func(j *journal) {
			byHand(j, 30*sec)
			j.deployments[0].runs, j.deployments[1].runs.settings = content{j.first.images, settings{7}}, settings{7}
			j.alerts = []alert{{"template_not_live", "web:1,"}}
		}},
		{"someone changes a setting, and no status says that the template is not live", "template unnamed", func(j *journal) {
			byHand(j, 30*sec)
			j.deployments[0].runs, j.deployments[1].runs.settings = content{j.first.images, settings{7}}, settings{7}
		}},
		{"a live template is said not to be", "false alarm", func(j *journal) { j.alerts = []alert{{"template_not_live", "web:1,"}} }},
		{"a template that changes nothing deploys", "changes nothing", func(j *journal) { j.deployments[0].claim.template = 1 }},
		{"the sidecar changes unasked", "unrequested change", func(j *journal) { j.deployments[0].runs.images[sidecar] = "s" }},
		{"the sidecar's push is lost", "push lost", func(j *journal) { j.pushes = append(j.pushes, &push{at: 21 * sec, rule: sidecar, image: "s"}) }},
		{"one of two holders resumes", "hold", func(j *journal) {
			j.commands = []*command{{during: early, op: "hold", by: "ada"}, {during: early, op: "hold", by: "ci"}, {during: early, op: "resume", by: "ci"}}
		}},
		{"a held manual release interrupts its checks", "stopped", func(j *journal) {
			failsChecks(j)
			j.stoppedByPerson, j.commands = []int{1}, []*command{{during: span{81 * sec, 82 * sec}, op: "hold"}, {during: span{83 * sec, 84 * sec}, op: "deploy", now: true}}
		}},
		{"it starts in mode: observe", "observe", func(j *journal) { j.deployments[0].claim.observeOnly = true }},
		{"a deploy supersedes a rollback", "manual release lost", func(j *journal) {
			late := span{90 * sec, 91 * sec}
			j.commands = []*command{{during: late, op: "rollback", release: 2}, {during: late, op: "deploy", release: 3}}
			j.endedReleases = append(j.endedReleases, endedRelease{at: 92 * sec, release: 2, outcome: "superseded"}, endedRelease{at: 93 * sec, release: 3, outcome: "rejected"})
		}},
		{"it starts under a config that an apply has replaced", "older config", func(j *journal) { j.configApplies = []configApply{{61 * sec, 1}} }},
		{"it starts under that config before the apply ends", "", func(j *journal) { j.configApplies = []configApply{{63 * sec, 1}} }},
		{"a registered service's release fails before its start", "waits for role", func(j *journal) {
			j.registered, j.endedReleases = true, append(j.endedReleases, endedRelease{release: 2, outcome: "failed"})
		}},
		{"a push is lost", "push lost", func(j *journal) { j.deployments = nil }},
		{"a template is lost", "template lost", func(j *journal) { j.templates = append(j.templates, template{90 * sec, 3, settings{3}}) }},
		{"a release is not stored", "stored", func(j *journal) { j.endedReleases = nil }},
		{"it is stored without its revision", "stored revision", func(j *journal) { j.endedReleases[0].revision = 0 }},
		{"a channel is left out", "announced", func(j *journal) { j.channels = append(j.channels, "topic") }},
		{"it never converges", "converges", func(j *journal) { j.converged = false }},
		{"a panic", "no errors", func(j *journal) { j.problems = []string{"panic: no"} }},
	} {
		t.Run(tc.name, func(t *testing.T) {
			j := validJournal()
			tc.alter(j)
			found := checkJournal(j)
			if tc.want == "" && len(found) > 0 || tc.want != "" && (len(found) == 0 || found[0].rule != tc.want) {
				t.Errorf("found %v, want the rule %q", found, tc.want)
			}
		})
	}
}
