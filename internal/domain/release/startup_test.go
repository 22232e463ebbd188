package release

import (
	"testing"
	"time"
)

func TestOnlyAClearFailureOfTaskStartupStopsADeployment(t *testing.T) {
	now := time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)
	ago := func(d time.Duration) time.Time { return now.Add(-d) }
	running := func(n int, age time.Duration) []time.Time {
		since := make([]time.Time, n)
		for i := range since {
			since[i] = ago(age)
		}
		return since
	}
	for name, c := range map[string]struct {
		startup TaskStartup
		wait    time.Duration
		stop    bool
	}{
		"pending for ages":                     {startup: TaskStartup{Desired: 2, Placed: 2, LastPlaced: ago(time.Hour)}},
		"two failures":                         {startup: TaskStartup{Desired: 1, Failures: 2}},
		"three failures":                       {startup: TaskStartup{Desired: 1, Failures: 3}, stop: true},
		"pulls failed, and now it runs":        {startup: TaskStartup{Desired: 1, Placed: 1, Failures: 9, RunningSince: running(1, time.Second)}},
		"it crashed thrice, and runs for now":  {startup: TaskStartup{Desired: 1, Placed: 1, Failures: 3, LongestLife: time.Minute, RunningSince: running(1, time.Second)}},
		"it keeps crashing, and runs for now":  {startup: TaskStartup{Desired: 1, Placed: 1, Failures: 6, LongestLife: time.Minute, RunningSince: running(1, time.Second)}, stop: true},
		"it kept crashing, and now survives":   {startup: TaskStartup{Desired: 1, Placed: 1, Failures: 6, LongestLife: time.Minute, RunningSince: running(1, 2*time.Minute)}},
		"a few of fifty fail":                  {startup: TaskStartup{Desired: 50, Placed: 50, Failures: 10}},
		"half of fifty fail, and the rest run": {startup: TaskStartup{Desired: 50, Placed: 50, Failures: 25, RunningSince: running(25, time.Minute)}},
		"half of fifty fail, and none runs":    {startup: TaskStartup{Desired: 50, Placed: 25, Failures: 25}, stop: true},

		"the breaker counts failed starts":  {startup: TaskStartup{Desired: 1, Failures: 9, FailedToStart: 7, HasCircuitBreaker: true}},
		"the breaker may miss exits":        {startup: TaskStartup{Desired: 1, Failures: 3, HasCircuitBreaker: true}, stop: true},
		"Spot took the task that survived":  {startup: TaskStartup{Desired: 1, Failures: 5, Interrupted: true}},
		"it came up, and crashes":           {startup: TaskStartup{Desired: 1, Failures: 3, Complete: true}, stop: true},
		"it came up, and now pulls fail":    {startup: TaskStartup{Desired: 1, Failures: 4, FailedToStart: 3, Complete: true}},
		"it came up, and now finds no room": {startup: TaskStartup{Desired: 2, Complete: true, PlacementError: "full", PlacementErrorSince: ago(time.Hour)}},

		"no room just now":            {startup: TaskStartup{Desired: 2, PlacementError: "full", PlacementErrorSince: ago(30 * time.Second)}},
		"no room for a minute":        {startup: TaskStartup{Desired: 2, PlacementError: "full", PlacementErrorSince: ago(time.Minute)}, stop: true},
		"no room, but asked to wait":  {startup: TaskStartup{Desired: 2, PlacementError: "full", PlacementErrorSince: ago(time.Minute)}, wait: 5 * time.Minute},
		"no room while it scales out": {startup: TaskStartup{Desired: 2, PlacementError: "full", PlacementErrorSince: ago(9 * time.Minute), CanAddCapacity: true}},
		"room comes bit by bit":       {startup: TaskStartup{Desired: 3, Placed: 2, LastPlaced: ago(time.Second), PlacementError: "full", PlacementErrorSince: ago(time.Hour)}},
		"room came":                   {startup: TaskStartup{Desired: 2, Placed: 2, PlacementError: "full", PlacementErrorSince: ago(time.Hour)}},
	} {
		if stop := c.startup.crashing(now) != nil || c.startup.outOfCapacity(now, c.wait) != nil; stop != c.stop {
			t.Errorf("%s: stop = %t", name, stop)
		}
	}
}
