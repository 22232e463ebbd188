package smoke

import (
	"fmt"
	"time"

	"github.com/cutover/cutover/internal/config"
)

// streak is the good rounds in a row that make a pass.
type streak struct {
	rounds int
	// span is the least time from the start of the first round to that of the last, and pace from one to the next.
	span, pace time.Duration
	// patient lets the span grow with the time that a task took to warm up.
	patient bool
}

const quickPace = 250 * time.Millisecond

var (
	// steady is the default. Quick checks get nine rounds, and slow ones still add little to a release.
	steady = streak{rounds: 5, span: 2 * time.Second, pace: quickPace, patient: true}
	// afterRelapse is for a check that has failed after it had passed. A task that warms up unevenly gets there, and
	// one that fails a tenth of its requests has a chance of 0.02% at each try.
	afterRelapse = streak{rounds: 20, span: 20 * time.Second, pace: quickPace}

	// A function is a test of its own, so its first word counts. After a failure it must say so three times.
	firstCall    = streak{rounds: 1, pace: time.Second}
	afterRefusal = streak{rounds: 3, pace: time.Second}
)

// streakOf is the streak that check_passes asks for.
func streakOf(passes int) streak {
	if passes == 0 {
		return steady
	}
	return streak{rounds: passes, span: time.Duration(passes-1) * time.Second, pace: time.Second}
}

// atLeast returns a streak that satisfies both.
func (s streak) atLeast(other streak) streak {
	return streak{rounds: max(s.rounds, other.rounds), span: max(s.span, other.span), pace: min(s.pace, other.pace)}
}

func (s streak) String() string {
	return fmt.Sprintf("%d or more over %s", s.rounds, config.Duration(s.span.Round(time.Second)))
}
