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

// Alarms evaluates an installation's alarms as CloudWatch would, if they had been created when WatchAlarms was called.
type Alarms struct {
	sandbox *Sandbox
	since   time.Time

	mu sync.Mutex
	// written maps a metric's name to the times of its values.
	written map[string][]time.Time
}

// WatchAlarms collects the metrics that the functions log from now on. The alarms on missing data fire unless a value comes at
// once.
func (s *Sandbox) WatchAlarms() *Alarms {
	a := &Alarms{sandbox: s, since: s.Now(), written: map[string][]time.Time{}}
	s.WatchLogs(a.read)
	return a
}

// Reset acts as if the alarms were created again now. It keeps the metrics.
func (a *Alarms) Reset() { a.since = a.sandbox.Now() }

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

// Fired returns the ids of the alarms that have fired so far. CloudWatch evaluates an alarm each minute, over periods that end
// at that minute.
func (a *Alarms) Fired() (names []string) {
	now, dead := a.sandbox.Now(), a.sandbox.DeadLetters()
	a.mu.Lock()
	defer a.mu.Unlock()
	for _, alarm := range a.sandbox.Description().Alarms {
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
