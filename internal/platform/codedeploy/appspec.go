package codedeploy

import (
	"cmp"
	"encoding/json"

	"github.com/cutover/cutover/internal/aws/ecs"
	"github.com/cutover/cutover/internal/domain/release"
	"github.com/cutover/cutover/internal/install"
)

type appSpec struct {
	Version   json.Number `json:"version"`
	Resources []appSpecResource
	// Hooks holds one-key objects, from lifecycle event to function.
	Hooks []map[string]string `json:",omitempty"`
}

type appSpecResource struct {
	TargetService struct {
		Type       string
		Properties appSpecProperties
	}
}

type appSpecProperties struct {
	TaskDefinition   string
	LoadBalancerInfo struct {
		ContainerName string
		ContainerPort int
	}
	PlatformVersion          string            `json:",omitempty"`
	NetworkConfiguration     *appSpecNetwork   `json:",omitempty"`
	CapacityProviderStrategy []appSpecCapacity `json:",omitempty"`
}

type appSpecNetwork struct {
	AwsvpcConfiguration struct {
		Subnets, SecurityGroups []string
		AssignPublicIP          string `json:"AssignPublicIp"`
	}
}

type appSpecCapacity struct {
	CapacityProvider string
	Base, Weight     int
}

// newAppSpec repeats the service's placement, because CodeDeploy resets what an AppSpec leaves out:
// the platform version to LATEST, and Spot capacity to on-demand.
func newAppSpec(installation, taskDefinition string, target ecs.LoadBalancer, live ecs.Placement, plan release.Plan, hooks []string) ([]byte, error) {
	placement, replaced := live.With(plan)
	properties := appSpecProperties{TaskDefinition: taskDefinition, PlatformVersion: placement.PlatformVersion}
	properties.LoadBalancerInfo.ContainerName, properties.LoadBalancerInfo.ContainerPort = target.Container, target.Port
	for _, provider := range placement.CapacityProviders {
		properties.CapacityProviderStrategy = append(properties.CapacityProviderStrategy, appSpecCapacity{provider.Name, provider.Base, provider.Weight})
	}
	// CodeDeploy takes all three network settings or none, and none keeps the current ones. So a service with no
	// security group has its settings left out, unless the plan replaces them: then its list is an empty one.
	if replaced || len(placement.Subnets) > 0 && len(placement.SecurityGroups) > 0 {
		properties.NetworkConfiguration = &appSpecNetwork{}
		vpc := &properties.NetworkConfiguration.AwsvpcConfiguration
		vpc.Subnets, vpc.SecurityGroups = placement.Subnets, placement.SecurityGroups
		vpc.AssignPublicIP = cmp.Or(placement.AssignPublicIP, "DISABLED")
	}

	var resource appSpecResource
	resource.TargetService.Type, resource.TargetService.Properties = "AWS::ECS::Service", properties
	spec := appSpec{Version: "0.0", Resources: []appSpecResource{resource}}
	for _, event := range hooks {
		spec.Hooks = append(spec.Hooks, map[string]string{event: install.CodeDeployHookFunction(installation, event)})
	}
	return json.Marshal(spec)
}
