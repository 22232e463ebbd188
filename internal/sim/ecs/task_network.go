package ecs

import (
	"cmp"
	"slices"

	"github.com/cutover/cutover/internal/sim/elb"
)

type networkBinding struct {
	BindIP        string `json:"bindIP"`
	ContainerPort int    `json:"containerPort"`
	HostPort      int    `json:"hostPort"`
	Protocol      string `json:"protocol"`
}

type networkInterface struct {
	AttachmentID string `json:"attachmentId"`
	PrivateIP    string `json:"privateIpv4Address"`
}

type attachment struct {
	ID      string   `json:"id"`
	Type    string   `json:"type"`
	Status  string   `json:"status"`
	Details []detail `json:"details"`
}

type detail struct {
	Name  string `json:"name"`
	Value string `json:"value"`
}

// connect gives the task its address and opens its containers' ports.
func (t *task) connect() error {
	s, mode := t.fleet.service.ecs, t.fleet.definition.mode()
	if mode == awsvpcMode {
		if err := t.attach(); err != nil {
			return err
		}
	}
	for _, c := range t.Containers {
		program := c.pulled.Program
		for _, m := range c.definition.PortMappings {
			// Docker holds a bridge container's host port open whether or not anything listens behind it.
			silent := program.Handler == nil && mode != bridgeMode
			if m.Protocol != "tcp" || m.ContainerPort == 0 || c.LastStatus == stopped {
				continue
			}
			if !silent {
				server := elb.Server{Handler: program.Handler, TLS: slices.Contains(program.TLSPorts, m.ContainerPort)}
				socket, err := s.network.Listen(t.ip, m.HostPort, server.Handler, server.TLS)
				if err != nil {
					return err
				}
				t.sockets, m.HostPort = append(t.sockets, socket), socket.Port()
				t.servers[m.HostPort] = server
			}
			if mode != awsvpcMode {
				c.Bindings = append(c.Bindings, networkBinding{"0.0.0.0", m.ContainerPort, m.HostPort, m.Protocol})
			}
		}
	}
	return nil
}

// attach gives an awsvpc task its own network interface.
func (t *task) attach() (err error) {
	s := t.fleet.service.ecs
	if t.ip, err = s.network.NewAddress(); err != nil {
		return err
	}
	id := s.cloud.UUID()
	t.Attachments = []attachment{{id, "ElasticNetworkInterface", "ATTACHED", []detail{
		{"subnetId", t.fleet.Network.VPC.Subnets[0]}, {"privateIPv4Address", t.ip},
	}}}
	for _, c := range t.Containers {
		c.Interfaces = []networkInterface{{id, t.ip}}
	}
	return nil
}

// register adds the task to its target groups: by address under awsvpc, else by instance and host port.
func (t *task) register() {
	s := t.fleet.service.ecs
	for _, balancer := range t.fleet.LoadBalancers {
		target := elb.Target{ID: t.ip, Port: balancer.ContainerPort, Address: func(port int) string { return s.network.Address(t.ip, port) }}
		if t.fleet.definition.mode() != awsvpcMode {
			target.ID, target.Port = t.host.InstanceID, cmp.Or(t.hostPort(balancer), target.Port)
		}
		if t.fleet.checked {
			target.Server = func(port int) elb.Server { return t.servers[port] }
		}
		s.balancers.Register(balancer.TargetGroupARN, target)
		t.targets = append(t.targets, registration{balancer.TargetGroupARN, target})
		t.fleet.service.note("registered 1 targets in (target-group %s)", balancer.TargetGroupARN)
	}
}

func (t *task) hostPort(balancer LoadBalancer) int {
	for _, c := range t.Containers {
		for _, b := range c.Bindings {
			if c.Name == balancer.ContainerName && b.ContainerPort == balancer.ContainerPort {
				return b.HostPort
			}
		}
	}
	return 0
}
