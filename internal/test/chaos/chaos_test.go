package chaos

import (
	"flag"
	"fmt"
	"maps"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"

	"github.com/google/go-cmp/cmp"
)

var (
	histories    = flag.Uint64("histories", 1000, "how many histories to run")
	firstSeed    = flag.Uint64("from", 1, "the first history's seed")
	oneSeed      = flag.Uint64("seed", 0, "run only this history, and print its steps")
	onlyPlatform = flag.String("platform", "", "run every history on this platform, whatever its seed says")
	failures     = flag.Uint64("failures", 1, "stop after this many failing histories")
)

// situations lists the cases that some history must reach. Otherwise the run could pass without having tested them.
var situations = []string{
	"slow call", "stall", "crash before a call", "crash after a call", "throttled call", "lost request", "lost reply",
	"failed notification", "start that lands late", "start attempted after its claim expired", "start in a busy group", "history prefetched",
	"dropped event", "doubled event", "late event", "retried invocation", "concurrent invocations",
	"lost race for the state", "claim that met a lease", "stale fencing token", "abandoned lease",
	"tag moved back", "stopped deployment", "bake ended early", "repeated command",
	"command hold", "command resume", "command approve", "command reject", "command deploy", "command rollback",
	"apply admitted", "apply refused apply_during_deployment", "apply refused stale_plan",
	"status held", "status frozen", "status awaiting_approval", "status terraform_lease", "status group_busy",
	"ended deployed", "ended deployment_failed", "ended superseded", "ended outranked", "ended already_live", "ended rejected",

	"on codedeploy", "on rolling", "on native",
	"deployment not yet listed", "start called off by the last read", "start that replaces someone's deployment",
	"release replaced by someone's deployment", "release carried on by a restart", "restart by an apply", "restart during a rollback",
	"copied owner token", "revision with an owner token deployed again", "rollback within a deployment", "replaced in its bake", "release that waits for a bake",
	"task event", "checks requested again", "checks answered twice", "check result after the deployment", "automatic rollback",
	"failed by check_failed", "failed by hook_silent", "failed by tasks_failing", "failed by stopped_by_person",
	"stop event", "stop that ECS doesn't show yet", "crash kept though another stopped it",
	"plan that would revert an update", "apply that undoes a later change", "hook that gets no events", "checks never answered",
	"success after a stop", "early success",

	"on autoscaling", "refresh refused as busy", "stopped refresh", "rollback within a refresh", "refresh undone by cutover",
	"someone's refresh to their own version", "someone's refresh to a version of ours", "refresh with no version",
	"release cancelled by someone", "instances left by a failed refresh", "version that changes only the AMI", "plan that would put a version back",
	"abandoned instance", "launch that got no answer", "launch answered twice or too late", "bad instance in service unchecked",
	"instances replaced before their results were read", "scale-out during a refresh", "scale-out just after a refresh",
	"refresh failed by check_failed", "refresh failed by hook_silent", "instance checked in service", "instance that fails in service",

	"outage of the hook's writes", "outage of the hook's reads and writes", "outage of all writes", "outage of the whole table",
	"no fault but the table", "status checks_delayed", "success after many requests for checks",

	"two rules on one repository", "release of two images", "image retried with a fix", "someone's deployment of a tag", "someone's change of a setting",
	"someone's deployment in the history",
	"template like the last", "template that reverts", "ended template_not_live", "status template_not_live", "several holders", "queued manual release", "ended maybe_superseded",
	"status awaiting_probe", "status probe_unreachable",
	"renamed_from", "state moved by serviceset", "state moved by deploy", "rename in mid-release", "containers added to a rule",
	"status observe_only", "mode: observe refused in mid-release", "update of the stack rolled back", "update of the stack cancelled",
	"registered service", "function that holds an older registry", "registered config changed during a start",
	"role that can't be assumed", "status role_not_ready",
	"start called off by a second read",
	"task that passes", "task that exits with 1", "task that never starts", "task that someone stops", "task that runs out of time",
	"task whose sidecar exits before its command starts", "task that is given up for lack of room", "task that is long invisible",
	"task found by its token", "status awaiting_capacity", "failed by task_failed",
	"job moved twice", "job edited by hand", "release that follows", "return with the leader", "status awaiting_leader", "status behind_leader",
	"release that is promoted", "command promote", "status soaking", "status awaiting_upstream", "status awaiting_replication", "ended proof_void",
	"status awaiting_scan", "status scan_blocked", "status scan_missing", "undated scan",
	"failed by analysis_failed", "minute with no data", "metrics that can't be read",
}

