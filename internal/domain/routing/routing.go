// Package routing works out a service's record from what AWS reported. It does no I/O.
package routing

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/cutover/cutover/internal/domain/reason"
	"github.com/cutover/cutover/shared/record"
)

// Snapshot is a service, its deployment and its routes, as read at about one time.
type Snapshot struct {
	Exists bool
	// ServiceGroupARN and TaskDefinitionARN are the service's own fields, which may trail TaskSets.
	ServiceGroupARN, TaskDefinitionARN string
	TaskSets                           []TaskSet
	// Pair is the two target groups that deployments alternate between. It is empty where there is
	// no deployment group to name them.
	Pair []string
	// Production and Test hold every forward of that listener, other services' too, in priority order.
	Production, Test []record.Forward
	HasTestListener  bool
	// ProductionRule is set where the service names one rule, and not a whole listener.
	ProductionRule string
	// Routes holds the ARN of each listener and rule whose forward the record stands for.
	Routes []string
	// ByECS is set where the service has the ECS controller now, whatever the config says.
	ByECS bool
	// OtherLoadBalancers has one for each further load balancer of the service's. The record describes only the first.
	OtherLoadBalancers []Snapshot
	// RunningDeployment is an id, or empty.
	RunningDeployment string
	// SingleTargetGroup is set where deployments leave the routes alone: the tasks stay in one target group, or in none.
	SingleTargetGroup bool
	// LaunchTemplate is set for an Auto Scaling group.
	LaunchTemplate *LaunchTemplate
	// MovedToECS is set where CodeDeploy was asked about a service that the ECS controller has taken over.
	MovedToECS bool
}

// LaunchTemplate is the launch template version that a group launches, its AMI, and that of the template's
// latest version. It is the zero value for a group that has no launch template.
type LaunchTemplate struct {
	Version            int
	Image, LatestImage string
}

// TaskSet is the tasks behind one target group.
type TaskSet struct {
	GroupARN     string
	DeploymentID string
	Primary      bool
	Images       map[string]string
}

// Describe returns the record for a snapshot, without its version and time.
func Describe(service string, s Snapshot) record.Record {
	r := record.Record{Service: service, Format: record.Format, Status: record.Absent, Images: map[string]string{}}
	if !s.Exists {
		return r
	}
	r.ServiceTargetGroupARN, r.TaskDefinitionARN = s.ServiceGroupARN, s.TaskDefinitionARN

	home := s.LiveTargetGroup()
	r.TasksTargetGroupARN = home
	if s.SingleTargetGroup {
		r.Status, r.ActiveTargetGroupARN, r.ActiveTargetGroupName = record.Steady, home, GroupName(home)
		maps.Copy(r.Images, s.TaskSets[0].Images)
		r.DeploymentID = s.TaskSets[0].DeploymentID
		if s.RunningDeployment != "" {
			r.Status, r.DeploymentID = record.Deploying, s.RunningDeployment
		}
		if l := s.LaunchTemplate; l != nil && l.Version == 0 {
			r.Status = record.Incomplete
		} else if l != nil {
			r.LaunchTemplateVersion, r.ImageID, r.TemplateImageID = strconv.Itoa(l.Version), l.Image, l.LatestImage
		}
		return r
	}
	production, test := s.ours(s.Production), s.ours(s.Test)
	if len(s.Pair) == 0 && home != "" {
		// Saying absent here would send Terraform back to its starting group, which may be empty.
		production = []record.Forward{{TargetGroups: []record.TargetGroup{{ARN: home, Name: GroupName(home), Weight: 1}}}}
		test = production
	}
	active := s.heaviest(production, home)
	r.ActiveTargetGroupARN, r.ActiveTargetGroupName = active, GroupName(active)
	if i := slices.IndexFunc(s.Pair, func(arn string) bool { return arn != active }); i >= 0 {
		r.IdleTargetGroupARN = s.Pair[i]
	}
	r.ProductionForward, r.TestForward = representative(production, active), representative(test, active)

	var serving TaskSet
	if i := slices.IndexFunc(s.TaskSets, func(set TaskSet) bool { return set.GroupARN == active }); i >= 0 {
		serving = s.TaskSets[i]
	}
	maps.Copy(r.Images, serving.Images)
	r.DeploymentID = serving.DeploymentID

	switch {
	case len(s.Pair) == 0:
		r.Status = record.Incomplete
	case s.RunningDeployment != "":
		r.Status, r.DeploymentID = record.Deploying, s.RunningDeployment
		if serving.DeploymentID == s.RunningDeployment && s.allLeadTo(production, active) {
			r.Status = record.Baking
		}
	case s.allLeadTo(production, home) && (!s.HasTestListener || s.allLeadTo(test, home) || s.TestIsIdle()) && !slices.ContainsFunc(s.OtherLoadBalancers, Snapshot.misrouted):
		r.Status = record.Steady
	default:
		r.Status = record.Mismatch
	}
	return r
}

