package ecs

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ecs"
	"github.com/aws/aws-sdk-go-v2/service/ecs/types"

	"github.com/cutover/cutover/internal/aws/awsapi"
	"github.com/cutover/cutover/internal/domain/reachability"
	"github.com/cutover/cutover/internal/domain/release"
	"github.com/cutover/cutover/internal/install"
)

// TemplateSearchDepth is the most revisions that one search for a template reads.
const TemplateSearchDepth = 100

// RevisionFromARN returns a revision with only the fields that its ARN gives: the id, the family and the number.
func RevisionFromARN(arn string) release.Revision {
	family, number, _ := strings.Cut(path.Base(arn), ":")
	n, _ := strconv.Atoi(number)
	return release.Revision{ID: arn, Family: family, Number: n}
}

// TaskDefinition is a release.Revision with the further fields that `cutover doctor` and `cutover init` need.
type TaskDefinition struct {
	release.Revision
	Active bool
	// Roles has the task role and the execution role, where they are set. Each is a name or an ARN.
	Roles []string
	// FirstEssential is the name of the first essential container.
	FirstEssential string
}

// Revision reads the part of a task definition that a release needs.
func (c *Client) Revision(ctx context.Context, name string) (release.Revision, error) {
	definition, err := c.TaskDefinition(ctx, name)
	return definition.Revision, err
}

// TaskDefinition calls DescribeTaskDefinition. The name is an ARN, family:number, or a bare family.
func (c *Client) TaskDefinition(ctx context.Context, name string) (TaskDefinition, error) {
	var document []byte
	out, err := c.api.DescribeTaskDefinition(ctx,
		&ecs.DescribeTaskDefinitionInput{TaskDefinition: &name, Include: []types.TaskDefinitionField{types.TaskDefinitionFieldTags}},
		ecs.WithAPIOptions(captureReply(&document)))
	if err == nil && out.TaskDefinition == nil {
		err = errors.New("the reply is empty")
	}
	if err != nil {
		return TaskDefinition{}, awsapi.Wrap(err, "describe task definition %s", name)
	}
	def := out.TaskDefinition
	d := TaskDefinition{
		Revision: release.Revision{
			ID: aws.ToString(def.TaskDefinitionArn), Family: aws.ToString(def.Family), Number: int(def.Revision),
			NetworkMode: string(def.NetworkMode), Registered: aws.ToTime(def.RegisteredAt).UTC(), Document: document, Architecture: architecture(def),
			RegisteredBy: awsapi.CallerName(def.RegisteredBy),
		},
		Active: def.Status == types.TaskDefinitionStatusActive,
		Roles:  slices.DeleteFunc(aws.ToStringSlice([]*string{def.TaskRoleArn, def.ExecutionRoleArn}), func(role string) bool { return role == "" }),
	}
	d.IsTemplate = d.Active && slices.ContainsFunc(out.Tags, func(tag types.Tag) bool { return aws.ToString(tag.Key) == install.TemplateTag })
	if i := slices.IndexFunc(out.Tags, func(tag types.Tag) bool { return aws.ToString(tag.Key) == install.OwnerTag }); i >= 0 {
		d.OwnerToken = "[" + aws.ToString(out.Tags[i].Value) + "]"
	}
	imageless := map[string]string{}
	for _, container := range def.ContainerDefinitions {
		c := release.Container{Name: aws.ToString(container.Name), Image: aws.ToString(container.Image)}
		imageless[c.Name] = ""
		if log := container.LogConfiguration; log != nil && log.LogDriver == types.LogDriverAwslogs {
			c.Log = release.Log{Region: log.Options["awslogs-region"], Group: log.Options["awslogs-group"], Prefix: log.Options["awslogs-stream-prefix"]}
		}
		if c.NotEssential = container.Essential != nil && !*container.Essential; !c.NotEssential {
			d.FirstEssential = cmp.Or(d.FirstEssential, c.Name)
		}
		for _, mapping := range container.PortMappings {
			if mapping.ContainerPort == nil {
				continue // a containerPortRange has no single port, and its host ports are always dynamic
			}
			c.Ports = append(c.Ports, int(aws.ToInt32(mapping.ContainerPort)))
			if host := int(aws.ToInt32(mapping.HostPort)); host != 0 {
				d.FixedPorts = append(d.FixedPorts, reachability.Mapping{Container: c.Name, Port: int(aws.ToInt32(mapping.ContainerPort)), HostPort: host})
			}
		}
		d.Containers = append(d.Containers, c)
	}
	if len(imageless) > 0 {
		d.Settings, err = copyRequest(document, d.Family, imageless, "")
	}
	if err != nil {
		return TaskDefinition{}, fmt.Errorf("read task definition %s: %w", name, err)
	}
	return d, nil
}

