package reachability_test

import (
	"slices"
	"testing"

	"github.com/cutover/cutover/internal/domain/reachability"
	"github.com/cutover/cutover/internal/domain/reason"
)

func TestDependenciesAreWhatTheChecksUseOnEitherSide(t *testing.T) {
	for keys, want := range map[string][]reachability.Dependency{
		"checks: {path: /}":                                                      nil,
		`checks: {path: "/${secret.pw}", when: both}`:                            {{Kind: reachability.Parameter, Name: "pw"}},
		`checks: [{path: "/${secret.pw}", when: after}, {lambda: "smoke:live"}]`: {{Kind: reachability.Parameter, Name: "pw"}, {Kind: reachability.Function, Name: "smoke:live"}},
	} {
		if got := reachability.Dependencies(service(t, keys)); !slices.Equal(got, want) {
			t.Errorf("%s depends on %v, want %v", keys, got, want)
		}
	}
}

func TestOnlyADependencyThatIsKnownToBeGoneIsAProblem(t *testing.T) {
	for kind, code := range map[reachability.Kind]reason.Code{reachability.Secret: reason.NoSecret, reachability.Parameter: reason.NoSecret, reachability.Function: reason.NoFunction} {
		for presence, gone := range map[reachability.Presence]bool{reachability.Unknown: false, reachability.Present: false, reachability.Absent: true, reachability.ScheduledForDeletion: true} {
			if p := (reachability.Dependency{Kind: kind, Name: "x"}).Problem(presence); (p != nil) != gone || gone && p.Reason().Code != code {
				t.Errorf("a %s with the presence %d has the problem %v", kind, presence, p)
			}
		}
	}
}
