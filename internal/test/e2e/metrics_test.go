package e2e

import (
	"encoding/json"
	"testing"

	"github.com/cutover/cutover/internal/lib/metrics"
	"github.com/cutover/cutover/internal/sim/fakeaws/fixtures"
	"github.com/cutover/cutover/internal/sim/fakeaws/gateway"
	"github.com/cutover/cutover/internal/sim/fakeaws/wire"
	"github.com/cutover/cutover/internal/test/harness"
)

// measured sums the metrics in the log, read as CloudWatch would.
func measured(r *harness.Harness) map[metrics.Name]float64 {
	sums := map[metrics.Name]float64{}
	for _, line := range r.Log() {
		var embedded struct {
			AWS struct {
				Timestamp         int64
				CloudWatchMetrics []struct {
					Namespace string
					Metrics   []struct{ Name metrics.Name }
				}
			} `json:"_aws"`
			Installation string
		}
		var values map[metrics.Name]json.RawMessage
		r.Must(json.Unmarshal([]byte(line.Text), &embedded))
		r.Must(json.Unmarshal([]byte(line.Text), &values))
		for _, directive := range embedded.AWS.CloudWatchMetrics {
			if directive.Namespace != "cutover" || embedded.Installation != "cutover" || embedded.AWS.Timestamp == 0 {
				r.T.Errorf("the metric's line is %s", line.Text)
			}
			for _, metric := range directive.Metrics {
				var value float64
				r.Must(json.Unmarshal(values[metric.Name], &value))
				sums[metric.Name] += value
			}
		}
	}
	return sums
}

func TestReleasesAndTroubleAreMeasured(t *testing.T) {
	r, api := installed(t, fixtures.Spec{}, harness.Settings+harness.Checks)
	for _, push := range []func(string){api.Push, api.PushBroken} {
		push("next")
		r.AdvanceUntilIdle()
	}
	got := measured(r)
	if got[metrics.Started] != 2 || got[metrics.Succeeded] != 1 || got[metrics.Failed] != 1 || got[metrics.PushToLive] < 20 || got[metrics.PushToLive] > 60 ||
		got[metrics.DeploySweeps] == 0 || got[metrics.RecordSweeps] != got[metrics.DeploySweeps] || got[metrics.Stuck]+got[metrics.Mismatch] != 0 {
		t.Errorf("the metrics are %v", got)
	}

	// A function that can see nothing must not pass for one that sees nothing wrong.
	r.ExpectErrors()
	breakCalls(r, "DescribeServices", gateway.Fault{Refuse: wire.Errorf("ClientException", "no")})
	r.Sweep()
	if got := measured(r); got[metrics.SweepErrors] != 2 {
		t.Errorf("the metrics are %v", got)
	}
}
