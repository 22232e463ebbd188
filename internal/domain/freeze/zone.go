package freeze

import (
	"errors"
	"fmt"
	"sort"
	"strings"
	"sync"
	"time"
	_ "time/tzdata" // Lambda's runtime and Windows may have no zone files
)

const zoneAdvice = "write a name such as Europe/Berlin or America/New_York, with its capitals, or UTC"

// zones caches each *time.Location by name. Otherwise a zone in the config's defaults would be read from disk once for every
// service.
var zones sync.Map

func loadZone(name string) (*time.Location, error) {
	if zone, ok := zones.Load(name); ok {
		return zone.(*time.Location), nil
	}
	switch {
	case name == "":
		return nil, errors.New("time_zone is required; " + zoneAdvice)
	case strings.EqualFold(name, "Local"):
		return nil, fmt.Errorf("time_zone %q differs from one machine to the next; %s", name, zoneAdvice)
	}
	zone, err := time.LoadLocation(name)
	if err != nil || !portable(name) {
		return nil, fmt.Errorf("time_zone %.80q is not a known zone; %s", name, zoneAdvice)
	}
	zones.Store(name, zone)
	return zone, nil
}

// portable returns false for names that only some machines load: localtime, right/UTC, or europe/berlin on macOS.
func portable(name string) bool {
	for part := range strings.SplitSeq(name, "/") {
		if part == "" || part[0] < 'A' || part[0] > 'Z' {
			return false
		}
	}
	return true
}

func offset(t time.Time, zone *time.Location) time.Duration {
	_, seconds := t.In(zone).Zone()
	return time.Duration(seconds) * time.Second
}

// instantsOf returns the first and last instants at which a zone's clocks reach a wall-clock time, which is given as if it were
// UTC. time.Date can't be used: around a clock change, it does not say which instant it returns.
func instantsOf(wallClock time.Time, zone *time.Location) (first, last time.Time) {
	before, after := offset(wallClock.Add(-day), zone), offset(wallClock.Add(day), zone)
	byOld, byNew := wallClock.Add(-before), wallClock.Add(-after)
	if before == after {
		return byOld, byOld
	}
	switch oldOK, newOK := offset(byOld, zone) == before, offset(byNew, zone) == after; {
	case oldOK && newOK:
		if offset(byNew.Add(-time.Second), zone) == before {
			// The clocks are set back to exactly this time, so they never again show an earlier time.
			return byOld, byOld
		}
		return byOld, byNew
	case oldOK:
		return byOld, byOld
	case newOK:
		return byNew, byNew
	}
	second := func(n int) time.Time { return byNew.Add(time.Duration(n) * time.Second) }
	jump := second(sort.Search(int(byOld.Sub(byNew).Seconds()), func(n int) bool { return offset(second(n), zone) == after }))
	return jump, jump
}
