package ecs

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	"github.com/cutover/cutover/internal/sim/fakeaws/wire"
)

type serviceInput struct {
	launchSettings
	settings
	Cluster, Service, ServiceName string
	DeploymentController          *controller
	SchedulingStrategy            string
	Role, ClientToken             string
	ServiceRegistries             json.RawMessage
	Tags                          []tag
	ForceNewDeployment, Force     bool
}

type serviceOutput struct {
	Service serviceView `json:"service"`
}

func (s *Service) createService(in serviceInput) (out serviceOutput, _ error) {
	c, err := s.activeCluster(in.Cluster)
	if err != nil {
		return out, err
	}
	old := c.service(in.ServiceName)
	switch {
	case old == nil || old.Status == inactive:
	case old.Status == draining:
		return out, invalid("Unable to Start a service that is still Draining.")
	case in.ClientToken != "" && in.ClientToken == old.clientToken:
		return serviceOutput{old.view("TAGS")}, nil
	default:
		return out, invalid("Creation of service was not idempotent.")
	}
	in.DeploymentController = cmp.Or(in.DeploymentController, &controller{ecsController})
	if err := in.checkNew(); err != nil {
		return out, err
	}
	svc := &service{
		launchSettings: in.launchSettings, settings: defaultSettings(),
		ARN: s.cloud.ARN("ecs", "service/"+c.Name+"/"+in.ServiceName), Name: in.ServiceName, ClusterARN: c.ARN,
		Status: active, Controller: *in.DeploymentController, Scheduling: "REPLICA",
		RoleARN:    cmp.Or(in.Role, "aws-service-role/ecs.amazonaws.com/AWSServiceRoleForECS"),
		Registries: json.RawMessage(`[]`), CreatedAt: s.now(), CreatedBy: s.iamARN("root"), Events: []serviceEvent{},
		ecs: s, cluster: c, clientToken: in.ClientToken,
	}
	if !strings.HasPrefix(svc.RoleARN, "arn:") {
		svc.RoleARN = s.iamARN("role/" + svc.RoleARN)
	}
	setIfGiven(&svc.Registries, in.ServiceRegistries)
	if err := svc.apply(in.settings); err != nil {
		return out, err
	}
	tags, err := withTags(nil, in.Tags)
	if err != nil {
		return out, err
	}
	start := svc.startController
	if svc.Controller.Type == codeDeployController {
		start = svc.startTaskSet
	}
	if err := start(); err != nil {
		return out, err
	}
	s.tags[svc.ARN] = tags
	c.services = append(slices.DeleteFunc(c.services, func(o *service) bool { return o == old }), svc)
	return serviceOutput{svc.view("TAGS")}, nil
}

// startTaskSet gives a new service with the CODE_DEPLOY controller its PRIMARY task set.
func (svc *service) startTaskSet() error {
	d, err := svc.ecs.resolve(svc.cluster, &svc.launchSettings)
	if err != nil {
		return err
	}
	if err := svc.ecs.checkRoutes(svc.LoadBalancers[0], deploymentConfig{Strategy: rolling}); err != nil {
		return err
	}
	svc.addTaskSet(svc.launchSettings, d, "").status = primary
	return nil
}

func (in serviceInput) checkNew() error {
	switch {
	case !validName.MatchString(in.ServiceName):
		return invalid("Service name must match %s, but was: %s", validName, in.ServiceName)
	case in.DeploymentController.Type != ecsController && in.DeploymentController.Type != codeDeployController:
		return invalid("the simulator implements only the ECS and CODE_DEPLOY deployment controllers")
	case in.SchedulingStrategy != "" && in.SchedulingStrategy != "REPLICA":
		return invalid("the simulator implements only the REPLICA scheduling strategy")
	case in.DesiredCount == nil:
		return invalid("DesiredCount is missing.")
	case len(in.LoadBalancers) > maxLoadBalancers:
		return invalid("loadBalancers can have at most %d items.", maxLoadBalancers)
	case in.DeploymentController.Type == codeDeployController && len(in.LoadBalancers) != 1:
		return invalid("A service with the CODE_DEPLOY deployment controller needs exactly one load balancer target group.")
	}
	return nil
}

