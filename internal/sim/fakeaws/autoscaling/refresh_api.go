package autoscaling

import (
	"cmp"
	"slices"

	"github.com/cutover/cutover/internal/sim/fakeaws/wire"
)

type preferences struct {
	healthyPercentages
	InstanceWarmup                              *int
	BakeTime                                    int
	SkipMatching, AutoRollback                  bool
	ScaleInProtectedInstances, StandbyInstances string
	CheckpointPercentages                       wire.List[int] `xml:",omitempty"`
	AlarmSpecification                          *struct{ Alarms wire.List[string] }
}

func (p healthyPercentages) check() error {
	low, high := p.MinHealthyPercentage, p.MaxHealthyPercentage
	switch {
	case low != nil && (*low < 0 || *low > 100):
		return invalid("MinHealthyPercentage must be from 0 to 100.")
	case high == nil:
	case *high < 100 || *high > 200:
		return invalid("MaxHealthyPercentage must be from 100 to 200.")
	case low == nil:
		return invalid("MinHealthyPercentage must be specified with MaxHealthyPercentage.")
	case *high-*low > 100:
		return invalid("The difference between MaxHealthyPercentage and MinHealthyPercentage cannot be greater than 100.")
	}
	return nil
}

// withDefaults validates the preferences and fills in their defaults. MaxHealthyPercentage stays nil if neither the
// request nor the group gives it, because bounds treats nil differently from 100.
func (p preferences) withDefaults(g *group) (preferences, error) {
	if err := p.check(); err != nil {
		return p, err
	}
	policy := cmp.Or(g.InstanceMaintenancePolicy, &healthyPercentages{})
	p.MinHealthyPercentage = cmp.Or(p.MinHealthyPercentage, policy.MinHealthyPercentage, new(90))
	p.MaxHealthyPercentage = cmp.Or(p.MaxHealthyPercentage, policy.MaxHealthyPercentage)
	p.InstanceWarmup = cmp.Or(p.InstanceWarmup, g.DefaultInstanceWarmup, g.HealthCheckGracePeriod)
	p.ScaleInProtectedInstances, p.StandbyInstances = cmp.Or(p.ScaleInProtectedInstances, "Wait"), cmp.Or(p.StandbyInstances, "Wait")
	switch {
	case *p.InstanceWarmup < 0:
		return p, invalid("InstanceWarmup must not be negative.")
	case p.BakeTime < 0 || p.BakeTime > 172800:
		return p, invalid("BakeTime must be from 0 to 172800 seconds.")
	case !slices.Contains([]string{"Wait", "Ignore", "Refresh"}, p.ScaleInProtectedInstances):
		return p, invalid("ScaleInProtectedInstances must be Refresh, Ignore or Wait.")
	case p.StandbyInstances != "Wait" && p.StandbyInstances != "Ignore":
		return p, invalid("the simulator does not implement StandbyInstances %q", p.StandbyInstances)
	case len(p.CheckpointPercentages) > 0 || p.AlarmSpecification != nil && len(p.AlarmSpecification.Alarms) > 0:
		return p, invalid("the simulator does not implement a refresh's checkpoints or alarms")
	}
	return p, nil
}

type refreshID struct {
	ID string `xml:"InstanceRefreshId"`
}

type refreshesOutput struct {
	InstanceRefreshes wire.List[*refresh]
	NextToken         string `xml:",omitempty"`
}

func (s *Service) handleRefreshes(api *wire.Query) {
	handle(s, api, "StartInstanceRefresh", s.startRefresh)
	handle(s, api, "RollbackInstanceRefresh", s.rollBackRefresh)
	handle(s, api, "CancelInstanceRefresh", s.cancelRefresh)
	handle(s, api, "DescribeInstanceRefreshes", func(g *group, in struct {
		groupRef
		paging
		IDs []string `query:"InstanceRefreshIds"`
	}) (out refreshesOutput, err error) {
		out.InstanceRefreshes, out.NextToken, err = newestFirst(g.refreshes, func(r *refresh) string { return r.ID }, in.IDs, in.paging)
		return out, err
	})
}

func (s *Service) startRefresh(g *group, in struct {
	groupRef
	Strategy             string
	DesiredConfiguration *launchSource
	Preferences          preferences
}) (out refreshID, err error) {
	r := &refresh{groupRef: g.groupRef, Strategy: cmp.Or(in.Strategy, "Rolling")}
	if r.Preferences, err = in.Preferences.withDefaults(g); err != nil {
		return out, err
	}
	if in.DesiredConfiguration != nil {
		desired, err := s.validateSource(*in.DesiredConfiguration)
		if err != nil {
			return out, err
		}
		r.DesiredConfiguration = &desired
	}
	switch why := s.whyIrreversible(g, r); {
	case g.Status == deleting:
		return out, invalid("AutoScalingGroup %s is pending delete.", g.Name)
	case r.Strategy != "Rolling":
		return out, invalid("the simulator does not implement the strategy %q", r.Strategy)
	case g.refresh != nil:
		return out, wire.Errorf("InstanceRefreshInProgress", "An Instance Refresh is already in progress and blocks the execution of this Instance Refresh.")
	case r.Preferences.AutoRollback && why != "":
		return out, invalid("The request isn't valid. The AutoRollback parameter cannot be set to true when %s.", why)
	}
	r.ID = s.cloud.UUID()
	if s.cloud.Facts.StartTimeWhilePending {
		r.StartTime = new(s.now())
	}
	g.refresh, g.refreshes = r, append(g.refreshes, r)
	s.setRefreshStatus(g, pending, "")
	return r.refreshID, nil
}

// whyIrreversible says why a refresh can't be rolled back, or returns "" if it can be.
func (s *Service) whyIrreversible(g *group, r *refresh) string {
	if r.DesiredConfiguration == nil {
		return "the DesiredConfiguration parameter is empty"
	}
	for _, from := range []launchSource{g.launchSource, *r.DesiredConfiguration} {
		if ref := from.template(); ref != nil && (ref.Version == "$Latest" || ref.Version == "$Default") {
			return "the launch template version is $Latest or $Default"
		}
		if found, err := s.resolve(from); err == nil && isSSMParameter(found.ImageID) {
			return "the launch template takes its AMI from a Systems Manager parameter"
		}
	}
	return ""
}

func noActiveRefresh(g *group) error {
	return wire.Errorf("ActiveInstanceRefreshNotFound", "No in progress or pending Instance Refresh found for Auto Scaling group %s", g.Name)
}

func (s *Service) rollBackRefresh(g *group, _ groupRef) (out refreshID, _ error) {
	r := g.refresh
	if r == nil || !r.rollingForward() {
		return out, noActiveRefresh(g)
	}
	if why := s.whyIrreversible(g, r); why != "" {
		return out, wire.Errorf("IrreversibleInstanceRefresh", "The instance refresh can't be rolled back because %s.", why)
	}
	s.rollBack(g, "A user asked for the rollback.")
	return r.refreshID, nil
}

func (s *Service) cancelRefresh(g *group, in struct {
	groupRef
	WaitForTransitioningInstances *bool
}) (out refreshID, _ error) {
	r := g.refresh
	if r == nil || r.Status == cancelling {
		return out, noActiveRefresh(g)
	}
	r.cancelAtOnce = !*cmp.Or(in.WaitForTransitioningInstances, new(true))
	s.setRefreshStatus(g, cancelling, "")
	return r.refreshID, nil
}
