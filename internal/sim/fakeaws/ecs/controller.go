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
type controllerState struct {
	config deploymentConfig
	// deployments is the list that DescribeServices shows, with the PRIMARY deployment last.
	deployments []*deployment
	// lastGood is the deployment that a rollback returns to. It is nil for a new service.
	lastGood *deployment
	// revisions and serviceDeployments are the service's whole history, oldest first.
	revisions          []*deployment
	serviceDeployments []*serviceDeployment
	next               *cloud.Timer
}

func (svc *service) primary() *deployment { return svc.deployments[len(svc.deployments)-1] }

// nonPrimary returns the ACTIVE deployments, oldest first.
func (svc *service) nonPrimary() []*deployment {
	return slices.Clone(svc.deployments[:len(svc.deployments)-1])
}

// makePrimary makes the deployment PRIMARY, and has the service report the deployment's settings as its own.
func (svc *service) makePrimary(d *deployment) {
	svc.deployments = append(slices.DeleteFunc(svc.deployments, func(o *deployment) bool { return o == d }), d)
	svc.launchSettings, svc.Registries = d.requested, d.registries
}

// activeServiceDeployment returns the service deployment that has not ended, or nil.
func (svc *service) activeServiceDeployment() *serviceDeployment {
	if n := len(svc.serviceDeployments); n > 0 && !svc.serviceDeployments[n-1].ended() {
		return svc.serviceDeployments[n-1]
	}
	return nil
}

// deploymentPlan is a validated CreateService or UpdateService request to the ECS controller.
type deploymentPlan struct {
	config     deploymentConfig
	requested  launchSettings
	resolved   launchSettings
	definition *taskDefinition
	registries json.RawMessage
}

// plan validates the settings that the service would have, and changes nothing.
func (svc *service) plan(requested launchSettings, d *taskDefinition, configuration document, registries json.RawMessage) (p deploymentPlan, err error) {
	if p.config, err = parseDeploymentConfig(configuration); err != nil {
		return p, err
	}
	requested.LoadBalancers = append([]LoadBalancer{}, requested.LoadBalancers...)
	p.resolved, p.definition, p.registries = requested, d, registries
	if err := svc.ecs.resolveFor(svc.cluster, &p.resolved, d); err != nil {
		return p, err
	}
	if p.requested = p.resolved; requested.PlatformVersion == "" || requested.PlatformVersion == "LATEST" {
		if p.resolved.onFargate() {
			p.requested.PlatformVersion = "LATEST"
		}
	}
	for _, balancer := range requested.LoadBalancers {
		if err := svc.ecs.checkRoutes(balancer, p.config); err != nil {
			return p, err
		}
	}
	return p, nil
}

// startController starts a new service's first deployment under the ECS controller.
func (svc *service) startController() error {
	d, err := svc.ecs.activeDefinition(svc.TaskDefinition)
	if err != nil {
		return err
	}
	p, err := svc.plan(svc.launchSettings, d, svc.DeploymentConfiguration, svc.Registries)
	if err == nil {
		svc.config, svc.DeploymentConfiguration = p.config, p.config.document
		svc.deploy(p)
	}
	return err
}

// update handles UpdateService under the ECS controller, and also the UpdateService call that moves a service there
// from CodeDeploy.
func (svc *service) update(in serviceInput) (err error) {
	moving := svc.Controller.Type == codeDeployController
	if moving && len(CodeDeployService{svc}.ActiveTaskSets()) > 0 {
		return invalid("The deployment controller cannot be updated while a CodeDeploy deployment is in progress.")
	}
	next := svc.cloneSettings()
	if err := next.apply(in.settings); err != nil {
		return err
	}
	d := svc.ecs.taskDefinition(svc.TaskDefinition)
	if in.TaskDefinition != "" {
		if d, err = svc.ecs.activeDefinition(in.TaskDefinition); err != nil {
			return err
		}
	}
	registries := svc.Registries
	setIfGiven(&registries, in.ServiceRegistries)
	p, err := svc.plan(svc.with(in.launchSettings), d, next.DeploymentConfiguration, registries)
	if err != nil {
		return err
	}
	svc.settings, svc.config, svc.DeploymentConfiguration = next, p.config, p.config.document
	if moving {
		svc.adoptTaskSet()
	}
	if moving || in.ForceNewDeployment || !reflect.DeepEqual(p.requested, svc.launchSettings) || string(registries) != string(svc.Registries) {
		svc.deploy(p)
	}
	svc.tickAfter(busyTick)
	return nil
}

// with returns the launch settings, overridden by the settings that an UpdateService request gives.
func (l launchSettings) with(given launchSettings) launchSettings {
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
	set := CodeDeployService{svc}.Primary()
	d := &deployment{
		id: set.id, requested: set.replicas.launchSettings, registries: svc.Registries, replicas: set.replicas, groupsChosen: true, createdAt: set.createdAt,
	}
	d.setState(completed, "ECS deployment "+d.id+" completed.")
	svc.taskSets = slices.DeleteFunc(svc.taskSets, func(t *TaskSet) bool { return t == set })
	svc.Controller.Type, svc.revisions, svc.lastGood = ecsController, append(svc.revisions, d), d
	svc.makePrimary(d)
}

// deploy starts a service deployment, and stops any service deployment that is still running.
func (svc *service) deploy(p deploymentPlan) {
	if sd := svc.activeServiceDeployment(); sd != nil {
		sd.end(stopped, "Replaced by a new service deployment.")
	}
	d := svc.newDeployment(p)
	svc.makePrimary(d)
	svc.serviceDeployments = append(svc.serviceDeployments, svc.newServiceDeployment(d))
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
		d.replaceUnhealthy(svc.config.Breaker)
	}
	if sd := svc.activeServiceDeployment(); sd != nil {
		sd.advance()
		svc.tickAfter(busyTick)
	} else if svc.cleaningUp() {
		svc.roll()
		svc.tickAfter(busyTick)
	} else {
		svc.followDesiredCount()
		svc.tickAfter(idleTick)
	}
	svc.prune()
}

// followDesiredCount applies the service's desired count between deployments. After a deployment has failed with no
// rollback, it only scales in.
func (svc *service) followDesiredCount() {
	for _, d := range svc.deployments {
		if d == svc.primary() && d.state == completed || d.replicas.desired > *svc.DesiredCount {
			d.resize(*svc.DesiredCount)
		}
	}
}

// stopController stops the controller and its tasks, for DeleteService.
func (svc *service) stopController() {
	svc.next.Stop()
	if sd := svc.activeServiceDeployment(); sd != nil {
		sd.end(stopped, "The service was deleted.")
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
		return slices.ContainsFunc(c.services, func(svc *service) bool { return svc.activeServiceDeployment() != nil || svc.cleaningUp() })
	})
}
