package reach_test

import (
	"slices"
	"testing"

	"github.com/cutover/cutover/internal/reach"
	"github.com/cutover/cutover/internal/reason"
)

func TestDependenciesAreWhatTheChecksUseOnEitherSide(t *testing.T) {
	for keys, want := range map[string][]reach.Dependency{
		"checks: {path: /}":                                                      nil,
		`checks: {path: "/${secret.pw}", when: both}`:                            {{Kind: reach.Parameter, Name: "pw"}},
		`checks: [{path: "/${secret.pw}", when: after}, {lambda: "smoke:live"}]`: {{Kind: reach.Parameter, Name: "pw"}, {Kind: reach.Function, Name: "smoke:live"}},
	} {
		if got := reach.Dependencies(service(t, keys)); !slices.Equal(got, want) {
			t.Errorf("%s depends on %v, want %v", keys, got, want)
		}
	}
}

func TestOnlyADependencyThatIsKnownToBeGoneIsAProblem(t *testing.T) {
	for kind, code := range map[reach.Kind]reason.Code{reach.Secret: reason.NoSecret, reach.Parameter: reason.NoSecret, reach.Function: reason.NoFunction} {
		for presence, gone := range map[reach.Presence]bool{reach.Unknown: false, reach.Present: false, reach.Absent: true, reach.ScheduledForDeletion: true} {
			if p := (reach.Dependency{Kind: kind, Name: "x"}).Problem(presence); (p != nil) != gone || gone && p.Reason().Code != code {
				t.Errorf("a %s with the presence %d has the problem %v", kind, presence, p)
			}
		}
	}
}
