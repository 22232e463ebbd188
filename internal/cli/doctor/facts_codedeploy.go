package doctor

import (
	"fmt"
	"slices"

	"github.com/cutover/cutover/internal/domain/routing"
	"github.com/cutover/cutover/internal/install"
)

// CodeDeploy is what was read about a service that CodeDeploy deploys.
type CodeDeploy struct {
	Group     Fetched[*DeploymentGroup]
	Deploying Fetched[bool]
}

// DeploymentGroup is a CodeDeploy deployment group.
type DeploymentGroup struct {
	// ComputePlatform is ECS, Server or Lambda.
	ComputePlatform  string
	Cluster, Service string
	// Pair holds the names of the two target groups.
	Pair []string
	// Role and the listeners are ARNs.
	Role, ProductionListener, TestListener string
	RollsBackOnFailure                     bool
}

// groupRoleQueries returns the permissions that a deployment needs the deployment group's role to have.
func (f *Facts) groupRoleQueries(s Service) (queries []PermissionQuery) {
	group := s.OwnDeploymentGroup()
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

// OwnDeploymentGroup returns the configured deployment group. It returns nil if the group is not for ECS, belongs entirely to
// another service, or is left over from before a change of controller. The target groups and listeners of such a group say
// nothing about this service.
func (s Service) OwnDeploymentGroup() *DeploymentGroup {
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
