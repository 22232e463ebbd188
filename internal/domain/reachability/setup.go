// Package reachability works out the route that each check takes to a service's new tasks, or why there is no route. It does no
// I/O. The hook follows its plan, and doctor and a release's preflight report its problems, so the three can't disagree.
package reachability

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/cutover/cutover/internal/config"
	"github.com/cutover/cutover/internal/domain/reason"
	"github.com/cutover/cutover/internal/domain/routing"
	"github.com/cutover/cutover/internal/install"
)

// Setup holds everything that decides the checks' routes.
type Setup struct {
	Service    config.Service
	HasNetwork bool
	// Attachments has an entry for each target group that a task joins. A check without a port uses the first entry.
	Attachments []Attachment
	// InPlace is set for a rolling update or an instance refresh, which has no test traffic and no traffic shift.
	InPlace bool
	// Tasks is the desired count, and GracePeriod is the health check grace period.
	Tasks       int
	GracePeriod time.Duration

	// Ports holds the ports that the new tasks' containers map. With Bridge, no other port can be reached.
	Ports  []int
	Bridge bool
	// FixedPorts has the mappings whose host port is not left to Docker.
	FixedPorts []Mapping
}

// Mapping maps a port of the host to a container's port.
type Mapping struct {
	Container      string
	Port, HostPort int
}

// Direct returns the setup for checks that run outside a deployment, and go straight to the port of one target group.
func Direct(service config.Service, group TargetGroup) Setup {
	service.CheckVia = config.ViaTasks
	return Setup{Service: service, HasNetwork: true, Tasks: 1, Attachments: []Attachment{{Groups: []TargetGroup{group}, Port: group.Port}}}
}

// OfInstances returns the setup for the instances of an Auto Scaling group that is attached to the target groups.
func OfInstances(service config.Service, groups []TargetGroup, grace time.Duration) Setup {
	s := Setup{Service: service, InPlace: true, Tasks: 1, GracePeriod: grace}
	for _, group := range slices.SortedFunc(slices.Values(groups), func(a, b TargetGroup) int { return strings.Compare(a.ARN, b.ARN) }) {
		s.Attachments = append(s.Attachments, Attachment{Groups: []TargetGroup{group}, Port: group.Port})
	}
	port := service.ASG.Port
	switch i := slices.IndexFunc(s.Attachments, func(a Attachment) bool { return a.Port == port }); {
	case port == 0:
	case len(groups) == 0:
		s.Ports = []int{port}
	case i >= 0:
		s.Attachments[0], s.Attachments[i] = s.Attachments[i], s.Attachments[0]
	default:
		s.Attachments[0].Port = port
	}
	return s
}

// Attachment ties a port of each task to a target group.
type Attachment struct {
	// Groups holds the new tasks' target group. Before a deployment starts, it holds both groups of a blue/green pair.
	Groups    []TargetGroup
	Container string
	Port      int
	// Test is nil if there is no test listener, or if the checks don't go through it.
	Test *TestRoute
}

// TargetGroup is how a load balancer reaches and checks a group's targets.
type TargetGroup struct {
	ARN, Protocol, TargetType string
	// Version is HTTP1, HTTP2 or GRPC, and is empty behind a Network Load Balancer.
	Version string
	Port    int
	Health  HealthCheck
}

// HealthCheck is a target group's health check. A zero Port means the traffic port. The Matcher of a gRPC target group holds
// gRPC status codes.
type HealthCheck struct {
	Protocol, Path, Matcher string
	Port                    int
}

// Listener is where a load balancer takes requests.
type Listener struct {
	Host string
	Port int
	// Protocol is the listener's protocol, such as HTTPS or TCP.
	Protocol string
	// Internal is set if only the VPC can reach the listener. MutualTLS is set if the listener requires a client certificate.
	Internal, MutualTLS bool
}

// TestRoute is a test listener with its rules.
type TestRoute struct {
	Listener
	Rules []routing.Rule
	// Own holds the ARNs of the rules that lead to the new tasks, or will once the tasks run.
	Own []string
}

// RulesTo returns the ARNs of the rules that forward only to the given target groups.
func RulesTo(rules []routing.Rule, groups ...string) (arns []string) {
	for _, rule := range rules {
		if rule.OnlyTo(groups...) {
			arns = append(arns, rule.ARN)
		}
	}
	return arns
}

// isNLB reports whether the listener belongs to a Network Load Balancer.
func (l Listener) isNLB() bool { return !strings.HasPrefix(l.Protocol, "HTTP") }

func isTLS(protocol string) bool { return protocol == "HTTPS" || protocol == "TLS" }

// ThroughListener reports whether the checks' requests go through a test listener.
func ThroughListener(service config.Service, hasNetwork bool) bool {
	return service.ASG == nil && service.MakesRequests() && service.ChecksGoVia(hasNetwork) == config.ViaTestListener
}

// Lag returns how long the test listener may still send requests to the old tasks after the hook is called.
func (s Setup) Lag(when config.When) time.Duration {
	if when == config.AfterShift {
		// The hook has already waited for the listener before the shift.
		return 0
	}
	for _, a := range s.Attachments {
		if a.Test != nil {
			return install.ListenerLag(s.Service, a.Test.isNLB())
		}
	}
	return 0
}

// Traffic returns the default port of a check, or the zero Port if there is none. It also returns the test listener that leads
// to that port, which may be nil.
func (s Setup) Traffic() (Port, *TestRoute) {
	switch {
	case len(s.Attachments) > 0:
		return Port{Number: s.Attachments[0].Port, Container: s.Attachments[0].Container}, s.Attachments[0].Test
	case len(s.Ports) > 0:
		return Port{Number: s.Ports[0]}, nil
	}
	return Port{}, nil
}

// Problem says why the checks could never pass (What), and how to fix that (Fix). Each is a sentence without its capital and
// full stop.
type Problem struct {
	What, Fix string
	// An empty Code means checks_cannot_reach.
	Code reason.Code
}

func problem(fix, format string, args ...any) *Problem {
	return &Problem{What: fmt.Sprintf(format, args...), Fix: fix}
}

func (p Problem) Error() string { return p.What + "; " + p.Fix }

// Reason converts the problem to the reason of a release or a report.
func (p Problem) Reason() reason.Reason {
	return reason.New(cmp.Or(p.Code, reason.ChecksCannotReach), "%v", p)
}

// Destinations returns the ports that the probe connects to on a task, on either side of the shift and in either
// target group of a pair.
func (s Setup) Destinations() (ports []Port) {
	s.eachPlan(func(calls []Call, _ []Problem) {
		for _, call := range calls {
			if call.Test == nil && call.To.Number != 0 && !slices.Contains(ports, call.To) {
				ports = append(ports, call.To)
			}
		}
	})
	return ports
}

// Problems returns everything that would keep a release from passing its checks, on either side of the shift and in either
// target group of a pair.
func (s Setup) Problems() (all []Problem) {
	s.eachPlan(func(_ []Call, problems []Problem) {
		for _, p := range problems {
			if !slices.Contains(all, p) {
				all = append(all, p)
			}
		}
	})
	return all
}

func (s Setup) eachPlan(visit func([]Call, []Problem)) {
	if s.InPlace {
		s.Service = s.Service.WithoutShift()
	}
	for _, when := range []config.When{config.BeforeShift, config.AfterShift} {
		for group := range 2 {
			visit(s.plan(when, group))
		}
	}
}
