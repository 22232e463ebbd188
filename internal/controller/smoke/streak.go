package smoke

import (
	"fmt"
	"time"

	"github.com/cutover/cutover/internal/config"
)

// streak is the run of consecutive good rounds that is needed to pass.
type streak struct {
	rounds int
	// span is the least time from the start of the first round to the start of the last. interval is the time from the start of
	// one round to the next.
	span, interval time.Duration
	// growsWithWarmUp lets the span grow with the time that a task took to warm up.
	growsWithWarmUp bool
}

const quickInterval = 250 * time.Millisecond

var (
	// defaultStreak gives fast checks nine rounds, while slow checks still add little time to a release.
	defaultStreak = streak{rounds: 5, span: 2 * time.Second, interval: quickInterval, growsWithWarmUp: true}
	// flakyStreak applies once a check has failed after passing. A task that warms up unevenly still completes it. A task that
	// fails a tenth of its requests has a chance of 0.02% at each attempt.
	flakyStreak = streak{rounds: 20, span: 20 * time.Second, interval: quickInterval}

	// A function is a complete test, so its first pass counts. After a failure it must pass three times in a row.
	functionStreak       = streak{rounds: 1, interval: time.Second}
	failedFunctionStreak = streak{rounds: 3, interval: time.Second}
)

// streakOf returns the streak that check_passes asks for.
func streakOf(passes int) streak {
	if passes == 0 {
		return defaultStreak
	}
	return streak{rounds: passes, span: time.Duration(passes-1) * time.Second, interval: time.Second}
}

// atLeast returns a streak that satisfies both s and other.
func (s streak) atLeast(other streak) streak {
	return streak{rounds: max(s.rounds, other.rounds), span: max(s.span, other.span), interval: min(s.interval, other.interval)}
}

func (s streak) String() string {
	return fmt.Sprintf("%d or more over %s", s.rounds, config.Duration(s.span.Round(time.Second)))
}
