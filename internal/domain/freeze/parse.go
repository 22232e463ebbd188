package freeze

import (
	"fmt"
	"strings"
	"time"
)

// Key is the config key of one of Parse's arguments.
type Key string

// These are the keys of a window in cutover.yaml.
const (
	KeyFrom     Key = "from"
	KeyTo       Key = "to"
	KeyTimeZone Key = "time_zone"
)

// Problem is what is wrong with one key. Message names the key, the cause and the fix.
type Problem struct {
	Key     Key
	Message string
}

// Error lists all that is wrong with a window.
type Error struct{ Problems []Problem }

// Error returns one line for each problem.
func (e *Error) Error() string {
	lines := make([]string, len(e.Problems))
	for i, p := range e.Problems {
		lines[i] = p.Message
	}
	return strings.Join(lines, "\n")
}

// Parse reads a window. from and to are both a time of day (22:00), a time of the week (fri 17:00) or a date (2026-12-24, or
// 2026-12-24 18:00). A day without a time is included in full. Any error is an *Error.
func Parse(from, to, zone string) (Window, error) {
	var (
		w        Window
		problems []Problem
	)
	record := func(key Key, err error) bool {
		if err != nil {
			problems = append(problems, Problem{key, err.Error()})
		}
		return err == nil
	}
	start, err := parseBoundary(KeyFrom, from)
	fromOK := record(KeyFrom, err)
	end, err := parseBoundary(KeyTo, to)
	if record(KeyTo, err) && fromOK {
		w, err = between(start, end)
		record(KeyTo, err)
	}
	w.zone, err = loadZone(strings.TrimSpace(zone))
	if record(KeyTimeZone, err); problems != nil {
		return Window{}, &Error{problems}
	}
	return w, nil
}

func between(from, to boundary) (Window, error) {
	if from.period != to.period {
		return Window{}, fmt.Errorf("to is %s, but from is %s; write both in the same form", to.form(), from.form())
	}
	w := Window{from: from.day.Add(from.clock), to: to.day.Add(to.clock), period: from.period}
	length := w.to.Sub(w.from)
	if w.period > 0 {
		length = (length + w.period) % w.period
		// A window from a day's start to a day's end, as in mon to sun, covers the whole period rather than nothing.
		if length == 0 && from.clock == 0 && to.clock == day {
			length = w.period
		}
		w.to = w.from.Add(length)
	}
	switch {
	case w.period == 0 && (length < 0 || length == 0 && to.clock == day && from.clock == 0):
		return Window{}, fmt.Errorf("to (%q) is before from (%q); swap them, or correct the date", to.text, from.text)
	case length == 0:
		return Window{}, fmt.Errorf("to (%q) is the same time as from, so the window is empty; write the time at which it ends", to.text)
	}
	return w, nil
}

// boundary is the start or the end of a window.
type boundary struct {
	text string
	// day is a midnight, stored as UTC. It is any day for a daily window, and any day with the right weekday for a weekly
	// window.
	day    time.Time
	clock  time.Duration
	period time.Duration
}

func (b boundary) form() string {
	switch b.period {
	case day:
		return "a time of day"
	case week:
		return "a day of the week"
	}
	return "a date"
}

// referenceSunday is the date on which repeating windows are based.
var referenceSunday = time.Date(2023, time.January, 1, 0, 0, 0, 0, time.UTC)

func parseBoundary(key Key, text string) (boundary, error) {
	const forms = "write a time of day (22:00), a time of the week (fri 17:00) or a date (2026-12-24, or 2026-12-24 18:00)"
	b := boundary{text: strings.Join(strings.Fields(text), " "), day: referenceSunday}
	if b.text == "" {
		return boundary{}, fmt.Errorf("%s is required; %s", key, forms)
	}
	lower := strings.ToLower(b.text)
	first, clock, timed := strings.Cut(lower, " ")
	if weekday, ok := parseWeekday(first); ok {
		b.day, b.period = referenceSunday.AddDate(0, 0, int(weekday)), week
	} else if len(first) > 4 && isDigits(first[:4]) && first[4] == '-' {
		if strings.Contains(first, "t") {
			first, clock, timed = strings.Cut(lower, "t")
		}
		var err error
		if b.day, err = time.Parse(time.DateOnly, first); err != nil {
			return boundary{}, fmt.Errorf("%s has %.80q, which is no date in the calendar; write year, month and day, as in 2026-12-04", key, first)
		}
	} else if hour, _, found := strings.Cut(first, ":"); found && isDigits(hour) {
		clock, timed, b.period = lower, true, day
	} else {
		return boundary{}, fmt.Errorf("%s is %.80q, which is no time, day or date; %s", key, b.text, forms)
	}
	var ok bool
	if timed {
		if b.clock, ok = parseClock(clock); !ok {
			return boundary{}, fmt.Errorf("%s has no valid time of day in %.80q; write hours and minutes from 00:00 to 24:00, with no seconds, am, pm or zone", key, b.text)
		}
	} else if key == KeyTo {
		b.clock = day
	}
	return b, nil
}

// parseWeekday accepts a weekday's name, or its first three or more letters, in lower case.
func parseWeekday(word string) (time.Weekday, bool) {
	for d := time.Sunday; d <= time.Saturday; d++ {
		if len(word) >= 3 && strings.HasPrefix(strings.ToLower(d.String()), word) {
			return d, true
		}
	}
	return 0, false
}

func parseClock(text string) (time.Duration, bool) {
	if text == "24:00" {
		return day, true
	}
	t, err := time.Parse("15:04", text)
	return time.Duration(t.Hour())*time.Hour + time.Duration(t.Minute())*time.Minute, err == nil
}

func isDigits(text string) bool { return text != "" && strings.Trim(text, "0123456789") == "" }
