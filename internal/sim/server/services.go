package server

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws/arn"
	"github.com/aws/aws-sdk-go-v2/service/ecs"
	"github.com/aws/aws-sdk-go-v2/service/ecs/types"

	"github.com/cutover/cutover/internal/config"
	"github.com/cutover/cutover/internal/sim/fakeaws/fixtures"
)

func (p *Server) service(name string) *Service {
	if i := slices.IndexFunc(p.Services, func(s *Service) bool { return s.Name == name }); i >= 0 {
		return p.Services[i]
	}
	return nil
}

func (p *Server) createServices(ctx context.Context) error {
	if _, err := p.box.ELB.NewAddress(); err != nil || p.oneAddress {
		p.oneAddress = true
		p.box.ELB.NewAddress = func() (string, error) { return "127.0.0.1", nil }
	}
	if err := p.createCanary(ctx); err != nil {
		return err
	}
	balancers := names{}
	for _, service := range p.Services {
		listener, err := service.platform.create(ctx, service, balancers)
		if err != nil {
			return err
		}
		if service.URL, err = p.box.ListenerURL(listener); err != nil {
			return err
		}
	}
	return nil
}

// onHost says that a service runs in bridge mode on an EC2 host. Fargate needs an address for each
// task, and a role to pull from ECR with. On a host, a check's port needs no root, whatever its number.
func (p *Server) onHost(service *Service) bool {
	return p.oneAddress || len(service.config.Roles) == 0 || len(otherPorts(service.config)) > 0
}

// spec describes a service, whatever deploys it.
func (p *Server) spec(service *Service, balancer string) fixtures.Spec {
	c := service.config
	spec := fixtures.Spec{
		Cluster: c.ECS.Cluster, Service: c.ECS.Service, Family: c.ECS.Family, LoadBalancer: balancer,
		DesiredCount: new(int32(2)), Bridge: p.onHost(service), HealthCheck: fixtures.HealthCheck{Path: service.program.HealthPath},
		TestListener: c.ChecksGoVia(p.config.NetworkOf(c) != nil) == config.ViaTestListener,
		EditTaskDefinition: func(in *ecs.RegisterTaskDefinitionInput) {
			in.TaskRoleArn, in.ExecutionRoleArn = p.roles(c.Roles)
			for _, port := range otherPorts(c) {
				in.ContainerDefinitions[0].PortMappings = append(in.ContainerDefinitions[0].PortMappings, types.PortMapping{ContainerPort: &port, HostPort: new(int32(0))})
			}
		},
	}
	if service.program.SpeaksGRPC() && p.needsHTTPS(c) {
		spec.ProtocolVersion = "HTTP2"
	}
	containers := names{}
	for _, source := range service.sources {
		for _, name := range source.rule.Containers {
			containers[strings.ToLower(name)] = true
		}
	}
	for i, source := range service.sources {
		own := source.rule.Containers
		if len(own) == 0 && i == 0 {
			own = []string{containers.take("app")}
		} else if len(own) == 0 {
			own = []string{containers.take(strings.ReplaceAll(path.Base(source.rule.Repository.Name), ".", "-"))}
		}
		for _, name := range own {
			spec.Containers = append(spec.Containers, fixtures.Container{Name: name, Image: source.repository.uri + "@" + source.first})
		}
	}
	return spec
}

// roles picks a task definition's two from those that may be passed.
func (p *Server) roles(allowed []string) (task, execution *string) {
	if len(allowed) == 0 {
		return nil, nil
	}
	full := func(role, ending string) *string {
		if stem, isPrefix := strings.CutSuffix(role, "*"); isPrefix {
			role = stem + ending
		}
		if !arn.IsARN(role) {
			role = arn.ARN{Partition: p.box.Cloud.Partition, Service: "iam", AccountID: p.Account(), Resource: "role/" + role}.String()
		}
		return &role
	}
	i := slices.IndexFunc(allowed, func(role string) bool { return strings.Contains(strings.ToLower(role), "exec") })
	if i < 0 {
		i = len(allowed) - 1
	}
	if len(allowed) > 1 {
		task = full(allowed[(i+1)%len(allowed)], "task")
	}
	return task, full(allowed[i], "exec")
}

var notInBalancerName = regexp.MustCompile(`(?i)^[^a-z0-9]*(internal([^a-z0-9]+|$))*|[^a-z0-9]+`)

// balancerName leaves room, within 32 characters, for a number and a target group's letter.
func balancerName(service string) string {
	name := strings.Trim(notInBalancerName.ReplaceAllString(service, "-"), "-")
	return cmp.Or(strings.TrimRight(fmt.Sprintf("%.26s", name), "-"), "service")
}

// names hands out names that differ by more than case.
type names map[string]bool

func (taken names) take(wanted string) string {
	name := wanted
	for n := 2; taken[strings.ToLower(name)]; n++ {
		name = fmt.Sprintf("%s-%d", wanted, n)
	}
	taken[strings.ToLower(name)] = true
	return name
}
