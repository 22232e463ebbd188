package scaffold

import (
	"cmp"
	"regexp"
	"slices"

	"github.com/cutover/cutover/internal/config"
)

// Service is a running service, as AWS describes it.
type Service struct {
	// Group is set for an Auto Scaling group, which has none of what is ECS's. Port is then its target group's.
	Group *Group
	// ECS has the live revision's family.
	ECS               config.ECS
	TaskDefinitionARN string
	// Roles are the ARNs of the task role and the execution role.
	Roles      []string
	Containers []Container
	// Container and Port get the load balancer's traffic. With none, Container is the first essential one, and Port zero.
	Container string
	Port      int
	// OwnAddress is set where each task has an address of its own, so that no port is mapped.
	OwnAddress   bool
	Placement    Placement
	TargetGroups []TargetGroup
	Routes       []Route
	// CodeDeploy is nil where ECS's own controller deploys. Rolling is set where that shifts no traffic.
	CodeDeploy *config.CodeDeploy
	Rolling    bool
}

// Container is one of the live revision's.
type Container struct {
	Name, Image string
	// Tags are those that ECR has for an image that is named by its digest.
	Tags []string
}

// Placement is where the tasks run, or their host. Subnets is empty where that is unknown.
type Placement struct {
	VPC                     string
	Subnets, SecurityGroups []string
}

// TargetGroup is the service's, or one of the two that deployments alternate between.
type TargetGroup struct {
	ARN, Protocol string
	Health        HealthCheck
}

// HealthCheck is a target group's. Port is zero for the port that gets the traffic.
type HealthCheck struct {
	Protocol, Path, Matcher string
	Port                    int
}

// Route is a listener, or a listener's rule, that forwards to the service.
type Route struct {
	ARN  string
	Test bool
}

// Group is an Auto Scaling group that has a launch template.
type Group struct {
	Name string
	// Version is the one that it launches. Follows is $Latest or $Default, unless it is pinned.
	Version int
	Follows string
	AMI     AMI
	// UnreadProfile names an instance profile whose role could not be read.
	UnreadProfile string
}

// AMI has only its ID where it could not be read. Owner is an account, or amazon.
type AMI struct{ ID, Name, Owner string }

// GroupName is empty for an ECS service.
func (s Service) GroupName() string { return cmp.Or(s.Group, &Group{}).Name }

// Label is CLUSTER/SERVICE, or asg:GROUP.
func (s Service) Label() string { return s.Skip("", "").Label() }

func (s Service) is(configured config.Service) bool {
	return s.GroupName() == cmp.Or(configured.ASG, &config.ASG{}).Name && Path(s.ECS) == Path(configured.ECS)
}

var notInAName = regexp.MustCompile(`[^A-Za-z0-9_-]+`)

// ownName is its name in AWS, as far as a config's key can hold that.
func (s Service) ownName() string {
	return cmp.Or(s.ECS.Service, notInAName.ReplaceAllString(s.GroupName(), "-"))
}

func (s Service) isWorker() bool { return s.Port == 0 }

func (s Service) hasTestRoute() bool {
	return !s.Rolling && slices.ContainsFunc(s.Routes, func(r Route) bool { return r.Test })
}

// Path is CLUSTER/SERVICE.
func Path(name config.ECS) string { return name.Cluster + "/" + name.Service }