func (s *Service) service(in serviceInput) (*service, error) {
	c, err := s.cluster(in.Cluster)
	if err != nil {
		return nil, err
	}
	if svc := c.service(in.Service); svc != nil {
		return svc, nil
	}
	return nil, wire.Errorf("ServiceNotFoundException", "Service not found.")
}

func (s *Service) updateService(in serviceInput) (out serviceOutput, _ error) {
	svc, err := s.service(in)
	if err != nil {
		return out, err
	}
	if svc.Status != active {
		return out, wire.Errorf("ServiceNotActiveException", "Service was not ACTIVE.")
	}
	switch wanted := *cmp.Or(in.DeploymentController, &svc.Controller); {
	case wanted.Type == ecsController:
		if err := svc.update(in); err != nil {
			return out, err
		}
		return serviceOutput{svc.view()}, nil
	case wanted != svc.Controller:
		return out, invalid("the simulator implements only a move to the ECS deployment controller")
	}
	if change := in.changeForCodeDeploy(); change != "" {
		return out, invalid("%s on services with a CODE_DEPLOY deployment controller. Use AWS CodeDeploy to trigger a new deployment.", change)
	}
	if err := svc.apply(in.settings); err != nil {
		return out, err
	}
	for _, t := range svc.taskSets {
		if t.status != draining {
			t.replicas.scale(*svc.DesiredCount)
		}
	}
	return serviceOutput{svc.view()}, nil
}

// changeForCodeDeploy finds the first change in an UpdateService request that only CodeDeploy may make. It returns the
// start of AWS's error message for that change, or "".
func (in serviceInput) changeForCodeDeploy() string {
	switch {
	case in.TaskDefinition != "":
		return "Unable to update task definition"
	case in.LoadBalancers != nil:
		return "Unable to update load balancers"
	case in.Network != nil:
		return "Unable to update network parameters"
	case in.PlatformVersion != "":
		return "Unable to update platform version"
	case in.Strategy != nil:
		return "Unable to update capacity provider strategy"
	case in.ServiceRegistries != nil:
		return "Unable to update service registries"
	case in.ForceNewDeployment:
		return "Cannot force a new deployment"
	}
	return ""
}

func (s *Service) deleteService(in serviceInput) (out serviceOutput, _ error) {
	svc, err := s.service(in)
	if err != nil {
		return out, err
	}
	if *svc.DesiredCount > 0 && !in.Force {
		return out, invalid("The service cannot be stopped while it is scaled above 0.")
	}
	if svc.Status == active {
		svc.Status, svc.DesiredCount = draining, new(0)
		for _, t := range slices.Clone(svc.taskSets) {
			t.Delete()
		}
		svc.stopController()
	}
	return serviceOutput{svc.view()}, nil
}

type describeServicesInput struct {
	Cluster           string
	Services, Include []string
}

type describeServicesOutput struct {
	Services []serviceView `json:"services"`
	Failures []failure     `json:"failures"`
}

func (s *Service) describeServices(in describeServicesInput) (describeServicesOutput, error) {
	out := describeServicesOutput{[]serviceView{}, []failure{}}
	if err := checkBatch("Services", in.Services, 10); err != nil {
		return out, err
	}
	c, err := s.cluster(in.Cluster)
	if err != nil {
		return out, err
	}
	for _, name := range in.Services {
		if svc := c.service(name); svc != nil {
			out.Services = append(out.Services, svc.view(in.Include...))
		} else {
			out.Failures = append(out.Failures, s.missing("service/"+c.Name, name))
		}
	}
	return out, nil
}

type listServicesInput struct {
	Cluster, LaunchType, SchedulingStrategy string
	paging
}

type listServicesOutput struct {
	ARNs      []string `json:"serviceArns"`
	NextToken string   `json:"nextToken,omitempty"`
}

func (s *Service) listServices(in listServicesInput) (out listServicesOutput, _ error) {
	c, err := s.cluster(in.Cluster)
	if err != nil {
		return out, err
	}
	for _, svc := range c.services {
		if svc.Status != inactive && matches(in.LaunchType, svc.LaunchType) && matches(in.SchedulingStrategy, svc.Scheduling) {
			out.ARNs = append(out.ARNs, svc.ARN)
		}
	}
	out.ARNs, out.NextToken, err = in.page(out.ARNs, 10)
	return out, err
}

// matches reports whether the value passes a List call's filter. An empty filter passes everything.
func matches(filter, value string) bool { return filter == "" || filter == value }
