package codedeploy

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	"github.com/cutover/cutover/internal/sim/fakeaws/wire"
)

// group is a deployment group.
type group struct {
	groupSettings
	ID              string `json:"deploymentGroupId"`
	Name            string `json:"deploymentGroupName"`
	ApplicationName string `json:"applicationName"`
	Platform        string `json:"computePlatform"`

	app            *application
	lastAttempted  *deployment
	lastSuccessful *deployment
}

// groupSettings holds the fields that UpdateDeploymentGroup may change. An update replaces each field whole, so a
// deployment can keep pointers to the settings that it began with.
type groupSettings struct {
	RoleARN           string            `json:"serviceRoleArn"`
	ConfigName        string            `json:"deploymentConfigName"`
	Style             *deploymentStyle  `json:"deploymentStyle"`
	BlueGreen         *blueGreen        `json:"blueGreenDeploymentConfiguration"`
	Balancer          *loadBalancerInfo `json:"loadBalancerInfo"`
	Services          []ecsService      `json:"ecsServices"`
	AutoRollback      *autoRollback     `json:"autoRollbackConfiguration,omitempty"`
	Alarms            *json.RawMessage  `json:"alarmConfiguration,omitempty"`
	Triggers          *json.RawMessage  `json:"triggerConfigurations,omitempty"`
	OutdatedInstances string            `json:"outdatedInstancesStrategy"`
	TerminationHook   *bool             `json:"terminationHookEnabled"`
}

type deploymentStyle struct {
	Type   string `json:"deploymentType"`
	Option string `json:"deploymentOption"`
}

type blueGreen struct {
	Ready *struct {
		Action  string `json:"actionOnTimeout"`
		Minutes int    `json:"waitTimeInMinutes"`
	} `json:"deploymentReadyOption"`
	Terminate *struct {
		Action  string `json:"action"`
		Minutes int    `json:"terminationWaitTimeInMinutes"`
	} `json:"terminateBlueInstancesOnDeploymentSuccess"`
}

type loadBalancerInfo struct {
	Pairs []groupPair `json:"targetGroupPairInfoList"`
}

type groupPair struct {
	Groups     []targetGroupInfo `json:"targetGroups"`
	Production *trafficRoute     `json:"prodTrafficRoute"`
	Test       *trafficRoute     `json:"testTrafficRoute,omitempty"`
}

type targetGroupInfo struct {
	Name string `json:"name"`
}

type trafficRoute struct {
	ListenerARNs []string `json:"listenerArns"`
}

// listener returns the ARN of the route's only listener, or "" if there is no route.
func (r *trafficRoute) listener() string {
	if r == nil || len(r.ListenerARNs) == 0 {
		return ""
	}
	return r.ListenerARNs[0]
}

type ecsService struct {
	Cluster string `json:"clusterName"`
	Service string `json:"serviceName"`
}

type autoRollback struct {
	Enabled bool     `json:"enabled"`
	Events  []string `json:"events,omitempty"`
}

const (
	onFailure = "DEPLOYMENT_FAILURE"
	onStop    = "DEPLOYMENT_STOP_ON_REQUEST"
	onAlarm   = "DEPLOYMENT_STOP_ON_ALARM"
)

func (a *autoRollback) covers(event string) bool {
	return a != nil && a.Enabled && slices.Contains(a.Events, event)
}

func (a *autoRollback) check() error {
	if a == nil {
		return nil
	}
	unknown := func(event string) bool { return event != onFailure && event != onStop && event != onAlarm }
	if a.Enabled && len(a.Events) == 0 || slices.ContainsFunc(a.Events, unknown) {
		return wire.Errorf("InvalidAutoRollbackConfigException", "Automatic rollback needs one or more of the events %s, %s and %s.", onFailure, onStop, onAlarm)
	}
	return nil
}

func (s *Service) groupARN(g *group) string {
	return s.cloud.ARN("codedeploy", "deploymentgroup:"+g.ApplicationName+"/"+g.Name)
}

func (s *Service) anyGroup(match func(*group) bool) bool {
	for _, app := range s.applications {
		if slices.ContainsFunc(app.groups, match) {
			return true
		}
	}
	return false
}

// active returns the group's deployment that has not ended, or nil.
func (g *group) active() *deployment {
	if d := g.lastAttempted; d != nil && !d.ended() {
		return d
	}
	return nil
}

// with returns the settings, overridden by the fields that the request gave.
func (g groupSettings) with(given groupSettings) groupSettings {
	merged := groupSettings{
		RoleARN: cmp.Or(given.RoleARN, g.RoleARN), ConfigName: cmp.Or(given.ConfigName, g.ConfigName),
		Style: cmp.Or(given.Style, g.Style), BlueGreen: cmp.Or(given.BlueGreen, g.BlueGreen),
		Balancer: cmp.Or(given.Balancer, g.Balancer), Services: g.Services,
		AutoRollback: cmp.Or(given.AutoRollback, g.AutoRollback),
		Alarms:       cmp.Or(given.Alarms, g.Alarms), Triggers: cmp.Or(given.Triggers, g.Triggers),
		OutdatedInstances: cmp.Or(given.OutdatedInstances, g.OutdatedInstances),
		TerminationHook:   cmp.Or(given.TerminationHook, g.TerminationHook),
	}
	if given.Services != nil {
		merged.Services = given.Services
	}
	return merged
}

