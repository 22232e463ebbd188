package autoscaling_test

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/cutover/cutover/internal/sim/fakeaws/cloud"
	"github.com/cutover/cutover/internal/sim/fakeaws/ecs/ecstest"
	"github.com/cutover/cutover/internal/sim/fakeaws/fixtures"
)

func (s *scene) grant(statements ...string) {
	s.must(s.sim.PutRole("deployer", `{"Statement": [`+strings.Join(statements, ",")+`]}`))
	s.sim.IAM.Assume("deploy", "deployer")
}

func allow(action, resource, condition string) string {
	return fmt.Sprintf(`{"Effect": "Allow", "Action": %q, "Resource": %q, "Condition": {%s}}`, action, resource, condition)
}

func TestARefreshNeedsThePermissionsOfALaunch(t *testing.T) {
	s := newScene(t, cloud.Facts{}, fixtures.GroupSpec{})
	desired := s.version("v2", http.StatusOK)
	needs := []string{
		allow("autoscaling:StartInstanceRefresh", "arn:aws:autoscaling:*:*:autoScalingGroup:*:autoScalingGroupName/web", ""),
		allow("ec2:RunInstances", "*", `"ArnLike": {"ec2:LaunchTemplate": "arn:aws:ec2:*:*:launch-template/*"}`),
		allow("ec2:CreateTags", "*", `"StringEquals": {"ec2:CreateAction": "RunInstances"}`),
		allow("iam:PassRole", "arn:aws:iam::*:role/web-instance", `"StringEquals": {"iam:PassedToService": "ec2.amazonaws.com"}`),
	}
	s.api = autoscaling.NewFromConfig(s.sim.AWSConfig("deploy"))
	for n, action := range []string{"StartInstanceRefresh", "RunInstances", "CreateTags", "PassRole"} {
		s.grant(slices.Delete(slices.Clone(needs), n, n+1)...)
		ecstest.Refused(t, s.start(desired, nil), "AccessDenied", action)
	}
	s.grant(needs...)
	s.must(s.start(desired, nil))
}

func TestATagDecidesWhoMayMakeAVersionAndTheVersionNamesItsMaker(t *testing.T) {
	s := newScene(t, cloud.Facts{}, fixtures.GroupSpec{})
	s.grant(allow("ec2:CreateLaunchTemplateVersion", "arn:aws:ec2:*:*:launch-template/*", `"Null": {"aws:ResourceTag/cutover:template": "false"}`))
	client := ec2.NewFromConfig(s.sim.AWSConfig("deploy"))
	in := &ec2.CreateLaunchTemplateVersionInput{LaunchTemplateName: s.name, LaunchTemplateData: &types.RequestLaunchTemplateData{ImageId: &s.group.AMI}}
	out, err := client.CreateLaunchTemplateVersion(t.Context(), in)
	s.must(err)
	ecstest.Equal(t, "maker", *out.LaunchTemplateVersion.CreatedBy, "arn:aws:sts::111122223333:assumed-role/deployer/deploy")
	_, err = s.ec2.DeleteTags(t.Context(), &ec2.DeleteTagsInput{Resources: []string{s.group.LaunchTemplateID}})
	s.must(err)
	_, err = client.CreateLaunchTemplateVersion(t.Context(), in)
	ecstest.Refused(t, err, "UnauthorizedOperation", s.group.LaunchTemplateID)
}
