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

// PermissionQuery asks whether a role may do something.
type PermissionQuery struct{ Role, Action, Resource string }

// The actions that a role is asked about.
const (
	InvokeFunction = "lambda:InvokeFunction"
	PassRole       = "iam:PassRole"
)

// Permission is IAM's.
type Permission struct {
	Allowed, NoSuchRole bool
	// Conditions are the keys that IAM would have needed, to be sure.
	Conditions []string
}

// MetricConsumer is an alarm or a scaling policy.
type MetricConsumer struct {
	Name    string
	Metrics []Metric
}

// Metric is one that is kept for a target group, written targetgroup/NAME/ID.
type Metric struct{ Name, TargetGroup string }

// PermissionQueries are what a deployment would need of the roles that it is run with.
func (f *Facts) PermissionQueries(s Service) []PermissionQuery {
	queries := f.groupRoleQueries(s)
	for _, hook := range f.ownHooks(s) {
		queries = append(queries, hook.invokeQuery())
	}
	return queries
}

// ShiftedRoutes returns the ARNs of the listeners, or the rules, that deployments move. Both are empty where
// no traffic is shifted.
func (s Service) ShiftedRoutes() (production, test []string) {
	add := func(own, testARN string) {
		if production = append(production, own); testARN != "" {
			test = append(test, testARN)
		}
	}
	if group := s.OwnGroup(); group != nil {
		add(group.ProductionListener, group.TestListener)
	} else if running := s.ShiftedByECS(); running != nil {
		for _, attachment := range running.Attached {
			add(attachment.ProductionRule, attachment.TestRule)
		}
	}
	return production, test
}
