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

func (f *fixture) grant(statements ...string) {
	f.must(f.sim.PutRole("deployer", `{"Statement": [`+strings.Join(statements, ",")+`]}`))
	f.sim.IAM.Assume("deploy", "deployer")
}

func allow(action, resource, condition string) string {
	return fmt.Sprintf(`{"Effect": "Allow", "Action": %q, "Resource": %q, "Condition": {%s}}`, action, resource, condition)
}

func TestARefreshNeedsThePermissionsOfALaunch(t *testing.T) {
	f := newFixture(t, cloud.Facts{}, fixtures.GroupSpec{})
	desired := f.version("v2", http.StatusOK)
	needs := []string{
		allow("autoscaling:StartInstanceRefresh", "arn:aws:autoscaling:*:*:autoScalingGroup:*:autoScalingGroupName/web", ""),
		allow("ec2:RunInstances", "*", `"ArnLike": {"ec2:LaunchTemplate": "arn:aws:ec2:*:*:launch-template/*"}`),
		allow("ec2:CreateTags", "*", `"StringEquals": {"ec2:CreateAction": "RunInstances"}`),
		allow("iam:PassRole", "arn:aws:iam::*:role/web-instance", `"StringEquals": {"iam:PassedToService": "ec2.amazonaws.com"}`),
	}
	f.api = autoscaling.NewFromConfig(f.sim.AWSConfig("deploy"))
	for n, action := range []string{"StartInstanceRefresh", "RunInstances", "CreateTags", "PassRole"} {
		f.grant(slices.Delete(slices.Clone(needs), n, n+1)...)
		ecstest.Refused(t, f.startRefresh(desired, nil), "AccessDenied", action)
	}
	f.grant(needs...)
	f.must(f.startRefresh(desired, nil))
}

func TestATagDecidesWhoMayMakeAVersionAndTheVersionNamesItsMaker(t *testing.T) {
	f := newFixture(t, cloud.Facts{}, fixtures.GroupSpec{})
	f.grant(allow("ec2:CreateLaunchTemplateVersion", "arn:aws:ec2:*:*:launch-template/*", `"Null": {"aws:ResourceTag/cutover:template": "false"}`))
	client := ec2.NewFromConfig(f.sim.AWSConfig("deploy"))
	in := &ec2.CreateLaunchTemplateVersionInput{LaunchTemplateName: f.name, LaunchTemplateData: &types.RequestLaunchTemplateData{ImageId: &f.group.AMI}}
	out, err := client.CreateLaunchTemplateVersion(t.Context(), in)
	f.must(err)
	ecstest.Equal(t, "maker", *out.LaunchTemplateVersion.CreatedBy, "arn:aws:sts::111122223333:assumed-role/deployer/deploy")
	_, err = f.ec2.DeleteTags(t.Context(), &ec2.DeleteTagsInput{Resources: []string{f.group.LaunchTemplateID}})
	f.must(err)
	_, err = client.CreateLaunchTemplateVersion(t.Context(), in)
	ecstest.Refused(t, err, "UnauthorizedOperation", f.group.LaunchTemplateID)
}
