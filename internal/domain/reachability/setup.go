// Package reachability works out the way that each check takes to a service's new tasks, or why there is none. It does no
// I/O. The hook follows its plan, and doctor and a release's preflight report its problems, so they can't disagree.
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

// Setup is all that decides the way.
type Setup struct {
	Service    config.Service
	HasNetwork bool
	// Attachments has an entry for each target group that a task joins. A check without a port goes by the first.
	Attachments []Attachment
	// InPlace is set for a rolling update or an instance refresh, which has no test traffic and no moment of shift.
	InPlace bool
	// Tasks is the desired count, and Grace the health check grace period.
	Tasks       int
	GracePeriod time.Duration

	// Ports are those that the new tasks' containers map. With Bridge, no other can be reached.
	Ports  []int
	Bridge bool
	// FixedPorts has the mappings whose host port is not left to Docker.
	FixedPorts []Mapping
}

// Mapping leads a port of the host to a container's.
type Mapping struct {
	Container      string
	Port, HostPort int
}

// Direct describes a rehearsal, whose checks go straight to the port of one target group.
func Direct(service config.Service, group TargetGroup) Setup {
	service.CheckVia = config.ViaTasks
	return Setup{Service: service, HasNetwork: true, Tasks: 1, Attachments: []Attachment{{Groups: []TargetGroup{group}, Port: group.Port}}}
}

// OfInstances describes the way to the instances of an Auto Scaling group that is attached to the target groups.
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
	// Groups is the new tasks' target group. Before a deployment starts, it is both of a blue/green pair.
	Groups    []TargetGroup
	Container string
	Port      int
	// Test is nil where there is no test listener, or the checks don't go through one.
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

// HealthCheck is a target group's. Port is zero for the port that gets the traffic. The Matcher of a gRPC group
// holds gRPC's codes.
type HealthCheck struct {
	Protocol, Path, Matcher string
	Port                    int
}

// Listener is where a load balancer takes requests.
type Listener struct {
	Host string
	Port int
	// Protocol is the listener's, such as HTTPS or TCP.
	Protocol string
	// Internal is set where only the VPC can reach it, and MutualTLS where it demands a client's certificate.
	Internal, MutualTLS bool
}

// TestRoute is a test listener with its rules.
type TestRoute struct {
	Listener
	Rules []routing.Rule
	// Own holds the ARNs of the rules that lead to the new tasks, or will once they run.
	Own []string
}

// RulesTo returns the ARNs of the rules that forward only to the groups.
func RulesTo(rules []routing.Rule, groups ...string) (arns []string) {
	for _, rule := range rules {
		if rule.OnlyTo(groups...) {
			arns = append(arns, rule.ARN)
		}
	}
	return arns
}

// network reports whether the listener is a Network Load Balancer's.
func (l Listener) network() bool { return !strings.HasPrefix(l.Protocol, "HTTP") }

func isTLS(protocol string) bool { return protocol == "HTTPS" || protocol == "TLS" }

// ThroughListener reports whether the checks' requests go through a test listener.
func ThroughListener(service config.Service, hasNetwork bool) bool {
	return service.ASG == nil && service.MakesRequests() && service.ChecksGoVia(hasNetwork) == config.ViaTestListener
}

// Lag is how long the test listener may still send requests to the old tasks, once the hook is called.
func (s Setup) Lag(side config.When) time.Duration {
	if side == config.AfterShift {
		// The side before the shift has waited for both.
		return 0
	}
	for _, a := range s.Attachments {
		if a.Test != nil {
			return install.ListenerLag(s.Service, a.Test.network())
		}
	}
	return 0
}

// Traffic returns the port that a check goes to unless it names one, which is zero if there is none, and the test
// listener that leads there, which may be nil.
func (s Setup) Traffic() (Port, *TestRoute) {
	switch {
	case len(s.Attachments) > 0:
		return Port{Number: s.Attachments[0].Port, Container: s.Attachments[0].Container}, s.Attachments[0].Test
	case len(s.Ports) > 0:
		return Port{Number: s.Ports[0]}, nil
	}
	return Port{}, nil
}

// Problem is why the checks could never pass, and the way out. Each is a sentence without its capital and full stop.
type Problem struct {
	What, Fix string
	// Code is empty for checks_cannot_reach.
	Code reason.Code
}

func problem(fix, format string, args ...any) *Problem {
	return &Problem{What: fmt.Sprintf(format, args...), Fix: fix}
}

func (p Problem) Error() string { return p.What + "; " + p.Fix }

// Reason is the problem as a release's or a report's.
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

// Problems returns all that would keep a release from passing its checks, on either side of the shift and in either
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
	for _, side := range []config.When{config.BeforeShift, config.AfterShift} {
		for group := range 2 {
			visit(s.plan(side, group))
		}
	}
}
