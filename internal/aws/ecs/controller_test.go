package ecs

import "testing"

func TestARollbackLeadsPastTheTasksThatAnEarlySuccessLeftBehind(t *testing.T) {
	service := Service{Rollouts: []Rollout{
		{TaskSet: TaskSet{ID: "failed"}, Failed: true},
		{TaskSet: TaskSet{ID: "good", Primary: true}, InProgress: true},
		{TaskSet: TaskSet{ID: "left behind"}},
	}}
	if got := service.StableRollout().ID; got != "good" {
		t.Errorf("the stable tasks are the %s ones", got)
	}
}
