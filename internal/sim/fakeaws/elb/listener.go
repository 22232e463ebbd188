package elb

import (
	"cmp"

	"github.com/cutover/cutover/internal/sim/fakeaws/wire"
)

type listenerSettings struct {
	Port         *int
	Protocol     string
	SSLPolicy    string                 `xml:"SslPolicy,omitempty"`
	Certificates wire.List[certificate] `xml:",omitempty"`
	ALPNPolicy   wire.List[string]      `xml:"AlpnPolicy,omitempty"`
	MutualTLS    *mutualTLS             `xml:"MutualAuthentication"`
}

type certificate struct {
	ARN string `xml:"CertificateArn"`
}

type mutualTLS struct {
	Mode         string
	TrustStore   string `xml:"TrustStoreArn,omitempty"`
	IgnoreExpiry *bool  `xml:"IgnoreClientCertificateExpiry"`
	Advertise    string `xml:"AdvertiseTrustStoreCaNames,omitempty"`
}

type listener struct {
	resource
	listenerSettings
	ARN         string `xml:"ListenerArn"`
	BalancerARN string `xml:"LoadBalancerArn"`

	balancer *loadBalancer
	// rules is sorted by priority, so the default rule is last.
	rules []*rule
	// socket is nil until openOwnPort or ListenerURL opens it.
	socket *socket
}

func (l *listener) defaultRule() *rule { return l.rules[len(l.rules)-1] }

type listenerInput struct {
	listenerSettings
	ARN            string `query:"ListenerArn"`
	Balancer       string `query:"LoadBalancerArn"`
	DefaultActions actions
	Tags           keyValues
}

type listenerDescription struct {
	listener
	DefaultActions actions
}

type listenersOutput struct {
	Listeners  wire.List[listenerDescription]
	NextMarker string `xml:",omitempty"`
}

func listenersResponse(listeners ...*listener) (out listenersOutput) {
	for _, l := range listeners {
		out.Listeners = append(out.Listeners, listenerDescription{*l, l.defaultRule().action.asList()})
	}
	return out
}

func (s *Service) handleListeners() {
	wire.HandleQuery(s.api, "CreateListener", s.createListener)
	wire.HandleQuery(s.api, "DescribeListeners", s.describeListeners)
	wire.HandleQuery(s.api, "ModifyListener", s.modifyListener)
	wire.HandleQuery(s.api, "DeleteListener", s.deleteListener)
}

// complete validates the settings. It fills in what the request left out from the old settings, and then from AWS's
// defaults.
func (l listenerSettings) complete(old listenerSettings, b *loadBalancer) (listenerSettings, error) {
	l.Port, l.Protocol = cmp.Or(l.Port, old.Port), cmp.Or(l.Protocol, old.Protocol)
	if l.Port == nil || l.Protocol == "" {
		return l, invalid("A listener port and protocol must be specified")
	}
	protocols := []string{"HTTP", "HTTPS"}
	if b.Type == network {
		protocols = []string{"TCP", "TLS", "UDP", "TCP_UDP"}
	}
	if err := cmp.Or(inRange("port", l.Port, 1, 65535), oneOf("protocol", l.Protocol, protocols...)); err != nil {
		return l, err
	}
	if !isSecure(l.Protocol) {
		if len(l.Certificates) > 0 || l.SSLPolicy != "" {
			return l, invalid("A certificate or SSL policy cannot be specified for %s listeners", l.Protocol)
		}
		return l, nil
	}
	l.SSLPolicy = cmp.Or(l.SSLPolicy, old.SSLPolicy, "ELBSecurityPolicy-2016-08")
	if len(l.Certificates) == 0 {
		l.Certificates = old.Certificates
	}
	if len(l.ALPNPolicy) == 0 {
		l.ALPNPolicy = old.ALPNPolicy
	}
	if l.Protocol == "HTTPS" {
		l.MutualTLS = cmp.Or(l.MutualTLS, old.MutualTLS, &mutualTLS{Mode: "off"})
	}
	if len(l.Certificates) != 1 {
		return l, invalid("Exactly one certificate must be specified for %s listeners", l.Protocol)
	}
	return l, nil
}

func (b *loadBalancer) listenerOn(port int) *listener {
	for _, l := range b.listeners {
		if *l.Port == port {
			return l
		}
	}
	return nil
}

var errDuplicateListener = wire.Errorf("DuplicateListener", "A listener already exists on this port for this load balancer")

func (s *Service) createListener(in listenerInput) (out listenersOutput, _ error) {
	b, err := s.balancers.get(in.Balancer)
	if err != nil {
		return out, err
	}
	settings, settingsErr := in.complete(listenerSettings{}, b)
	a, actionErr := s.completeAction(in.DefaultActions, b, settings.Protocol)
	if err := cmp.Or(settingsErr, actionErr, checkTags(nil, in.Tags)); err != nil {
		return out, err
	}
	if l := b.listenerOn(*settings.Port); l != nil {
		if !same(l.listenerSettings, settings) || !same(l.defaultRule().action, a) {
			return out, errDuplicateListener
		}
		return listenersResponse(l), nil
	}
	arn := s.childARN(b.ARN, listenerKind)
	l := &listener{
		resource:         resource{arn: arn, tags: in.Tags, attributes: listenerAttributes(settings.Protocol)},
		listenerSettings: settings, ARN: arn, BalancerARN: b.ARN, balancer: b,
	}
	s.listeners.add(l)
	b.listeners = append(b.listeners, l)
	s.addRule(l, defaultPriority, a)
	s.openOwnPort(l)
	return listenersResponse(l), nil
}

func (s *Service) describeListeners(in struct {
	paging
	Balancer string   `query:"LoadBalancerArn"`
	ARNs     []string `query:"ListenerArns"`
}) (out listenersOutput, _ error) {
	if countTrue(in.Balancer != "", len(in.ARNs) > 0) != 1 {
		return out, invalid("You must specify either listener ARNs or a load balancer ARN")
	}
	found, err := findAll(in.ARNs, s.listeners.get)
	if err != nil {
		return out, err
	}
	if in.Balancer != "" {
		b, err := s.balancers.get(in.Balancer)
		if err != nil {
			return out, err
		}
		found = b.listeners
	}
	found, marker, err := page(found, in.paging)
	out = listenersResponse(found...)
	out.NextMarker = marker
	return out, err
}

func (s *Service) modifyListener(in listenerInput) (out listenersOutput, _ error) {
	l, err := s.listeners.get(in.ARN)
	if err != nil {
		return out, err
	}
	settings, err := in.complete(l.listenerSettings, l.balancer)
	if err != nil {
		return out, err
	}
	if other := l.balancer.listenerOn(*settings.Port); other != nil && other != l {
		return out, errDuplicateListener
	}
	if len(in.DefaultActions) > 0 {
		a, err := s.completeAction(in.DefaultActions, l.balancer, settings.Protocol)
		if err != nil {
			return out, err
		}
		s.changeAction(l.defaultRule(), a)
	}
	if settings.Protocol != l.Protocol || *settings.Port != *l.Port {
		l.closeSocket()
	}
	l.listenerSettings = settings
	s.openOwnPort(l)
	return listenersResponse(l), nil
}

func (s *Service) deleteListener(in listenerInput) (none, error) {
	l, err := s.listeners.get(in.ARN)
	if err == nil {
		s.removeListener(l)
	}
	return none{}, err
}

func (s *Service) removeListener(l *listener) {
	l.closeSocket()
	for _, r := range l.rules {
		s.removeRule(r)
	}
	l.balancer.listeners = without(l.balancer.listeners, l)
	s.listeners.remove(l)
}
