// Package verdict is the stored form of what a hook found. Its field names are part of the table's format.
package verdict

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/cutover/cutover/internal/reason"
)

// maxResults keeps a report well inside an item's 400 KB.
const maxResults = 200

// Report is a hook's answer for one deployment and lifecycle event, with the evidence.
type Report struct {
	DeploymentID string `json:"deployment_id"`
	Event        string `json:"event"`
	// Service is empty where the deployment belongs to none that cutover knows.
	Service string        `json:"service,omitempty"`
	At      time.Time     `json:"at"`
	Passed  bool          `json:"passed"`
	Reason  reason.Reason `json:"reason"`
	Results []Result      `json:"results,omitempty"`
	// Omitted counts the results left out for size. Failures are the last to go.
	Omitted int `json:"omitted,omitempty"`
}

// Result is the last try of one check against one task.
type Result struct {
	Task     string `json:"task"`
	Address  string `json:"address"`
	Check    string `json:"check"`
	Passed   bool   `json:"passed"`
	Expected string `json:"expected"`
	Got      string `json:"got"`
	Tries    int    `json:"tries"`
	Millis   int64  `json:"ms"`
}

func (r Result) String() string {
	return fmt.Sprintf("%s on task %s (%s): expected %s, got %s", r.Check, r.Task, r.Address, r.Expected, r.Got)
}

// SetResults keeps as many results as fit, failures first.
func (r *Report) SetResults(results []Result) {
	rank := func(result Result) int {
		if result.Passed {
			return 1
		}
		return 0
	}
	sorted := slices.SortedStableFunc(slices.Values(results), func(a, b Result) int { return cmp.Compare(rank(a), rank(b)) })
	r.Results = sorted[:min(len(sorted), maxResults)]
	r.Omitted = len(sorted) - len(r.Results)
}
