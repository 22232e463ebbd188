package harness

import (
	"flag"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/cutover/cutover/internal/sim/fakeaws/iam"
)

// grant is an action that a role allows. The role is identified by the kinds of its functions, which are the same in every
// installation.
type grant struct{ functions, action string }

// grants records, for each grant that a test has installed, whether any test has used it.
var grants = struct {
	sync.Mutex
	used map[grant]bool
}{used: map[grant]bool{}}

// WatchIAM is called with every request that IAM evaluates in any Harness, if TestMain sets it.
var WatchIAM func(iam.Evaluation)

// ExpectDenied lets IAM refuse these actions, and fails the test unless it does.
func (h *Harness) ExpectDenied(actions ...string) {
	h.denialsExpected = append(h.denialsExpected, actions...)
}

// checkPermissions asks IAM for its denials. The logs would not do, because a function may carry on after a denied call.
func (h *Harness) checkPermissions() {
	denied := map[string]bool{}
	for _, d := range h.IAM.Denials() {
		if !denied[d.Action] && !slices.Contains(h.denialsExpected, d.Action) {
			h.T.Errorf("the role of %s does not allow %s on %s with %v", d.Caller, d.Action, d.Resource, d.Keys)
		}
		denied[d.Action] = true
	}
	for _, action := range h.denialsExpected {
		if !denied[action] {
			h.T.Errorf("%s was never denied", action)
		}
	}

	grants.Lock()
	defer grants.Unlock()
	for _, usage := range h.IAM.Usages() {
		// Skip the policies for people. They repeat the reads of deploy, whose use is checked under deploy's role.
		if !strings.Contains(usage.Callers[0], "-") {
			continue
		}
		// A session of a service's role is named after the function that assumed it, and so counts as that function. The role
		// has the very statements that the function's own role has for a service of the file.
		var kinds []string
		for _, function := range usage.Callers {
			kind := function[strings.LastIndex(function, "-")+1:]
			if strings.HasPrefix(function, "CodeDeployHook_") {
				kind = "hook"
			}
			kinds = append(kinds, kind)
		}
		kinds = slices.Compact(kinds)
		for _, action := range usage.Granted {
			g := grant{strings.Join(kinds, " and "), action}
			grants.used[g] = grants.used[g] || slices.Contains(usage.Used, action)
		}
	}
}

// EveryGrantUsed is a check for Main. It fails on an action of a function's role that no test used,
// apart from the exempt ones. It passes when only some of the tests were run.
func EveryGrantUsed(exempt ...string) func() error {
	return func() error {
		for _, filter := range []string{"test.run", "test.skip", "test.list"} {
			if flag.Lookup(filter).Value.String() != "" {
				return nil
			}
		}
		grants.Lock()
		defer grants.Unlock()
		var unused []string
		for g, used := range grants.used {
			if !used && !slices.Contains(exempt, g.action) {
				unused = append(unused, g.functions+": "+g.action)
			}
		}
		if len(unused) == 0 || testing.Short() {
			return nil
		}
		slices.Sort(unused)
		return fmt.Errorf("no test used these grants, so remove them or add a scenario:\n\t%s", strings.Join(unused, "\n\t"))
	}
}
