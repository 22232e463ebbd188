package scaffold

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/cutover/cutover/internal/config"
	"github.com/cutover/cutover/internal/config/vars"
)

// entry writes a service's lines. It spells out every name and the mode, because the file's defaults could say otherwise.
// vpc is the VPC of the default network, or "" if that is unknown.
func (p *Proposal) entry(name string, s Service, vpc string) Entry {
	e := Entry{Name: name, Service: s}
	e.write(0, "%s:", scalar(name))
	e.write(1, "mode: observe # deploys nothing; write deploy once Terraform reads the record")
	if s.ASG != nil {
		e.writeASG(p, vpc)
		return e
	}
	e.write(1, "ecs: {cluster: %s, service: %s, family: %s}", scalar(s.ECS.Cluster), scalar(s.ECS.Service), scalar(s.ECS.Family))
	e.writeCodeDeploy(p.file.hasDefaultCodeDeploy)
	e.write(1, "roles: %s", flowList(roleNames(s.Roles)))
	e.writeImages(p.location)
	if !e.writeNetwork(p) && vpc != "" && s.Placement.VPC != vpc && p.checksNeedRoute(s) {
		e.writeOtherVPC(vpc)
	}
	switch {
	case p.file.hasDefaultChecks && s.isWorker():
		e.flagForReview(1, "it has no load balancer, so it is spared the checks under defaults; remove the next line if they suit it")
		e.write(1, "checks: []")
	case p.file.hasDefaultChecks:
		e.note("Its checks are those under defaults.")
	case s.isWorker():
		e.note("With no checks, a release passes once its tasks run. Checks would call its first mapped port, or a function of yours.")
	case s.Rolling:
		e.note("With no checks, ECS's own health check is all. Checks would run once the new tasks have traffic, and a failure rolls back.")
	default:
		e.writeChecks()
	}
	return e
}

// checksNeedRoute reports whether the checks that the service is written with have to reach its tasks or instances.
func (p *Proposal) checksNeedRoute(s Service) bool {
	return !s.isWorker() && (!s.Rolling || p.file.hasDefaultChecks)
}

func (e *Entry) write(depth int, format string, args ...any) {
	e.lines = append(e.lines, line{depth, fmt.Sprintf(format, args...)})
}

// note writes a comment in the service's entry.
func (e *Entry) note(format string, args ...any) {
	e.lines = append(e.lines, comment(1, fmt.Sprintf(format, args...))...)
}

// flagForReview writes a comment that a person should review, and adds it to Review.
func (e *Entry) flagForReview(depth int, format string, args ...any) {
	text := fmt.Sprintf(format, args...)
	e.Review = append(e.Review, text)
	e.lines = append(e.lines, reviewComment(depth, text)...)
}

// roleNames shortens each ARN to its name, unless the role has a path, which IAM needs.
func roleNames(arns []string) []string {
	var roles []string
	for _, role := range arns {
		if _, name, ok := strings.Cut(role, ":role/"); ok && !strings.Contains(name, "/") {
			role = name
		}
		if !slices.Contains(roles, role) {
			roles = append(roles, role)
		}
	}
	return roles
}

// writeNetwork writes the network key if the config has a named network for the service's VPC, and reports whether it did.
func (e *Entry) writeNetwork(p *Proposal) bool {
	named := p.want.Networks[e.Placement.VPC] != nil
	if named {
		e.write(1, "network: %s", scalar(e.Placement.VPC))
	}
	return named
}

// writeOtherVPC handles tasks in a VPC that has no probe. It sends the checks through the test listener if it can, and flags
// the service for review.
func (e *Entry) writeOtherVPC(vpc string) {
	if e.Rolling {
		e.flagForReview(1, "its tasks are in %s and network is in %s; connect the two, or write checks: []", e.Placement.VPC, vpc)
		return
	}
	if !e.hasTestRoute() {
		e.flagForReview(1, "its tasks are in %s and network is in %s; connect the two, or give it a test listener and check_via: test_listener", e.Placement.VPC, vpc)
		return
	}
	e.flagForReview(1, "its tasks are in %s and network is in %s, so checks go through its test listener", e.Placement.VPC, vpc)
	e.write(1, "check_via: test_listener")
}

func (e *Entry) writeChecks() {
	if len(e.TargetGroups) == 0 {
		return
	}
	health := e.TargetGroups[0].Health
	var statuses config.Statuses
	if health.Protocol != "TCP" && statuses.UnmarshalText([]byte(health.Matcher)) != nil {
		e.flagForReview(1, "the health check is not plain HTTP, so no release can pass until you add checks")
		return
	}
	if why := e.healthCheckDifference(); why != "" {
		e.note("With no checks, the target group's health check runs. It is not written out, as %s.", why)
		return
	}
	status := statuses.String()
	if _, err := strconv.Atoi(status); err != nil {
		status = scalar(status)
	}
	e.write(1, "checks: # the target group's health check; add what a user would ask for")
	e.write(2, firstKey+"path: %s", scalar("/"+vars.Literal(strings.TrimPrefix(health.Path, "/"))))
	e.write(2, laterKey+"status: %s", status)
}

// healthCheckDifference says why the target group's health check cannot be written as a check, which uses the traffic's port
// and protocol. It returns "" if it can.
func (s Service) healthCheckDifference() string {
	group := s.TargetGroups[0]
	switch health := group.Health; {
	case slices.ContainsFunc(s.TargetGroups, func(g TargetGroup) bool { return g.Health != health || g.Protocol != group.Protocol }):
		return "each group has its own"
	case health.Protocol == "TCP":
		return "it only opens a connection"
	case health.Port != 0 && (health.Port != s.Port || !s.OwnAddress):
		return fmt.Sprintf("it has its own port, %d, and checks go to the traffic's", health.Port)
	case (health.Protocol == "HTTPS") != (group.Protocol == "HTTPS" || group.Protocol == "TLS"):
		return fmt.Sprintf("it speaks %s, and checks follow the traffic's %s", health.Protocol, group.Protocol)
	}
	return ""
}
