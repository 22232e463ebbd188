package codedeploy

import (
	"time"

	"github.com/cutover/cutover/internal/sim/fakeaws/cloud"
	"github.com/cutover/cutover/internal/sim/fakeaws/ecs"
	"github.com/cutover/cutover/internal/sim/fakeaws/wire"
)

// These are the statuses of deployments, deployment targets and lifecycle events.
const (
	created    = "Created"
	queued     = "Queued"
	pending    = "Pending"
	inProgress = "InProgress"
	ready      = "Ready"
	baking     = "Baking"
	succeeded  = "Succeeded"
	failed     = "Failed"
	stopped    = "Stopped"
	skipped    = "Skipped"
)

type deployment struct {
	ID              string            `json:"deploymentId"`
	ApplicationName string            `json:"applicationName"`
	GroupName       string            `json:"deploymentGroupName"`
	ConfigName      string            `json:"deploymentConfigName"`
	Platform        string            `json:"computePlatform"`
	Status          string            `json:"status"`
	Creator         string            `json:"creator"`
	Description     string            `json:"description,omitempty"`
	CreateTime      wire.Epoch        `json:"createTime"`
	StartTime       wire.Epoch        `json:"startTime,omitzero"`
	CompleteTime    wire.Epoch        `json:"completeTime,omitzero"`
	Error           *errorInformation `json:"errorInformation,omitempty"`
	Rollback        rollbackInfo      `json:"rollbackInfo"`
	AutoRollback    *autoRollback     `json:"autoRollbackConfiguration,omitempty"`
	Style           *deploymentStyle  `json:"deploymentStyle"`
	BlueGreen       *blueGreen        `json:"blueGreenDeploymentConfiguration"`
	Balancer        *loadBalancerInfo `json:"loadBalancerInfo"`
	// Revision and Previous hold only the AppSpec's hash. GetApplicationRevision returns its text.
	Revision revision  `json:"revision"`
	Previous *revision `json:"previousRevision,omitempty"`
	// WaitStarted stays false for ECS, even during the termination wait.
	WaitStarted bool `json:"instanceTerminationWaitTimeStarted"`

	codeDeploy *Service
	group      *group
	// rollbackOf is the deployment that this deployment rolls back, or nil.
	rollbackOf  *deployment
	appSpecText string
	spec        appSpec
	routing     trafficRouting
	serviceRef  ecsService
	service     ecs.CodeDeployService
	next        *cloud.Timer
	stopping    bool

	// Traffic moves from blue to green, so in a rollback green is the original task set.
	blue, green environment
	// percent is green's share of production traffic.
	percent int
	// weighted keeps both target groups in a rule's forward action, even at weight 0.
	weighted bool

	// target is nil until the lifecycle events start.
	target *target
	// eventIndex is the index in target.Events of the lifecycle event that is running, or is next.
	eventIndex int
}

// environment is the blue or the green side of a deployment: a target group and its task set. The task set is nil until
// Install creates it.
type environment struct {
	groupARN, groupName string
	taskSet             *ecs.TaskSet
}

type errorInformation struct {
	Code    string `json:"code"`
	Message string `json:"message"`
}

type rollbackInfo struct {
	RollbackID string `json:"rollbackDeploymentId,omitempty"`
	TriggerID  string `json:"rollbackTriggeringDeploymentId,omitempty"`
	Message    string `json:"rollbackMessage,omitempty"`
}

// addDeployment gives a deployment its id, makes it the group's active deployment and schedules its start.
func (s *Service) addDeployment(d *deployment) {
	d.ID = "d-" + s.cloud.ID(cloud.Upper, 9)
	d.codeDeploy, d.Platform, d.CreateTime = s, ecsPlatform, s.now()
	d.ApplicationName, d.GroupName = d.group.ApplicationName, d.group.Name
	if last := d.group.lastSuccessful; last != nil {
		d.Previous = &last.Revision
	}
	s.deployments, s.byID[d.ID], d.group.lastAttempted = append(s.deployments, d), d, d
	d.setStatus(created)
	d.next = s.cloud.After(startDelay, d.start)
}

func (d *deployment) ended() bool { return !d.CompleteTime.IsZero() }

func (d *deployment) pair() groupPair { return d.Balancer.Pairs[0] }

