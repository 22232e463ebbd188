// Package freeze parses the windows of time in which no release starts, and says when they end.
package freeze

import "time"

const (
	day  = 24 * time.Hour
	week = 7 * day

	// maxHops ends the search for a freeze's end if the windows cover all time.
	maxHops = 400
)

// Window is a span of wall-clock time in one zone: daily, weekly or dated. It includes its start, and not its end.
//
// If a clock change skips the start or the end, the moment of the change is used. If the clocks show that time twice,
// the window starts at the first occurrence and ends at the second. The zero Window contains no time.
type Window struct {
	// from and to are wall-clock times in the zone, stored as if they were UTC. For a window that repeats, they are any one
	// occurrence.
	from, to time.Time
	// period is zero for a dated window.
	period time.Duration
	zone   *time.Location
}

// Until reports whether any window contains now. If so, index is the first such window, and end is the next moment
// that is in no window, given in that window's zone. If not, index is -1.
//
// It follows at most 400 windows that overlap or touch. Beyond that, end is only a time at which to ask again.
func Until(windows []Window, now time.Time) (end time.Time, index int, frozen bool) {
	end, index = latestEnd(windows, now)
	if index < 0 {
		return time.Time{}, -1, false
	}
	for range maxHops {
		next, covering := latestEnd(windows, end)
		if covering < 0 {
			break
		}
		end = next
	}
	return end.In(windows[index].zone), index, true
}

// latestEnd returns the latest end among the windows that contain t, and the index of the first such window, or -1.
func latestEnd(windows []Window, t time.Time) (end time.Time, index int) {
	end, index = t, -1
	for i, w := range windows {
		own := w.end(t)
		if index < 0 && own.After(t) {
			index = i
		}
		if own.After(end) {
			end = own
		}
	}
	return end, index
}

// end returns the end of the occurrence that contains t, or t if no occurrence does.
func (w Window) end(t time.Time) time.Time {
	if w.zone == nil {
		return t
	}
	starts := []time.Time{w.from}
	if w.period > 0 {
		wallClock := t.UTC().Add(offset(t, w.zone))
		phase := w.from.Sub(w.from.Truncate(w.period))
		last := wallClock.Add(-phase).Truncate(w.period).Add(phase)
		// After clocks are set back, the next occurrence may have begun, or the previous occurrence may not have ended.
		starts = []time.Time{last.Add(w.period), last, last.Add(-w.period)}
	}
	for _, from := range starts {
		to := w.to
		if w.period > 0 {
			to = from.Add(w.to.Sub(w.from))
		}
		if start, _ := instantsOf(from, w.zone); !start.After(t) {
			if _, end := instantsOf(to, w.zone); end.After(t) {
				return end
			}
		}
	}
	return t
}
