package ec2_test

import (
	"encoding/json"
	"fmt"
	"slices"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/cutover/cutover/internal/sim/fakeaws"
	simec2 "github.com/cutover/cutover/internal/sim/fakeaws/ec2"
	"github.com/cutover/cutover/internal/sim/fakeaws/ecs/ecstest"
)

func newAccount(t *testing.T) (*fakeaws.Sim, *ec2.Client) {
	s, err := fakeaws.Start(fakeaws.Options{InMemory: true})
	ecstest.Check(t, err)
	t.Cleanup(s.Close)
	return s, ec2.NewFromConfig(s.AWSConfig("user"))
}

func TestAMIsAreFoundByOwnerNameAndTag(t *testing.T) {
	s, client := newAccount(t)
	ids := map[string]string{}
	for name, owner := range map[string]string{"web-1": "", "web-2": "", "web-3": "", "web-10": "", "db.1": "", "web-4": "444455556666", "al2023": "amazon"} {
		id, err := s.RegisterAMI(simec2.AMI{Name: name, Owner: owner})
		ecstest.Check(t, err)
		ids[name] = id
	}
	_, err := client.CreateTags(t.Context(), &ec2.CreateTagsInput{Resources: []string{ids["web-2"]}, Tags: []types.Tag{{Key: new("stage"), Value: new("prod")}}})
	ecstest.Check(t, err)
	find := func(owners []string, filter, value string) string {
		var names []string
		pages := ec2.NewDescribeImagesPaginator(client, &ec2.DescribeImagesInput{Owners: owners, MaxResults: new(int32(5)), Filters: []types.Filter{{Name: &filter, Values: []string{value}}}})
		for pages.HasMorePages() {
			page, err := pages.NextPage(t.Context())
			ecstest.Check(t, err)
			for _, image := range page.Images {
				names = append(names, *image.Name)
			}
		}
		slices.Sort(names)
		return fmt.Sprint(names)
	}
	ecstest.Equal(t, "all", find(nil, "state", "available"), "[al2023 db.1 web-1 web-10 web-2 web-3 web-4]")
	ecstest.Equal(t, "own", find([]string{"self"}, "name", "web-?"), "[web-1 web-2 web-3]")
	ecstest.Equal(t, "shared", find([]string{"amazon", "444455556666"}, "name", "*"), "[al2023 web-4]")
	ecstest.Equal(t, "tagged", find(nil, "tag:stage", "prod"), "[web-2]")
	ecstest.Equal(t, "a dot is a dot", find(nil, "name", "*b.1"), "[db.1]")

	_, err = client.DeregisterImage(t.Context(), &ec2.DeregisterImageInput{ImageId: new(ids["web-1"])})
	ecstest.Check(t, err)
	ecstest.Equal(t, "events, of the account's own AMIs", len(s.Events()), 6)
	for id, code := range map[string]string{ids["web-1"]: "InvalidAMIID.NotFound", "ami-x": "InvalidAMIID.Malformed"} {
		_, err = client.DescribeImages(t.Context(), &ec2.DescribeImagesInput{ImageIds: []string{id}})
		ecstest.Refused(t, err, code, id)
	}
}

func TestAVersionKeepsItsSourcesDataButNotItsDescription(t *testing.T) {
	_, client := newAccount(t)
	const data = `{"ImageId": %q, "UserData": "aGk=", "IamInstanceProfile": {"Name": "web"}, "MetadataOptions": {"HttpTokens": "required"},
		"SecurityGroupIds": ["sg-3"], "NetworkInterfaces": [{"DeviceIndex": 0, "Groups": ["sg-1", "sg-2"]}],
		"BlockDeviceMappings": [{"DeviceName": "/dev/xvda", "Ebs": {"VolumeSize": 20, "Encrypted": true}}],
		"TagSpecifications": [{"ResourceType": "instance", "Tags": [{"Key": "a", "Value": "<b>"}]}]}`
	var first types.RequestLaunchTemplateData
	var want types.ResponseLaunchTemplateData
	ecstest.Check(t, json.Unmarshal(fmt.Appendf(nil, data, "ami-1"), &first))
	ecstest.Check(t, json.Unmarshal(fmt.Appendf(nil, data, "ami-2"), &want))
	name := new("web")
	_, err := client.CreateLaunchTemplate(t.Context(), &ec2.CreateLaunchTemplateInput{LaunchTemplateName: name, LaunchTemplateData: &first, VersionDescription: new("first")})
	ecstest.Check(t, err)
	create := func(token, ami string) error {
		_, err := client.CreateLaunchTemplateVersion(t.Context(), &ec2.CreateLaunchTemplateVersionInput{
			LaunchTemplateName: name, SourceVersion: new("1"), ClientToken: &token, LaunchTemplateData: &types.RequestLaunchTemplateData{ImageId: &ami},
		})
		return err
	}
	for _, token := range []string{"a", "a", "b"} {
		ecstest.Check(t, create(token, "ami-2"))
	}
	ecstest.Refused(t, create("a", "ami-3"), "IdempotentParameterMismatch", "token")

	list := func(in ec2.DescribeLaunchTemplateVersionsInput) (numbers []int64, last types.LaunchTemplateVersion) {
		in.LaunchTemplateName = name
		for pages := ec2.NewDescribeLaunchTemplateVersionsPaginator(client, &in); pages.HasMorePages(); {
			page, err := pages.NextPage(t.Context())
			ecstest.Check(t, err)
			for _, last = range page.LaunchTemplateVersions {
				numbers = append(numbers, *last.VersionNumber)
			}
		}
		return numbers, last
	}
	numbers, second := list(ec2.DescribeLaunchTemplateVersionsInput{MinVersion: new("2"), MaxResults: new(int32(1))})
	ecstest.Equal(t, "from 2", numbers, []int64{3, 2})
	ecstest.Equal(t, "has a description", second.VersionDescription != nil, false)
	got, err := json.Marshal(second.LaunchTemplateData)
	ecstest.Check(t, err)
	wanted, err := json.Marshal(want)
	ecstest.Check(t, err)
	ecstest.Equal(t, "data", string(got), string(wanted))
	numbers, _ = list(ec2.DescribeLaunchTemplateVersionsInput{Versions: []string{"$Latest", "$Default"}})
	ecstest.Equal(t, "latest and default", numbers, []int64{3, 1})

	_, err = client.DescribeLaunchTemplateVersions(t.Context(), &ec2.DescribeLaunchTemplateVersionsInput{LaunchTemplateName: name, Versions: []string{"9"}})
	ecstest.Refused(t, err, "InvalidLaunchTemplateId.VersionNotFound", "9")
	_, err = client.DescribeLaunchTemplateVersions(t.Context(), &ec2.DescribeLaunchTemplateVersionsInput{LaunchTemplateName: new("other")})
	ecstest.Refused(t, err, "InvalidLaunchTemplateName.NotFoundException", "other")
}
