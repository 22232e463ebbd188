// Package checkreport is the stored form of what a hook found. Its field names are part of the table's format.
package checkreport

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/cutover/cutover/internal/domain/reason"
	"github.com/cutover/cutover/internal/lib/printable"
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
	// SentBy is the probe that sent the requests, or ByHook.
	SentBy  string   `json:"sent_by,omitempty"`
	Results []Result `json:"results,omitempty"`
	// Omitted counts the results left out for size. Failures are the last to go.
	Omitted int `json:"omitted,omitempty"`
	// Failures counts the tries that failed, in all results. A report that passes has those of the tasks' warm-up.
	Failures int `json:"failures,omitempty"`
}

// ByHook is the SentBy of a report whose requests no probe sent.
const ByHook = "hook"

// SentFromOutsideVPC reports whether a hook that knew of no probes failed the checks without an answer to any. CloudFormation
// takes such a hook out of its VPC some seconds before it gives it the code that calls the probe.
func (r Report) SentFromOutsideVPC() bool {
	return r.SentBy == "" && r.Reason.Code == reason.CheckFailed && len(r.Results) > 0 &&
		!slices.ContainsFunc(r.Results, func(result Result) bool {
			return !result.NotRun && (result.Task == "" || !strings.HasPrefix(result.Got, "no answer "))
		})
}

// InstanceEvent is the Event of the report that one instance of a refresh has passed.
func InstanceEvent(instanceID string) string { return "instance#" + instanceID }

// TestListener is the Task of a check that went through the test listener, which chose the tasks.
const TestListener = "test-listener"

// Result is how one check fared against one task, with its last try. A function's has no Task, and the function as its Address.
type Result struct {
	Task    string `json:"task"`
	Address string `json:"address"`
	Check   string `json:"check"`
	Passed  bool   `json:"passed"`
	// NotRun marks a failure that follows from another, or from the time running out.
	NotRun bool `json:"not_run,omitempty"`
	// Skipped marks a check that a rehearsal leaves out, or one on a task that ECS stopped. It neither passed nor failed.
	Skipped  bool   `json:"skipped,omitempty"`
	Expected string `json:"expected"`
	Got      string `json:"got"`
	Tries    int    `json:"tries"`
	Failures int    `json:"failures,omitempty"`
	Millis   int64  `json:"ms"`
}

func (r Result) String() string {
	where := fmt.Sprintf(" on task %s (%s)", r.Task, r.Address)
	switch {
	case r.Task == "":
		where = ""
	case r.Task == TestListener:
		where = fmt.Sprintf(" through the %s (%s)", r.Task, r.Address)
	case strings.HasPrefix(r.Task, "i-"):
		where = fmt.Sprintf(" on instance %s (%s)", r.Task, r.Address)
	}
	text := fmt.Sprintf("%s%s: expected %s, got %s", r.Check, where, r.Expected, r.Got)
	if r.Failures > 0 && r.Tries > 1 {
		text += fmt.Sprintf(" (%d of %d tries failed)", r.Failures, r.Tries)
	}
	return text
}

// Bounded returns the result with each of its texts printable and short.
func (r Result) Bounded() Result {
	r.Task, r.Address, r.Check = printable.String(r.Task, maxNameBytes), printable.String(r.Address, maxNameBytes), printable.String(r.Check, maxNameBytes)
	r.Expected, r.Got = printable.String(r.Expected, maxTextBytes), printable.String(r.Got, maxTextBytes)
	return r
}

// rank puts first the results that say most about why a release failed.
func (r Result) rank() int {
	switch {
	case r.Passed && r.Failures == 0:
		return 3
	case r.Passed, r.Skipped:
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
	return failure, !failure.Passed && !failure.Skipped
}

func byRank(a, b Result) int { return cmp.Compare(a.rank(), b.rank()) }

// SetResults keeps as many results as fit, failures first.
func (r *Report) SetResults(results []Result) {
	sorted := slices.Clone(results)
	slices.SortStableFunc(sorted, byRank)
	r.Results, r.Failures = nil, 0
	for _, result := range results {
		r.Failures += result.Failures
	}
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
