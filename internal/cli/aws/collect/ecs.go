package collect

import (
	"cmp"
	"errors"
	"fmt"
	"path"
	"slices"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ecs"
	"github.com/aws/aws-sdk-go-v2/service/ecs/types"

	"github.com/cutover/cutover/internal/aws/awsapi"
	clusters "github.com/cutover/cutover/internal/aws/ecs"
	"github.com/cutover/cutover/internal/cli/doctor"
	"github.com/cutover/cutover/internal/install"
	"github.com/cutover/cutover/internal/lib/parallel"
)

const (
	// serviceLimit is how many services one call describes.
	serviceLimit = 10
	// revisionDepth bounds the revisions read above the live one.
	revisionDepth = 20
)

func (s *survey) ecs() *ecs.Client { return ecs.NewFromConfig(s.aws) }

func (s *survey) readServices() {
	batches := parallel.Batches(s.onECS(), serviceLimit, func(service doctor.Service) string { return service.Config.ECS.Cluster })
	each(len(batches), func(i int) { s.describeServices(batches[i]) })
}

func (s *survey) describeServices(batch []doctor.Service) {
	in := &ecs.DescribeServicesInput{Cluster: &batch[0].Config.ECS.Cluster}
	for _, service := range batch {
		in.Services = append(in.Services, service.Config.ECS.Service)
	}
	out, err := s.ecs().DescribeServices(s.ctx, in)
	if missing(err) {
		return
	}
	out = cmp.Or(out, &ecs.DescribeServicesOutput{})
	for _, failure := range out.Failures {
		if why := aws.ToString(failure.Reason); why != "MISSING" {
			err = errors.New(why)
		}
	}
	for _, service := range batch {
		var found *doctor.ECSService
		for _, described := range out.Services {
			if aws.ToString(described.ServiceName) == service.Config.ECS.Service && aws.ToString(described.Status) == "ACTIVE" {
				found = ecsService(described)
			}
		}
		service.ECS.Service = reading(found, "ecs:DescribeServices", err)
		// One service that is out of bounds has the whole call denied.
		if u := service.ECS.Service.Err; u != nil && u.Denied && len(batch) > 1 {
			s.describeServices([]doctor.Service{service})
		}
	}
}

func ecsService(s types.Service) *doctor.ECSService {
	service := &doctor.ECSService{
		Controller: string(types.DeploymentControllerTypeEcs), Desired: int(s.DesiredCount), Grace: time.Duration(aws.ToInt32(s.HealthCheckGracePeriodSeconds)) * time.Second,
		Attached: attachments(s.LoadBalancers), Running: []string{aws.ToString(s.TaskDefinition)}, Elastic: len(s.CapacityProviderStrategy) > 0,
	}
	if s.DeploymentController != nil {
		service.Controller = string(s.DeploymentController.Type)
	}
	if service.Controller == string(types.DeploymentControllerTypeEcs) {
		readController(service, s)
	}
	live, network := service.Attached, s.NetworkConfiguration
	for _, set := range s.TaskSets {
		if aws.ToString(set.Status) != "PRIMARY" {
			service.Running = append(service.Running, aws.ToString(set.TaskDefinition))
			continue
		}
		// The service's own fields may trail its live tasks'.
		service.Running[0], live = aws.ToString(set.TaskDefinition), append(attachments(set.LoadBalancers), live...)
		network, service.Elastic = cmp.Or(network, set.NetworkConfiguration), service.Elastic || len(set.CapacityProviderStrategy) > 0
	}
	if len(live) > 0 {
		service.Live = live[0]
	}
	if network != nil && network.AwsvpcConfiguration != nil {
		service.Subnets, service.SecurityGroups = network.AwsvpcConfiguration.Subnets, network.AwsvpcConfiguration.SecurityGroups
	}
	return service
}

func attachments(balancers []types.LoadBalancer) (all []doctor.Attachment) {
	for _, b := range balancers {
		advanced := cmp.Or(b.AdvancedConfiguration, &types.AdvancedConfiguration{})
		all = append(all, doctor.Attachment{
			TargetGroup: aws.ToString(b.TargetGroupArn), Container: aws.ToString(b.ContainerName), Port: int(aws.ToInt32(b.ContainerPort)),
			Alternate: aws.ToString(advanced.AlternateTargetGroupArn), ProductionRule: aws.ToString(advanced.ProductionListenerRule), TestRule: aws.ToString(advanced.TestListenerRule),
		})
	}
	return all
}

