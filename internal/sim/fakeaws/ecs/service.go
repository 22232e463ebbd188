package ecs

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"github.com/cutover/cutover/internal/sim/fakeaws/wire"
)

const (
	codeDeployController = "CODE_DEPLOY"
	ecsController        = "ECS"
	maxDesiredCount      = 5000
	maxLoadBalancers     = 5
	keptEvents           = 100
)

// service is one ECS service in a cluster. The exported Service is the whole of ECS.
type service struct {
	launchSettings
	settings
	ARN        string          `json:"serviceArn"`
	Name       string          `json:"serviceName"`
	ClusterARN string          `json:"clusterArn"`
	Status     string          `json:"status"`
	Controller controller      `json:"-"`
	Scheduling string          `json:"schedulingStrategy"`
	RoleARN    string          `json:"roleArn"`
	Registries json.RawMessage `json:"serviceRegistries"`
	CreatedAt  wire.Epoch      `json:"createdAt"`
	CreatedBy  string          `json:"createdBy"`
	// Events holds the service events, newest first.
	Events []serviceEvent `json:"events"`

	ecs         *Service
	cluster     *cluster
	clientToken string
	backdated   bool
	taskSets    []*TaskSet
	controllerState
}

// settings holds the fields that UpdateService may change under any controller. A field that a request leaves out is
// nil.
type settings struct {
	DesiredCount            *int            `json:"desiredCount"`
	DeploymentConfiguration document        `json:"deploymentConfiguration"`
	GracePeriod             json.RawMessage `json:"healthCheckGracePeriodSeconds"`
	PlacementConstraints    json.RawMessage `json:"placementConstraints"`
	PlacementStrategy       json.RawMessage `json:"placementStrategy"`
	ManagedTags             json.RawMessage `json:"enableECSManagedTags"`
	PropagateTags           json.RawMessage `json:"propagateTags"`
	ExecuteCommand          json.RawMessage `json:"enableExecuteCommand"`
	ZoneRebalancing         json.RawMessage `json:"availabilityZoneRebalancing"`
}

type controller struct {
	Type string `json:"type"`
}

type serviceEvent struct {
	ID        string     `json:"id"`
	CreatedAt wire.Epoch `json:"createdAt"`
	Message   string     `json:"message"`
}

func defaultSettings() settings {
	s := settings{
		DeploymentConfiguration: document{},
		GracePeriod:             encode(0),
		PlacementConstraints:    json.RawMessage(`[]`),
		PlacementStrategy:       json.RawMessage(`[]`),
		ManagedTags:             encode(false),
		PropagateTags:           encode("NONE"),
		ExecuteCommand:          encode(false),
		ZoneRebalancing:         encode("DISABLED"),
	}
	s.DeploymentConfiguration.fill(`{"maximumPercent":200,"minimumHealthyPercent":100}`)
	return s
}

func (s *settings) cloneSettings() settings {
	c := *s
	c.DeploymentConfiguration = maps.Clone(s.DeploymentConfiguration)
	return c
}

func (s *settings) apply(given settings) error {
	if n := given.DesiredCount; n != nil && (*n < 0 || *n > maxDesiredCount) {
		return invalid("desiredCount must be between 0 and %d.", maxDesiredCount)
	}
	s.DesiredCount = cmp.Or(given.DesiredCount, s.DesiredCount)
	for name, value := range given.DeploymentConfiguration {
		s.DeploymentConfiguration[name] = value
	}
	setIfGiven(&s.GracePeriod, given.GracePeriod)
	setIfGiven(&s.PlacementConstraints, given.PlacementConstraints)
	setIfGiven(&s.PlacementStrategy, given.PlacementStrategy)
	setIfGiven(&s.ManagedTags, given.ManagedTags)
	setIfGiven(&s.PropagateTags, given.PropagateTags)
	setIfGiven(&s.ExecuteCommand, given.ExecuteCommand)
	setIfGiven(&s.ZoneRebalancing, given.ZoneRebalancing)
	return nil
}

func (c *cluster) service(nameOrARN string) *service {
	for _, svc := range c.services {
		if svc.Name == nameOrARN || svc.ARN == nameOrARN {
			return svc
		}
	}
	return nil
}

// addEvent adds a message to the events that DescribeServices shows.
func (svc *service) addEvent(format string, args ...any) {
	event := serviceEvent{svc.ecs.cloud.UUID(), svc.ecs.now(), "(service " + svc.Name + ") " + fmt.Sprintf(format, args...)}
	svc.Events = slices.Insert(svc.Events[:min(len(svc.Events), keptEvents-1)], 0, event)
}

// prune removes the task sets and deployments that have drained. A deleted service becomes INACTIVE once it has none
// left.
func (svc *service) prune() {
	svc.taskSets = slices.DeleteFunc(svc.taskSets, func(t *TaskSet) bool { return t.status == draining && len(t.replicas.tasks) == 0 })
	if len(svc.deployments) > 0 {
		current := svc.primary()
		svc.deployments = slices.DeleteFunc(svc.deployments, func(d *deployment) bool {
			return (d != current || svc.Status != active) && d.replicas.desired == 0 && len(d.replicas.tasks) == 0
		})
	}
	if svc.Status == draining && len(svc.taskSets)+len(svc.deployments) == 0 {
		svc.Status = inactive
		delete(svc.ecs.tags, svc.ARN)
	}
}

type serviceView struct {
	*service
	Running       int        `json:"runningCount"`
	Pending       int        `json:"pendingCount"`
	Controller    controller `json:"deploymentController,omitzero"`
	Configuration document   `json:"deploymentConfiguration"`
	// Deployments is left out under the CODE_DEPLOY controller.
	Deployments       []deploymentView  `json:"deployments,omitempty"`
	CurrentDeployment string            `json:"currentServiceDeployment,omitempty"`
	Revisions         []revisionSummary `json:"currentServiceRevisions,omitempty"`
	TaskSets          []taskSetView     `json:"taskSets,omitempty"`
	Tags              []tag             `json:"tags,omitempty"`
}

// viewConfiguration returns a copy of a deployment configuration as the API shows it. For a backdated rolling service,
// it leaves out the keys that AWS added with the other strategies.
func (svc *service) viewConfiguration(configuration document) document {
	configuration = maps.Clone(configuration)
	if svc.backdated && !svc.config.shiftsTraffic() {
		for _, name := range []string{"strategy", "bakeTimeInMinutes", "lifecycleHooks"} {
			delete(configuration, name)
		}
	}
	return configuration
}

func (svc *service) view(include ...string) serviceView {
	view := serviceView{service: svc, Configuration: svc.viewConfiguration(svc.DeploymentConfiguration), Tags: svc.ecs.includedTags(svc.ARN, include)}
	if !svc.backdated || svc.Controller.Type != ecsController {
		view.Controller = svc.Controller
	}
	for _, t := range slices.Backward(svc.taskSets) {
		set := t.view()
		view.TaskSets = append(view.TaskSets, set)
		view.Running += set.Running
		view.Pending += set.Pending
	}
	for _, d := range slices.Backward(svc.deployments) {
		shown := d.view()
		view.Deployments, view.Revisions = append(view.Deployments, shown), append(view.Revisions, d.summary())
		view.Running += shown.Running
		view.Pending += shown.Pending
	}
	for _, sd := range slices.Backward(svc.serviceDeployments) {
		if sd.listed() {
			view.CurrentDeployment = sd.arn
			break
		}
	}
	return view
}
