package ecs

import (
	"cmp"
	"slices"
	"strings"
)

const latestPlatform = "1.4.0"

// CapacityProvider is one item of a capacity provider strategy.
type CapacityProvider struct {
	Name   string `json:"capacityProvider"`
	Weight int    `json:"weight"`
	Base   int    `json:"base"`
}

// VPC is an awsvpcConfiguration: the subnets and security groups for the tasks' network interfaces.
type VPC struct {
	Subnets        []string `json:"subnets"`
	SecurityGroups []string `json:"securityGroups"`
	AssignPublicIP string   `json:"assignPublicIp"`
}

// LoadBalancer is an item of a service's loadBalancers: it connects a container's port to a target group.
type LoadBalancer struct {
	TargetGroupARN string                 `json:"targetGroupArn"`
	ContainerName  string                 `json:"containerName"`
	ContainerPort  int                    `json:"containerPort"`
	Advanced       *AdvancedConfiguration `json:"advancedConfiguration,omitempty"`
}

type networkConfiguration struct {
	VPC *VPC `json:"awsvpcConfiguration"`
}

// launchSettings says how tasks start. A service has its own, and so does each of its task sets and deployments.
type launchSettings struct {
	TaskDefinition  string                `json:"taskDefinition"`
	LaunchType      string                `json:"launchType,omitempty"`
	Strategy        []CapacityProvider    `json:"capacityProviderStrategy,omitempty"`
	PlatformVersion string                `json:"platformVersion,omitempty"`
	PlatformFamily  string                `json:"platformFamily,omitempty"`
	Network         *networkConfiguration `json:"networkConfiguration,omitempty"`
	LoadBalancers   []LoadBalancer        `json:"loadBalancers"`
}

func (l launchSettings) onFargate() bool {
	return l.LaunchType == fargateLaunch || len(l.Strategy) > 0 && strings.HasPrefix(l.Strategy[0].Name, fargateLaunch)
}

func (s *Service) activeDefinition(reference string) (*taskDefinition, error) {
	d := s.taskDefinition(reference)
	if d == nil {
		return nil, clientError("TaskDefinition not found.")
	}
	if d.inactive {
		return nil, clientError("TaskDefinition is inactive")
	}
	return d, nil
}

// resolve validates the launch settings, fills in their defaults and returns their task definition.
func (s *Service) resolve(c *cluster, l *launchSettings) (*taskDefinition, error) {
	d, err := s.activeDefinition(l.TaskDefinition)
	if err != nil {
		return nil, err
	}
	return d, s.resolveFor(c, l, d)
}

func (s *Service) resolveFor(c *cluster, l *launchSettings, d *taskDefinition) error {
	l.TaskDefinition = d.arn
	if err := l.resolveCapacity(c, d); err != nil {
		return err
	}
	if err := l.resolveNetwork(d); err != nil {
		return err
	}
	for _, balancer := range l.LoadBalancers {
		if err := s.checkLoadBalancer(balancer, d); err != nil {
			return err
		}
	}
	return nil
}

func (l *launchSettings) resolveCapacity(c *cluster, d *taskDefinition) error {
	switch {
	case l.LaunchType != "" && len(l.Strategy) > 0:
		return invalid("Specifying both a launch type and capacity provider strategy is not supported. Remove one and try again.")
	case l.LaunchType == "" && len(l.Strategy) == 0:
		if l.Strategy = c.DefaultStrategy; len(l.Strategy) == 0 {
			l.LaunchType = ec2Launch
		}
	case l.LaunchType != "" && l.LaunchType != ec2Launch && l.LaunchType != fargateLaunch:
		return invalid("the simulator does not implement the launch type %s", l.LaunchType)
	}
	for _, item := range l.Strategy {
		if !slices.Contains(c.CapacityProviders, item.Name) {
			return invalid("The specified capacity provider strategy cannot contain a capacity provider that is not associated with the cluster: %s.", item.Name)
		}
	}
	if len(l.Strategy) > 0 && !slices.ContainsFunc(l.Strategy, func(p CapacityProvider) bool { return p.Weight > 0 }) {
		return invalid("There are no capacity providers in the capacity provider strategy with a weight value greater than zero.")
	}
	if !l.onFargate() {
		if l.PlatformVersion != "" {
			return invalid("The platform version must be null when specifying an EC2 launch type.")
		}
		return nil
	}
	if !d.runsOnFargate() {
		return invalid("Task definition does not support launch_type FARGATE.")
	}
	// Under the CODE_DEPLOY controller, AWS reports the platform version that LATEST stands for.
	if l.PlatformVersion == "" || l.PlatformVersion == "LATEST" {
		l.PlatformVersion = latestPlatform
	}
	l.PlatformFamily = "Linux"
	return nil
}

func (l *launchSettings) resolveNetwork(d *taskDefinition) error {
	given := l.Network != nil && l.Network.VPC != nil
	switch {
	case d.mode() != awsvpcMode && given:
		return invalid("Network Configuration is not valid for the given networkMode of this task definition.")
	case d.mode() != awsvpcMode:
		return nil
	case !given:
		return invalid("Network Configuration must be provided when networkMode 'awsvpc' is specified.")
	case len(l.Network.VPC.Subnets) == 0:
		return invalid("subnets can not be empty.")
	}
	vpc := *l.Network.VPC
	vpc.SecurityGroups = append([]string{}, vpc.SecurityGroups...)
	vpc.AssignPublicIP = cmp.Or(vpc.AssignPublicIP, "DISABLED")
	l.Network = &networkConfiguration{&vpc}
	return nil
}

func (s *Service) checkLoadBalancer(balancer LoadBalancer, d *taskDefinition) error {
	i := slices.IndexFunc(d.ContainerDefinitions, func(c containerDefinition) bool { return c.Name == balancer.ContainerName })
	if i < 0 {
		return invalid("The container %s does not exist in the task definition.", balancer.ContainerName)
	}
	if !slices.ContainsFunc(d.ContainerDefinitions[i].PortMappings, func(m portMapping) bool { return m.ContainerPort == balancer.ContainerPort }) {
		return invalid("The container %s did not have a container port %d defined.", balancer.ContainerName, balancer.ContainerPort)
	}
	group, ok := s.balancers.TargetGroup(balancer.TargetGroupARN)
	if !ok {
		return invalid("Unable to assume role and validate the specified targetGroupArn %s: the target group does not exist.", balancer.TargetGroupARN)
	}
	wanted := "instance"
	if d.mode() == awsvpcMode {
		wanted = "ip"
	}
	if group.TargetType != wanted {
		return invalid("The provided target group %s has target type %s, which is incompatible with the %s network mode specified in the task definition.", group.ARN, group.TargetType, d.mode())
	}
	return nil
}