// rareSituations are demanded only of a run of at least rareWithin histories.
var rareSituations = []string{
	"token that returns its task", "token that replays a refusal", "failed by task_unknown", "success after a failed verdict", "bad traffic that is only reported",
}

const rareWithin = 10000

// platformOf draws no random number, so adding a platform doesn't change what a seed does on an existing one.
func platformOf(seed uint64) string {
	if *onlyPlatform != "" {
		return *onlyPlatform
	}
	names := slices.Sorted(maps.Keys(platforms))
	return names[seed%uint64(len(names))]
}

func history(t *testing.T, seed uint64, traced bool) *world {
	return historyOn(t, platformOf(seed), seed, traced)
}

func historyOn(t *testing.T, on string, seed uint64, traced bool) (w *world) {
	if platforms[on] == nil {
		t.Fatalf("there is no platform %q, only %v", on, slices.Sorted(maps.Keys(platforms)))
	}
	synctest.Test(t, func(*testing.T) { w = runHistory(on, seed, traced) })
	return w
}

func TestHistories(t *testing.T) {
	// The histories make much garbage, and keep almost none.
	defer debug.SetGCPercent(debug.SetGCPercent(800))
	if *oneSeed != 0 {
		w := history(t, *oneSeed, true)
		t.Log("\n" + strings.Join(w.trace, "\n"))
		for _, v := range checkJournal(&w.journal) {
			t.Errorf("%s: %s", v.rule, v.detail)
		}
		return
	}
	reached := runHistories(t)
	if t.Failed() {
		return
	}
	var counts strings.Builder
	for _, situation := range slices.Sorted(maps.Keys(reached)) {
		fmt.Fprintf(&counts, "\n%7d %s", reached[situation], situation)
	}
	t.Logf("of %d histories, these many reached:%s", *histories, &counts)
	wanted := situations
	if *histories >= rareWithin {
		wanted = slices.Concat(situations, rareSituations)
	}
	for _, situation := range wanted {
		if reached[situation] == 0 && *onlyPlatform == "" {
			t.Errorf("no history reached %q", situation)
		}
	}
}

// runHistories runs the seeds on every core, and counts the histories that reach each situation.
func runHistories(t *testing.T) map[string]int {
	var (
		taken, failed atomic.Uint64
		mu            sync.Mutex
		reached       = map[string]int{}
	)
	work := func(t *testing.T) {
		t.Parallel()
		for n := taken.Add(1); n <= *histories && failed.Load() < *failures; n = taken.Add(1) {
			seed := *firstSeed + n - 1
			w := history(t, seed, false)
			if found := checkJournal(&w.journal); len(found) > 0 {
				t.Errorf("seed %d breaks %q: %s (replay it with -seed %[1]d -platform %[4]s)", seed, found[0].rule, found[0].detail, platformOf(seed))
				failed.Add(1)
			}
			mu.Lock()
			for situation := range w.reached {
				reached[situation]++
			}
			mu.Unlock()
			if n%2500 == 0 {
				t.Logf("%d histories run", n)
			}
		}
	}
	t.Run("seeds", func(t *testing.T) {
		for range runtime.GOMAXPROCS(0) {
			t.Run("worker", work)
		}
	})
	return reached
}

func TestASeedReplaysExactly(t *testing.T) {
	for seed := range uint64(50) {
		first, second := history(t, seed, true).trace, history(t, seed, true).trace
		if len(first) == 0 || !slices.Equal(first, second) {
			t.Fatalf("seed %d ran differently:\n%s", seed, cmp.Diff(first, second))
		}
	}
}
