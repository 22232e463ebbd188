package checkreport

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"
)

func TestALongReportKeepsItsFailures(t *testing.T) {
	var report Report
	report.SetResults(append(slices.Repeat([]Result{{Passed: true}}, maxResults+4), Result{Task: "bad"}))
	if len(report.Results) != maxResults || report.Omitted != 5 || report.Results[0].Task != "bad" {
		t.Errorf("%d results, %d omitted, the first %+v", len(report.Results), report.Omitted, report.Results[0])
	}
}

func TestAReportOfHugeResultsStaysSmallAndLeadsWithTheCause(t *testing.T) {
	huge := strings.Repeat("<", 5000)
	results := slices.Repeat([]Result{{NotRun: true, Task: huge, Address: huge, Check: huge, Expected: huge, Got: huge}}, 100*500)
	results[4321].NotRun, results[4321].Task = false, "cause"
	var report Report
	report.SetResults(results)
	encoded, err := json.Marshal(report)
	if err != nil || len(encoded) > 130<<10 || report.Results[0].Task != "cause" || report.Omitted+len(report.Results) != len(results) {
		t.Errorf("%d bytes, %d results, %d omitted, %v", len(encoded), len(report.Results), report.Omitted, err)
	}
	if first, found := FirstFailure(results); !found || first.Task != "cause" {
		t.Errorf("the first failure is on %.20s", first.Task)
	}
}