func (s *survey) readRevisions(service *doctor.Service) {
	running := service.ECS.Service
	var revisions doctor.Revisions
	trouble := running.Err
	read := func(name string) *doctor.Revision {
		if trouble != nil {
			return nil
		}
		r := s.revision(name)
		trouble = r.Err
		return r.Value
	}
	family := service.Config.ECS.Family
	if running.Value != nil {
		if revisions.Live = read(running.Value.Running[0]); revisions.Live != nil {
			family = revisions.Live.Family
		} else {
			trouble = cmp.Or(trouble, &doctor.ReadError{Action: describeTaskDefinition, Cause: "ECS does not find the live revision"})
		}
	}
	// A bare family names its newest active revision.
	switch latest := read(family); {
	case latest == nil:
	case revisions.Live == nil:
		revisions.Newer = []doctor.Revision{*latest}
	case latest.Number > revisions.Live.Number:
		revisions.Newer = []doctor.Revision{*latest}
		for n := latest.Number - 1; n > max(revisions.Live.Number, latest.Number-revisionDepth); n-- {
			if r := read(fmt.Sprintf("%s:%d", family, n)); r != nil && r.Active {
				revisions.Newer = append(revisions.Newer, *r)
			}
		}
	}
	service.ECS.Revisions.Err = trouble
	if trouble == nil {
		service.ECS.Revisions.Value = revisions
	}
}

const describeTaskDefinition = "ecs:DescribeTaskDefinition"

// revision is nil where there is none of that name.
func (s *survey) revision(name string) doctor.Fetched[*doctor.Revision] {
	return once(s, describeTaskDefinition, name, func() doctor.Fetched[*doctor.Revision] {
		out, err := s.ecs().DescribeTaskDefinition(s.ctx, &ecs.DescribeTaskDefinitionInput{
			TaskDefinition: &name, Include: []types.TaskDefinitionField{types.TaskDefinitionFieldTags},
		})
		// ECS has no more specific code for a revision that is deleted, or a family with none active.
		if awsapi.HasCode(err, "ClientException") {
			return doctor.Fetched[*doctor.Revision]{}
		}
		if err != nil || out.TaskDefinition == nil {
			return reading[*doctor.Revision](nil, describeTaskDefinition, err)
		}
		d := out.TaskDefinition
		tagged := func(key string) bool {
			return slices.ContainsFunc(out.Tags, func(tag types.Tag) bool { return aws.ToString(tag.Key) == key })
		}
		r := &doctor.Revision{
			ARN: aws.ToString(d.TaskDefinitionArn), Family: aws.ToString(d.Family), Number: int(d.Revision),
			NetworkMode: string(d.NetworkMode), Active: d.Status == types.TaskDefinitionStatusActive,
			Template: tagged(install.TemplateTag),
			// Under CodeDeploy a revision bears no mark, but a Lambda function's session has its name.
			Own: tagged(install.OwnerTag) || path.Base(aws.ToString(d.RegisteredBy)) == install.DeployFunction(s.facts.Config.Name),
		}
		for _, role := range []*string{d.TaskRoleArn, d.ExecutionRoleArn} {
			if aws.ToString(role) != "" {
				r.Roles = append(r.Roles, s.facts.Account.Role(*role))
			}
		}
		for _, c := range d.ContainerDefinitions {
			container := doctor.Container{Name: aws.ToString(c.Name), Image: aws.ToString(c.Image)}
			for _, m := range c.PortMappings {
				if m.ContainerPort != nil { // a range has none, and is always dynamic
					container.Ports = append(container.Ports, doctor.PortMapping{Container: int(*m.ContainerPort), Host: int(aws.ToInt32(m.HostPort))})
				}
			}
			r.Containers = append(r.Containers, container)
		}
		return reading(r, describeTaskDefinition, nil)
	})
}

// hosts are the ARNs of a cluster's active container instances.
func (s *survey) hosts(cluster string) doctor.Fetched[[]string] {
	const action = "ecs:ListContainerInstances"
	return once(s, action, cluster, func() doctor.Fetched[[]string] {
		arns, err := clusters.New(s.aws).Hosts(s.ctx, cluster)
		return reading(arns, action, err)
	})
}