// configure validates the given settings and applies them. It doesn't look up the ECS service or the load balancer
// again if the request leaves them out, because they may have been deleted since.
func (s *Service) configure(g *group, given groupSettings) error {
	merged := g.with(given)
	if err := merged.check(); err != nil {
		return err
	}
	if _, err := s.config(merged.ConfigName); err != nil {
		return err
	}
	if given.Balancer != nil {
		if err := s.checkPair(given.Balancer.Pairs[0]); err != nil {
			return err
		}
	}
	if given.Services != nil {
		wanted := given.Services[0]
		service, ok := s.ecs.CodeDeployService(wanted.Cluster, wanted.Service)
		if !ok {
			return wire.Errorf("InvalidECSServiceException", "The ECS service %s was not found in cluster %s.", wanted.Service, wanted.Cluster)
		}
		if s.anyGroup(func(other *group) bool {
			theirs, _ := s.ecs.CodeDeployService(other.Services[0].Cluster, other.Services[0].Service)
			return other != g && theirs == service
		}) {
			return wire.Errorf("ECSServiceMappingLimitExceededException", "The ECS service %s is already associated with a deployment group.", wanted.Service)
		}
	}
	g.groupSettings = merged
	return nil
}

func (g groupSettings) check() error {
	switch {
	case g.RoleARN == "":
		return wire.Errorf("RoleRequiredException", "The service role ARN is missing.")
	case !strings.HasPrefix(g.RoleARN, "arn:") || !strings.Contains(g.RoleARN, ":role/"):
		return wire.Errorf("InvalidRoleException", "%s is not the ARN of a role.", g.RoleARN)
	case g.Style == nil || *g.Style != deploymentStyle{"BLUE_GREEN", "WITH_TRAFFIC_CONTROL"}:
		return wire.Errorf("InvalidDeploymentStyleException", "For ECS deployment, the deployment type must be BLUE_GREEN, and deployment option must be WITH_TRAFFIC_CONTROL.")
	case len(g.Services) != 1:
		return wire.Errorf("InvalidECSServiceException", "Exactly one ECS service must be specified for an ECS deployment group.")
	case g.Balancer == nil || len(g.Balancer.Pairs) != 1:
		return wire.Errorf("InvalidLoadBalancerInfoException", "For ECS deployment, loadBalancerInfo must hold exactly one target group pair.")
	}
	return cmp.Or(g.BlueGreen.check(), g.AutoRollback.check())
}

func (b *blueGreen) check() error {
	var problem string
	switch {
	case b == nil || b.Ready == nil || b.Terminate == nil:
		problem = "deploymentReadyOption and terminateBlueInstancesOnDeploymentSuccess are required"
	case b.Ready.Action != "CONTINUE_DEPLOYMENT" && b.Ready.Action != "STOP_DEPLOYMENT":
		problem = "actionOnTimeout must be CONTINUE_DEPLOYMENT or STOP_DEPLOYMENT"
	case b.Terminate.Action != "TERMINATE" && b.Terminate.Action != "KEEP_ALIVE":
		problem = "the action on success must be TERMINATE or KEEP_ALIVE"
	case min(b.Ready.Minutes, b.Terminate.Minutes) < 0 || max(b.Ready.Minutes, b.Terminate.Minutes) > maxWaitMinutes:
		problem = "a wait must be between 0 and 2880 minutes"
	default:
		return nil
	}
	return wire.Errorf("InvalidBlueGreenDeploymentConfigurationException", "For ECS deployment, %s.", problem)
}

func (s *Service) checkPair(pair groupPair) error {
	const code = "InvalidTargetGroupPairException"
	switch {
	case len(pair.Groups) != 2 || pair.Groups[0] == pair.Groups[1]:
		return wire.Errorf(code, "A target group pair must have two different target groups.")
	case pair.Production == nil || len(pair.Production.ListenerARNs) != 1 || pair.Test != nil && len(pair.Test.ListenerARNs) > 1:
		return wire.Errorf(code, "A target group pair must have one production listener and at most one test listener.")
	case pair.Production.listener() == pair.Test.listener():
		return wire.Errorf(code, "The production and test listeners must differ.")
	}
	for _, g := range pair.Groups {
		if _, ok := s.balancers.TargetGroupByName(g.Name); !ok {
			return wire.Errorf(code, "The target group %s does not exist.", g.Name)
		}
	}
	for _, arn := range pair.listeners() {
		if _, ok := s.balancers.Routes(arn); !ok {
			return wire.Errorf("InvalidLoadBalancerInfoException", "The listener %s does not exist.", arn)
		}
	}
	return nil
}

func (p groupPair) listeners() []string {
	if test := p.Test.listener(); test != "" {
		return []string{p.Production.listener(), test}
	}
	return []string{p.Production.listener()}
}
