package release

import (
	"testing"
	"time"
)

func TestOnlyAClearFailureStopsALaunch(t *testing.T) {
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
		launch Launch
		wait   time.Duration
		stop   bool
	}{
		"pending for ages":                     {launch: Launch{Wanted: 2, Placed: 2, LastPlaced: ago(time.Hour)}},
		"two failures":                         {launch: Launch{Wanted: 1, Failures: 2}},
		"three failures":                       {launch: Launch{Wanted: 1, Failures: 3}, stop: true},
		"pulls failed, and now it runs":        {launch: Launch{Wanted: 1, Placed: 1, Failures: 9, RunningSince: running(1, time.Second)}},
		"it crashed thrice, and runs for now":  {launch: Launch{Wanted: 1, Placed: 1, Failures: 3, LongestLife: time.Minute, RunningSince: running(1, time.Second)}},
		"it keeps crashing, and runs for now":  {launch: Launch{Wanted: 1, Placed: 1, Failures: 6, LongestLife: time.Minute, RunningSince: running(1, time.Second)}, stop: true},
		"it kept crashing, and now survives":   {launch: Launch{Wanted: 1, Placed: 1, Failures: 6, LongestLife: time.Minute, RunningSince: running(1, 2*time.Minute)}},
		"a few of fifty fail":                  {launch: Launch{Wanted: 50, Placed: 50, Failures: 10}},
		"half of fifty fail, and the rest run": {launch: Launch{Wanted: 50, Placed: 50, Failures: 25, RunningSince: running(25, time.Minute)}},
		"half of fifty fail, and none runs":    {launch: Launch{Wanted: 50, Placed: 25, Failures: 25}, stop: true},

		"the breaker counts failed starts":  {launch: Launch{Wanted: 1, Failures: 9, Unstarted: 7, Guarded: true}},
		"the breaker may miss exits":        {launch: Launch{Wanted: 1, Failures: 3, Guarded: true}, stop: true},
		"Spot took the task that survived":  {launch: Launch{Wanted: 1, Failures: 5, Disturbed: true}},
		"it came up, and crashes":           {launch: Launch{Wanted: 1, Failures: 3, Over: true}, stop: true},
		"it came up, and now pulls fail":    {launch: Launch{Wanted: 1, Failures: 4, Unstarted: 3, Over: true}},
		"it came up, and now finds no room": {launch: Launch{Wanted: 2, Over: true, NoRoom: "full", NoRoomSince: ago(time.Hour)}},

		"no room just now":            {launch: Launch{Wanted: 2, NoRoom: "full", NoRoomSince: ago(30 * time.Second)}},
		"no room for a minute":        {launch: Launch{Wanted: 2, NoRoom: "full", NoRoomSince: ago(time.Minute)}, stop: true},
		"no room, but asked to wait":  {launch: Launch{Wanted: 2, NoRoom: "full", NoRoomSince: ago(time.Minute)}, wait: 5 * time.Minute},
		"no room while it scales out": {launch: Launch{Wanted: 2, NoRoom: "full", NoRoomSince: ago(9 * time.Minute), Elastic: true}},
		"room comes bit by bit":       {launch: Launch{Wanted: 3, Placed: 2, LastPlaced: ago(time.Second), NoRoom: "full", NoRoomSince: ago(time.Hour)}},
		"room came":                   {launch: Launch{Wanted: 2, Placed: 2, NoRoom: "full", NoRoomSince: ago(time.Hour)}},
	} {
		if stop := c.launch.crashing(now) != nil || c.launch.cramped(now, c.wait) != nil; stop != c.stop {
			t.Errorf("%s: stop = %t", name, stop)
		}
	}
}
