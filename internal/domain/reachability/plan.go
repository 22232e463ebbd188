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

// Protocol is the protocol that a call uses.
type Protocol int

// These are the protocols. A TCP call only opens a connection.
const (
	HTTP1 Protocol = iota
	HTTP2
	GRPC
	TCP
)

// healthChecker is the User-Agent of a load balancer's health check. Applications often exempt it from their redirect to HTTPS.
const healthChecker = "ELB-HealthChecker/2.0"

// Call is a check together with its route to a task. The hook sends it to the probe as JSON, and the two may run different
// versions during a stack update. So the field names of Call, and of the types that it holds, must not change.
type Call struct {
	// Check is a target group's health check, or a configured check with the Host and headers that the test listener's rule
	// requires.
	config.Check
	// Health is set for a target group's own health check. GRPCCodes is that health check's matcher, if it uses gRPC.
	Health    bool
	GRPCCodes string

	Protocol Protocol
	// Verify is set if the server's certificate must be verified.
	TLS, Verify bool
	// To is the task's port. Test, unless nil, is the listener that leads to that port.
	To   Port
	Test *TestRoute
}

// Port is a port of a task.
type Port struct {
	Number int
	// Container may be empty, which means any container that maps the port.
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

// PlanCalls returns the calls that make up a round before or after the shift, or else the first problem.
func (s Setup) PlanCalls(when config.When) ([]Call, *Problem) {
	calls, problems := s.plan(when, 0)
	if len(problems) > 0 {
		return nil, &problems[0]
	}
	return calls, nil
}

// planner plans the calls for one target group of each blue/green pair. group is that target group's index.
type planner struct {
	Setup
	group int
	// confidential is set if any of the round's requests has a secret or a capture. It applies to all the requests, because
	// they share cookies.
	confidential bool
}

func (s Setup) plan(when config.When, group int) (calls []Call, problems []Problem) {
	checks := s.Service.ChecksOn(when)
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
		call, a, problem := p.configuredCall(c)
		covered[a] = covered[a] || call.Protocol != TCP
		add(call, a, problem)
	}
	// A service that has only lambda checks needs no route to its tasks.
	if when == config.BeforeShift && (len(checks) == 0 || len(requests) > 0) {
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

// configuredCall builds the call for one of the service's checks. It also returns the attachment whose port the call goes to,
// if any.
func (p planner) configuredCall(c config.Check) (Call, *Attachment, *Problem) {
	call := Call{Check: c, To: Port{Number: cmp.Or(c.TCP, c.Port)}}
	var a *Attachment
	var group TargetGroup
	if i := slices.IndexFunc(p.Attachments, func(a Attachment) bool { return call.To.Number == 0 || a.Port == call.To.Number }); i >= 0 {
		a = &p.Attachments[i]
		group, call.To = p.groupOf(a), Port{Number: a.Port, Container: a.Container}
	} else if call.To.Number == 0 {
		call.To, _ = p.Traffic()
	}
	// A TCP target group does not say whether the task uses TLS, but an HTTPS health check on the same port does.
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

// healthCheck builds a call that repeats the target group's own health check.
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
		return problem("add network to cutover.yaml or apply terraform/network, with subnets of the group's VPC", "an instance is checked directly, and the service has no network")
	case ThroughListener(p.Service, p.HasNetwork):
		return p.throughListener(call, a)
	}
	return nil
}
