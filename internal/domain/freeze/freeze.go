// Package freeze reads the windows of time in which no release starts, and says when they end.
package freeze

import "time"

const (
	day  = 24 * time.Hour
	week = 7 * day

	// maxHops ends the search where windows cover all time.
	maxHops = 400
)

// Window is a span on the clocks of one time zone: daily, weekly or dated. It includes its start, and not its end.
//
// Where clocks skip an edge's time, the edge is the moment that they jump. Where they show it twice, the window
// starts at the first and ends at the second. The zero Window holds no time.
type Window struct {
	// from and to are what the zone's clocks show, held as UTC. For a window that repeats, they are any one occurrence.
	from, to time.Time
	// period is zero for a dated window.
	period time.Duration
	zone   *time.Location
}

// Until reports whether a window holds now. If so, index is the first that does, and end is the next moment that none
// does, in that window's zone. If not, index is -1.
//
// It follows windows that overlap or touch 400 times at most. Past that, end is only a time to ask again.
func Until(windows []Window, now time.Time) (end time.Time, index int, frozen bool) {
	end, index = reach(windows, now)
	if index < 0 {
		return time.Time{}, -1, false
	}
	for range maxHops {
		next, holder := reach(windows, end)
		if holder < 0 {
			break
		}
		end = next
	}
	return end.In(windows[index].zone), index, true
}

// reach returns the latest end among the windows that hold t, and the first of them, or -1.
func reach(windows []Window, t time.Time) (end time.Time, index int) {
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

// end returns the end of the occurrence that holds t, or t if none does.
func (w Window) end(t time.Time) time.Time {
	if w.zone == nil {
		return t
	}
	starts := []time.Time{w.from}
	if w.period > 0 {
		shown := t.UTC().Add(offset(t, w.zone))
		phase := w.from.Sub(w.from.Truncate(w.period))
		last := shown.Add(-phase).Truncate(w.period).Add(phase)
		// Once clocks are set back, the next occurrence may have begun, or the one before not yet ended.
		starts = []time.Time{last.Add(w.period), last, last.Add(-w.period)}
	}
	for _, from := range starts {
		to := w.to
		if w.period > 0 {
			to = from.Add(w.to.Sub(w.from))
		}
		if start, _ := moments(from, w.zone); !start.After(t) {
			if _, end := moments(to, w.zone); end.After(t) {
				return end
			}
		}
	}
	return t
}
