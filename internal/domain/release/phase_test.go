package release

import (
	"testing"

	"github.com/cutover/cutover/internal/config"
	"github.com/cutover/cutover/internal/domain/reason"
)

func TestThePhasesOfAReleaseThatIsStoppedAndRolledBack(t *testing.T) {
	w := installed(t)
	expect := func(want Phase) {
		t.Helper()
		if got := w.state.Phase(); got != want || got.HasCurrent() != (w.state.Current != nil) {
			t.Fatalf("phase = %d, want %d", got, want)
		}
	}
	w.service.Checks = []config.Check{{Path: "/"}}
	expect(PhaseIdle)

	plan := w.expectClaim(w.push("v2"), pinned("v2"))
	expect(PhaseStarting)

	w.deploy(plan.Description(), w.register(plan.Containers()...))
	w.newest().Checks = ChecksOnRequest
	w.reconcile(nil)
	expect(PhaseDeploying)

	w.progress.Startup = &TaskStartup{}
	w.reconcile(nil)
	expect(PhaseVerifying)

	w.progress.Startup = &TaskStartup{Desired: 2, Failures: 3, Failed: []string{"a", "b", "c"}}
	w.expectStatus(nil, reason.TasksFailing)
	expect(PhaseStopping)

	w.fail()
	w.newest().RollbackDue = true
	w.reconcile(nil)
	expect(PhaseRollingBack)

	w.now = w.now.Add(rollbackGrace)
	w.reconcile(nil)
	expect(PhaseIdle)
}

func TestAReleaseWaitsForTheAnswerToEachQueryOfItsGates(t *testing.T) {
	w := installed(t)
	observed := w.observe(w.push("v2"))
	var answers []Answer
	for decision := Decide(w.service, w.state, observed); len(decision.Missing) > 0; decision = Decide(w.service, w.state, observed.With(answers...)) {
		answers = append(answers, w.facts().Answer(decision.Missing)...)
	}
	if Decide(w.service, w.state, observed.With(answers...)).PlanToStart() == nil || len(answers) < 3 {
		t.Fatalf("the release doesn't start on its history, lease and preflight: %+v", answers)
	}
	for i, left := range answers {
		decision := Decide(w.service, w.state, observed.With(answers[:i]...).With(answers[i+1:]...))
		if decision.Action != nil || decision.Changed || len(decision.Missing) == 0 {
			t.Errorf("with no answer to its %T, the decision is %+v", left.query, decision)
		}
	}
}
