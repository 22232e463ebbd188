package hook_test

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"testing"
	"time"
)

var oddsRuns = flag.Int("runs", 20, "how many seeded runs each case of TestOdds makes on each way to the tasks")

func oneBadAmong(n int) func(*fleet, *rand.Rand) {
	return func(f *fleet, chance *rand.Rand) {
		f.members = healthy(n)
		f.members[chance.IntN(n)].failing = 1
	}
}

// churning is a healthy image that warms up for anything up to a minute. Meanwhile, and for a minute more, tasks are
// taken, added and scaled in. A new one takes up to a minute to start.
func churning(f *fleet, chance *rand.Rand) {
	upTo := func(d time.Duration) time.Duration { return time.Duration(chance.Int64N(int64(d) + 1)) }
	n, warmUp := []int{2, 10, 50}[chance.IntN(3)], upTo(time.Minute)
	f.members = healthy(n)
	for i := range f.members {
		// The tasks did not all start at the same moment.
		f.members[i].warm = warmUp - upTo(10*time.Second)
	}
	for i := range 1 + chance.IntN(2) {
		f.take(i, upTo(2*time.Minute), upTo(time.Minute), warmUp)
	}
	for range 1 + chance.IntN(2) {
		f.add(upTo(2*time.Minute)-5*time.Second, upTo(time.Minute), warmUp)
	}
	if n > 2 {
		f.members[2].dies, f.members[2].surplus = upTo(2*time.Minute), true
	}
}

// TestOdds prints the table of docs/checks.md, given -v and -runs 1000.
func TestOdds(t *testing.T) {
	for _, c := range []struct {
		name  string
		build func(*fleet, *rand.Rand)
		// least and most bound the percentage that passes.
		least, most int
	}{
		{"One bad task among 2", oneBadAmong(2), 0, 1},
		{"One bad task among 10", oneBadAmong(10), 0, 1},
		{"One bad task among 50", oneBadAmong(50), 0, 1},
		{"Two tasks that fail half of their requests", func(f *fleet, _ *rand.Rand) {
			f.members = []member{{dies: never, failing: 0.5}, {dies: never, failing: 0.5}}
		}, 0, 2},
		{"A healthy image that warms up for 0 to 60 s, while tasks are added and taken", churning, 100, 100},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			row := "| " + c.name
			for _, listener := range []bool{false, true} {
				passed := 0
				for seed := range uint64(*oddsRuns) {
					chance := rand.New(rand.NewPCG(seed, 0))
					f := &fleet{listener: listener, lag: time.Duration(chance.IntN(31)) * time.Second}
					c.build(f, chance)
					if report := f.check(t, seed); report.Passed {
						passed++
					} else if c.least == 100 {
						t.Errorf("seed %d: after %s, %s", seed, f.took, report.Reason.Text)
					}
				}
				if 100*passed < c.least**oddsRuns || 100*passed > c.most**oddsRuns {
					t.Errorf("with listener %t, %d of %d runs passed", listener, passed, *oddsRuns)
				}
				row += fmt.Sprint(" | ", passed)
			}
			t.Log(row + " |")
		})
	}
}
