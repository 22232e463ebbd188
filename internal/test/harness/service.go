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
	harness   *Harness
	Name, URI string
	// Images maps a version to its image reference, pinned by digest.
	Images map[string]string
	// TLSPorts applies to every program pushed.
	TLSPorts []int
}

// Repository creates a repository that has v1 under the tags v1 and latest.
func (h *Harness) Repository(name string, tlsPorts ...int) *Repository {
	h.T.Helper()
	uri, err := h.CreateRepository(name)
	h.Must(err)
	repository := &Repository{harness: h, Name: name, URI: uri, Images: map[string]string{}, TLSPorts: tlsPorts}
	repository.PushProgram("v1", sandbox.Shop("v1"), "v1", "latest")
	return repository
}

// Push pushes a working version as latest.
func (r *Repository) Push(version string) {
	r.harness.T.Helper()
	r.PushProgram(version, sandbox.Shop(version), "latest")
}

// PushBroken pushes, as latest, a version whose /checkout fails.
func (r *Repository) PushBroken(version string) {
	r.harness.T.Helper()
	r.PushProgram(version, sandbox.BrokenShop(version), "latest")
}

// PushProgram pushes any program under any tags.
func (r *Repository) PushProgram(version string, program cloud.Program, tags ...string) {
	r.harness.T.Helper()
	program.TLSPorts = r.TLSPorts
	r.PushImage(version, ecr.Image{Tags: tags, Program: program})
}

// PushImage pushes any kind of image.
func (r *Repository) PushImage(version string, image ecr.Image) {
	r.harness.T.Helper()
	image.Repository = r.Name
	digest, err := r.harness.Push(image)
	r.harness.Must(err)
	r.Images[version] = r.URI + "@" + digest
}

// Digest returns the digest of a version's image.
func (r *Repository) Digest(version string) string { return r.Images[version][len(r.URI)+1:] }

// Service is a running service and its repository.
type Service struct {
	*fixtures.Infrastructure
	*Repository
	harness *Harness
}

// Service creates a service that runs v1, and waits for its tasks to start. By default it is api, from the repository shop/api.
func (h *Harness) Service(spec fixtures.Spec) *Service {
	h.T.Helper()
	if spec.Service == "" {
		spec.Service, spec.DeploymentGroup = "api", "prod"
	}
	var tlsPorts []int
	if spec.Protocol == "HTTPS" {
		tlsPorts = append(tlsPorts, int(spec.Port))
	}
	repository := h.Repository("shop/"+spec.Service, tlsPorts...)
	if spec.Image == "" {
		spec.Image = repository.Images["v1"]
	}
	built, err := fixtures.Create(h.T.Context(), h.User, spec)
	h.Must(err)
	h.Advance(time.Minute)
	return &Service{Infrastructure: built, Repository: repository, harness: h}
}

// Record reads a service's record.
func (h *Harness) Record(service string) record.Record {
	h.T.Helper()
	stored, err := h.Sandbox.Record(h.T.Context(), service)
	h.Must(err)
	return stored
}

// History reads a service's ended releases.
func (h *Harness) History(service string) []release.Release {
	h.T.Helper()
	history, err := h.Table.History(h.T.Context(), service)
	h.Must(err)
	return history
}

// Outcomes fails the test unless the service's releases, in the order of their numbers, ended with these outcomes.
func (h *Harness) Outcomes(service string, want ...release.Outcome) {
	h.T.Helper()
	var got []release.Outcome
	for _, ended := range h.History(service) {
		got = append(got, ended.Outcome)
	}
	if !slices.Equal(got, want) {
		h.T.Errorf("the releases of %s ended %v, want %v", service, got, want)
	}
}

