package fakeaws

import "time"

// Tasks returns the ids of a service's running tasks, oldest first. Like InterruptTask and CrashTask,
// it may be called from inside a task's HTTP handler.
func (s *Sim) Tasks(cluster, service string) []string {
	defer s.lock()()
	return s.ECS.Tasks(cluster, service)
}

// InterruptTask simulates a Spot interruption: the task's sockets close at once, it leaves its target groups and the
// scheduler replaces it. A task that is unknown or already stopping is left alone.
func (s *Sim) InterruptTask(id string) {
	defer s.lock()()
	s.ECS.InterruptTask(id)
}

// CrashTask stops a task as InterruptTask does, but because its essential container exits with code 1.
func (s *Sim) CrashTask(id string) {
	defer s.lock()()
	s.ECS.CrashTask(id)
}

// DelayTaskLists makes ListTasks omit a task for the lag after it is stopped, so that the task's event can arrive
// before the task is listed as stopped.
func (s *Sim) DelayTaskLists(lag time.Duration) {
	defer s.lock()()
	s.ECS.DelayTaskLists(lag)
}
