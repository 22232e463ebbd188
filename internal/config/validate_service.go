package config

import (
	"slices"
	"strings"
	"time"

	"github.com/cutover/cutover/internal/config/yamlfile"
)

const (
	minCheckTimeout = Duration(time.Second)
	minCapacityWait = Duration(time.Minute)
	maxCapacityWait = Duration(55 * time.Minute)
)

// service validates the keys that a service or the defaults give. Its messages do not name the service, since the
// value may be shared.
func (l *loader) service(s *Service) {
	oneOf(l, &s.Mode, "mode", string(ModeDeploy), string(ModeObserve))
	l.ecs(&s.ECS)
	if s.CodeDeploy != nil {
		l.codeDeploy(s.CodeDeploy)
	}
	if s.ASG != nil {
		l.asg(s.ASG)
	}
	if s.AMI != nil {
		l.ami(s.AMI)
	}
	for i := range s.Roles {
		l.role(&s.Roles[i])
	}
	l.images(s.Images)
	l.gates(s)
	l.checks(s)
	l.serviceNetwork(&s.Network)
	l.checkSettings(s)
	l.secrets(s)
	if l.Has(&s.CapacityWait) && (s.CapacityWait < minCapacityWait || s.CapacityWait > maxCapacityWait) {
		l.Reportf(&s.CapacityWait, "capacity_wait is %s; write from %s to %s, as CodeDeploy itself gives up after an hour",
			s.CapacityWait, minCapacityWait, maxCapacityWait)
	}
	if l.Has(&s.CheckTimeout) && (s.CheckTimeout < minCheckTimeout || s.CheckTimeout > MaxCheckTimeout) {
		l.Reportf(&s.CheckTimeout, "check_timeout is %s; write from %s to %s, as the hook must answer within Lambda's 15 minutes",
			s.CheckTimeout, minCheckTimeout, MaxCheckTimeout)
	}
}

// complete reports the keys that neither a service nor the defaults give.
func (l *loader) complete(s *Service) {
	if !l.Missing(&s.ASG) {
		l.completeASG(s)
		return
	}
	if !l.Missing(&s.AMI) {
		l.Reportf(&s.AMI, `"ami" is for an Auto Scaling group; add "asg: {name: NAME}", or write "images" for an ECS service`)
	}
	if l.Missing(&s.ECS) {
		l.Reportf(s, `"ecs" is missing; add "ecs: {cluster: NAME}", or "asg: {name: NAME}" for an Auto Scaling group`)
	} else if l.Has(&s.ECS) && l.lacks(&s.ECS.Cluster, &s.ECS.Service) {
		l.Reportf(&s.ECS, `ecs lacks "cluster"; add the cluster's name or ARN`)
	}
	if cd := s.CodeDeploy; l.Has(cd) {
		if l.lacks(&cd.Application, &cd.DeploymentGroup) {
			l.Reportf(cd, `codedeploy lacks "application"; add the application's name or ARN`)
		}
		if l.Missing(&cd.DeploymentGroup) {
			l.Reportf(cd, `codedeploy lacks "deployment_group"; add the group's name or ARN, or write "codedeploy: none" if ECS deploys the service`)
		}
	}
}

// lacks reports whether parent is neither given nor to be had from child's ARN, once that is mended.
func (l *loader) lacks(parent, child *string) bool {
	return l.Missing(parent) && *parent == "" && !isARN(*child)
}

// owners holds the name of the service that has each ECS service and deployment group.
type owners struct {
	services map[ECS]string
	groups   map[CodeDeploy]string
	asgs     map[string]string
}

// unshared refuses two services that would undo each other's deployments.
func (l *loader) unshared(s *Service, o owners) {
	if s.ASG != nil {
		if first, taken := o.asgs[s.ASG.Name]; taken {
			l.ReportAt(l.sharedAt(&s.ASG.Name, s), "services %s and %s both name Auto Scaling group %s; give each its own asg.name, or remove one",
				quote(first), quote(s.Name), quote(s.ASG.Name))
		}
		o.asgs[s.ASG.Name] = s.Name
	}
	if key := (ECS{Cluster: s.ECS.Cluster, Service: s.ECS.Service}); key.Cluster != "" && key.Service != "" {
		if first, taken := o.services[key]; taken {
			l.ReportAt(l.sharedAt(&s.ECS.Service, s), "services %s and %s both name ECS service %s; give each its own ecs.service, or remove one",
				quote(first), quote(s.Name), quote(key.Cluster+"/"+key.Service))
		} else {
			o.services[key] = s.Name
		}
	}
	if cd := s.CodeDeploy; cd != nil && cd.Application != "" && cd.DeploymentGroup != "" {
		if first, taken := o.groups[*cd]; taken {
			l.Reportf(&cd.DeploymentGroup, "services %s and %s both name deployment group %s; give each its own deployment_group, or remove one",
				quote(first), quote(s.Name), quote(cd.Application+"/"+cd.DeploymentGroup))
		} else {
			o.groups[*cd] = s.Name
		}
	}
}

// sharedAt is where a name is written: in its own key, or else as the service's.
func (l *loader) sharedAt(name *string, s *Service) yamlfile.Pos {
	if l.Missing(name) {
		return l.Pos(s)
	}
	return l.Pos(name)
}

// oneOf validates a key that takes one of a few words.
func oneOf[T ~string](l *loader, field *T, key string, words ...string) {
	given := string(*field)
	if !l.Has(field) || slices.Contains(words, given) {
		return
	}
	if near := yamlfile.Nearest(given, words); near != "" {
		l.Reportf(field, "unknown %s %s; did you mean %q?", key, quote(given), near)
	} else {
		l.Reportf(field, "unknown %s %s; write %s", key, quote(given), strings.Join(words, " or "))
	}
}

// renamedFrom sees that no two services could claim one history.
func (l *loader) renamedFrom(s *Service, all *yamlfile.Node, earlier map[string]Service) {
	if !l.Has(&s.RenamedFrom) || !l.name(&s.RenamedFrom, serviceKey) {
		return
	}
	if slices.ContainsFunc(all.Pairs, func(p yamlfile.Pair) bool { return p.Key == s.RenamedFrom }) {
		l.Reportf(&s.RenamedFrom, "renamed_from names %s, which is still a service; remove that one, or this key", s.RenamedFrom)
	}
	for name, other := range earlier {
		if other.RenamedFrom == s.RenamedFrom {
			l.Reportf(&s.RenamedFrom, "%s is renamed from %s too; only one service can carry on from it", name, s.RenamedFrom)
			return
		}
	}
}
