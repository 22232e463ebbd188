package verdict

import (
	"slices"
	"testing"
)

func TestALongReportKeepsItsFailures(t *testing.T) {
	var report Report
	report.SetResults(append(slices.Repeat([]Result{{Passed: true}}, maxResults+4), Result{Task: "bad"}))
	if len(report.Results) != maxResults || report.Omitted != 5 || report.Results[0].Task != "bad" {
		t.Errorf("%d results, %d omitted, the first %+v", len(report.Results), report.Omitted, report.Results[0])
	}
}