// Mismatch words what is wrong with a record of that status.
func Mismatch(r record.Record) reason.Reason {
	return reason.New(reason.RoutesMismatch, "no deployment runs, yet not every route leads to the service's tasks, which are in %s; cutover doctor names the route", GroupName(r.TasksTargetGroupARN))
}

// SameForTerraform reports whether two records agree in all that Terraform reads.
func SameForTerraform(a, b record.Record) bool {
	return a.Format == b.Format && a.Status == b.Status &&
		a.ActiveTargetGroupARN == b.ActiveTargetGroupARN && a.ActiveTargetGroupName == b.ActiveTargetGroupName &&
		a.IdleTargetGroupARN == b.IdleTargetGroupARN && a.TasksTargetGroupARN == b.TasksTargetGroupARN &&
		a.ProductionForward == b.ProductionForward && a.TestForward == b.TestForward &&
		a.ServiceTargetGroupARN == b.ServiceTargetGroupARN && a.TaskDefinitionARN == b.TaskDefinitionARN &&
		a.LaunchTemplateVersion == b.LaunchTemplateVersion && a.ImageID == b.ImageID && a.TemplateImageID == b.TemplateImageID &&
		maps.Equal(a.Images, b.Images)
}

// GroupName is the name inside a target group's ARN.
func GroupName(arn string) string {
	_, rest, _ := strings.Cut(arn, ":targetgroup/")
	name, _, _ := strings.Cut(rest, "/")
	return name
}

// LiveTargetGroup is where the service's tasks are when no deployment runs.
func (s Snapshot) LiveTargetGroup() string {
	for _, set := range s.TaskSets {
		if set.Primary && set.GroupARN != "" {
			return set.GroupARN
		}
	}
	return s.ServiceGroupARN
}

// TestIsIdle reports whether all of the test listener's forwards lead to the group that has no tasks. That costs
// no user a request, and is where the next deployment would move them.
func (s Snapshot) TestIsIdle() bool {
	return slices.ContainsFunc(s.Pair, func(arn string) bool { return arn != s.LiveTargetGroup() && s.allLeadTo(s.ours(s.Test), arn) })
}

func (s Snapshot) misrouted() bool { return s.Misrouted(s.Production, s.LiveTargetGroup()) != "" }

// ours keeps the forwards that name a group of the pair.
func (s Snapshot) ours(forwards []record.Forward) []record.Forward {
	return slices.DeleteFunc(slices.Clone(forwards), func(f record.Forward) bool {
		return !slices.ContainsFunc(f.TargetGroups, func(g record.TargetGroup) bool { return slices.Contains(s.Pair, g.ARN) })
	})
}

// MostWeightedGroup is the group that has the most production traffic.
func (s Snapshot) MostWeightedGroup() string {
	return s.heaviest(s.ours(s.Production), s.ServiceGroupARN)
}

// heaviest is the group of the pair with the most traffic. Weights only compare within a forward
// (a plain one weighs 1, a shifted one 100), so each forward counts by its shares.
func (s Snapshot) heaviest(forwards []record.Forward, tie string) string {
	total := func(arn string) (sum float64) {
		for _, f := range forwards {
			sum += share(f, arn)
		}
		return sum
	}
	best := tie
	for _, arn := range s.Pair {
		if total(arn) > total(best) {
			best = arn
		}
	}
	return best
}

// allLeadTo reports whether there are forwards, and each uses this group of the pair and not the other.
func (s Snapshot) allLeadTo(forwards []record.Forward, arn string) bool {
	for _, f := range forwards {
		if share(f, arn) == 0 || slices.ContainsFunc(s.Pair, func(other string) bool { return other != arn && share(f, other) > 0 }) {
			return false
		}
	}
	return len(forwards) > 0
}

// Misrouted says where a listener's forwards lead, unless they all lead to this group of the pair.
func (s Snapshot) Misrouted(forwards []record.Forward, arn string) string {
	forwards = s.ours(forwards)
	if s.allLeadTo(forwards, arn) {
		return ""
	}
	for _, other := range s.Pair {
		if other != arn && slices.ContainsFunc(forwards, func(f record.Forward) bool { return share(f, other) > 0 }) {
			return GroupName(other)
		}
	}
	return "neither target group"
}

// representative is the first forward that sends the most to the active group, as JSON.
func representative(forwards []record.Forward, active string) string {
	if len(forwards) == 0 {
		return ""
	}
	best := forwards[0]
	for _, f := range forwards[1:] {
		if share(f, active) > share(best, active) {
			best = f
		}
	}
	return best.String()
}

func share(f record.Forward, arn string) float64 {
	var own, total int
	for _, g := range f.TargetGroups {
		total += g.Weight
		if g.ARN == arn {
			own += g.Weight
		}
	}
	if total == 0 {
		return 0
	}
	return float64(own) / float64(total)
}
