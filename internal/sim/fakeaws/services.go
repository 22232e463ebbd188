package fakeaws

import "time"

// DelayRollbacks has a rolling update go on for a time after it is told to stop, so that it may succeed first.
func (s *Sim) DelayRollbacks(lag time.Duration) {
	defer s.lock()()
	s.ECS.DelayRollbacks(lag)
}

// UseShortARN gives an ECS service the short ARN of one from before 2021, and returns that.
func (s *Sim) UseShortARN(cluster, service string) string {
	defer s.lock()()
	return s.ECS.Backdate(cluster, service)
}
