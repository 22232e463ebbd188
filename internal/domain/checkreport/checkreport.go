// Package checkreport defines the stored results of the hook's checks. Its JSON field names are part of the table's format.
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

// These limits keep a report well inside DynamoDB's 400 KB for an item.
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
	// Service is empty if the deployment belongs to no configured service.
	Service string        `json:"service,omitempty"`
	At      time.Time     `json:"at"`
	Passed  bool          `json:"passed"`
	Reason  reason.Reason `json:"reason"`
	// SentBy is the probe that sent the requests, or ByHook.
	SentBy  string   `json:"sent_by,omitempty"`
	Results []Result `json:"results,omitempty"`
	// Omitted counts the results left out for size. Failures are dropped last.
	Omitted int `json:"omitted,omitempty"`
	// Failures counts the failed tries in all results. In a report that passes, they come from the tasks' warm-up.
	Failures int `json:"failures,omitempty"`
}

// ByHook is the SentBy of a report whose requests no probe sent.
const ByHook = "hook"

// SentFromOutsideVPC reports whether the checks failed with no answer to any request, in a hook from before probes existed.
// During an upgrade, CloudFormation takes such a hook out of its VPC some seconds before it deploys the code that calls the
// probe.
func (r Report) SentFromOutsideVPC() bool {
	return r.SentBy == "" && r.Reason.Code == reason.CheckFailed && len(r.Results) > 0 &&
		!slices.ContainsFunc(r.Results, func(result Result) bool {
			return !result.NotRun && (result.Task == "" || !strings.HasPrefix(result.Got, "no answer "))
		})
}

// InstanceEvent returns the Event of the report which says that one instance of a refresh has passed.
func InstanceEvent(instanceID string) string { return "instance#" + instanceID }

// TestListener is the Task of a check that went through the test listener, where the load balancer chose the task.
const TestListener = "test-listener"

// Result is the result of one check on one task, with its last try. For a lambda check, Task is empty and Address is the
// function.
type Result struct {
	Task    string `json:"task"`
	Address string `json:"address"`
	Check   string `json:"check"`
	Passed  bool   `json:"passed"`
	// NotRun is set for a check that did not run because another check failed or the time ran out.
	NotRun bool `json:"not_run,omitempty"`
	// Skipped is set for a lambda check outside a deployment, and for a check on a task that ECS stopped. Such a check neither
	// passed nor failed.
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

// rank is lower for a result that says more about why a release failed.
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

// FirstFailure returns the result that best explains a failed run. It prefers a check that ran to a check that did not.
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
