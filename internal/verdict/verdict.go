// Package verdict is the stored form of what a hook found. Its field names are part of the table's format.
package verdict

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/cutover/cutover/internal/reason"
)

// These keep a report well inside an item's 400 KB.
const (
	maxResults      = 200
	maxResultsBytes = 128 << 10
	maxNameBytes    = 300
	maxTextBytes    = 1200
)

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

// InstanceEvent is the Event of the report that one instance of a refresh has passed.
func InstanceEvent(instanceID string) string { return "instance#" + instanceID }

// Result is the last try of one check against one task. A function's has no Task, and the function as its Address.
type Result struct {
	Task    string `json:"task"`
	Address string `json:"address"`
	Check   string `json:"check"`
	Passed  bool   `json:"passed"`
	// NotRun marks a failure that follows from another, or from the time running out.
	NotRun bool `json:"not_run,omitempty"`
	// Skipped marks a check that a rehearsal leaves out. It has not passed.
	Skipped  bool   `json:"skipped,omitempty"`
	Expected string `json:"expected"`
	Got      string `json:"got"`
	Tries    int    `json:"tries"`
	Millis   int64  `json:"ms"`
}

func (r Result) String() string {
	if r.Task == "" {
		return fmt.Sprintf("%s: expected %s, got %s", r.Check, r.Expected, r.Got)
	}
	kind := "task"
	if strings.HasPrefix(r.Task, "i-") {
		kind = "instance"
	}
	return fmt.Sprintf("%s on %s %s (%s): expected %s, got %s", r.Check, kind, r.Task, r.Address, r.Expected, r.Got)
}

// Bounded returns the result with each of its texts printable and short.
func (r Result) Bounded() Result {
	r.Task, r.Address, r.Check = Printable(r.Task, maxNameBytes), Printable(r.Address, maxNameBytes), Printable(r.Check, maxNameBytes)
	r.Expected, r.Got = Printable(r.Expected, maxTextBytes), Printable(r.Got, maxTextBytes)
	return r
}

// rank puts first the results that say most about why a release failed.
func (r Result) rank() int {
	switch {
	case r.Passed:
		return 2
	case r.NotRun:
		return 1
	}
	return 0
}

// FirstFailure returns the result that best explains a failed run: one that ran, if there is any.
func FirstFailure(results []Result) (failure Result, found bool) {
	if len(results) == 0 {
		return Result{}, false
	}
	failure = slices.MinFunc(results, byRank)
	return failure, !failure.Passed
}

func byRank(a, b Result) int { return cmp.Compare(a.rank(), b.rank()) }

// SetResults keeps as many results as fit, failures first.
func (r *Report) SetResults(results []Result) {
	sorted := slices.Clone(results)
	slices.SortStableFunc(sorted, byRank)
	r.Results = nil
	size := 0
	for _, result := range sorted[:min(len(sorted), maxResults)] {
		result = result.Bounded()
		// JSON is the largest form that a report takes. Texts and numbers always encode.
		encoded, _ := json.Marshal(result)
		if size += len(encoded); size > maxResultsBytes {
			break
		}
		r.Results = append(r.Results, result)
	}
	r.Omitted = len(results) - len(r.Results)
}
