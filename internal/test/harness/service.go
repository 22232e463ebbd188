package harness

import (
	"fmt"
	"slices"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/codedeploy"
	cdtypes "github.com/aws/aws-sdk-go-v2/service/codedeploy/types"
	"github.com/aws/aws-sdk-go-v2/service/ecs"
	ecstypes "github.com/aws/aws-sdk-go-v2/service/ecs/types"

	"github.com/cutover/cutover/internal/domain/release"
	"github.com/cutover/cutover/internal/sim/fakeaws/cloud"
	"github.com/cutover/cutover/internal/sim/fakeaws/ecr"
	"github.com/cutover/cutover/internal/sim/fakeaws/fixtures"
	"github.com/cutover/cutover/internal/sim/sandbox"
	"github.com/cutover/cutover/shared/record"
)

// Repository is an ECR repository that holds v1 from the start.
type Repository struct {
	rig       *Harness
	Name, URI string
	// Images maps a version to its image reference, pinned by digest.
	Images map[string]string
	// TLSPorts applies to every program pushed.
	TLSPorts []int
}

// Repository creates a repository that has v1 under the tags v1 and latest.
func (r *Harness) Repository(name string, tlsPorts ...int) *Repository {
	r.T.Helper()
	uri, err := r.CreateRepository(name)
	r.Must(err)
	repository := &Repository{rig: r, Name: name, URI: uri, Images: map[string]string{}, TLSPorts: tlsPorts}
	repository.PushProgram("v1", sandbox.Shop("v1"), "v1", "latest")
	return repository
}

// Push pushes a working version as latest.
func (p *Repository) Push(version string) {
	p.rig.T.Helper()
	p.PushProgram(version, sandbox.Shop(version), "latest")
}

// PushBroken pushes, as latest, a version whose /checkout fails.
func (p *Repository) PushBroken(version string) {
	p.rig.T.Helper()
	p.PushProgram(version, sandbox.BrokenShop(version), "latest")
}

// PushProgram pushes any program under any tags.
func (p *Repository) PushProgram(version string, program cloud.Program, tags ...string) {
	p.rig.T.Helper()
	program.TLSPorts = p.TLSPorts
	p.PushImage(version, ecr.Image{Tags: tags, Program: program})
}

// PushImage pushes any kind of image.
func (p *Repository) PushImage(version string, image ecr.Image) {
	p.rig.T.Helper()
	image.Repository = p.Name
	digest, err := p.rig.Push(image)
	p.rig.Must(err)
	p.Images[version] = p.URI + "@" + digest
}

// Digest returns the digest of a version's image.
func (p *Repository) Digest(version string) string { return p.Images[version][len(p.URI)+1:] }

// Service is a running service and its repository.
type Service struct {
	*fixtures.Infrastructure
	*Repository
	rig *Harness
}

// Service creates a service that runs v1, and waits for its tasks to start. By default it is api, from the repository shop/api.
func (r *Harness) Service(spec fixtures.Spec) *Service {
	r.T.Helper()
	if spec.Service == "" {
		spec.Service, spec.DeploymentGroup = "api", "prod"
	}
	var tlsPorts []int
	if spec.Protocol == "HTTPS" {
		tlsPorts = append(tlsPorts, int(spec.Port))
	}
	repository := r.Repository("shop/"+spec.Service, tlsPorts...)
	if spec.Image == "" {
		spec.Image = repository.Images["v1"]
	}
	built, err := fixtures.Create(r.T.Context(), r.User, spec)
	r.Must(err)
	r.Advance(time.Minute)
	return &Service{Infrastructure: built, Repository: repository, rig: r}
}

// Record reads a service's record.
func (r *Harness) Record(service string) record.Record {
	r.T.Helper()
	stored, err := r.Sandbox.Record(r.T.Context(), service)
	r.Must(err)
	return stored
}

// History reads a service's ended releases.
func (r *Harness) History(service string) []release.Release {
	r.T.Helper()
	history, err := r.Table.History(r.T.Context(), service)
	r.Must(err)
	return history
}

// Outcomes fails the test unless the service's releases, in the order of their numbers, ended with these outcomes.
func (r *Harness) Outcomes(service string, want ...release.Outcome) {
	r.T.Helper()
	var got []release.Outcome
	for _, ended := range r.History(service) {
		got = append(got, ended.Outcome)
	}
	if !slices.Equal(got, want) {
		r.T.Errorf("the releases of %s ended %v, want %v", service, got, want)
	}
}

