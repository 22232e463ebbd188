package doctor

import (
	"github.com/cutover/cutover/internal/domain/reachability"
	"github.com/cutover/cutover/internal/domain/routing"
)

// Listener is a load balancer's listener, with its rules.
type Listener struct {
	ARN   string
	Port  int
	Rules []routing.Rule
}

// TestListener is a listener through which the checks reach the new tasks.
type TestListener struct {
	reachability.Listener
	Rules []routing.Rule
}

// PermissionQuery asks whether a role may perform an action on a resource.
type PermissionQuery struct{ Role, Action, Resource string }

// These are the actions that a PermissionQuery asks about.
const (
	InvokeFunction = "lambda:InvokeFunction"
	PassRole       = "iam:PassRole"
)

// Permission is the answer of IAM's SimulatePrincipalPolicy to a PermissionQuery.
type Permission struct {
	Allowed, NoSuchRole bool
	// Conditions are the condition keys whose values IAM would have needed to give a definite answer.
	Conditions []string
}

// MetricConsumer is an alarm or a scaling policy.
type MetricConsumer struct {
	Name    string
	Metrics []Metric
}

// Metric is a CloudWatch metric of one target group. TargetGroup has the form targetgroup/NAME/ID.
type Metric struct{ Name, TargetGroup string }

// PermissionQueries returns the permissions that a deployment needs CodeDeploy's role or the lifecycle hooks' roles to have.
func (f *Facts) PermissionQueries(s Service) []PermissionQuery {
	queries := f.groupRoleQueries(s)
	for _, hook := range f.ownHooks(s) {
		queries = append(queries, hook.invokeQuery())
	}
	return queries
}

// ShiftedRoutes returns the ARNs of the listeners or rules on which deployments shift traffic. Both lists are empty if
// deployments shift no traffic.
func (s Service) ShiftedRoutes() (production, test []string) {
	add := func(own, testARN string) {
		if production = append(production, own); testARN != "" {
			test = append(test, testARN)
		}
	}
	if group := s.OwnDeploymentGroup(); group != nil {
		add(group.ProductionListener, group.TestListener)
	} else if running := s.ShiftedByECS(); running != nil {
		for _, attachment := range running.Attached {
			add(attachment.ProductionRule, attachment.TestRule)
		}
	}
	return production, test
}
