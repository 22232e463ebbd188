package ecs

import "time"

// Tasks gives the ids of a service's running tasks, oldest first. The caller holds the lock.
func (s *Service) Tasks(cluster, service string) (ids []string) {
	c := s.anyCluster(cluster)
	if c == nil {
		return nil
	}
	svc := c.service(service)
	for _, t := range c.tasks {
		if t.fleet.service == svc && t.LastStatus == running {
			ids = append(ids, t.id)
		}
	}
	return ids
}

// InterruptTask takes a task back as Fargate Spot does. The caller holds the lock.
func (s *Service) InterruptTask(id string) {
	// The containers are sent SIGTERM, so the exit code alone looks like a crash.
	const terminated = 143
	s.kill(id, "SpotInterruption", "Your Spot Task was interrupted.", terminated)
}

// CrashTask has a task's containers exit with code 1. The caller holds the lock.
func (s *Service) CrashTask(id string) { s.kill(id, containerExited, containerExitedReason, 1) }

// kill ends a task with no draining. It leaves alone one that is unknown or already stopping.
func (s *Service) kill(id, code, reason string, exitCode int) {
	for _, c := range s.clusters {
		if t := c.task(id); t != nil && t.DesiredStatus == running {
			t.die(code, reason, exitCode)
		}
	}
}

func (t *task) die(code, reason string, exitCode int) {
	t.markStopping(code, reason)
	t.deregister()
	for _, socket := range t.sockets {
		socket.Close()
	}
	t.sockets = nil
	t.endWith(exitCode)
	if code == containerExited && t.fleet.service.ecs.cloud.Facts.BreakerCountsExits {
		t.fleet.failures++
	}
	t.fleet.fillAfter(schedulingDelay)
}

// exitLater ends a running task when the program of an essential container is to end.
func (t *task) exitLater() {
	for _, c := range t.Containers {
		if program := c.pulled.Program; program.ExitAfter > 0 && c.definition.essential() {
			t.next = t.fleet.service.ecs.cloud.After(program.ExitAfter, func() {
				c.LastStatus, c.ExitCode = stopped, &program.ExitCode
				t.die(containerExited, containerExitedReason, 0)
			})
			return
		}
	}
}

// DelayTaskLists has ListTasks leave a task out for that long after it was told to stop. The caller holds the lock.
func (s *Service) DelayTaskLists(lag time.Duration) { s.listLag = lag }

func (t *task) listed() bool {
	s := t.fleet.service.ecs
	return t.DesiredStatus == running || s.cloud.Now().Sub(t.StoppingAt.Time) >= s.listLag
}

// DelayRollbacks keeps a rolling update that is stopped ROLLBACK_REQUESTED for a time, in which it may
// still succeed. The caller holds the lock.
func (s *Service) DelayRollbacks(lag time.Duration) { s.rollbackLag = lag }

// Backdate makes a service one from before 2021, whose ARN leaves the cluster out, and which names its
// controller only if that isn't ECS. It returns the ARN. The caller holds the lock.
func (s *Service) Backdate(cluster, service string) string {
	svc := s.anyCluster(cluster).service(service)
	delete(s.tags, svc.ARN)
	svc.ARN, svc.backdated = s.cloud.ARN("ecs", "service/"+svc.Name), true
	return svc.ARN
}
