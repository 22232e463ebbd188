package elb

import (
	"net"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"github.com/cutover/cutover/internal/sim/fakeaws/wire"
)

type targetID struct {
	ID   string `xml:"Id"`
	Port int    `xml:",omitempty"`
}

type targetsInput struct {
	Group   string `query:"TargetGroupArn"`
	Targets []targetID
}

type targetHealth struct {
	Target          targetID
	HealthCheckPort string `xml:",omitempty"`
	State           string `xml:"TargetHealth>State"`
	Reason          string `xml:"TargetHealth>Reason,omitempty"`
	Description     string `xml:"TargetHealth>Description,omitempty"`
}

type healthOutput struct{ TargetHealthDescriptions wire.List[targetHealth] }

func (s *Service) handleTargets() {
	each := func(change func(string, Target)) func(targetsInput) (none, error) {
		return func(in targetsInput) (none, error) {
			_, targets, err := s.namedTargets(in)
			for _, t := range targets {
				change(in.Group, t)
			}
			return none{}, err
		}
	}
	wire.HandleQuery(s.api, "RegisterTargets", each(s.Register))
	wire.HandleQuery(s.api, "DeregisterTargets", each(s.Deregister))
	wire.HandleQuery(s.api, "DescribeTargetHealth", s.describeTargetHealth)
}

func (s *Service) namedTargets(in targetsInput) (*targetGroup, []Target, error) {
	g, err := s.groups.get(in.Group)
	if err != nil {
		return nil, nil, err
	}
	var targets []Target
	for _, t := range in.Targets {
		if _, err := netip.ParseAddr(t.ID); g.TargetType == "ip" && err != nil {
			return nil, nil, invalid("The IP address '%s' is not valid", t.ID)
		}
		if g.TargetType == "instance" && !strings.HasPrefix(t.ID, "i-") {
			return nil, nil, invalid("Instance ID '%s' is not valid", t.ID)
		}
		if t.Port == 0 {
			t.Port = valueOr(g.Port, 0)
		}
		targets = append(targets, Target{ID: t.ID, Port: t.Port})
	}
	return g, targets, nil
}

func (t Target) address() string {
	if t.Address == nil {
		return net.JoinHostPort(t.ID, strconv.Itoa(t.Port))
	}
	return t.Address(t.Port)
}

func (s *Service) describeTargetHealth(in targetsInput) (out healthOutput, _ error) {
	g, targets, err := s.namedTargets(in)
	if err != nil {
		return out, err
	}
	if len(targets) == 0 {
		for _, m := range slices.Concat(g.targets, g.draining) {
			targets = append(targets, m.Target)
		}
	}
	for _, t := range targets {
		health := s.Health(g.ARN, t)
		h := targetHealth{targetID{t.ID, t.Port}, g.CheckPort, health.State, health.Reason, health.Description}
		if g.CheckPort == trafficPort {
			h.HealthCheckPort = strconv.Itoa(t.Port)
		}
		out.TargetHealthDescriptions = append(out.TargetHealthDescriptions, h)
	}
	return out, nil
}

// Ports returns the port on which a target group's instances get traffic, and the port on which they get health checks.
// Both are 0 if there is no such group. The caller holds the lock.
func (s *Service) Ports(groupARN string) (traffic, check int) {
	g, ok := s.groups.byARN[groupARN]
	if !ok {
		return 0, 0
	}
	traffic = valueOr(g.Port, 0)
	return traffic, g.checkPort(Target{Port: traffic})
}
