package fakeaws

import (
	"fmt"

	"github.com/cutover/cutover/internal/sim/fakeaws/autoscaling"
	"github.com/cutover/cutover/internal/sim/fakeaws/ec2"
)

// RegisterAMI adds an AMI in the available state and returns its id.
func (s *Sim) RegisterAMI(ami ec2.AMI) (string, error) {
	defer s.lock()()
	return s.EC2.RegisterAMI(ami)
}

// WatchRefreshSteps calls the watcher, under the cloud's lock, with each step of every instance refresh, and of the
// instances that launch or terminate during a refresh.
func (s *Sim) WatchRefreshSteps(watcher func(autoscaling.Step)) {
	defer s.lock()()
	s.AutoScaling.Watch(watcher)
}

// callerARN returns the ARN that AWS would record for a caller. A Lambda function that has assumed no role is given a
// role named after itself. Any other caller without a role is the user that STS reports.
func (s *Sim) callerARN(caller string) string {
	if arn := s.IAM.SessionARN(caller); arn != "" {
		return arn
	}
	if s.Lambda.Exists(caller) {
		return fmt.Sprintf("arn:%s:sts::%s:assumed-role/%s/%s", s.Cloud.Partition, s.Cloud.Account, caller, caller)
	}
	return fmt.Sprintf("arn:%s:iam::%s:user/simulator", s.Cloud.Partition, s.Cloud.Account)
}
