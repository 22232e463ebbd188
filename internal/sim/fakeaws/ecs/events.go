package ecs

import "time"

func (s *Service) emit(detailType, resource string, detail any) {
	s.cloud.Emit(s.cloud.NewEvent("aws.ecs", detailType, []string{resource}, detail))
}

type deploymentEvent struct {
	Type      string    `json:"eventType"`
	Name      string    `json:"eventName"`
	ID        string    `json:"deploymentId"`
	UpdatedAt time.Time `json:"updatedAt"`
	Reason    string    `json:"reason"`
}

// announce sends the event for the deployment's state.
func (d *deployment) announce() {
	svc := d.fleet.service
	e := deploymentEvent{"INFO", "SERVICE_DEPLOYMENT_" + d.state, d.id, svc.ecs.cloud.Now(), d.reason}
	if d.state == failed {
		e.Type = "ERROR"
	}
	svc.ecs.emit("ECS Deployment State Change", svc.ARN, e)
}

// taskEvent is the task as DescribeTasks shows it, but with its times as text.
type taskEvent struct {
	*task
	CreatedAt  time.Time `json:"createdAt"`
	StartedAt  time.Time `json:"startedAt,omitzero"`
	StoppingAt time.Time `json:"stoppingAt,omitzero"`
	StoppedAt  time.Time `json:"stoppedAt,omitzero"`
	UpdatedAt  time.Time `json:"updatedAt"`
	Version    int       `json:"version"`
}

// announce sends the event for the task's state. CodeDeploy's task sets send only the stops that the scheduler didn't order.
func (t *task) announce() {
	svc := t.fleet.service
	if svc.Controller.Type != ecsController && (t.StopCode == "" || t.StopCode == "ServiceSchedulerInitiated") {
		return
	}
	t.version++
	svc.ecs.emit("ECS Task State Change", t.ARN, taskEvent{
		t, t.CreatedAt.Time, t.StartedAt.Time, t.StoppingAt.Time, t.StoppedAt.Time, svc.ecs.cloud.Now(), t.version,
	})
}
