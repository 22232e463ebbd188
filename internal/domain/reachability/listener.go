package reachability

import (
	"cmp"
	"slices"
	"time"

	"github.com/cutover/cutover/internal/config"
	"github.com/cutover/cutover/internal/domain/routing"
	"github.com/cutover/cutover/internal/install"
)

// directFix returns the fix that always works: sending the checks straight to the tasks.
func (s Setup) directFix() string {
	if s.HasNetwork {
		return "remove check_via, so that the checks go straight to the tasks"
	}
	return "add network to cutover.yaml or apply terraform/network, so that the checks go straight to the tasks"
}

// throughListener points a call at the attachment's test listener, or returns why the listener can't be used.
func (p planner) throughListener(call *Call, a *Attachment) *Problem {
	direct := p.directFix()
	switch {
	case p.InPlace:
		return problem(direct, "a rolling update has no test listener for the checks to go through")
	case len(p.Attachments) == 0 || a != nil && a.Test == nil && len(p.Attachments) == 1:
		return problem("give the service one, or "+direct, "the service has no test listener for the checks to go through")
	case a == nil:
		return problem(direct, "the check %q goes to port %d, which no test listener leads to", call.Label(), call.To.Number)
	case a.Test == nil:
		return problem("give it a test rule, or "+direct, "the target group %s has no test listener for its check to go through", routing.GroupName(p.groupOf(a).ARN))
	}
	test, group := a.Test, p.groupOf(a)
	switch {
	case test.Internal && !p.HasNetwork:
		return problem("add network to cutover.yaml, or apply terraform/network", "the test listener's load balancer is internal, and the service has no network")
	case call.To.OnHost && call.To.Number != a.Port:
		return problem("give the service checks of its own, or "+direct,
			"the health check of %s is on port %d, which the test listener doesn't lead to", routing.GroupName(group.ARN), call.To.Number)
	case test.Protocol == "UDP":
		return problem(direct, "the test listener takes only UDP")
	case test.MutualTLS:
		return problem(direct, "the test listener demands a client certificate, which the hook doesn't have")
	case test.isNLB():
	case call.Protocol == TCP:
		return problem("write a request in its place, or "+direct, "the check %q would connect only to the load balancer, which accepts whether or not a task does", call.Label())
	case call.Protocol == GRPC && cmp.Or(group.Version, "HTTP1") == "HTTP1":
		return problem("set the target groups' protocol_version to GRPC, or "+direct, "the check %q needs HTTP/2, and the load balancer speaks HTTP/1.1 to the tasks", call.Label())
	case call.Protocol != GRPC && group.Version == "GRPC":
		return problem("write a grpc check in its place, or "+direct, "the load balancer sends only gRPC calls to the tasks, and the check %q is none", call.Label())
	}

	call.Test = test
	// A TCP listener passes the task's own TLS through. Any other listener terminates TLS.
	if test.Protocol != "TCP" && test.Protocol != "TCP_UDP" {
		call.TLS = isTLS(test.Protocol)
	}
	if problem := test.adaptToOwnRule(call); problem != nil {
		problem.Fix += ", or " + direct
		return problem
	}
	return p.requireTLS(call)
}

// requireTLS keeps secrets and captures from crossing the internet unencrypted, or going to a server that is not verified.
func (p planner) requireTLS(call *Call) *Problem {
	if call.Protocol == TCP {
		call.Verify = false
		return nil
	}
	if p.confidential && !call.Test.Internal {
		if !call.TLS {
			return problem("make the test listener HTTPS, or "+p.directFix(), "the checks use a secret or a capture, which would cross the internet-facing test listener in the clear")
		}
		call.Verify = true
	}
	// No public authority signs a certificate for a load balancer's own DNS name.
	if trust := *cmp.Or(p.Service.CheckTLS, &config.CheckTLS{}); call.TLS && call.Verify && call.Host == "" && trust == (config.CheckTLS{}) {
		return problem("set check_tls.server_name to a name that it covers", "the test listener's certificate must be verified, and the check %q has no host to verify it for", call.Label())
	}
	return nil
}

const (
	// ListenerRounds is the fewest rounds through a listener. Each round sends every check once for each task, so a load
	// balancer that picks tasks at random misses a bad task in all rounds with a chance under e^-8, or 0.04%.
	ListenerRounds = 8
	// Concurrency bounds the requests in flight.
	Concurrency = 64
	// typicalRequestTime allows for a new connection and its TLS handshake.
	typicalRequestTime = 250 * time.Millisecond
)

// tooManyRequests returns a problem if the service is so large that the requests needed to find one bad task don't fit in the
// time limit.
func (p planner) tooManyRequests(calls []Call) *Problem {
	if !slices.ContainsFunc(calls, func(c Call) bool { return c.Test != nil }) {
		return nil
	}
	rounds := max(ListenerRounds, p.Service.CheckPasses)
	waves := (p.Tasks + Concurrency - 1) / Concurrency
	needed := time.Duration(rounds*waves*len(calls)) * typicalRequestTime
	lag := max(p.Lag(config.BeforeShift), p.Lag(config.AfterShift))
	if allowed := install.MaxCheckTime(p.Service, p.GracePeriod, lag) - lag; needed > allowed {
		return problem("raise check_timeout, keep fewer checks, or "+p.directFix(),
			"finding one bad task among %d takes %d requests through the test listener, or about %s, and the checks have %s",
			p.Tasks, rounds*p.Tasks*len(calls), config.Duration(needed.Round(time.Second)), config.Duration(allowed))
	}
	return nil
}
