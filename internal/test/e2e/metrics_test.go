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

// metricSums reads the embedded metrics in the functions' logs as CloudWatch would, and sums them by name.
func metricSums(h *harness.Harness) map[metrics.Name]float64 {
	sums := map[metrics.Name]float64{}
	for _, line := range h.Log() {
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
		h.Must(json.Unmarshal([]byte(line.Text), &embedded))
		h.Must(json.Unmarshal([]byte(line.Text), &values))
		for _, directive := range embedded.AWS.CloudWatchMetrics {
			if directive.Namespace != "cutover" || embedded.Installation != "cutover" || embedded.AWS.Timestamp == 0 {
				h.T.Errorf("the metric's line is %s", line.Text)
			}
			for _, metric := range directive.Metrics {
				var value float64
				h.Must(json.Unmarshal(values[metric.Name], &value))
				sums[metric.Name] += value
			}
		}
	}
	return sums
}

func TestReleasesAndSweepErrorsAreMeasured(t *testing.T) {
	h, api := installed(t, fixtures.Spec{}, harness.Settings+harness.Checks)
	for _, push := range []func(string){api.Push, api.PushBroken} {
		push("next")
		h.AdvanceUntilIdle()
	}
	got := metricSums(h)
	if got[metrics.Started] != 2 || got[metrics.Succeeded] != 1 || got[metrics.Failed] != 1 || got[metrics.PushToLive] < 20 || got[metrics.PushToLive] > 60 ||
		got[metrics.DeploySweeps] == 0 || got[metrics.RecordSweeps] != got[metrics.DeploySweeps] || got[metrics.Stuck]+got[metrics.Mismatch] != 0 {
		t.Errorf("the metrics are %v", got)
	}

	// A sweep that can't read ECS must report an error. Otherwise it would look like a sweep that found nothing wrong.
	h.ExpectErrors()
	breakCalls(h, "DescribeServices", gateway.Fault{Refuse: wire.Errorf("ClientException", "no")})
	h.Sweep()
	if got := metricSums(h); got[metrics.SweepErrors] != 2 {
		t.Errorf("the metrics are %v", got)
	}
}
