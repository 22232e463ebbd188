package ecs

import (
	"encoding/json"
	"slices"
	"strings"
	"time"

	"github.com/cutover/cutover/internal/sim/fakeaws/cloud"
	"github.com/cutover/cutover/internal/sim/fakeaws/elb"
	"github.com/cutover/cutover/internal/sim/fakeaws/wire"
)

const (
	inProgress = "IN_PROGRESS"
	completed  = "COMPLETED"
	failed     = "FAILED"

	// minHealthyUptime is how long a task with no load balancer must run to count as healthy.
	minHealthyUptime = 40 * time.Second
)

// deployment is one version of a service's tasks under the ECS controller. The API shows it twice, under the same
// number: as an item of deployments in DescribeServices, and as a service revision.
type deployment struct {
	id string
	// requested holds the launch settings as the service shows them. The replica set's settings name the target groups
	// that the tasks are really in, which may be the alternate groups.
	requested  launchSettings
	registries json.RawMessage
	replicas   *replicaSet
	// groupsChosen is true once the target groups for the tasks have been chosen.
	groupsChosen bool

	state, reason string
	createdAt     wire.Epoch
}

func (svc *service) newDeployment(p deploymentPlan) *deployment {
	d := &deployment{id: svc.ecs.newECSSvcID(), requested: p.requested, registries: p.registries, createdAt: svc.ecs.now()}
	d.replicas = &replicaSet{launchSettings: p.resolved, service: svc, definition: p.definition, startedBy: svc.ecs.startedBy(d.id), healthChecked: true}
	d.setState(inProgress, "ECS deployment "+d.id+" in progress.")
	svc.revisions = append(svc.revisions, d)
	return d
}

func (s *Service) newECSSvcID() string { return "ecs-svc/" + s.cloud.ID(cloud.Digits, 19) }

// startedBy returns the startedBy value for the tasks of the task set or deployment with this id.
func (s *Service) startedBy(id string) string {
	if s.cloud.Facts.OpaqueStartedBy {
		return s.newECSSvcID()
	}
	return id
}

func (d *deployment) revisionARN() string {
	return d.replicas.service.childARN("service-revision", strings.TrimPrefix(d.id, "ecs-svc/"))
}

func (svc *service) childARN(kind, id string) string {
	return svc.ecs.cloud.ARN("ecs", kind+"/"+svc.cluster.Name+"/"+svc.Name+"/"+id)
}

func (d *deployment) setState(state, reason string) {
	d.state, d.reason, d.replicas.changedAt = state, reason, d.replicas.service.ecs.now()
}

// resize scales the deployment only if the count differs, because scaling cuts short the backoff after a failed start.
func (d *deployment) resize(desired int) {
	if d.replicas.desired != desired {
		d.replicas.scale(desired)
	}
}

func (d *deployment) healthy() int {
	n := 0
	for _, t := range d.replicas.desiredRunning() {
		if t.healthy() {
			n++
		}
	}
	return n
}

// replaceUnhealthy replaces the tasks that fail their ELB health checks once their grace period is over. It also resets
// the circuit breaker's count when a task first becomes healthy, unless resetOnHealthyTask is false.
func (d *deployment) replaceUnhealthy(breaker circuitBreaker) {
	rs := d.replicas
	var grace int
	_ = json.Unmarshal(rs.service.GracePeriod, &grace) // A value that is not a number means no grace period.
	for _, t := range rs.desiredRunning() {
		if !t.wasHealthy && t.healthy() {
			if t.wasHealthy = true; breaker.ResetOnHealthyTask == nil || *breaker.ResetOnHealthyTask {
				rs.failures = 0
			}
		}
		for _, r := range t.targets {
			health := rs.service.ecs.balancers.Health(r.groupARN, r.target)
			if health.State == elb.Unhealthy && t.uptime() >= time.Duration(grace)*time.Second {
				rs.service.addEvent("(task %s) (port %d) is unhealthy in (target-group %s) due to (reason %s).", t.id, r.target.Port, r.groupARN, health.Description)
				t.stop("ServiceSchedulerInitiated", "Task failed ELB health checks in (target-group "+r.groupARN+")")
				rs.failures++
				rs.startMissingAfter(schedulingDelay)
				break
			}
		}
	}
}

func (t *task) uptime() time.Duration {
	return t.replicas.service.ecs.cloud.Now().Sub(t.StartedAt.Time)
}

func (t *task) healthy() bool {
	if t.LastStatus != running {
		return false
	}
	if len(t.targets) == 0 {
		return t.uptime() >= minHealthyUptime
	}
	return !slices.ContainsFunc(t.targets, func(r registration) bool {
		return t.replicas.service.ecs.balancers.Health(r.groupARN, r.target).State != elb.Healthy
	})
}

type deploymentView struct {
	launchSettings
	// LoadBalancers stays empty to hide the embedded field, because DescribeServices shows no load balancers on a
	// deployment.
	LoadBalancers []LoadBalancer `json:"loadBalancers,omitempty"`
	ID            string         `json:"id"`
	Status        string         `json:"status"`
	State         string         `json:"rolloutState"`
	Reason        string         `json:"rolloutStateReason"`
	Desired       int            `json:"desiredCount"`
	Pending       int            `json:"pendingCount"`
	Running       int            `json:"runningCount"`
	Failed        int            `json:"failedTasks"`
	CreatedAt     wire.Epoch     `json:"createdAt"`
	UpdatedAt     wire.Epoch     `json:"updatedAt"`
}

func (d *deployment) view() deploymentView {
	rs := d.replicas
	view := deploymentView{
		launchSettings: rs.launchSettings, ID: d.id, Status: active, State: d.state, Reason: d.reason,
		Desired: rs.desired, Failed: rs.failures, CreatedAt: d.createdAt, UpdatedAt: rs.changedAt,
	}
	if d == rs.service.primary() {
		view.Status = primary
	}
	view.Running, view.Pending = countTasks(rs.tasks)
	return view
}
