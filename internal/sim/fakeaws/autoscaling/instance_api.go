package autoscaling

import (
	"slices"
	"strings"
	"time"

	"github.com/cutover/cutover/internal/sim/fakeaws/wire"
)

type activity struct {
	groupRef
	ID                             string `xml:"ActivityId"`
	Description, Cause, StatusCode string
	StatusMessage                  string `xml:",omitempty"`
	Progress                       int
	StartTime                      time.Time
	EndTime                        *time.Time
}

func (s *Service) startActivity(g *group, description, cause string) *activity {
	a := &activity{groupRef: g.groupRef, ID: s.cloud.UUID(), Description: description, Cause: cause, StatusCode: inProgress, StartTime: s.now()}
	g.activities = append(g.activities, a)
	return a
}

func (a *activity) end(at time.Time, status, why string) {
	if a.EndTime == nil {
		a.EndTime, a.StatusCode, a.StatusMessage, a.Progress = &at, status, why, 100
	}
}

type activitiesOutput struct {
	Activities wire.List[*activity]
	NextToken  string `xml:",omitempty"`
}

func (s *Service) handleInstances(api *wire.Query) {
	wire.HandleQuery(api, "DescribeAutoScalingInstances", s.describeInstances)
	wire.HandleQuery(api, "TerminateInstanceInAutoScalingGroup", s.terminateInstance)
	wire.HandleQuery(api, "SetInstanceHealth", s.setHealth)
	handle(s, api, "SetInstanceProtection", s.setProtection)
	handle(s, api, "EnterStandby", s.enterStandby)
	handle(s, api, "ExitStandby", s.exitStandby)
	handle(s, api, "DescribeScalingActivities", func(g *group, in struct {
		groupRef
		paging
		IDs []string `query:"ActivityIds"`
	}) (out activitiesOutput, err error) {
		out.Activities, out.NextToken, err = newestFirst(g.activities, func(a *activity) string { return a.ID }, in.IDs, in.paging)
		return out, err
	})
}

func (s *Service) findInstance(id string) (*group, *instance, error) {
	for _, g := range s.groups {
		if at := slices.IndexFunc(g.Instances, func(i *instance) bool { return i.ID == id }); at >= 0 {
			return g, g.Instances[at], nil
		}
	}
	return nil, nil, invalid("Instance Id not found - No managed instance found for instance ID: %s", id)
}

type instanceDetails struct {
	groupRef
	instance
}

type instancesOutput struct {
	AutoScalingInstances wire.List[instanceDetails]
	NextToken            string `xml:",omitempty"`
}

func (s *Service) describeInstances(in struct {
	paging
	IDs []string `query:"InstanceIds"`
}) (out instancesOutput, _ error) {
	all := map[string]instanceDetails{}
	for _, g := range s.groups {
		for _, i := range g.Instances {
			m := instanceDetails{g.groupRef, *i}
			m.HealthStatus = strings.ToUpper(m.HealthStatus) // Only DescribeAutoScalingInstances returns the status in upper case.
			all[i.ID] = m
		}
	}
	size, err := in.size()
	out.AutoScalingInstances, out.NextToken = wire.Page(all, func(m instanceDetails) bool { return inFilter(in.IDs, m.ID) }, in.NextToken, size)
	return out, err
}

func (s *Service) terminateInstance(in struct {
	ID        string `query:"InstanceId"`
	Decrement bool   `query:"ShouldDecrementDesiredCapacity"`
}) (out struct{ Activity *activity }, _ error) {
	g, i, err := s.findInstance(in.ID)
	switch {
	case err != nil:
		return out, err
	case i.isTerminating():
		return out, wire.Errorf("ScalingActivityInProgress", "Activity %s is in progress.", i.activity.ID)
	case in.Decrement && *g.DesiredCapacity <= *g.MinSize:
		return out, invalid("Terminating instance without replacement will violate group's min size constraint.")
	case in.Decrement:
		g.DesiredCapacity = new(*g.DesiredCapacity - 1)
	}
	s.terminate(g, i, "a user asked")
	out.Activity = i.activity
	return out, nil
}

func (s *Service) setHealth(in struct {
	ID                       string `query:"InstanceId"`
	HealthStatus             string
	ShouldRespectGracePeriod *bool
}) (none, error) {
	g, i, err := s.findInstance(in.ID)
	switch {
	case err != nil:
		return none{}, err
	case in.HealthStatus != healthy && in.HealthStatus != unhealthy:
		return none{}, invalid("Valid instance health states are: [Healthy, Unhealthy].")
	case !s.inGracePeriod(g, i) || in.ShouldRespectGracePeriod != nil && !*in.ShouldRespectGracePeriod:
		i.HealthStatus = in.HealthStatus
	}
	return none{}, nil
}

func (s *Service) setProtection(g *group, in struct {
	groupRef
	IDs                  []string `query:"InstanceIds"`
	ProtectedFromScaleIn bool
}) (none, error) {
	for _, id := range in.IDs {
		owner, i, _ := s.findInstance(id)
		if owner != g {
			return none{}, invalid("The instance %s is not part of Auto Scaling group %s.", id, g.Name)
		}
		i.ProtectedFromScaleIn = in.ProtectedFromScaleIn
	}
	return none{}, nil
}
