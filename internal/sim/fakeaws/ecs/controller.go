package ecs

import (
	"cmp"
	"encoding/json"
	"reflect"
	"slices"
	"time"

	"github.com/cutover/cutover/internal/sim/fakeaws/cloud"
)

const (
	busyTick = time.Second
	idleTick = 5 * time.Second
)

// controllerState is the ECS deployment controller's state for one service.
type control struct {
	strategy strategy
	// deployments is the list that DescribeServices shows, with the PRIMARY deployment last.
	deployments []*deployment
	// lastGood is the deployment that a rollback returns to. It is nil for a new service.
	lastGood *deployment
	// revisions and serviceDeployments are the service's whole history, oldest first.
	revisions []*deployment
	rollouts  []*rollout
	next      *cloud.Timer
}

func (svc *service) primary() *deployment { return svc.deployments[len(svc.deployments)-1] }

// nonPrimary returns the ACTIVE deployments, oldest first.
func (svc *service) others() []*deployment {
	return slices.Clone(svc.deployments[:len(svc.deployments)-1])
}

// makePrimary makes the deployment PRIMARY, and has the service report the deployment's settings as its own.
func (svc *service) makePrimary(d *deployment) {
	svc.deployments = append(slices.DeleteFunc(svc.deployments, func(o *deployment) bool { return o == d }), d)
	svc.launch, svc.Registries = d.asked, d.registries
}

// activeServiceDeployment returns the service deployment that has not ended, or nil.
func (svc *service) running() *rollout {
	if n := len(svc.rollouts); n > 0 && !svc.rollouts[n-1].ended() {
		return svc.rollouts[n-1]
	}
	return nil
}

// deploymentPlan is a validated CreateService or UpdateService request to the ECS controller.
type change struct {
	strategy   strategy
	asked      launch
	resolved   launch
	definition *definition
	registries json.RawMessage
}

// plan validates the settings that the service would have, and changes nothing.
func (svc *service) plan(asked launch, d *definition, configuration document, registries json.RawMessage) (c change, err error) {
	if c.strategy, err = parseStrategy(configuration); err != nil {
		return c, err
	}
	asked.LoadBalancers = append([]LoadBalancer{}, asked.LoadBalancers...)
	c.resolved, c.definition, c.registries = asked, d, registries
	if err := svc.ecs.resolveFor(svc.cluster, &c.resolved, d); err != nil {
		return c, err
	}
	if c.asked = c.resolved; asked.PlatformVersion == "" || asked.PlatformVersion == "LATEST" {
		if c.resolved.onFargate() {
			c.asked.PlatformVersion = "LATEST"
		}
	}
	for _, balancer := range asked.LoadBalancers {
		if err := svc.ecs.checkRoutes(balancer, c.strategy); err != nil {
			return c, err
		}
	}
	return c, nil
}

// startController starts a new service's first deployment under the ECS controller.
func (svc *service) start() error {
	d, err := svc.ecs.activeDefinition(svc.TaskDefinition)
	if err != nil {
		return err
	}
	c, err := svc.plan(svc.launch, d, svc.DeploymentConfiguration, svc.Registries)
	if err == nil {
		svc.strategy, svc.DeploymentConfiguration = c.strategy, c.strategy.document
		svc.deploy(c)
	}
	return err
}

// update handles UpdateService under the ECS controller, and also the UpdateService call that moves a service there
// from CodeDeploy.
func (svc *service) update(in serviceInput) (err error) {
	moving := svc.Controller.Type == codeDeployController
	if moving && len(Deployable{svc}.Spares()) > 0 {
		return invalid("The deployment controller cannot be updated while a CodeDeploy deployment is in progress.")
	}
	next := svc.cloneSettings()
	if err := next.apply(in.settings); err != nil {
		return err
	}
	d := svc.ecs.definition(svc.TaskDefinition)
	if in.TaskDefinition != "" {
		if d, err = svc.ecs.activeDefinition(in.TaskDefinition); err != nil {
			return err
		}
	}
	registries := svc.Registries
	replace(&registries, in.ServiceRegistries)
	c, err := svc.plan(svc.with(in.launch), d, next.DeploymentConfiguration, registries)
	if err != nil {
		return err
	}
	svc.settings, svc.strategy, svc.DeploymentConfiguration = next, c.strategy, c.strategy.document
	if moving {
		svc.adoptTaskSet()
	}
	if moving || in.ForceNewDeployment || !reflect.DeepEqual(c.asked, svc.launch) || string(registries) != string(svc.Registries) {
		svc.deploy(c)
	}
	svc.tickAfter(busyTick)
	return nil
}

