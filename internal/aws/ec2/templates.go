package ec2

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/cutover/cutover/internal/aws/awsapi"
	"github.com/cutover/cutover/internal/lib/fault"
)

// Version is a version of a launch template.
type Version struct {
	TemplateID, TemplateName string
	Number                   int
	// Image is an AMI's id, or an SSM parameter that names one.
	Image   string
	Created time.Time
	// Creator is the name of the user or session that made it. A Lambda function's session has its name.
	Creator   string
	IsDefault bool

	description *string
	data        types.ResponseLaunchTemplateData
}

// Settings is the version as JSON, with another image. It may hold secrets.
func (v Version) Settings(image string) []byte {
	v.data.ImageId = &image
	text, _ := json.Marshal(v.data) // the SDK's structs always marshal
	return text
}

// SecurityGroups returns the security groups of the version's instances. It includes groups that the template gives
// by name: a lookup by id won't find them, so the caller learns that its list of rules is incomplete.
func (v Version) SecurityGroups() []string {
	groups := slices.Concat(v.data.SecurityGroupIds, v.data.SecurityGroups)
	for _, networkInterface := range v.data.NetworkInterfaces {
		if aws.ToInt32(networkInterface.DeviceIndex) == 0 {
			groups = append(groups, networkInterface.Groups...)
		}
	}
	return groups
}

// InstanceProfile returns the name of the version's instance profile, or "" if it has none.
func (v Version) InstanceProfile() string {
	profile := cmp.Or(v.data.IamInstanceProfile, &types.LaunchTemplateIamInstanceProfileSpecification{})
	nameOrARN := cmp.Or(aws.ToString(profile.Name), aws.ToString(profile.Arn))
	return nameOrARN[strings.LastIndex(nameOrARN, "/")+1:]
}

// JoinsECSCluster reports whether the version's user data configures the ECS agent with a cluster.
func (v Version) JoinsECSCluster() bool {
	script, _ := base64.StdEncoding.DecodeString(aws.ToString(v.data.UserData))
	return bytes.Contains(script, []byte("ECS_CLUSTER="))
}

// Version returns nil for one that doesn't exist. The template is an id or a name, and the version a number, $Latest or $Default.
func (c *Client) Version(ctx context.Context, template, version string) (*Version, error) {
	all, err := c.versions(ctx, template, ec2.DescribeLaunchTemplateVersionsInput{Versions: []string{version}})
	if len(all) == 0 {
		return nil, err
	}
	return &all[0], err
}

// VersionsFrom returns a template's versions from a number on, the newest first.
func (c *Client) VersionsFrom(ctx context.Context, template string, number int) ([]Version, error) {
	return c.versions(ctx, template, ec2.DescribeLaunchTemplateVersionsInput{MinVersion: new(strconv.Itoa(max(number, 1)))})
}

// VersionsWithoutData returns all of a template's versions, the newest first. They lack their settings, since thousands
// with user data would not fit in memory.
func (c *Client) VersionsWithoutData(ctx context.Context, template string) ([]Version, error) {
	return c.describe(ctx, template, ec2.DescribeLaunchTemplateVersionsInput{}, versionWithoutData)
}

func (c *Client) versions(ctx context.Context, template string, in ec2.DescribeLaunchTemplateVersionsInput) ([]Version, error) {
	return c.describe(ctx, template, in, func(from types.LaunchTemplateVersion) Version {
		v := versionWithoutData(from)
		if from.LaunchTemplateData != nil {
			v.data, v.Image = *from.LaunchTemplateData, aws.ToString(from.LaunchTemplateData.ImageId)
		}
		return v
	})
}

func versionWithoutData(from types.LaunchTemplateVersion) Version {
	return Version{
		TemplateID: aws.ToString(from.LaunchTemplateId), TemplateName: aws.ToString(from.LaunchTemplateName), Number: int(aws.ToInt64(from.VersionNumber)),
		Created: aws.ToTime(from.CreateTime).UTC(), Creator: path.Base(aws.ToString(from.CreatedBy)), IsDefault: aws.ToBool(from.DefaultVersion), description: from.VersionDescription,
	}
}

