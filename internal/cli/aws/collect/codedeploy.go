package collect

import (
	"github.com/cutover/cutover/internal/cli/doctor"
	"github.com/cutover/cutover/internal/platform/codedeploy"
	"github.com/cutover/cutover/internal/platform/ecstasks"
)

func (s *scan) readDeploymentGroup(service *doctor.Service) {
	if service.CodeDeploy == nil {
		return
	}
	// The two reads below call only CodeDeploy, so the platform needs no task finder.
	platform := codedeploy.New(s.aws, ecstasks.Finder{})
	g, err := platform.Group(s.ctx, service.Config.CodeDeploy)
	if g == nil {
		service.CodeDeploy.Group = fetched[*doctor.DeploymentGroup](nil, "codedeploy:GetDeploymentGroup", err)
		return
	}
	service.CodeDeploy.Group.Value = &doctor.DeploymentGroup{
		ComputePlatform: string(g.ComputePlatform), Cluster: g.Cluster, Service: g.Service, Pair: g.TargetGroups, Role: g.Role,
		ProductionListener: g.ProductionListener, TestListener: g.TestListener, RollsBackOnFailure: g.RollsBackOnFailure(),
	}
	running, err := platform.RunningDeployments(s.ctx, service.Config.CodeDeploy)
	service.CodeDeploy.Deploying = fetched(len(running) > 0, "codedeploy:ListDeployments", err)
}
