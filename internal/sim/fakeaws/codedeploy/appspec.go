package codedeploy

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/cutover/cutover/internal/sim/fakeaws/ecs"
)

// appSpec is a parsed AppSpec: the task set to create, and the hooks to call.
type appSpec struct {
	replacement ecs.Replacement
	// hooks maps a lifecycle event to the name or ARN of its Lambda function.
	hooks map[string]string
}

// appSpecFile is decoded with encoding/json, which matches keys in any case. AWS's own tools rely on keys matching in
// any case.
type appSpecFile struct {
	Version   json.RawMessage
	Resources []map[string]struct {
		Type       string
		Properties properties
	}
	Hooks []map[string]string
}

type properties struct {
	TaskDefinition   string
	LoadBalancerInfo struct {
		ContainerName string
		// ContainerPort is a json.Number because an AppSpec may quote it.
		ContainerPort json.Number
	}
	PlatformVersion          string
	NetworkConfiguration     *struct{ AwsvpcConfiguration *ecs.VPC }
	CapacityProviderStrategy []ecs.CapacityProvider
}

func parseAppSpec(text string) (spec appSpec, err error) {
	source := []byte(text)
	if !json.Valid(source) {
		var value any
		if err = yaml.Unmarshal(source, &value); err == nil {
			source, err = json.Marshal(value)
		}
		if err != nil {
			return spec, fmt.Errorf("it is neither JSON nor YAML: %w", err)
		}
	}
	var file appSpecFile
	decoder := json.NewDecoder(strings.NewReader(string(source)))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&file); err != nil {
		return spec, err
	}
	if file.Version == nil {
		return spec, errors.New("it has no version")
	}
	if len(file.Resources) != 1 || len(file.Resources[0]) != 1 {
		return spec, errors.New("its Resources must hold exactly one service")
	}
	for _, resource := range file.Resources[0] {
		if resource.Type != "AWS::ECS::Service" {
			return spec, fmt.Errorf("the resource's Type is %q, not AWS::ECS::Service", resource.Type)
		}
		if spec.replacement, err = resource.Properties.replacement(); err != nil {
			return spec, err
		}
	}
	spec.hooks, err = parseHooks(file.Hooks)
	return spec, err
}

func (p properties) replacement() (r ecs.Replacement, _ error) {
	port, err := p.LoadBalancerInfo.ContainerPort.Int64()
	switch {
	case p.TaskDefinition == "":
		return r, errors.New("it has no TaskDefinition")
	case p.LoadBalancerInfo.ContainerName == "" || err != nil:
		return r, errors.New("its LoadBalancerInfo needs a ContainerName and a whole ContainerPort")
	}
	if p.NetworkConfiguration != nil {
		r.VPC = p.NetworkConfiguration.AwsvpcConfiguration
	}
	if v := r.VPC; v != nil && (v.Subnets == nil || v.SecurityGroups == nil || v.AssignPublicIP != "ENABLED" && v.AssignPublicIP != "DISABLED") {
		return r, errors.New("its AwsvpcConfiguration needs all of Subnets, SecurityGroups and AssignPublicIp (ENABLED or DISABLED)")
	}
	r.TaskDefinition, r.PlatformVersion, r.Strategy = p.TaskDefinition, p.PlatformVersion, p.CapacityProviderStrategy
	r.LoadBalancer = ecs.LoadBalancer{ContainerName: p.LoadBalancerInfo.ContainerName, ContainerPort: int(port)}
	return r, nil
}

func parseHooks(list []map[string]string) (map[string]string, error) {
	hookable := []string{beforeInstall, afterInstall, afterAllowTestTraffic, beforeAllowTraffic, afterAllowTraffic}
	hooks := map[string]string{}
	for _, item := range list {
		for _, event := range slices.Sorted(maps.Keys(item)) {
			switch {
			case !slices.Contains(hookable, event):
				return nil, fmt.Errorf("%s is not a lifecycle event that takes a hook", event)
			case item[event] == "" || hooks[event] != "":
				return nil, fmt.Errorf("the hook %s must name exactly one function", event)
			}
			hooks[event] = item[event]
		}
	}
	return hooks, nil
}
