package ecs

import (
	"errors"
	"slices"

	"github.com/cutover/cutover/internal/sim/fakeaws/wire"
)

// CodeDeployService is CodeDeploy's handle on an ECS service. If the service is deleted and created again, the handle
// still refers to the deleted service. Callers of its methods, and of TaskSet's methods, hold the lock.
type CodeDeployService struct{ service *service }

// CodeDeployService finds an ACTIVE service that has the CODE_DEPLOY controller. The caller holds the lock.
func (s *Service) CodeDeployService(cluster, name string) (CodeDeployService, bool) {
	if c := s.anyCluster(cluster); c != nil {
		if svc := c.service(name); svc != nil && !(CodeDeployService{svc}).Deleted() {
			return CodeDeployService{svc}, true
		}
	}
	return CodeDeployService{}, false
}

// ARN returns the ECS service's ARN, which is the targetArn of a CodeDeploy deployment.
func (d CodeDeployService) ARN() string { return d.service.ARN }

// Names returns the names of the cluster and the service.
func (d CodeDeployService) Names() (cluster, service string) {
	return d.service.cluster.Name, d.service.Name
}

// Deleted reports whether the service has been deleted, or has moved to the ECS controller, since it was found.
func (d CodeDeployService) Deleted() bool {
	return d.service.Status != active || d.service.Controller.Type != codeDeployController
}

// Primary returns the PRIMARY task set. It is nil only if Deleted is true.
func (d CodeDeployService) Primary() *TaskSet {
	if i := slices.IndexFunc(d.service.taskSets, func(t *TaskSet) bool { return t.status == primary }); i >= 0 {
		return d.service.taskSets[i]
	}
	return nil
}

// ActiveTaskSets returns the task sets whose status is ACTIVE, so neither PRIMARY nor DRAINING.
func (d CodeDeployService) ActiveTaskSets() []*TaskSet {
	return slices.DeleteFunc(slices.Clone(d.service.taskSets), func(t *TaskSet) bool { return t.status != active })
}

// FollowPrimary makes the service report its PRIMARY task set's task definition, target group and launch settings as
// its own.
func (d CodeDeployService) FollowPrimary() {
	if t := d.Primary(); t != nil {
		d.service.launchSettings = t.replicas.launchSettings
	}
}

// Replacement describes a replacement task set, with the properties that an AppSpec gives.
type Replacement struct {
	DeploymentID   string
	TaskDefinition string
	LoadBalancer   LoadBalancer
	// An empty PlatformVersion means LATEST, and not the service's platform version.
	PlatformVersion string
	// An empty Strategy means a plain launch type, and not the service's capacity provider strategy.
	Strategy []CapacityProvider
	// A nil VPC means the service's network configuration.
	VPC *VPC
}

// CreateTaskSet starts an ACTIVE task set at the service's full desired count.
func (d CodeDeployService) CreateTaskSet(r Replacement) (*TaskSet, error) {
	svc := d.service
	l := launchSettings{
		TaskDefinition: r.TaskDefinition, Strategy: r.Strategy, PlatformVersion: r.PlatformVersion,
		Network: svc.Network, LoadBalancers: []LoadBalancer{r.LoadBalancer},
	}
	if r.VPC != nil {
		l.Network = &networkConfiguration{r.VPC}
	}
	if len(r.Strategy) == 0 {
		l.LaunchType = ec2Launch
		if svc.onFargate() {
			l.LaunchType = fargateLaunch
		}
	}
	definition, err := svc.ecs.resolve(svc.cluster, &l)
	if apiErr, ok := errors.AsType[*wire.Error](err); ok {
		return nil, errors.New(apiErr.Message)
	} else if err != nil {
		return nil, err
	}
	return svc.addTaskSet(l, definition, r.DeploymentID), nil
}

// TaskSet is one version of a service's tasks under the CODE_DEPLOY controller.
type TaskSet struct {
	id, status, externalID string
	createdAt              wire.Epoch
	replicas               *replicaSet
}

func (svc *service) addTaskSet(l launchSettings, d *taskDefinition, externalID string) *TaskSet {
	t := &TaskSet{id: svc.ecs.newECSSvcID(), status: active, externalID: externalID, createdAt: svc.ecs.now()}
	t.replicas = &replicaSet{launchSettings: l, service: svc, definition: d, startedBy: svc.ecs.startedBy(t.id)}
	svc.taskSets = append(svc.taskSets, t)
	t.replicas.scale(*svc.DesiredCount)
	return t
}

// TaskSetInfo is a task set's state at one moment.
type TaskSetInfo struct {
	ID, Status, TargetGroupARN string
	Desired, Pending, Running  int
	// Steady is true when exactly the desired number of tasks are running, and none is pending.
	Steady bool
}

// Info returns a snapshot of the task set's state.
func (t *TaskSet) Info() TaskSetInfo {
	info := TaskSetInfo{
		ID: t.id, Status: t.status, TargetGroupARN: t.replicas.LoadBalancers[0].TargetGroupARN,
		Desired: t.replicas.desired, Steady: t.replicas.steady(),
	}
	info.Running, info.Pending = countTasks(t.replicas.tasks)
	return info
}

// MakePrimary makes the task set PRIMARY, and the previous PRIMARY set ACTIVE. It does nothing to a deleted task set.
func (t *TaskSet) MakePrimary() {
	if t.status == active {
		CodeDeployService{t.replicas.service}.Primary().status = active
		t.status = primary
	}
}

// Delete stops the tasks. The task set is DRAINING until they are gone.
func (t *TaskSet) Delete() {
	t.status = draining
	t.replicas.scale(0)
	t.replicas.service.prune()
}

type taskSetView struct {
	launchSettings
	ID          string     `json:"id"`
	ARN         string     `json:"taskSetArn"`
	ServiceARN  string     `json:"serviceArn"`
	ClusterARN  string     `json:"clusterArn"`
	StartedBy   string     `json:"startedBy,omitempty"`
	ExternalID  string     `json:"externalId,omitempty"`
	Status      string     `json:"status"`
	Desired     int        `json:"computedDesiredCount"`
	Pending     int        `json:"pendingCount"`
	Running     int        `json:"runningCount"`
	CreatedAt   wire.Epoch `json:"createdAt"`
	UpdatedAt   wire.Epoch `json:"updatedAt"`
	Scale       scale      `json:"scale"`
	Stability   string     `json:"stabilityStatus"`
	StabilityAt wire.Epoch `json:"stabilityStatusAt"`
}

type scale struct {
	Value float64 `json:"value"`
	Unit  string  `json:"unit"`
}

func (t *TaskSet) view() taskSetView {
	svc, info := t.replicas.service, t.Info()
	view := taskSetView{
		launchSettings: t.replicas.launchSettings, ID: t.id, ServiceARN: svc.ARN, ClusterARN: svc.ClusterARN,
		ARN:        svc.ecs.cloud.ARN("ecs", "task-set/"+svc.cluster.Name+"/"+svc.Name+"/"+t.id),
		ExternalID: t.externalID, Status: t.status, Desired: info.Desired, Pending: info.Pending, Running: info.Running,
		CreatedAt: t.createdAt, UpdatedAt: t.replicas.changedAt, StabilityAt: t.replicas.changedAt,
		Scale: scale{100, "PERCENT"}, Stability: "STABILIZING",
	}
	if t.externalID != "" {
		view.StartedBy = "CodeDeploy"
	}
	if t.status == draining {
		view.Scale.Value = 0
	}
	if info.Steady {
		view.Stability = "STEADY_STATE"
	}
	return view
}
