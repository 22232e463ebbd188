package reachability

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/cutover/cutover/internal/config"
	"github.com/cutover/cutover/internal/config/vars"
	"github.com/cutover/cutover/internal/domain/routing"
)

// Protocol is what a call speaks.
type Protocol int

// The protocols. TCP only opens a connection.
const (
	HTTP1 Protocol = iota
	HTTP2
	GRPC
	TCP
)

// healthChecker is the User-Agent of a load balancer's health check. Applications spare it their redirect to HTTPS.
const healthChecker = "ELB-HealthChecker/2.0"

// Call is a check, and its way to a task.
type Call struct {
	// Check is the configured one, with the Host and headers that the test listener's rule asks for, or a health check.
	config.Check
	// Health is set for a target group's own health check. GRPCCodes is its matcher, where it speaks gRPC.
	Health    bool
	GRPCCodes string

	Protocol Protocol
	// Verify has the certificate checked.
	TLS, Verify bool
	// To is the task's port. Test, unless nil, is the listener that leads there.
	To   Port
	Test *TestRoute
}

// Port is one of a task's.
type Port struct {
	Number int
	// Container is empty for whichever maps the port.
	Container string
	// OnHost is set for a port of the task's address, which bridge mode does not translate.
	OnHost bool
}

// Label names the call in reports and messages. The text may hold variables.
func (c Call) Label() string {
	label := cmp.Or(c.Method, "GET") + " " + c.Path
	switch {
	case c.Name != "":
		return c.Name
	case c.Lambda != "":
		return "lambda " + c.Lambda
	case c.TCP != 0:
		return fmt.Sprintf("TCP %d", c.TCP)
	case c.Protocol == TCP:
		return "TCP"
	case c.GRPC != nil:
		label = strings.TrimSpace("gRPC health " + *c.GRPC)
	case c.Protocol == GRPC:
		label = "gRPC " + c.Path
	}
	if c.Port != 0 {
		label += fmt.Sprintf(" on port %d", c.Port)
	}
	return label
}

// GRPCHealthPath is the method of the standard gRPC health service.
const GRPCHealthPath = "/grpc.health.v1.Health/Check"

// PlanCall returns the calls that make up a round on one side of the shift, or the first problem.
func (s Setup) PlanCall(side config.When) ([]Call, *Problem) {
	calls, problems := s.plan(side, 0)
	if len(problems) > 0 {
		return nil, &problems[0]
	}
	return calls, nil
}

// planner plans for one target group of each pair.
type planner struct {
	Setup
	group int
	// confidential is set where any of the round's requests has a secret or a capture. Its cookies go with the others.
	confidential bool
}

func (s Setup) plan(side config.When, group int) (calls []Call, problems []Problem) {
	checks := s.Service.ChecksOn(side)
	requests := slices.DeleteFunc(slices.Clone(checks), func(c config.Check) bool { return c.Lambda != "" })
	p := planner{Setup: s, group: group, confidential: slices.ContainsFunc(requests, config.Check.Confidential)}
	covered := map[*Attachment]bool{}
	add := func(call Call, a *Attachment, problem *Problem) {
		if problem == nil {
			problem = p.route(&call, a)
		}
		if problem != nil {
			problems = append(problems, *problem)
		}
		calls = append(calls, call)
	}
	for _, c := range requests {
		call, a, problem := p.configured(c)
		covered[a] = covered[a] || call.Protocol != TCP
		add(call, a, problem)
	}
	// A service whose checks are all functions needs no way to its tasks.
	if side == config.BeforeShift && (len(checks) == 0 || len(requests) > 0) {
		for i := range s.Attachments {
			if a := &s.Attachments[i]; !covered[a] && p.groupOf(a).Health.Protocol != "" {
				call, problem := p.healthCheck(a)
				add(call, a, problem)
			}
		}
	}
	if problem := p.tooManyRequests(calls); problem != nil {
		problems = append(problems, *problem)
	}
	return calls, problems
}

func (p planner) groupOf(a *Attachment) TargetGroup {
	if len(a.Groups) == 0 {
		return TargetGroup{}
	}
	return a.Groups[min(p.group, len(a.Groups)-1)]
}

