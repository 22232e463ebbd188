package doctor

import (
	"github.com/cutover/cutover/internal/domain/reachability"
	"github.com/cutover/cutover/internal/domain/routing"
)

// Listener is a load balancer's.
type Listener struct {
	ARN   string
	Port  int
	Rules []routing.Rule
}

// TestListener is one that checks go through.
type TestListener struct {
	reachability.Listener
	Rules []routing.Rule
}

// Question asks whether a role may do something.
type Question struct{ Role, Action, Resource string }

// The actions that a role is asked about.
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

// Questions are what a deployment would need of the roles that it is run with.
func (f *Facts) Questions(s Service) []Question {
	questions := f.groupQuestions(s)
	for _, hook := range f.ownHooks(s) {
		questions = append(questions, hook.question())
	}
	return questions
}

// Shift returns the ARNs of the listeners, or the rules, that deployments move. Both are empty where
// no traffic is shifted.
func (s Service) Shift() (production, test []string) {
	add := func(own, trial string) {
		if production = append(production, own); trial != "" {
			test = append(test, trial)
		}
	}
	if group := s.OwnGroup(); group != nil {
		add(group.ProductionListener, group.TestListener)
	} else if running := s.Shifting(); running != nil {
		for _, attachment := range running.Attached {
			add(attachment.ProductionRule, attachment.TestRule)
		}
	}
	return production, test
}
