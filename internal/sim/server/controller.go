package server

import (
	"context"
	"path"
	"slices"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ecs"
	"github.com/aws/aws-sdk-go-v2/service/ecs/types"

	"github.com/cutover/cutover/internal/config"
	"github.com/cutover/cutover/internal/sim/fakeaws/fixtures"
)

// Strategy is how the ECS controller deploys a service, as ECS names it. A config doesn't say.
type Strategy string

// The strategies.
const (
	Rolling   Strategy = "ROLLING"
	BlueGreen Strategy = "BLUE_GREEN"
	Canary    Strategy = "CANARY"
	Linear    Strategy = "LINEAR"
)

const balancerPolicy = `{"Version": "2012-10-17", "Statement": [{"Effect": "Allow", "Resource": "*", "Action": "elasticloadbalancing:*"}]}`

// strategyOf is rolling, unless the checks ask for something that only a shift of traffic has.
func (p *Server) strategyOf(c config.Service) Strategy {
	switch {
	case p.strategy != "":
		return p.strategy
	case c.CheckVia == config.ViaTestListener || p.needsTestListener(c) || c.ChecksAfterShift():
		return BlueGreen
	}
	return Rolling
}

func (p *Server) needsTestListener(c config.Service) bool {
	return len(c.Checks) > 0 && c.MakesRequests() && c.ChecksGoVia(p.config.NetworkOf(c) != nil) == config.ViaTestListener
}

// createWithController builds a service that ECS deploys itself.
func (p *Server) createWithController(ctx context.Context, service *Service, spec fixtures.Spec) (*fixtures.Infrastructure, error) {
	strategy := p.strategyOf(service.config)
	spec.Strategy, spec.CircuitBreaker, spec.RollbackOnFailure = string(strategy), true, true
	if len(service.sources[0].repository.users) > 1 {
		spec.HealthCheck.Path += "?" + askedOf + "=" + service.Name
	}
	if strategy == Rolling {
		service.DeployedBy, spec.TestListener = "ECS, rolling", false
		if p.needsTestListener(service.config) {
			service.note("A rolling update has no test listener, so its releases will be refused. Checks need network, and no check_via.")
		} else if len(service.config.Checks) > 0 {
			service.note("Under rolling updates an image gets traffic before it is checked. To check it first, try --strategy blue-green.")
		}
		return fixtures.Create(ctx, p.box.User, spec)
	}
	service.DeployedBy = map[Strategy]string{BlueGreen: "ECS, blue/green", Canary: "ECS, canary", Linear: "ECS, linear"}[strategy]
	spec.TerminationWait = bake
	built, err := fixtures.Create(ctx, p.box.User, spec)
	if err != nil {
		return nil, err
	}
	p.hooked = append(p.hooked, built)
	return built, p.box.PutRole(built.BalancerRole(), balancerPolicy)
}

// attachHooks comes after the stack, as a person's Terraform would.
func (p *Server) attachHooks(ctx context.Context) error {
	for _, built := range p.hooked {
		if err := built.SetHook(ctx, p.box.ECSHook()); err != nil {
			return err
		}
	}
	return nil
}

// rollouts are the ECS controller's counterpart of task sets.
func (p *Server) rollouts(ctx context.Context, service types.Service) ([]taskSet, error) {
	var sets []taskSet
	for _, d := range service.Deployments {
		set := taskSet{id: d.Id}
		newest := aws.ToString(d.Status) == "PRIMARY"
		if newest {
			set.deployment = path.Base(aws.ToString(service.CurrentServiceDeployment))
		}
		switch {
		case service.DeploymentConfiguration == nil || service.DeploymentConfiguration.Strategy == types.DeploymentStrategyRolling:
		case !newest || d.RolloutState == types.DeploymentRolloutStateCompleted:
			set.shifted = true
		case service.CurrentServiceDeployment != nil:
			out, err := ecs.NewFromConfig(p.box.User).DescribeServiceDeployments(ctx, &ecs.DescribeServiceDeploymentsInput{ServiceDeploymentArns: []string{*service.CurrentServiceDeployment}})
			if err != nil {
				return nil, err
			}
			set.shifted = slices.ContainsFunc(out.ServiceDeployments, func(d types.ServiceDeployment) bool { return slices.Contains(afterShift, d.LifecycleStage) })
		}
		sets = append(sets, set)
	}
	return sets, nil
}

var afterShift = []types.ServiceDeploymentLifecycleStage{
	types.ServiceDeploymentLifecycleStagePostProductionTrafficShift, types.ServiceDeploymentLifecycleStageBakeTime, types.ServiceDeploymentLifecycleStageCleanUp,
}
