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
	// Image is an AMI's id, or a reference to an SSM parameter that holds an id.
	Image   string
	Created time.Time
	// Creator is the name of the user or session that created the version. A Lambda function's session is named after the
	// function.
	Creator   string
	IsDefault bool

	description *string
	data        types.ResponseLaunchTemplateData
}

// Settings returns the version's launch data as JSON, with its AMI replaced by image. The result may contain secrets.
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

// Version returns a launch template version, or nil if it doesn't exist. The template is an id or a name. The version is a
// number, $Latest or $Default.
func (c *Client) Version(ctx context.Context, template, version string) (*Version, error) {
	all, err := c.versions(ctx, template, ec2.DescribeLaunchTemplateVersionsInput{Versions: []string{version}})
	if len(all) == 0 {
		return nil, err
	}
	return &all[0], err
}

// VersionsFrom returns the template's versions that have this number or a higher one, newest first.
func (c *Client) VersionsFrom(ctx context.Context, template string, number int) ([]Version, error) {
	return c.versions(ctx, template, ec2.DescribeLaunchTemplateVersionsInput{MinVersion: new(strconv.Itoa(max(number, 1)))})
}

// VersionsWithoutData returns all of a template's versions, newest first. It drops their launch data, because thousands of
// versions with user data would not fit in memory.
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
		Created: aws.ToTime(from.CreateTime).UTC(), Creator: awsapi.CallerName(from.CreatedBy), IsDefault: aws.ToBool(from.DefaultVersion), description: from.VersionDescription,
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

// DeleteLimit is the most versions that one call to DeleteVersions accepts.
const DeleteLimit = 200

// DeleteVersions deletes launch template versions. A version that is already gone is not an error.
func (c *Client) DeleteVersions(ctx context.Context, templateID string, numbers []int) error {
	in := &ec2.DeleteLaunchTemplateVersionsInput{LaunchTemplateId: &templateID}
	for _, number := range numbers {
		in.Versions = append(in.Versions, strconv.Itoa(number))
	}
	out, err := c.api.DeleteLaunchTemplateVersions(ctx, in)
	if err != nil {
		return awsapi.Wrap(err, "delete old versions of launch template %s", templateID)
	}
	for _, failure := range out.UnsuccessfullyDeletedLaunchTemplateVersions {
		if why := failure.ResponseError; why != nil && why.Code != types.LaunchTemplateErrorCodeLaunchTemplateVersionDoesNotExist {
			return fmt.Errorf("delete version %d of launch template %s: %s: %s", aws.ToInt64(failure.VersionNumber), templateID, why.Code, aws.ToString(why.Message))
		}
	}
	return nil
}

// Copy creates a version that differs from source only in its AMI, and returns the new number. Repeating the call with the same
// token doesn't create a second version.
func (c *Client) Copy(ctx context.Context, source Version, image, token string) (int, error) {
	data := &types.RequestLaunchTemplateData{ImageId: &image}
	// CreateLaunchTemplateVersion copies everything else from the source, but drops the snapshot ids of its block devices.
	if slices.ContainsFunc(source.data.BlockDeviceMappings, func(m types.LaunchTemplateBlockDeviceMapping) bool { return m.Ebs != nil && m.Ebs.SnapshotId != nil }) {
		devices, err := json.Marshal(source.data.BlockDeviceMappings)
		if err = errors.Join(err, json.Unmarshal(devices, &data.BlockDeviceMappings)); err != nil {
			return 0, fmt.Errorf("copy the block devices of %s:%d: %w", source.TemplateName, source.Number, err)
		}
	}
	out, err := c.api.CreateLaunchTemplateVersion(ctx, &ec2.CreateLaunchTemplateVersionInput{
		LaunchTemplateId: &source.TemplateID, SourceVersion: new(strconv.Itoa(source.Number)), LaunchTemplateData: data,
		// Terraform compares its configuration with the latest version, including the description, so keep the source's
		// description.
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