func (c *Client) describe(ctx context.Context, template string, in ec2.DescribeLaunchTemplateVersionsInput, read func(types.LaunchTemplateVersion) Version) ([]Version, error) {
	if hex, ok := strings.CutPrefix(template, "lt-"); ok && strings.Trim(hex, "0123456789abcdef") == "" {
		in.LaunchTemplateId = &template
	} else {
		in.LaunchTemplateName = &template
	}
	var all []Version
	err := awsapi.EachPage(ctx, ec2.NewDescribeLaunchTemplateVersionsPaginator(c.api, &in), func(page *ec2.DescribeLaunchTemplateVersionsOutput) {
		for _, from := range page.LaunchTemplateVersions {
			all = append(all, read(from))
		}
	})
	if err = awsapi.Wrap(err, "describe the versions of launch template %s", template); errors.Is(err, fault.ErrNotFound) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	slices.SortFunc(all, func(a, b Version) int { return b.Number - a.Number })
	return all, nil
}

// DeleteLimit is how many versions DeleteVersions takes.
const DeleteLimit = 200

// DeleteVersions succeeds too for those that are gone already.
func (c *Client) DeleteVersions(ctx context.Context, templateID string, numbers []int) error {
	in := &ec2.DeleteLaunchTemplateVersionsInput{LaunchTemplateId: &templateID}
	for _, number := range numbers {
		in.Versions = append(in.Versions, strconv.Itoa(number))
	}
	out, err := c.api.DeleteLaunchTemplateVersions(ctx, in)
	if err != nil {
		return awsapi.Wrap(err, "delete old versions of launch template %s", templateID)
	}
	for _, kept := range out.UnsuccessfullyDeletedLaunchTemplateVersions {
		if why := kept.ResponseError; why != nil && why.Code != types.LaunchTemplateErrorCodeLaunchTemplateVersionDoesNotExist {
			return fmt.Errorf("delete version %d of launch template %s: %s: %s", aws.ToInt64(kept.VersionNumber), templateID, why.Code, aws.ToString(why.Message))
		}
	}
	return nil
}

// Copy makes a version that differs from another only in its AMI, and returns its number. A repeat with
// the same token makes no second.
func (c *Client) Copy(ctx context.Context, source Version, image, token string) (int, error) {
	data := &types.RequestLaunchTemplateData{ImageId: &image}
	// EC2 copies all else from the source, but drops the snapshots of its block devices.
	if slices.ContainsFunc(source.data.BlockDeviceMappings, func(m types.LaunchTemplateBlockDeviceMapping) bool { return m.Ebs != nil && m.Ebs.SnapshotId != nil }) {
		devices, err := json.Marshal(source.data.BlockDeviceMappings)
		if err = errors.Join(err, json.Unmarshal(devices, &data.BlockDeviceMappings)); err != nil {
			return 0, fmt.Errorf("copy the block devices of %s:%d: %w", source.TemplateName, source.Number, err)
		}
	}
	out, err := c.api.CreateLaunchTemplateVersion(ctx, &ec2.CreateLaunchTemplateVersionInput{
		LaunchTemplateId: &source.TemplateID, SourceVersion: new(strconv.Itoa(source.Number)), LaunchTemplateData: data,
		// Terraform compares its code with the latest version, description and all.
		VersionDescription: source.description, ClientToken: new(fmt.Sprintf("%x", sha256.Sum256([]byte(token)))),
	})
	if err == nil && out.LaunchTemplateVersion == nil {
		err = errors.New("the reply is empty")
	}
	if err != nil {
		return 0, awsapi.Wrap(err, "create a version of launch template %s", source.TemplateName)
	}
	return int(aws.ToInt64(out.LaunchTemplateVersion.VersionNumber)), nil
}
