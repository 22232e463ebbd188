package autoscaling

import (
	"slices"

	"github.com/cutover/cutover/internal/sim/fakeaws/wire"
)

type trafficSource struct{ Identifier, Type string }

type attachmentInput struct {
	groupRef
	TargetGroupARNs []string
	TrafficSources  []trafficSource
}

func (a attachmentInput) arns() []string {
	for _, source := range a.TrafficSources {
		a.TargetGroupARNs = append(a.TargetGroupARNs, source.Identifier)
	}
	return a.TargetGroupARNs
}

type attachmentState struct{ LoadBalancerTargetGroupARN, Identifier, Type, State string }

type attachedOutput struct{ LoadBalancerTargetGroups, TrafficSources wire.List[attachmentState] }

type tag struct {
	Group                    string `xml:"ResourceId"`
	ResourceType, Key, Value string
	PropagateAtLaunch        bool
}

type process struct{ ProcessName string }

type metric struct{ Metric, Granularity string }

type processesInput struct {
	groupRef
	ScalingProcesses []string
}

func (in processesInput) names() []string {
	if len(in.ScalingProcesses) > 0 {
		return in.ScalingProcesses
	}
	return []string{"Launch", "Terminate", "AddToLoadBalancer", "AlarmNotification", "AZRebalance", "HealthCheck", "InstanceRefresh", "ReplaceUnhealthy", "ScheduledActions"}
}

type metricsInput struct {
	groupRef
	Metrics     []string
	Granularity string
}

func (s *Service) handleAttachments(api *wire.Query) {
	for _, kind := range []string{"LoadBalancerTargetGroups", "TrafficSources"} {
		handle(s, api, "Attach"+kind, s.attach)
		handle(s, api, "Detach"+kind, s.detach)
		handle(s, api, "Describe"+kind, func(g *group, _ groupRef) (attachedOutput, error) {
			var all wire.List[attachmentState]
			for _, arn := range g.TargetGroupARNs {
				all = append(all, attachmentState{arn, arn, "elbv2", "InService"})
			}
			return attachedOutput{all, all}, nil
		})
	}
	wire.HandleQuery(api, "CreateOrUpdateTags", s.eachTag((*group).putTag))
	wire.HandleQuery(api, "DeleteTags", s.eachTag((*group).deleteTag))
	handle(s, api, "SuspendProcesses", func(g *group, in processesInput) (none, error) {
		for _, name := range in.names() {
			if !g.suspended(name) {
				g.SuspendedProcesses = append(g.SuspendedProcesses, process{name})
			}
		}
		return none{}, nil
	})
	handle(s, api, "ResumeProcesses", func(g *group, in processesInput) (none, error) {
		g.SuspendedProcesses = slices.DeleteFunc(g.SuspendedProcesses, func(p process) bool { return inFilter(in.ScalingProcesses, p.ProcessName) })
		return none{}, nil
	})
	handle(s, api, "EnableMetricsCollection", func(g *group, in metricsInput) (none, error) {
		for _, name := range in.Metrics {
			if m := (metric{name, in.Granularity}); !slices.Contains(g.EnabledMetrics, m) {
				g.EnabledMetrics = append(g.EnabledMetrics, m)
			}
		}
		return none{}, nil
	})
	handle(s, api, "DisableMetricsCollection", func(g *group, in metricsInput) (none, error) {
		g.EnabledMetrics = slices.DeleteFunc(g.EnabledMetrics, func(m metric) bool { return inFilter(in.Metrics, m.Metric) })
		return none{}, nil
	})
}

func (g *group) suspended(name string) bool {
	return slices.Contains(g.SuspendedProcesses, process{name})
}

func (s *Service) attach(g *group, in attachmentInput) (none, error) {
	for _, arn := range in.arns() {
		if info, ok := s.balancers.TargetGroup(arn); !ok {
			return none{}, invalid("Provided Target Groups may not be valid. Please ensure they exist and try again.")
		} else if info.TargetType != "instance" {
			return none{}, invalid("Provided Target Group %s has an invalid target type. Please ensure that its target type is instance.", arn)
		}
	}
	for _, arn := range in.arns() {
		if slices.Contains(g.TargetGroupARNs, arn) {
			continue
		}
		g.TargetGroupARNs, g.TrafficSources = append(g.TargetGroupARNs, arn), append(g.TrafficSources, trafficSource{arn, "elbv2"})
		for _, i := range g.Instances {
			if i.State == inService {
				s.register(i, arn)
			}
		}
	}
	return none{}, nil
}

func (s *Service) detach(g *group, in attachmentInput) (none, error) {
	for _, arn := range in.arns() {
		if at := slices.Index(g.TargetGroupARNs, arn); at >= 0 {
			g.TargetGroupARNs, g.TrafficSources = slices.Delete(g.TargetGroupARNs, at, at+1), slices.Delete(g.TrafficSources, at, at+1)
			for _, i := range g.Instances {
				s.balancers.Deregister(arn, s.target(i, arn))
			}
		}
	}
	return none{}, nil
}

func (s *Service) eachTag(change func(*group, tag)) func(struct{ Tags []tag }) (none, error) {
	return func(in struct{ Tags []tag }) (none, error) {
		for _, t := range in.Tags {
			if s.groups[t.Group] == nil {
				return none{}, invalid("AutoScalingGroup name not found - AutoScalingGroup %s not found", t.Group)
			}
			change(s.groups[t.Group], t)
		}
		return none{}, nil
	}
}

func (g *group) putTag(t tag) {
	g.deleteTag(t)
	t.Group, t.ResourceType = g.Name, "auto-scaling-group"
	g.Tags = append(g.Tags, t)
}

func (g *group) deleteTag(t tag) {
	g.Tags = slices.DeleteFunc(g.Tags, func(other tag) bool { return other.Key == t.Key })
}