// after schedules the deployment's next step, and cancels any step that was already scheduled. If the ECS service has
// been deleted by then, the deployment fails instead.
func (d *deployment) after(delay time.Duration, step func()) {
	d.next.Stop()
	d.next = d.codeDeploy.cloud.After(delay, func() {
		if d.service.Deleted() {
			d.abort(failed, ecsUpdateError("the service was deleted"), false)
			return
		}
		step()
	})
}

func (d *deployment) setStatus(status string) {
	d.Status = status
	d.notifyWatchers("", status)
}

func (d *deployment) notifyWatchers(event, status string) {
	for _, watcher := range d.codeDeploy.watchers {
		watcher(Step{d.ID, event, status})
	}
}

func (d *deployment) emitStateChange(state string) {
	c := d.codeDeploy.cloud
	resources := []string{d.group.app.arn, d.codeDeploy.groupARN(d.group)}
	c.Emit(c.NewEvent("aws.codedeploy", "CodeDeploy Deployment State-change Notification", resources, struct {
		Application string `json:"application"`
		Group       string `json:"deploymentGroup"`
		ID          string `json:"deploymentId"`
		GroupID     string `json:"instanceGroupId"`
		Region      string `json:"region"`
		State       string `json:"state"`
	}{d.ApplicationName, d.group.Name, d.ID, d.group.ID, c.Region, state}))
}

func (d *deployment) end(status, state string) {
	d.next.Stop()
	d.CompleteTime = d.codeDeploy.now()
	if d.target != nil {
		d.service.FollowPrimary()
		d.target.TaskSets = d.taskSets()
	}
	d.setStatus(status)
	d.emitStateChange(state)
}

func (d *deployment) fail(errorInfo *errorInformation) {
	d.abort(failed, errorInfo, d.AutoRollback.covers(onFailure))
}

// abort ends the deployment as Failed or Stopped. Without a rollback, the task sets and the traffic stay as they are.
func (d *deployment) abort(status string, errorInfo *errorInformation, rollBack bool) {
	d.Error = errorInfo
	if d.target != nil {
		for _, e := range d.target.Events {
			switch e.Status {
			case inProgress:
				d.setEventStatus(e, failed)
			case pending:
				d.setEventStatus(e, skipped)
			}
		}
		if d.target.Status != succeeded {
			d.setTargetStatus(failed)
		}
	}
	state := "FAILURE"
	if status == stopped {
		state = "STOP"
	}
	d.end(status, state)
	// A deployment that ended before its lifecycle events began has nothing to roll back.
	switch {
	case !rollBack || d.target == nil || d.rollbackOf != nil:
	case d.codeDeploy.cloud.Facts.LateRollback:
		d.codeDeploy.cloud.After(rollbackDelay, func() {
			// Skip the rollback if another deployment was created during the delay.
			if d.group.lastAttempted == d {
				d.rollBack()
			}
		})
	default:
		d.rollBack()
	}
}

// rollBack creates the deployment that shifts traffic back to the original task set, all at once.
func (d *deployment) rollBack() {
	r := &deployment{
		Creator: "codeDeployRollback", ConfigName: allAtOnceConfig, Revision: d.Revision,
		Style: d.Style, BlueGreen: d.BlueGreen, Balancer: d.Balancer,
		group: d.group, rollbackOf: d, routing: trafficRouting{Type: allAtOnce}, serviceRef: d.serviceRef, service: d.service,
		blue: d.green, green: d.blue, percent: 100 - d.percent, weighted: d.weighted,
	}
	if d.codeDeploy.cloud.Facts.HooksOnRollback {
		r.spec.hooks = d.spec.hooks
	}
	d.codeDeploy.addDeployment(r)
	d.Rollback = rollbackInfo{RollbackID: r.ID, Message: "Automatic rollback is triggered with a DeploymentId " + r.ID + "."}
	r.Rollback = rollbackInfo{TriggerID: d.ID, Message: "Deployment " + r.ID + " is triggered to roll back deployment " + d.ID + "."}
}

func ecsUpdateError(cause string) *errorInformation {
	return &errorInformation{"ECS_UPDATE_ERROR", "The ECS service cannot be updated due to an unexpected error: " + cause}
}