// configured addresses one of the service's checks, and returns the attachment whose port it goes to, if any.
func (p planner) configured(c config.Check) (Call, *Attachment, *Problem) {
	call := Call{Check: c, To: Port{Number: cmp.Or(c.TCP, c.Port)}}
	var a *Attachment
	var group TargetGroup
	if i := slices.IndexFunc(p.Attachments, func(a Attachment) bool { return call.To.Number == 0 || a.Port == call.To.Number }); i >= 0 {
		a = &p.Attachments[i]
		group, call.To = p.groupOf(a), Port{Number: a.Port, Container: a.Container}
	} else if call.To.Number == 0 {
		call.To, _ = p.Traffic()
	}
	// A TCP target group says nothing of TLS, but an HTTPS health check on the same port does.
	call.TLS = isTLS(group.Protocol) || slices.ContainsFunc(p.Attachments, func(other Attachment) bool {
		health := p.groupOf(&other).Health
		return health.Protocol == "HTTPS" && cmp.Or(health.Port, other.Port) == call.To.Number && p.groupOf(&other).Protocol != "HTTP"
	})
	switch {
	case c.TCP != 0:
		call.Protocol, call.TLS = TCP, false
	case c.GRPC != nil:
		call.Protocol, call.Method, call.Path = GRPC, "POST", GRPCHealthPath
	case group.Version == "HTTP2" || group.Version == "GRPC":
		call.Protocol = HTTP2
	}

	switch {
	case call.To.Number == 0 && p.Service.ASG != nil:
		return call, a, problem("set asg.port, or give each check a port", "the group has no target group to tell which port to check")
	case call.To.Number == 0:
		return call, a, problem("map a port, or keep only lambda checks", "no container maps a port, so the checks have nothing to call")
	case group.Protocol == "UDP" && c.TCP == 0 && c.Port == 0:
		return call, a, problem("give the check a port that speaks TCP", "the check %q would go to port %d, which takes UDP", call.Label(), call.To.Number)
	case a == nil && p.Bridge && !slices.Contains(p.Ports, call.To.Number):
		return call, a, problem("add it to the container's portMappings", "the check %q goes to port %d, which no container maps in bridge mode", call.Label(), call.To.Number)
	}
	return call, a, nil
}

// healthCheck asks as the load balancer does.
func (p planner) healthCheck(a *Attachment) (Call, *Problem) {
	group := p.groupOf(a)
	health := group.Health
	call := Call{Health: true, TLS: health.Protocol == "HTTPS", To: Port{Number: a.Port, Container: a.Container}}
	if health.Port != 0 && (health.Port != a.Port || p.Bridge) {
		call.To = Port{Number: health.Port, OnHost: true}
	}
	call.Path, call.Headers = "/"+vars.Literal(strings.TrimPrefix(health.Path, "/")), map[string]string{"User-Agent": healthChecker}
	switch {
	case health.Protocol == "TCP":
		call.Protocol, call.Check = TCP, config.Check{}
	case group.Version == "GRPC":
		call.Protocol, call.Method, call.GRPCCodes = GRPC, "POST", health.Matcher
	case call.Status.UnmarshalText([]byte(health.Matcher)) != nil:
		return call, problem("give the service checks of its own", "the health check of %s has the matcher %q, which is not a list of status codes", routing.GroupName(group.ARN), health.Matcher)
	case group.Version == "HTTP2":
		call.Protocol = HTTP2
	}
	if len(p.Attachments) > 1 {
		call.Name = call.Label() + " of " + routing.GroupName(group.ARN)
	}
	return call, nil
}

// route chooses between going straight to the task and going through the attachment's test listener.
func (p planner) route(call *Call, a *Attachment) *Problem {
	call.Verify = p.Service.CheckTLS != nil
	switch {
	case p.Service.ASG != nil && !p.HasNetwork:
		return problem("add network to cutover.yaml, with subnets of the group's VPC", "an instance is checked directly, and cutover.yaml has no network")
	case ThroughListener(p.Service, p.HasNetwork):
		return p.throughListener(call, a)
	}
	return nil
}
