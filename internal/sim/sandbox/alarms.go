package sandbox

import (
	"encoding/json"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/cutover/cutover/internal/install/stack"
	"github.com/cutover/cutover/internal/sim/fakeaws/lambda"
)

// Alarms plays CloudWatch for an installation's alarms, as if they had been created when the watch began.
type Alarms struct {
	box   *Sandbox
	since time.Time

	mu sync.Mutex
	// written has the times of each metric's values.
	written map[string][]time.Time
}

// WatchAlarms reads the metrics that the functions log from now on. The alarms on silence ring unless a value comes at once.
func (s *Sandbox) WatchAlarms() *Alarms {
	a := &Alarms{box: s, since: s.Now(), written: map[string][]time.Time{}}
	s.WatchLogs(a.read)
	return a
}

// Reset has the alarms created anew, and keeps the metrics.
func (a *Alarms) Reset() { a.since = a.box.Now() }

func (a *Alarms) read(line lambda.Line) {
	var embedded struct {
		AWS struct {
			CloudWatchMetrics []struct{ Metrics []struct{ Name string } }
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
	for _, alarm := range a.box.Description().Alarms {
		onQueue := alarm.Metric.Dimension == stack.QueueDimension
		fired := onQueue && len(dead) > 0
		for at := now; !onQueue && !fired && !at.Before(a.since); at = at.Add(-time.Minute) {
			fired = a.firesAt(alarm, at)
		}
		if fired {
			names = append(names, alarm.ID)
		}
	}
	return names
}

func (a *Alarms) firesAt(alarm stack.Alarm, end time.Time) bool {
	for range alarm.Periods {
		start := end.Add(-alarm.Metric.Period.Duration())
		if slices.ContainsFunc(a.written[alarm.Metric.Name], func(at time.Time) bool { return at.After(start) && !at.After(end) }) == alarm.OnMissingData {
			return false
		}
		end = start
	}
	return true
}
