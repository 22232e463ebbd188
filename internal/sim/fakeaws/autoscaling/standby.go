package autoscaling

type standbyInput struct {
	groupRef
	IDs       []string `query:"InstanceIds"`
	Decrement bool     `query:"ShouldDecrementDesiredCapacity"`
}

// instancesInState returns the named instances, or an error unless all of them are in the group and in that lifecycle
// state.
func (s *Service) instancesInState(g *group, ids []string, state string) (all []*instance, _ error) {
	for _, id := range ids {
		owner, i, _ := s.findInstance(id)
		if owner != g || i.State != state {
			return nil, invalid("The instance %s is not in %s in Auto Scaling group %s.", id, state, g.Name)
		}
		all = append(all, i)
	}
	return all, nil
}

func (s *Service) enterStandby(g *group, in standbyInput) (none, error) {
	instances, err := s.instancesInState(g, in.IDs, inService)
	if in.Decrement && *g.DesiredCapacity-len(instances) < *g.MinSize {
		return none{}, invalid("Entering standby without replacement will violate the group's min size constraint.")
	}
	for _, i := range instances {
		for _, arn := range g.TargetGroupARNs {
			s.balancers.Deregister(arn, s.target(i, arn))
		}
		if in.Decrement {
			g.DesiredCapacity = new(*g.DesiredCapacity - 1)
		}
		s.setLifecycleState(g, i, standby)
	}
	return none{}, err
}

func (s *Service) exitStandby(g *group, in standbyInput) (none, error) {
	instances, err := s.instancesInState(g, in.IDs, standby)
	for _, i := range instances {
		g.DesiredCapacity = new(*g.DesiredCapacity + 1)
		if !s.startLifecycleActions(g, i, launchTransition) {
			s.putInService(g, i)
		}
	}
	return none{}, err
}
