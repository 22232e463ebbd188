package server

import (
	"cmp"
	"context"
	"slices"

	elb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	elbtypes "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2/types"

	"github.com/cutover/cutover/internal/config"
	"github.com/cutover/cutover/internal/domain/reachability"
)

// trafficPort is the one that the blueprint's tasks and instances serve on.
const trafficPort = 8080

// otherPorts are those that a service's checks name.
func otherPorts(c config.Service) (ports []int32) {
	for _, check := range c.Checks {
		if port := int32(cmp.Or(check.TCP, check.Port, trafficPort)); port != trafficPort && !slices.Contains(ports, port) {
			ports = append(ports, port)
		}
	}
	return ports
}

// needsHTTPS reports whether a real account would need HTTPS on the service's test listener.
func (p *Server) needsHTTPS(c config.Service) bool {
	return reachability.ThroughListener(c, p.config.NetworkOf(c) != nil) &&
		slices.ContainsFunc(c.Checks, func(check config.Check) bool { return check.Confidential() || check.GRPC != nil })
}

func (p *Server) secureListener(ctx context.Context, listenerARN string) error {
	_, err := elb.NewFromConfig(p.box.User).ModifyListener(ctx, &elb.ModifyListenerInput{
		ListenerArn: &listenerARN, Protocol: elbtypes.ProtocolEnumHttps,
		Certificates: []elbtypes.Certificate{{CertificateArn: new(p.box.Cloud.ARN("acm", "certificate/11111111-2222-3333-4444-555555555555"))}},
	})
	return err
}

// simulated is a service's config with what the simulator can't provide replaced.
func (p *Server) simulated(c config.Service) config.Service {
	// A config that gives no name to verify is left as it is, to be refused as it would be in an account.
	named := c.CheckTLS != nil && *c.CheckTLS != config.CheckTLS{} || !slices.ContainsFunc(c.Checks, func(check config.Check) bool { return check.Host == "" && check.Lambda == "" })
	if p.needsHTTPS(c) && named {
		c.CheckTLS = &config.CheckTLS{ServerName: "example.com", CA: p.box.ListenerCA()}
	}
	if c.ASG != nil {
		// An instance listens on its real ports, and the user's may be some that only root can have.
		c.ASG, c.Checks = &config.ASG{Name: c.ASG.Name}, slices.Clone(c.Checks)
		for i := range c.Checks {
			if c.Checks[i].Port = 0; c.Checks[i].TCP != 0 {
				c.Checks[i].TCP = trafficPort
			}
		}
	}
	return c
}
