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

// trafficPort is the port on which the fixtures' tasks and instances serve.
const trafficPort = 8080

// otherPorts returns the ports, other than trafficPort, that a service's checks use.
func otherPorts(c config.Service) (ports []int32) {
	for _, check := range c.Checks {
		if port := int32(cmp.Or(check.TCP, check.Port, trafficPort)); port != trafficPort && !slices.Contains(ports, port) {
			ports = append(ports, port)
		}
	}
	return ports
}

// needsHTTPS reports whether a real account would need HTTPS on the service's test listener.
func (srv *Server) needsHTTPS(c config.Service) bool {
	return reachability.ThroughListener(c, srv.config.NetworkOf(c) != nil) &&
		slices.ContainsFunc(c.Checks, func(check config.Check) bool { return check.Confidential() || check.GRPC != nil })
}

func (srv *Server) enableHTTPS(ctx context.Context, listenerARN string) error {
	_, err := elb.NewFromConfig(srv.box.User).ModifyListener(ctx, &elb.ModifyListenerInput{
		ListenerArn: &listenerARN, Protocol: elbtypes.ProtocolEnumHttps,
		Certificates: []elbtypes.Certificate{{CertificateArn: new(srv.box.Cloud.ARN("acm", "certificate/11111111-2222-3333-4444-555555555555"))}},
	})
	return err
}

// adaptConfig returns a service's config, with the TLS settings and ports that the simulator can't provide replaced.
func (srv *Server) adaptConfig(c config.Service) config.Service {
	// A config that gives no server name to verify is left unchanged, so that it is refused as it would be in a real
	// account.
	named := c.CheckTLS != nil && *c.CheckTLS != config.CheckTLS{} || !slices.ContainsFunc(c.Checks, func(check config.Check) bool { return check.Host == "" && check.Lambda == "" })
	if srv.needsHTTPS(c) && named {
		c.CheckTLS = &config.CheckTLS{ServerName: "example.com", CA: srv.box.ListenerCA()}
	}
	if c.ASG != nil {
		// A simulated instance listens on real ports of this machine, and only root may be able to bind the ports in
		// the config.
		c.ASG, c.Checks = &config.ASG{Name: c.ASG.Name}, slices.Clone(c.Checks)
		for i := range c.Checks {
			if c.Checks[i].Port = 0; c.Checks[i].TCP != 0 {
				c.Checks[i].TCP = trafficPort
			}
		}
	}
	return c
}
