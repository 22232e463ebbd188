package fakeaws

import "time"

// DelayRollbacks makes a rolling update continue for the lag after StopServiceDeployment, so that it may succeed before
// it rolls back.
func (s *Sim) DelayRollbacks(lag time.Duration) {
	defer s.lock()()
	s.ECS.DelayRollbacks(lag)
}

// UseShortARN gives an ECS service the ARN format from before 2021, which omits the cluster, and returns that ARN.
func (s *Sim) UseShortARN(cluster, service string) string {
	defer s.lock()()
	return s.ECS.UseShortARN(cluster, service)
}
