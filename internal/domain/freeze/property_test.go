package freeze_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/cutover/cutover/internal/domain/freeze"
)

// The reference model counts in quarters of an hour. Every window boundary and clock change in these tests falls on a quarter.
const (
	quarter = 15 * time.Minute
	perDay  = 96
	perWeek = 7 * perDay
	// The model covers this many quarters before a clock change, and as many after it.
	ticks = 16 * perDay
)

// changes lists clock changes, including changes of half an hour, at midnight, and of a whole day.
var changes = []struct{ zone, at string }{
	{"UTC", "2028-12-31 00:00Z"},
	{"Europe/Berlin", "2026-03-29 01:00Z"}, {"Europe/Berlin", "2026-10-25 01:00Z"},
	{"America/New_York", "2026-03-08 07:00Z"}, {"America/New_York", "2026-11-01 06:00Z"},
	{"Australia/Lord_Howe", "2026-04-04 15:00Z"}, {"Australia/Lord_Howe", "2026-10-03 15:30Z"},
	{"America/Sao_Paulo", "2018-02-18 02:00Z"}, {"America/Sao_Paulo", "2018-11-04 03:00Z"},
	{"America/Havana", "2025-11-02 05:00Z"}, {"Pacific/Apia", "2011-12-30 10:00Z"},
	{"Asia/Kathmandu", "2026-01-01 00:00Z"},
}

// wallClockTicks returns a zone's wall-clock time at every tick, as quarters since 1970.
func wallClockTicks(t *rapid.T, name string, start time.Time) []int {
	zone, err := time.LoadLocation(name)
	if err != nil {
		t.Fatal(err)
	}
	wallClock := make([]int, 2*ticks)
	for i := range wallClock {
		l := start.Add(time.Duration(i) * quarter).In(zone)
		wallClock[i] = int(time.Date(l.Year(), l.Month(), l.Day(), l.Hour(), l.Minute(), 0, 0, time.UTC).Unix() / 900)
	}
	return wallClock
}

// drawWindow returns a window, and the ticks that it contains. Each occurrence runs from the first tick whose wall-clock time
// is at or after its start, to the last tick whose wall-clock time is before its end.
func drawWindow(t *rapid.T, zone string, start time.Time) (freeze.Window, []bool) {
	wallClock := wallClockTicks(t, zone, start)
	period := rapid.SampledFrom([]int{0, perDay, perWeek}).Draw(t, "period")
	near := rapid.OneOf(rapid.IntRange(-8, 8), rapid.IntRange(-3*perDay, 3*perDay))
	from, to := wallClock[ticks]+near.Draw(t, "from"), wallClock[ticks]+near.Draw(t, "to")
	occurrences := []int{0}
	if period == 0 {
		from, to = min(from, to), max(from, to)
	} else {
		to = from + ((to-from)%period+period)%period
		for shift := period; shift < ticks+2*perWeek; shift += period {
			occurrences = append(occurrences, shift, -shift)
		}
	}
	if to == from {
		to++
	}
	holds := make([]bool, len(wallClock))
	for _, shift := range occurrences {
		last := len(wallClock) - 1
		for last >= 0 && wallClock[last] >= to+shift {
			last--
		}
		begun := false
		for i := 0; i <= last; i++ {
			begun = begun || wallClock[i] >= from+shift
			holds[i] = holds[i] || begun
		}
	}
	layout := map[int]string{0: "2006-01-02T15:04", perDay: "15:04", perWeek: "Mon 15:04"}[period]
	text := func(quarters int) string { return time.Unix(int64(quarters)*900, 0).UTC().Format(layout) }
	t.Log(text(from), "to", text(to), "in", zone)
	return window(t, text(from), text(to), zone), holds
}

func TestUntilAgreesWithAWalkThroughTime(t *testing.T) {
	for _, change := range changes {
		t.Run(fmt.Sprint(change), rapid.MakeCheck(func(t *rapid.T) {
			start := at(t, change.at).Add(-ticks * quarter)
			var (
				windows []freeze.Window
				holds   [][]bool
			)
			for range rapid.IntRange(1, 3).Draw(t, "windows") {
				w, h := drawWindow(t, rapid.SampledFrom([]string{change.zone, change.zone, "UTC"}).Draw(t, "zone"), start)
				windows, holds = append(windows, w), append(holds, h)
			}
			covering := func(tick int) int { return slices.IndexFunc(holds, func(h []bool) bool { return h[tick] }) }
			tick := ticks + rapid.OneOf(rapid.IntRange(-8, 8), rapid.IntRange(-perWeek, perWeek)).Draw(t, "tick")
			now := start.Add(time.Duration(tick)*quarter + time.Duration(rapid.Int64Range(0, int64(quarter)-1).Draw(t, "within")))

			end, index, frozen := freeze.Until(windows, now)
			if index != covering(tick) || frozen != (index >= 0) {
				t.Fatalf("at %v: got window %d and %t, want window %d", now, index, frozen, covering(tick))
			}
			if other, _, _ := freeze.Until(rapid.Permutation(windows).Draw(t, "shuffled"), now); !other.Equal(end) {
				t.Fatalf("at %v: the end is %v or %v, by the windows' order", now, end, other)
			}
			for tick < 2*ticks && covering(tick) >= 0 {
				tick++
			}
			// A freeze that outlasts the modeled period may end at any time after it.
			if want := start.Add(time.Duration(tick) * quarter); frozen && (end.Before(want) || tick < 2*ticks && end.After(want)) {
				t.Fatalf("at %v: ends %v, want %v", now, end, want)
			}
		}))
	}
}
