package config

import "slices"

// Platform is the AWS service that deploys a service.
type Platform string

// These are the platforms that cutover supports.
const (
	PlatformCodeDeploy Platform = "codedeploy"
	// PlatformECS is the ECS deployment controller, with its rolling, blue/green, canary and linear strategies.
	PlatformECS Platform = "ecs"
	// PlatformASG replaces an Auto Scaling group's instances by an instance refresh.
	PlatformASG Platform = "asg"
)

// Platform returns the platform that the service's keys choose.
func (s Service) Platform() Platform {
	switch {
	case s.ASG != nil:
		return PlatformASG
	case s.CodeDeploy != nil:
		return PlatformCodeDeploy
	}
	return PlatformECS
}

// ServicesOn returns the services that any of the given platforms deploys, in no particular order.
func (c *Config) ServicesOn(platforms ...Platform) []Service {
	var services []Service
	for _, service := range c.Services {
		if slices.Contains(platforms, service.Platform()) {
			services = append(services, service)
		}
	}
	return services
}

// Address names the service in AWS. It is stored, to recognize a service whose name in the config has changed.
func (s Service) Address() string {
	if s.ASG != nil {
		return "Auto Scaling group " + s.ASG.Name
	}
	return s.ECS.Cluster + "/" + s.ECS.Service
}
