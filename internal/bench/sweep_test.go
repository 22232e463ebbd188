package bench

import (
	"slices"
	"strings"
	"time"

	"github.com/cutover/cutover/internal/sim/cloud"
	"github.com/cutover/cutover/internal/sim/gateway"
	"github.com/cutover/cutover/internal/sim/wire"
)

// What a whole fleet costs.

// round is the sweeps that it took both functions to see every service.
type round struct {
	// calls leaves out the cursors of sweeps that ran short of time, which writes doesn't.
	calls, writes int
	took          time.Duration
}

// idleRound measures sweeps that find nothing new, from the first one's event.
func (a *account) idleRound() round {
	// Deploy has seen a service once it has read its repository, and record once it has listed its deployments.
	unseen := make(chan map[[2]string]bool, 1)
	left := map[[2]string]bool{}
	for _, service := range a.services {
		left[[2]string{deploy, service.Service}], left[[2]string{recorder, service.Service}] = true, true
	}
	unseen <- left
	var last time.Time
	remove := a.Intercept(func(c *wire.Call) gateway.Fault {
		if i := strings.Index(string(c.Body), "api-"); i >= 0 && slices.Contains([]string{"DescribeImages", "ListDeployments"}, c.Operation) {
			left := <-unseen
			if key := [2]string{c.Caller, string(c.Body[i : i+len("api-000")])}; left[key] {
				delete(left, key)
				last = time.Now()
			}
			unseen <- left
		}
		return gateway.Fault{}
	})
	defer remove()
	var began time.Time
	a.take()
	a.deliver(func(event cloud.Event) bool {
		if began.IsZero() {
			began = event.Time
		}
		return true
	})
	a.until("every service is seen", func() bool { left := <-unseen; unseen <- left; return len(left) == 0 })
	a.deliver(none)
	a.pass(time.Minute)
	calls := only(a.take(), func(c call) bool { return c.received.Before(last.Add(time.Second)) || c.writes() })
	return round{len(calls), len(only(calls, call.writes)), last.Sub(began)}
}

// stampede is every service being pushed to at once.
type stampede struct {
	// started is when the last deployment was created.
	started     time.Duration
	deployments int
	// live counts the services whose record has the new image.
	live int
}

func (a *account) pushAll() (s stampede) {
	a.deliver(all)
	digests := map[string]string{}
	for _, service := range a.services {
		digests[service.Service] = a.push(service.Service, "latest")
	}
	pushed := time.Now()
	count := func() {
		for _, created := range only(a.take(), of("CreateDeployment")) {
			s.deployments, s.started = s.deployments+1, created.received.Sub(pushed)
		}
	}
	a.until("all have started", func() bool { count(); return s.deployments >= len(a.services) })
	a.until("none runs", func() bool { return !a.Deploying() })
	// Long enough for Lambda's last retries, and for a claim to expire.
	a.pass(4 * time.Minute)
	count()
	for service, digest := range digests {
		stored, err := a.Record(a.t.Context(), service)
		a.must(err)
		if strings.HasSuffix(stored.Images["app"], digest) {
			s.live++
		}
	}
	return s
}