// with returns the launch settings, overridden by the settings that an UpdateService request gives.
func (l launch) with(given launch) launch {
	l.PlatformVersion, l.Network = cmp.Or(given.PlatformVersion, l.PlatformVersion), cmp.Or(given.Network, l.Network)
	if given.LoadBalancers != nil {
		l.LoadBalancers = given.LoadBalancers
	}
	if len(given.Strategy) > 0 {
		l.LaunchType, l.Strategy = "", given.Strategy
	}
	return l
}

// adoptTaskSet turns CodeDeploy's PRIMARY task set into a completed deployment. Its tasks keep running.
func (svc *service) adoptTaskSet() {
	set := Deployable{svc}.Primary()
	d := &deployment{
		id: set.id, asked: set.fleet.launch, registries: svc.Registries, fleet: set.fleet, placed: true, createdAt: set.createdAt,
	}
	d.setState(completed, "ECS deployment "+d.id+" completed.")
	svc.taskSets = slices.DeleteFunc(svc.taskSets, func(t *TaskSet) bool { return t == set })
	svc.Controller.Type, svc.revisions, svc.lastGood = ecsController, append(svc.revisions, d), d
	svc.makePrimary(d)
}

// deploy starts a service deployment, and stops any service deployment that is still running.
func (svc *service) deploy(c change) {
	if r := svc.running(); r != nil {
		r.end(stopped, "Replaced by a new service deployment.")
	}
	d := svc.newDeployment(c)
	svc.makePrimary(d)
	svc.rollouts = append(svc.rollouts, svc.newRollout(d))
	svc.prune()
	svc.tickAfter(busyTick)
}

func (svc *service) tickAfter(delay time.Duration) {
	svc.next.Stop()
	svc.next = svc.ecs.cloud.After(delay, svc.tick)
}

// tick is one pass of the controller. It polls instead of reacting to callbacks, so the order in which health checks
// and hooks finish in real time never changes what happens.
func (svc *service) tick() {
	for _, d := range svc.deployments {
		d.inspect(svc.strategy.Breaker)
	}
	if r := svc.running(); r != nil {
		r.advance()
		svc.tickAfter(busyTick)
	} else if svc.tidying() {
		svc.roll()
		svc.tickAfter(busyTick)
	} else {
		svc.hold()
		svc.tickAfter(idleTick)
	}
	svc.prune()
}

// followDesiredCount applies the service's desired count between deployments. After a deployment has failed with no
// rollback, it only scales in.
func (svc *service) hold() {
	for _, d := range svc.deployments {
		if d == svc.primary() && d.state == completed || d.fleet.desired > *svc.DesiredCount {
			d.resize(*svc.DesiredCount)
		}
	}
}

// stopController stops the controller and its tasks, for DeleteService.
func (svc *service) release() {
	svc.next.Stop()
	if r := svc.running(); r != nil {
		r.end(stopped, "The service was deleted.")
	}
	for _, d := range svc.deployments {
		d.resize(0)
	}
	svc.prune()
}

// Deploying reports whether the ECS controller is deploying any service, or still replacing old tasks after an early
// success. The caller holds the lock.
func (s *Service) Deploying() bool {
	return slices.ContainsFunc(s.clusters, func(c *cluster) bool {
		return slices.ContainsFunc(c.services, func(svc *service) bool { return svc.running() != nil || svc.tidying() })
	})
}
