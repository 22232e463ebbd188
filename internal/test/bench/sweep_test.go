package bench

import (
	"strings"
	"time"

	"github.com/cutover/cutover/internal/sim/fakeaws/cloud"
)

// This file measures the cost of sweeping, and of pushing to, every service of an installation.

// round is the cost of the sweeps that the deploy and record functions needed to see every service.
type round struct {
	// cursors counts the writes that only store where a sweep left off.
	calls, writes, cursors int
	took                   time.Duration
}

// looks returns the reads after which a service counts as seen. No batch call can replace them.
func (a *account) looks() map[call]bool {
	reads := map[call]bool{}
	for _, s := range a.services {
		for _, read := range []call{{caller: deploy, operation: "DescribeImages"}, {caller: deploy, operation: "DescribeTaskDefinition"}, {caller: recorder, operation: "ListDeployments"}} {
			read.service = s.Service
			reads[read] = true
		}
	}
	return reads
}

// idleRound measures sweeps that find nothing new, starting at the first sweep's event.
func (a *account) idleRound() (r round) {
	unread := a.looks()
	var began time.Time
	count := func() {
		for _, c := range a.take() {
			if r.calls++; c.writes() {
				r.writes++
			}
			if c.writesCursor {
				r.cursors++
			}
			if read := (call{caller: c.caller, operation: c.operation, service: c.service}); unread[read] {
				delete(unread, read)
				r.took = c.received.Sub(began)
			}
		}
	}
	a.take()
	a.deliver(func(event cloud.Event) bool {
		if began.IsZero() {
			began = event.Time
		}
		return true
	})
	a.until("every service is seen", func() bool { count(); return len(unread) == 0 })
	a.deliver(noEvents)
	a.advance(time.Minute)
	count()
	return r
}

// burst is the result of pushing to every service at once.
type burst struct {
	// started is the time from the pushes until the last deployment was created.
	started     time.Duration
	deployments int
	// live counts the services whose record has the new image.
	live int
	// alarms names the alarms that fired.
	alarms []string
}

func (a *account) pushAll() (s burst) {
	alarms := a.watchAlarms()
	digests := map[string]string{}
	for _, service := range a.services {
		digests[service.Service] = a.push(service.Service, "latest")
	}
	pushed := time.Now()
	count := func() {
		for _, created := range filterCalls(a.take(), byOperation("CreateDeployment")) {
			s.deployments, s.started = s.deployments+1, created.received.Sub(pushed)
		}
	}
	a.until("all have started", func() bool { count(); return s.deployments >= len(a.services) })
	a.until("none runs", func() bool { return !a.Deploying() })
	// Four minutes is long enough for Lambda's last retries, and for a claim to expire.
	a.advance(4 * time.Minute)
	count()
	s.alarms = alarms.Fired()
	for service, digest := range digests {
		stored, err := a.Record(a.t.Context(), service)
		a.must(err)
		if strings.HasSuffix(stored.Images["app"], digest) {
			s.live++
		}
	}
	return s
}