// IsLive fails the test unless the listener and the record agree that the version is steady in the target group.
func (s *Service) IsLive(version string, group fixtures.TargetGroup) {
	t := s.harness.T
	t.Helper()
	live, err := s.LiveTargetGroup(t.Context())
	s.harness.Must(err)
	if live != group {
		t.Errorf("the listener forwards to %s, want %s", live.Name, group.Name)
	}
	got := s.harness.Record(s.Service)
	if got.Status != record.Steady || got.ActiveTargetGroupARN != group.ARN || got.ServiceTargetGroupARN != group.ARN || got.Images["app"] != s.Images[version] {
		t.Errorf("the record is %+v, want %s steady on %s", got, s.Images[version], group.Name)
	}
}

// TaskDefinition describes a revision, with its tags.
func (h *Harness) TaskDefinition(name string) *ecs.DescribeTaskDefinitionOutput {
	h.T.Helper()
	out, err := ecs.NewFromConfig(h.User).DescribeTaskDefinition(h.T.Context(), &ecs.DescribeTaskDefinitionInput{
		TaskDefinition: &name, Include: []ecstypes.TaskDefinitionField{ecstypes.TaskDefinitionFieldTags},
	})
	h.Must(err)
	return out
}

// Register registers a copy of the family's newest revision with the first container changed, as
// Terraform or another pipeline would.
func (h *Harness) Register(family string, edit func(*ecstypes.ContainerDefinition), tags ...ecstypes.Tag) string {
	h.T.Helper()
	def := h.TaskDefinition(family).TaskDefinition
	edit(&def.ContainerDefinitions[0])
	out, err := ecs.NewFromConfig(h.User).RegisterTaskDefinition(h.T.Context(), &ecs.RegisterTaskDefinitionInput{
		Family: def.Family, ContainerDefinitions: def.ContainerDefinitions, NetworkMode: def.NetworkMode, Cpu: def.Cpu, Memory: def.Memory,
		RequiresCompatibilities: def.RequiresCompatibilities, TaskRoleArn: def.TaskRoleArn, ExecutionRoleArn: def.ExecutionRoleArn, Tags: tags,
	})
	h.Must(err)
	return aws.ToString(out.TaskDefinition.TaskDefinitionArn)
}

// DeployByHand starts a CodeDeploy deployment of an image without cutover and without hooks, and returns its id.
func (h *Harness) DeployByHand(service, image string) string {
	h.T.Helper()
	settings := h.Config.Services[service]
	revision := h.Register(settings.ECS.Family, func(c *ecstypes.ContainerDefinition) { c.Image = &image })
	container := h.TaskDefinition(revision).TaskDefinition.ContainerDefinitions[0]
	spec := fmt.Sprintf(`version: 0.0
Resources:
  - TargetService:
      Type: AWS::ECS::Service
      Properties:
        TaskDefinition: %s
        LoadBalancerInfo: {ContainerName: %s, ContainerPort: %d}
`, revision, *container.Name, *container.PortMappings[0].ContainerPort)
	out, err := codedeploy.NewFromConfig(h.User).CreateDeployment(h.T.Context(), &codedeploy.CreateDeploymentInput{
		ApplicationName: &settings.CodeDeploy.Application, DeploymentGroupName: &settings.CodeDeploy.DeploymentGroup,
		Revision: &cdtypes.RevisionLocation{RevisionType: cdtypes.RevisionLocationTypeAppSpecContent, AppSpecContent: &cdtypes.AppSpecContent{Content: &spec}},
	})
	h.Must(err)
	return aws.ToString(out.DeploymentId)
}

// Deployments counts the account's CodeDeploy deployments, apart from rollbacks.
func (h *Harness) Deployments() int {
	h.T.Helper()
	client, count := codedeploy.NewFromConfig(h.User), 0
	for pages := codedeploy.NewListDeploymentsPaginator(client, &codedeploy.ListDeploymentsInput{}); pages.HasMorePages(); {
		page, err := pages.NextPage(h.T.Context())
		h.Must(err)
		for _, id := range page.Deployments {
			out, err := client.GetDeployment(h.T.Context(), &codedeploy.GetDeploymentInput{DeploymentId: &id})
			h.Must(err)
			if out.DeploymentInfo.Creator != cdtypes.DeploymentCreatorCodeDeployRollback {
				count++
			}
		}
	}
	return count
}
