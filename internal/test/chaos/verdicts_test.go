package chaos

import (
	"slices"
	"testing"
	"time"
)

const sec = time.Second

// sound is a journal with nothing wrong: a push, and its deployment.
func sound() *journal {
	now := routes{status: "steady", image: "b"}
	return &journal{
		first:     content{images: images{"a"}},
		templates: []template{{number: 1}},
		pushes:    []*push{{at: 20 * sec, image: "b", rank: firstRank + 1}},
		deployments: []*deployment{{
			id: "d-1", created: 62 * sec, shifted: 70 * sec, ended: 80 * sec, runs: content{images: images{"b"}}, revision: 2, succeeded: true,
			claim: &claim{during: span{60 * sec, 61 * sec}, release: 1, images: images{"b"}},
		}},
		filings:  []filing{{81 * sec, 1, images{"b"}, "succeeded", "d-1", 2, 0, false}},
		records:  []recording{{span{sec, 2 * sec}, true, routes{status: "steady", image: "a"}, 1}, {span{81 * sec, 82 * sec}, true, now, 2}},
		channels: []string{"bus"},
		notices:  map[notice]bool{{"bus", "d-1", "started"}: true, {"bus", "d-1", "succeeded"}: true},
		settled:  true, truth: now,
	}
}

func TestTheCheckerNamesEachBrokenRule(t *testing.T) {
	early := span{30 * sec, 31 * sec}
	byHand := func(j *journal, created moment) {
		j.deployments = slices.Insert(j.deployments, 0, &deployment{id: "d-0", created: created, ended: 40 * sec, runs: content{images: images{"x"}}, succeeded: true})
	}
	// rejected has the release fail checks that answer after its deployment, and reverted adds the rollback.
	rejected := func(j *journal) {
		d := j.deployments[0]
		d.due, d.asks, d.checked = true, []moment{75 * sec}, 85*sec
		j.filings[0].at, j.filings[0].outcome, j.notices[notice{"bus", "d-1", "failed"}] = 86*sec, "failed", true
		j.alerts = []alert{{"deployment_failed", "b"}}
	}
	reverted := func(j *journal) {
		j.deployments = append(j.deployments, &deployment{
			id: "d-2", created: 87 * sec, ended: 99 * sec, runs: j.first, revision: 3, succeeded: true,
			claim: &claim{during: span{86 * sec, 87 * sec}, release: 2, urgent: true, reverts: true},
		})
		j.filings = append(j.filings, filing{100 * sec, 2, images{}, "succeeded", "d-2", 3, 0, false})
		j.notices[notice{"bus", "d-2", "started"}], j.notices[notice{"bus", "d-2", "rolled_back"}] = true, true
	}
	refreshed := func(lapses ...*span) func(*journal) {
		return func(j *journal) {
			d := j.deployments[0]
			d.due, d.byInstance, d.passed, d.checked, d.asks, d.lapses = true, true, true, 70*sec, nil, lapses
		}
	}
	// unanswered has an instance go without a report through two asks, and silenced has the release fail for that.
	unanswered := func(j *journal) {
		rejected(j)
		refreshed(&span{75 * sec, forever})(j)
		j.deployments[0].asks = []moment{76 * sec, 84 * sec}
	}
	silenced := func(j *journal) { unanswered(j); reverted(j); j.silent = []int{1} }
	replaces := func(created moment) func(*journal) {
		return func(j *journal) {
			j.deployments[0].reread, j.deployments[0].replaced = 61*sec, &deployment{created: created}
		}
	}
	undoes := func(created moment) func(*journal) {
		return func(j *journal) {
			j.applies = []*apply{{during: span{91 * sec, 99 * sec}, examined: 90 * sec, undid: &deployment{created: created}}}
		}
	}
	for _, tc := range []struct {
		name, want string
		spoil      func(*journal)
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
		{"settings change unasked", "keeps", func(j *journal) { j.deployments[0].runs.settings[0] = 2 }},
		{"a lower rank deploys", "forwards", func(j *journal) { j.ranked, j.pushes[0].rank = true, firstRank-1 }},
		{"a later deployment by hand is undone", "yields", func(j *journal) { byHand(j, 30*sec) }},
		{"an earlier one is replaced", "", func(j *journal) { byHand(j, 15*sec) }},
		{"a rollback is undone", "yields", func(j *journal) { j.commands = []*command{{during: early, op: "rollback"}} }},
		{"one that leaves the image alone overrules nothing", "", func(j *journal) { j.commands = []*command{{during: early, op: "rollback", base: j.first}} }},
		{"held", "hold", func(j *journal) { j.commands = []*command{{during: early, op: "hold"}} }},
		{"held and resumed", "", func(j *journal) { j.commands = []*command{{during: early, op: "hold"}, {during: early, op: "resume"}} }},
		{"frozen", "freeze", func(j *journal) { j.freeze = span{0, 2 * time.Minute} }},
		{"approved before the push", "approval", func(j *journal) {
			j.approval, j.commands = true, []*command{{during: span{sec, 2 * sec}, op: "approve"}}
		}},
		{"approved after it", "", func(j *journal) { j.approval, j.commands = true, []*command{{during: early, op: "approve"}} }},
		{"started during an apply", "lease", func(j *journal) { j.applies = []*apply{{during: span{50 * sec, 65 * sec}}} }},
		{"applied before the shift", "lease", func(j *journal) { j.applies = []*apply{{during: span{65 * sec, 90 * sec}}} }},
		{"applied after the shift", "", func(j *journal) { j.applies = []*apply{{during: span{75 * sec, 90 * sec}}} }},
		{"it replaces a deployment that it could have seen", "replaces", replaces(60 * sec)},
		{"or one that began after its last read", "", replaces(61*sec + 1)},
		{"an apply undoes what the guard could have seen", "apply reverts", undoes(89 * sec)},
		{"or what someone began later", "", undoes(92 * sec)},
		{"it succeeds unchecked", "checked", func(j *journal) { j.deployments[0].due = true }},
		{"it succeeds before its checks", "checked", func(j *journal) {
			d := j.deployments[0]
			d.due, d.passed, d.checked = true, true, 90*sec
		}},
		{"its checks don't wait for all its tasks", "all tasks", func(j *journal) {
			j.deployments[0].short, j.deployments[0].asks = span{80 * sec, 90 * sec}, []moment{81 * sec}
		}},
		{"it fails its checks and stays", "failed is live", rejected},
		{"it fails them and is rolled back", "", func(j *journal) { rejected(j); reverted(j) }},
		{"it passes them and is filed as failed", "filed", func(j *journal) { rejected(j); j.deployments[0].passed = true }},
		{"a good release is rolled back", "requested", reverted},
		{"the rollback leads to what failed", "rollback", func(j *journal) { rejected(j); reverted(j); j.deployments[1].runs = j.deployments[0].runs }},
		{"an apply comes before the verdict", "apply waits", func(j *journal) {
			rejected(j)
			j.applies = []*apply{{during: span{83 * sec, 84 * sec}, examined: 82 * sec}}
		}},
		{"each instance passes", "", refreshed()},
		{"one serves unchecked", "checked", refreshed(&span{75 * sec, forever})},
		{"one joins unchecked after the refresh", "", refreshed(&span{80*sec + 1, forever})},
		{"one that is unchecked fails it, and it stays", "failed is live", unanswered},
		{"or is rolled back", "", silenced},
		{"though only the table had trouble", "table alone", func(j *journal) { silenced(j); j.tableOnly = true }},
		{"though the first ask had its answer", "asked twice", func(j *journal) {
			silenced(j)
			j.deployments[0].lapses, j.looks = []*span{{75 * sec, 77 * sec}, {80 * sec, forever}}, []look{{during: span{78 * sec, 79 * sec}}}
		}},
		{"checks are asked for in a loop", "no loop", func(j *journal) { j.tableOnly, j.deployments[0].asks = true, []moment{75 * sec, 76 * sec} }},
		{"each passes, and it is filed as failed", "filed", func(j *journal) { rejected(j); refreshed()(j) }},
		{"an apply comes before a refresh is judged", "apply waits", func(j *journal) {
			refreshed()(j)
			j.filings[0].at, j.applies = 86*sec, []*apply{{during: span{83 * sec, 84 * sec}, examined: 82 * sec}}
		}},
		{"a number is used twice", "numbers", func(j *journal) { j.filings = append(j.filings, filing{release: 1}) }},
		{"an old reading lands after a refresh that wrote nothing", "record order", func(j *journal) {
			j.records = slices.Insert(j.records, 1, recording{observed: span{90 * sec, 91 * sec}})
		}},
		{"the version jumps", "record version", func(j *journal) { j.records[1].version++ }},
		{"the record is stale", "record true", func(j *journal) { j.records = j.records[:1] }},
		{"a start is late", "pace", func(j *journal) { j.deployments[0].created = 10 * time.Minute }},
		{"it fails, and no status says so", "push unnamed", func(j *journal) { rejected(j); reverted(j); j.alerts = nil }},
		{"it fails, its rollback is rejected, and no status says so", "failed is unnamed", func(j *journal) {
			rejected(j)
			j.alerts, j.commands = nil, []*command{{during: span{90 * sec, 91 * sec}, op: "reject"}}
		}},
		{"someone changes only a setting first", "", func(j *journal) {
			byHand(j, 30*sec)
			j.deployments[0].runs, j.deployments[1].runs.settings = content{j.first.images, settings{7}}, settings{7}
			j.alerts = []alert{{"template_not_live", "web:1,"}}
		}},
		{"and no status says that the template is not live", "template unnamed", func(j *journal) {
			byHand(j, 30*sec)
			j.deployments[0].runs, j.deployments[1].runs.settings = content{j.first.images, settings{7}}, settings{7}
		}},
		{"a live template is said not to be", "false alarm", func(j *journal) { j.alerts = []alert{{"template_not_live", "web:1,"}} }},
		{"a template that changes nothing deploys", "changes nothing", func(j *journal) { j.deployments[0].claim.template = 1 }},
		{"the sidecar changes unasked", "keeps", func(j *journal) { j.deployments[0].runs.images[sidecar] = "s" }},
		{"the sidecar's push is lost", "push lost", func(j *journal) { j.pushes = append(j.pushes, &push{at: 21 * sec, rule: sidecar, image: "s"}) }},
		{"one of two holders resumes", "hold", func(j *journal) {
			j.commands = []*command{{during: early, op: "hold", by: "ada"}, {during: early, op: "hold", by: "ci"}, {during: early, op: "resume", by: "ci"}}
		}},
		{"a held order cuts its checks short", "stopped", func(j *journal) {
			rejected(j)
			j.stopped, j.commands = []int{1}, []*command{{during: span{81 * sec, 82 * sec}, op: "hold"}, {during: span{83 * sec, 84 * sec}, op: "deploy", now: true}}
		}},
		{"it starts in mode: observe", "observe", func(j *journal) { j.deployments[0].claim.observed = true }},
		{"a deploy supersedes a rollback", "order lost", func(j *journal) {
			late := span{90 * sec, 91 * sec}
			j.commands = []*command{{during: late, op: "rollback", release: 2}, {during: late, op: "deploy", release: 3}}
			j.filings = append(j.filings, filing{at: 92 * sec, release: 2, outcome: "superseded"}, filing{at: 93 * sec, release: 3, outcome: "rejected"})
		}},
		{"a push is lost", "push lost", func(j *journal) { j.deployments = nil }},
		{"a template is lost", "template lost", func(j *journal) { j.templates = append(j.templates, template{90 * sec, 3, settings{3}}) }},
		{"a release is not filed", "filed", func(j *journal) { j.filings = nil }},
		{"it is filed without its revision", "filed revision", func(j *journal) { j.filings[0].revision = 0 }},
		{"a channel is left out", "announced", func(j *journal) { j.channels = append(j.channels, "topic") }},
		{"it never rests", "settles", func(j *journal) { j.settled = false }},
		{"a panic", "sound", func(j *journal) { j.problems = []string{"panic: no"} }},
	} {
		t.Run(tc.name, func(t *testing.T) {
			j := sound()
			tc.spoil(j)
			found := judge(j)
			if tc.want == "" && len(found) > 0 || tc.want != "" && (len(found) == 0 || found[0].rule != tc.want) {
				t.Errorf("found %v, want the rule %q", found, tc.want)
			}
		})
	}
}