// architecture returns the CPU architecture as an image index names it. Without one, a task on EC2 takes that of its host.
func architecture(def *types.TaskDefinition) string {
	switch named := cmp.Or(def.RuntimePlatform, &types.RuntimePlatform{}).CpuArchitecture; {
	case named == types.CPUArchitectureArm64:
		return "arm64"
	case named == types.CPUArchitectureX8664, slices.Equal(def.RequiresCompatibilities, []types.Compatibility{types.CompatibilityFargate}):
		return "amd64"
	}
	return ""
}

// Family returns a family's latest revision number, and its newest active template with a number higher than above.
func (c *Client) Family(ctx context.Context, family string, above int) (release.Family, error) {
	// Given a family without a number, DescribeTaskDefinition returns the newest active revision.
	newest, err := c.RevisionIfAny(ctx, family)
	if err != nil {
		return release.Family{}, err
	}
	return c.familyFrom(ctx, family, newest, above)
}

func (c *Client) familyFrom(ctx context.Context, family string, newest release.Revision, above int) (found release.Family, err error) {
	d := newest
	found.Latest = newest.Number
	for n := found.Latest; err == nil && n > max(above, found.Latest-TemplateSearchDepth); n-- {
		if n != found.Latest {
			d, err = c.RevisionIfAny(ctx, fmt.Sprintf("%s:%d", family, n))
		}
		if d.IsTemplate {
			found.Template = &d
			break
		}
	}
	return found, err
}

// RevisionIfAny is like Revision, but returns the zero value for a task definition that was deleted or never existed.
func (c *Client) RevisionIfAny(ctx context.Context, name string) (release.Revision, error) {
	d, err := c.Revision(ctx, name)
	if IsNoSuchRevision(err) {
		return release.Revision{}, nil
	}
	return d, err
}

// IsNoSuchRevision reports whether DescribeTaskDefinition failed because the revision is deleted, or the family has no
// active revision. ECS has no more specific code for these than ClientException.
func IsNoSuchRevision(err error) bool { return awsapi.HasCode(err, "ClientException") }

// Register registers a copy of the plan's base revision with the plan's images, and returns its ARN. The owner token may be
// empty.
func (c *Client) Register(ctx context.Context, plan release.Plan, ownerToken string) (string, error) {
	return c.registerCopy(ctx, plan.Base, plan.Base.Family, plan.Images, ownerToken)
}

// SetOwnerToken puts a claim's token on a revision that was registered before the claim.
func (c *Client) SetOwnerToken(ctx context.Context, revision, ownerToken string) error {
	_, err := c.api.TagResource(ctx, &ecs.TagResourceInput{ResourceArn: &revision, Tags: []types.Tag{{Key: new(install.OwnerTag), Value: new(ownerTagValue(ownerToken))}}})
	return awsapi.Wrap(err, "tag task definition %s", path.Base(revision))
}

func (c *Client) registerCopy(ctx context.Context, base release.Revision, family string, images map[string]string, ownerToken string) (string, error) {
	request, err := copyRequest(base.Document, family, images, ownerToken)
	if err != nil {
		return "", fmt.Errorf("copy task definition %s: %w", base.ID, err)
	}
	// This input only satisfies the SDK's validation. replaceRequestBody sends the real request in its place.
	out, err := c.api.RegisterTaskDefinition(ctx,
		&ecs.RegisterTaskDefinitionInput{Family: &family, ContainerDefinitions: []types.ContainerDefinition{}},
		ecs.WithAPIOptions(replaceRequestBody(request)))
	if err == nil && out.TaskDefinition == nil {
		err = errors.New("the reply is empty")
	}
	if err != nil {
		return "", awsapi.Wrap(err, "register a copy of task definition %s:%d", base.Family, base.Number)
	}
	return aws.ToString(out.TaskDefinition.TaskDefinitionArn), nil
}
