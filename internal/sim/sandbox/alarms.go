package sandbox

import (
	"encoding/json"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/cutover/cutover/internal/lib/metrics"
	"github.com/cutover/cutover/internal/sim/fakeaws/lambda"
)

// Alarms plays CloudWatch for an installation's alarms, as if they had been created when the watch began.
type Alarms struct {
	box   *Sandbox
	since time.Time

	mu sync.Mutex
	// written has the times of each metric's values.
	written map[metrics.Name][]time.Time
}

// WatchAlarms reads the metrics that the functions log from now on. The alarms on silence ring unless a value comes at once.
func (s *Sandbox) WatchAlarms() *Alarms {
	a := &Alarms{box: s, since: s.Now(), written: map[metrics.Name][]time.Time{}}
	s.WatchLogs(a.read)
	return a
}

// Reset has the alarms created anew, and keeps the metrics.
func (a *Alarms) Reset() { a.since = a.box.Now() }

func (a *Alarms) read(line lambda.Line) {
	var embedded struct {
		AWS struct {
			CloudWatchMetrics []struct{ Metrics []struct{ Name metrics.Name } }
		} `json:"_aws"`
	}
	if !strings.Contains(line.Text, `"_aws"`) || json.Unmarshal([]byte(line.Text), &embedded) != nil {
		return
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	for _, directive := range embedded.AWS.CloudWatchMetrics {
		for _, metric := range directive.Metrics {
			a.written[metric.Name] = append(a.written[metric.Name], line.At)
		}
	}
}

// Fired names the alarms that have rung so far. CloudWatch evaluates them each minute, over periods that end then.
func (a *Alarms) Fired() (names []string) {
	now, dead := a.box.Now(), a.box.DeadLetters()
	a.mu.Lock()
	defer a.mu.Unlock()
	for _, alarm := range metrics.Alarms {
		rung := alarm.Metric == "" && len(dead) > 0
		for at := now; alarm.Metric != "" && !rung && !at.Before(a.since); at = at.Add(-time.Minute) {
			rung = a.rings(alarm, at)
		}
		if rung {
			names = append(names, alarm.Name)
		}
	}
	return names
}

func (a *Alarms) rings(alarm metrics.Alarm, end time.Time) bool {
	for range alarm.Periods {
		start := end.Add(-metrics.AlarmPeriod)
		if slices.ContainsFunc(a.written[alarm.Metric], func(at time.Time) bool { return at.After(start) && !at.After(end) }) == alarm.OnMissingData {
			return false
		}
		end = start
	}
	return true
}
