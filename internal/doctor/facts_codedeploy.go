package doctor

import (
	"fmt"

	"github.com/cutover/cutover/internal/install"
	"github.com/cutover/cutover/shared/record"
)

// CodeDeploy is what was read of a service that CodeDeploy deploys.
type CodeDeploy struct {
	Group     Reading[*DeploymentGroup]
	Deploying Reading[bool]
	// Listeners are all those of the group's load balancer.
	Listeners Reading[[]Listener]
	// Internal is read only where checks go through the test listener.
	Internal Reading[bool]
	// Answers has one for each of Facts.Questions.
	Answers map[Question]Reading[Answer]
	// ScalingPolicies are the service's, and Alarms all the region's.
	ScalingPolicies, Alarms Reading[[]Watcher]
}

// DeploymentGroup is one that exists.
type DeploymentGroup struct {
	Cluster, Service string
	// Pair has the target groups' names.
	Pair []string
	// Role and the listeners are ARNs.
	Role, ProductionListener, TestListener string
	RollsBackOnFailure                     bool
}

// Listener is a load balancer's.
type Listener struct {
	ARN      string
	Port     int
	Forwards []record.Forward
}

// Question asks whether a role may do something.
type Question struct{ Role, Action, Resource string }

// The actions that CodeDeploy's role is asked about.
const (
	InvokeFunction = "lambda:InvokeFunction"
	PassRole       = "iam:PassRole"
)

// Answer is IAM's.
type Answer struct {
	Allowed, NoSuchRole bool
	// Conditions are the keys that IAM would have needed, to be sure.
	Conditions []string
}

// Watcher is an alarm or a scaling policy.
type Watcher struct {
	Name    string
	Metrics []Metric
}

// Metric is one that is kept for a target group, written targetgroup/NAME/ID.
type Metric struct{ Name, TargetGroup string }

// Questions are what a deployment would need of the group's role.
func (f *Facts) Questions(s Service) (questions []Question) {
	role := s.CodeDeploy.Group.Value.Role
	for _, event := range []string{install.BeforeAllowTraffic, install.AfterAllowTraffic} {
		hook := fmt.Sprintf("arn:%s:lambda:%s:%s:function:%s", f.Account.Partition, f.Account.Region, f.Account.ID, install.HookFunction(f.Config.Name, event))
		questions = append(questions, Question{role, InvokeFunction, hook})
	}
	for _, passed := range s.ECS.Roles() {
		questions = append(questions, Question{role, PassRole, passed})
	}
	return questions
}
