package cloud_test

import (
	"encoding/json"
	"regexp"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/cutover/cutover/internal/sim/fakeaws/cloud"
)

var start = time.Date(2026, 1, 2, 3, 4, 5, 0, time.UTC)

func TestTimersFireByTimeThenByCreation(t *testing.T) {
	c := cloud.New(start, 1, cloud.Facts{})
	var fired []string
	note := func(name string) func() {
		return func() { fired = append(fired, name+"@"+c.Now().Sub(start).String()) }
	}
	c.Lock()
	c.After(2*time.Second, note("second"))
	c.After(2*time.Second, note("third"))
	c.After(time.Second, func() { c.After(-time.Hour, note("first")) })
	c.After(time.Second, note("stopped")).Stop()
	c.After(3*time.Second, note("last"))
	c.After(4*time.Second, note("not due"))
	(*cloud.Timer)(nil).Stop()
	c.Unlock()

	c.Advance(3 * time.Second)

	if want := []string{"first@1s", "second@2s", "third@2s", "last@3s"}; !slices.Equal(fired, want) {
		t.Errorf("fired %v, want %v", fired, want)
	}
}

func TestClockStandsStillWhileWorkRuns(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := cloud.New(start, 1, cloud.Facts{})
		release := make(chan struct{})
		c.Lock()
		c.After(time.Second, func() { c.Go(func() { <-release }) })
		c.Unlock()

		go c.Advance(time.Minute)
		synctest.Wait()
		if got := c.Now().Sub(start); got != time.Second {
			t.Errorf("during the work the clock is at %s, want 1s", got)
		}
		close(release)
		synctest.Wait()
		if got := c.Now().Sub(start); got != time.Minute {
			t.Errorf("after the work the clock is at %s, want 1m", got)
		}
	})
}

func TestSeedReplays(t *testing.T) {
	uuid := func(seed uint64) string { return cloud.New(start, seed, cloud.Facts{}).UUID() }
	first, again, other := uuid(1), uuid(1), uuid(2)
	if first != again || first == other {
		t.Errorf("seeds 1, 1 and 2 gave %s, %s and %s", first, again, other)
	}
	if !regexp.MustCompile(`^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$`).MatchString(first) {
		t.Errorf("%s is not a UUID", first)
	}
}

func TestEverySubscriberGetsTheEnvelope(t *testing.T) {
	c := cloud.New(start.Add(700*time.Millisecond), 1, cloud.Facts{})
	c.Lock()
	defer c.Unlock()
	var got []string
	for range 2 {
		c.Subscribe(func(e cloud.Event) {
			raw, err := json.Marshal(e)
			if err != nil {
				t.Fatal(err)
			}
			got = append(got, string(raw))
		})
	}
	e := c.NewEvent("aws.ecr", "Push", nil, map[string]int{"n": 1})
	c.Emit(e)

	want := `{"version":"0","id":"` + e.ID + `","detail-type":"Push","source":"aws.ecr","account":"111122223333",` +
		`"time":"2026-01-02T03:04:05Z","region":"us-east-1","resources":[],"detail":{"n":1}}`
	if !slices.Equal(got, []string{want, want}) {
		t.Errorf("got %v, want twice %s", got, want)
	}
}
