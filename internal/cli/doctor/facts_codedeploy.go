package doctor

import (
	"fmt"
	"slices"

	"github.com/cutover/cutover/internal/domain/routing"
	"github.com/cutover/cutover/internal/install"
)

// CodeDeploy is what was read of a service that CodeDeploy deploys.
type CodeDeploy struct {
	Group     Fetched[*DeploymentGroup]
	Deploying Fetched[bool]
}

// DeploymentGroup is one that exists.
type DeploymentGroup struct {
	// ComputePlatform is ECS, Server or Lambda.
	ComputePlatform  string
	Cluster, Service string
	// Pair has the target groups' names.
	Pair []string
	// Role and the listeners are ARNs.
	Role, ProductionListener, TestListener string
	RollsBackOnFailure                     bool
}

// groupRoleQueries are what a deployment would need of the group's role.
func (f *Facts) groupRoleQueries(s Service) (queries []PermissionQuery) {
	group := s.OwnGroup()
	if group == nil {
		return nil
	}
	role := group.Role
	for _, event := range []string{install.BeforeAllowTraffic, install.AfterAllowTraffic} {
		hook := fmt.Sprintf("arn:%s:lambda:%s:%s:function:%s", f.Account.Partition, f.Account.Region, f.Account.ID, install.CodeDeployHookFunction(f.Config.Name, event))
		queries = append(queries, PermissionQuery{role, InvokeFunction, hook})
	}
	for _, passed := range s.ECS.Roles() {
		queries = append(queries, PermissionQuery{role, PassRole, passed})
	}
	return queries
}

// OwnGroup is the deployment group, unless it is wholly another service's, or left over from before a
// change of controller: its target groups and listeners would then say nothing about this one.
func (s Service) OwnGroup() *DeploymentGroup {
	if s.CodeDeploy == nil || s.leftCodeDeploy() {
		return nil
	}
	group, service := s.CodeDeploy.Group.Value, s.ECS.Service.Value
	if group != nil && install.ComputePlatformAdvice(group.ComputePlatform) != "" {
		return nil
	}
	if group == nil || service == nil || s.deploysService(group) || slices.Contains(group.Pair, routing.GroupName(service.Live.TargetGroupARN)) {
		return group
	}
	return nil
}

func (s Service) leftCodeDeploy() bool {
	service := s.ECS.Service.Value
	return service != nil && service.Controller == byECS
}

func (s Service) deploysService(group *DeploymentGroup) bool {
	return group.Cluster == s.Config.ECS.Cluster && group.Service == s.Config.ECS.Service
}