// IsLive fails the test unless the listener and the record agree that the version is steady in the target group.
func (s *Service) IsLive(version string, group fixtures.TargetGroup) {
	t := s.rig.T
	t.Helper()
	live, err := s.LiveTargetGroup(t.Context())
	s.rig.Must(err)
	if live != group {
		t.Errorf("the listener forwards to %s, want %s", live.Name, group.Name)
	}
	got := s.rig.Record(s.Service)
	if got.Status != record.Steady || got.ActiveTargetGroupARN != group.ARN || got.ServiceTargetGroupARN != group.ARN || got.Images["app"] != s.Images[version] {
		t.Errorf("the record is %+v, want %s steady on %s", got, s.Images[version], group.Name)
	}
}

// TaskDefinition describes a revision, with its tags.
func (r *Harness) TaskDefinition(name string) *ecs.DescribeTaskDefinitionOutput {
	r.T.Helper()
	out, err := ecs.NewFromConfig(r.User).DescribeTaskDefinition(r.T.Context(), &ecs.DescribeTaskDefinitionInput{
		TaskDefinition: &name, Include: []ecstypes.TaskDefinitionField{ecstypes.TaskDefinitionFieldTags},
	})
	r.Must(err)
	return out
}

// Register registers a copy of the family's newest revision with the first container changed, as
// Terraform or another pipeline would.
func (r *Harness) Register(family string, edit func(*ecstypes.ContainerDefinition), tags ...ecstypes.Tag) string {
	r.T.Helper()
	def := r.TaskDefinition(family).TaskDefinition
	edit(&def.ContainerDefinitions[0])
	out, err := ecs.NewFromConfig(r.User).RegisterTaskDefinition(r.T.Context(), &ecs.RegisterTaskDefinitionInput{
		Family: def.Family, ContainerDefinitions: def.ContainerDefinitions, NetworkMode: def.NetworkMode, Cpu: def.Cpu, Memory: def.Memory,
		RequiresCompatibilities: def.RequiresCompatibilities, TaskRoleArn: def.TaskRoleArn, ExecutionRoleArn: def.ExecutionRoleArn, Tags: tags,
	})
	r.Must(err)
	return aws.ToString(out.TaskDefinition.TaskDefinitionArn)
}

// DeployByHand starts a CodeDeploy deployment of an image without cutover and without hooks, and returns its id.
func (r *Harness) DeployByHand(service, image string) string {
	r.T.Helper()
	settings := r.Config.Services[service]
	revision := r.Register(settings.ECS.Family, func(c *ecstypes.ContainerDefinition) { c.Image = &image })
	container := r.TaskDefinition(revision).TaskDefinition.ContainerDefinitions[0]
	spec := fmt.Sprintf(`version: 0.0
Resources:
  - TargetService:
      Type: AWS::ECS::Service
      Properties:
        TaskDefinition: %s
        LoadBalancerInfo: {ContainerName: %s, ContainerPort: %d}
`, revision, *container.Name, *container.PortMappings[0].ContainerPort)
	out, err := codedeploy.NewFromConfig(r.User).CreateDeployment(r.T.Context(), &codedeploy.CreateDeploymentInput{
		ApplicationName: &settings.CodeDeploy.Application, DeploymentGroupName: &settings.CodeDeploy.DeploymentGroup,
		Revision: &cdtypes.RevisionLocation{RevisionType: cdtypes.RevisionLocationTypeAppSpecContent, AppSpecContent: &cdtypes.AppSpecContent{Content: &spec}},
	})
	r.Must(err)
	return aws.ToString(out.DeploymentId)
}

// Deployments counts the account's CodeDeploy deployments, apart from rollbacks.
func (r *Harness) Deployments() int {
	r.T.Helper()
	client, count := codedeploy.NewFromConfig(r.User), 0
	for pages := codedeploy.NewListDeploymentsPaginator(client, &codedeploy.ListDeploymentsInput{}); pages.HasMorePages(); {
		page, err := pages.NextPage(r.T.Context())
		r.Must(err)
		for _, id := range page.Deployments {
			out, err := client.GetDeployment(r.T.Context(), &codedeploy.GetDeploymentInput{DeploymentId: &id})
			r.Must(err)
			if out.DeploymentInfo.Creator != cdtypes.DeploymentCreatorCodeDeployRollback {
				count++
			}
		}
	}
	return count
}
