package elb

import (
	"cmp"
	"regexp"
	"slices"

	"github.com/cutover/cutover/internal/sim/fakeaws/wire"
)

const maxGroupsPerForward = 5

type actions = wire.List[action]

type action struct {
	Type           string
	Order          *int
	TargetGroupARN string         `xml:"TargetGroupArn,omitempty"`
	Forward        *forward       `xml:"ForwardConfig"`
	Redirect       *redirect      `xml:"RedirectConfig"`
	FixedResponse  *fixedResponse `xml:"FixedResponseConfig"`
	OIDC           *oidc          `xml:"AuthenticateOidcConfig"`
	Cognito        *cognito       `xml:"AuthenticateCognitoConfig"`

	// authentication is the authenticate-oidc or authenticate-cognito action that runs before this action, or nil.
	authentication *action
}

// asList returns the actions as DescribeRules lists them: any authenticate action, and then this action.
func (a action) asList() actions {
	if a.authentication == nil {
		return actions{a}
	}
	return actions{*a.authentication, a}
}

func (a action) groups() []weightedGroup {
	if a.Forward == nil {
		return nil
	}
	return a.Forward.TargetGroups
}

type forward struct {
	TargetGroups wire.List[weightedGroup]
	Stickiness   *stickiness `xml:"TargetGroupStickinessConfig"`
}

type weightedGroup struct {
	ARN    string `xml:"TargetGroupArn"`
	Weight *int
}

type stickiness struct {
	Enabled         bool
	DurationSeconds *int
}

type redirect struct {
	Protocol, Port, Host, Path string
	Query                      *string
	StatusCode                 string
}

type fixedResponse struct {
	StatusCode  string
	ContentType string `xml:",omitempty"`
	MessageBody string `xml:",omitempty"`
}

// setForward gives the action the shape that AWS reports: TargetGroupArn is set only if there is a single target group.
func (a *action) setForward(groups []weightedGroup, sticky *stickiness) {
	a.Forward = &forward{TargetGroups: groups, Stickiness: cmp.Or(sticky, &stickiness{})}
	a.TargetGroupARN = ""
	if len(groups) == 1 {
		a.TargetGroupARN = groups[0].ARN
	}
}

// completeAction validates a rule's actions and fills in their defaults. Only an authenticate action can come before
// the routing action. It returns the routing action, with the authenticate action inside it.
func (s *Service) completeAction(list actions, b *loadBalancer, listenerProtocol string) (action, error) {
	login, list, err := splitAuthentication(list, listenerProtocol)
	if err != nil {
		return action{}, err
	}
	for _, a := range list {
		if !a.authenticates() && !slices.Contains([]string{"forward", "redirect", "fixed-response"}, a.Type) {
			return action{}, wire.Errorf("InvalidLoadBalancerAction", "the simulator does not implement actions of type '%s'", a.Type)
		}
	}
	if len(list) != 1 || list[0].authenticates() {
		return action{}, invalid("Exactly one forward, redirect or fixed-response action must be specified")
	}
	a := list[0]
	a.authentication = login
	switch {
	case a.Type == "forward":
		err = s.completeForward(&a, b)
	case b.Type != application:
		err = wire.Errorf("InvalidLoadBalancerAction", "The action type '%s' is not valid with network load balancers", a.Type)
	case a.TargetGroupARN != "" || a.Forward != nil:
		err = invalid("A target group cannot be specified for actions of type '%s'", a.Type)
	case a.Type == "redirect":
		err = a.Redirect.complete()
	default:
		err = a.FixedResponse.check()
	}
	return a, cmp.Or(err, inRange("order", a.Order, 1, 50000))
}

func (s *Service) completeForward(a *action, b *loadBalancer) error {
	f := valueOr(a.Forward, forward{})
	if len(f.TargetGroups) == 0 && a.TargetGroupARN != "" {
		f.TargetGroups = []weightedGroup{{ARN: a.TargetGroupARN}}
	}
	switch groups := f.TargetGroups; {
	case len(groups) == 0:
		return invalid("A target group ARN must be specified")
	case len(groups) > maxGroupsPerForward:
		return invalid("A forward action can have at most %d target groups", maxGroupsPerForward)
	case a.TargetGroupARN != "" && (len(groups) > 1 || groups[0].ARN != a.TargetGroupARN):
		return invalid("A target group ARN and a forward config can both be specified only if they name the same single target group")
	}
	for i, g := range f.TargetGroups {
		if slices.ContainsFunc(f.TargetGroups[:i], func(other weightedGroup) bool { return other.ARN == g.ARN }) {
			return invalid("The target group '%s' is specified more than once", g.ARN)
		}
		if err := cmp.Or(inRange("weight", g.Weight, 0, 999), s.checkUsable(g.ARN, b)); err != nil {
			return err
		}
		f.TargetGroups[i].Weight = cmp.Or(g.Weight, new(1))
	}
	if sticky := f.Stickiness; sticky != nil && sticky.Enabled && b.Type == application {
		if err := inRange("durationSeconds", cmp.Or(sticky.DurationSeconds, new(0)), 1, 604800); err != nil {
			return err
		}
	}
	a.setForward(f.TargetGroups, f.Stickiness)
	return nil
}

func (s *Service) checkUsable(groupARN string, b *loadBalancer) error {
	g, err := s.groups.get(groupARN)
	if err != nil {
		return err
	}
	if (isHTTP(g.Protocol) || g.TargetType == "lambda") != (b.Type == application) {
		return wire.Errorf("IncompatibleProtocols", "The listener and the following target groups have incompatible protocols: %s", g.ARN)
	}
	if len(without(g.balancers(), b.ARN)) > 0 {
		return wire.Errorf("TargetGroupAssociationLimit", "The following target groups cannot be associated with more than one load balancer: %s", g.ARN)
	}
	return nil
}

func (r *redirect) complete() error {
	if r == nil {
		return invalid("A redirect action must have a redirect configuration")
	}
	const protocol, port, host, path = "#{protocol}", "#{port}", "#{host}", "/#{path}"
	r.Protocol, r.Port, r.Host, r.Path = cmp.Or(r.Protocol, protocol), cmp.Or(r.Port, port), cmp.Or(r.Host, host), cmp.Or(r.Path, path)
	r.Query = cmp.Or(r.Query, new("#{query}"))
	if r.Protocol == protocol && r.Port == port && r.Host == host && r.Path == path {
		return wire.Errorf("InvalidLoadBalancerAction", "The redirect configuration is not valid because it creates a loop")
	}
	return cmp.Or(oneOf("statusCode", r.StatusCode, "HTTP_301", "HTTP_302"), oneOf("protocol", r.Protocol, "HTTP", "HTTPS", protocol))
}

var fixedStatusPattern = regexp.MustCompile(`^[245]\d\d$`)

func (f *fixedResponse) check() error {
	if f == nil || !fixedStatusPattern.MatchString(f.StatusCode) {
		return invalid("A fixed-response action must have a status code of 2XX, 4XX or 5XX")
	}
	return nil
}
