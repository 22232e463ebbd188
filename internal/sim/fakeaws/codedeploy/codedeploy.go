// Package codedeploy simulates CodeDeploy's blue/green deployments of ECS services, including their lifecycle events,
// hooks and rollbacks.
package codedeploy

import (
	"regexp"

	"github.com/cutover/cutover/internal/sim/fakeaws/cloud"
	"github.com/cutover/cutover/internal/sim/fakeaws/ecs"
	"github.com/cutover/cutover/internal/sim/fakeaws/elb"
	"github.com/cutover/cutover/internal/sim/fakeaws/wire"
)

const ecsPlatform = "ECS"

var validName = regexp.MustCompile(`^[A-Za-z0-9+=,.@_-]{1,100}$`)

// Invoker starts a hook's Lambda function and does not wait for it. It is called with the lock held.
type Invoker interface {
	InvokeAsync(nameOrARN string, payload []byte) error
}

// Service is the simulated CodeDeploy.
type Service struct {
	cloud     *cloud.Cloud
	ecs       *ecs.Service
	balancers *elb.Service
	functions Invoker

	applications map[string]*application
	configs      map[string]*config
	// deployments holds every group's deployments, oldest first.
	deployments []*deployment
	byID        map[string]*deployment
	// tags is keyed by ARN, and has an entry for every resource that can be tagged.
	tags     map[string][]tag
	watchers []func(Step)
}

// New returns a simulated CodeDeploy that has only the predefined deployment configurations.
func New(c *cloud.Cloud, ecsSim *ecs.Service, balancers *elb.Service, functions Invoker) *Service {
	return &Service{
		cloud: c, ecs: ecsSim, balancers: balancers, functions: functions,
		applications: map[string]*application{}, configs: predefinedConfigs(),
		byID: map[string]*deployment{}, tags: map[string][]tag{},
	}
}

// Step reports a change of status in a deployment, or in one of its lifecycle events.
type Step struct {
	DeploymentID string
	// Event is a lifecycle event, such as BeforeAllowTraffic. It is empty if the step is about the whole deployment.
	Event string
	// Status is the event's status (InProgress, Succeeded, Failed or Skipped) or the deployment's status (Created,
	// InProgress, Ready, Succeeded, Failed or Stopped).
	Status string
}

// Watch registers a function that is called, with the lock held, at every step. The caller holds the lock.
func (s *Service) Watch(watcher func(Step)) { s.watchers = append(s.watchers, watcher) }

// API returns the CodeDeploy operations, for the gateway to serve.
func (s *Service) API() wire.API {
	api := wire.NewJSON(s.cloud)
	wire.HandleJSON(api, "CreateApplication", s.createApplication)
	wire.HandleJSON(api, "GetApplication", s.getApplication)
	wire.HandleJSON(api, "DeleteApplication", s.deleteApplication)
	wire.HandleJSON(api, "ListApplications", s.listApplications)
	wire.HandleJSON(api, "GetApplicationRevision", s.getRevision)
	wire.HandleJSON(api, "CreateDeploymentGroup", s.createGroup)
	wire.HandleJSON(api, "GetDeploymentGroup", s.getGroup)
	wire.HandleJSON(api, "BatchGetDeploymentGroups", s.batchGetGroups)
	wire.HandleJSON(api, "ListDeploymentGroups", s.listGroups)
	wire.HandleJSON(api, "UpdateDeploymentGroup", s.updateGroup)
	wire.HandleJSON(api, "DeleteDeploymentGroup", s.deleteGroup)
	wire.HandleJSON(api, "CreateDeploymentConfig", s.createConfig)
	wire.HandleJSON(api, "GetDeploymentConfig", s.getConfig)
	wire.HandleJSON(api, "DeleteDeploymentConfig", s.deleteConfig)
	wire.HandleJSON(api, "TagResource", s.tagResource)
	wire.HandleJSON(api, "UntagResource", s.untagResource)
	wire.HandleJSON(api, "ListTagsForResource", s.listTags)
	wire.HandleJSON(api, "CreateDeployment", s.createDeployment)
	wire.HandleJSON(api, "GetDeployment", s.getDeployment)
	wire.HandleJSON(api, "BatchGetDeployments", s.batchGetDeployments)
	wire.HandleJSON(api, "ListDeployments", s.listDeployments)
	wire.HandleJSON(api, "ListDeploymentTargets", s.listTargets)
	wire.HandleJSON(api, "GetDeploymentTarget", s.getTarget)
	wire.HandleJSON(api, "BatchGetDeploymentTargets", s.batchGetTargets)
	wire.HandleJSON(api, "PutLifecycleEventHookExecutionStatus", s.putHookStatus)
	wire.HandleJSON(api, "StopDeployment", s.stopDeployment)
	wire.HandleJSON(api, "ContinueDeployment", s.continueDeployment)
	return api
}

func (s *Service) now() wire.Epoch { return wire.Epoch{Time: s.cloud.Now()} }

// checkName returns AWS's error for a missing or invalid name. kind is the resource type as the error code spells it,
// such as DeploymentGroup.
func checkName(kind, name string) error {
	switch {
	case name == "":
		return wire.Errorf(kind+"NameRequiredException", "The %s name is missing.", kind)
	case !validName.MatchString(name):
		return wire.Errorf("Invalid"+kind+"NameException", "The %s name %q must match %s.", kind, name, validName)
	}
	return nil
}

func checkBatch(size, limit int) error {
	if size > limit {
		return wire.Errorf("BatchLimitExceededException", "At most %d names or ids are allowed in one call.", limit)
	}
	return nil
}
