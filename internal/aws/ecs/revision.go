package ecs

import (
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

// searchDepth bounds the revisions read in one look for a template.
const searchDepth = 100

// RevisionFromARN is the little of a revision that its ARN tells.
func RevisionFromARN(arn string) release.Revision {
	family, number, _ := strings.Cut(path.Base(arn), ":")
	n, _ := strconv.Atoi(number)
	return release.Revision{ID: arn, Family: family, Number: n}
}

// Revision reads a task definition.
func (c *Client) Revision(ctx context.Context, name string) (release.Revision, error) {
	var document []byte
	out, err := c.api.DescribeTaskDefinition(ctx,
		&ecs.DescribeTaskDefinitionInput{TaskDefinition: &name, Include: []types.TaskDefinitionField{types.TaskDefinitionFieldTags}},
		ecs.WithAPIOptions(keepReply(&document)))
	if err == nil && out.TaskDefinition == nil {
		err = errors.New("the reply is empty")
	}
	if err != nil {
		return release.Revision{}, awsapi.Wrap(err, "describe task definition %s", name)
	}
	def := out.TaskDefinition
	d := release.Revision{
		ID:          aws.ToString(def.TaskDefinitionArn),
		Family:      aws.ToString(def.Family),
		Number:      int(def.Revision),
		NetworkMode: string(def.NetworkMode),
		Registered:  aws.ToTime(def.RegisteredAt).UTC(),
		Document:    document,
		IsTemplate: def.Status == types.TaskDefinitionStatusActive &&
			slices.ContainsFunc(out.Tags, func(tag types.Tag) bool { return aws.ToString(tag.Key) == install.TemplateTag }),
	}
	if i := slices.IndexFunc(out.Tags, func(tag types.Tag) bool { return aws.ToString(tag.Key) == install.OwnerTag }); i >= 0 {
		d.OwnerToken = "[" + aws.ToString(out.Tags[i].Value) + "]"
	}
	imageless := map[string]string{}
	for _, container := range def.ContainerDefinitions {
		c := release.Container{Name: aws.ToString(container.Name), Image: aws.ToString(container.Image)}
		imageless[c.Name] = ""
		for _, mapping := range container.PortMappings {
			c.Ports = append(c.Ports, int(aws.ToInt32(mapping.ContainerPort)))
			if host := int(aws.ToInt32(mapping.HostPort)); host != 0 {
				d.FixedPorts = append(d.FixedPorts, reachability.Mapping{Container: c.Name, Port: int(aws.ToInt32(mapping.ContainerPort)), HostPort: host})
			}
		}
		d.Containers = append(d.Containers, c)
	}
	if len(imageless) > 0 {
		d.Settings, err = copyRequest(document, imageless, "")
	}
	if err != nil {
		return release.Revision{}, fmt.Errorf("read task definition %s: %w", name, err)
	}
	return d, nil
}

// Family looks for the newest active template above a revision.
func (c *Client) Family(ctx context.Context, family string, above int) (release.Family, error) {
	// A bare family names its newest active revision.
	newest, err := c.RevisionIfAny(ctx, family)
	if err != nil {
		return release.Family{}, err
	}
	return c.familyFrom(ctx, family, newest, above)
}

func (c *Client) familyFrom(ctx context.Context, family string, newest release.Revision, above int) (found release.Family, err error) {
	d := newest
	found.Latest = newest.Number
	for n := found.Latest; err == nil && n > max(above, found.Latest-searchDepth); n-- {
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

// RevisionIfAny returns the zero value for a task definition that is deleted, or never was.
func (c *Client) RevisionIfAny(ctx context.Context, name string) (release.Revision, error) {
	d, err := c.Revision(ctx, name)
	// ECS has no more specific code for a revision that is deleted, or a family with none active.
	if awsapi.HasCode(err, "ClientException") {
		return release.Revision{}, nil
	}
	return d, err
}

// Register makes the plan's copy, and returns its ARN. The mark may be empty.
func (c *Client) Register(ctx context.Context, plan release.Plan, mark string) (string, error) {
	request, err := copyRequest(plan.Base.Document, plan.Images, mark)
	if err != nil {
		return "", fmt.Errorf("copy task definition %s: %w", plan.Base.ID, err)
	}
	// The input only satisfies the SDK's validation; the request replaces it on the wire.
	out, err := c.api.RegisterTaskDefinition(ctx,
		&ecs.RegisterTaskDefinitionInput{Family: &plan.Base.Family, ContainerDefinitions: []types.ContainerDefinition{}},
		ecs.WithAPIOptions(sendInstead(request)))
	if err == nil && out.TaskDefinition == nil {
		err = errors.New("the reply is empty")
	}
	if err != nil {
		return "", awsapi.Wrap(err, "register a copy of task definition %s:%d", plan.Base.Family, plan.Base.Number)
	}
	return aws.ToString(out.TaskDefinition.TaskDefinitionArn), nil
}
