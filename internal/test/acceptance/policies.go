package acceptance

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/arn"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/service/codedeploy"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb/types"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"
	"github.com/aws/aws-sdk-go-v2/service/ecs"
	"github.com/aws/aws-sdk-go-v2/service/sts"
	"github.com/aws/smithy-go"

	"github.com/cutover/cutover/shared/record"
)

// experimentRole is the Terraform code of a role that only the trial's caller may assume. Each IAM experiment narrows
// it with a session policy.
const experimentRole = `data "aws_caller_identity" "trial" {}

resource "aws_iam_role" "asker" {
  name = "%s-asker"
  assume_role_policy = jsonencode({
    Version   = "2012-10-17"
    Statement = [{ Effect = "Allow", Action = "sts:AssumeRole", Principal = { AWS = data.aws_caller_identity.trial.arn } }]
  })
}

resource "aws_iam_role_policy" "asker" {
  role = aws_iam_role.asker.id
  policy = jsonencode({
    Version = "2012-10-17"
    Statement = [{
      Effect   = "Allow"
      Action   = ["codedeploy:StopDeployment", "dynamodb:ConditionCheckItem", "ec2:RunInstances", "ecs:DescribeServiceRevisions", "ssm:GetParameters"]
      Resource = "*"
    }]
  })
}
`

// tryIAMGrants finds out whether IAM accepts each narrow grant that is in doubt, by making a call under that grant
// alone. The calls change nothing: the deployment to stop has already ended, and RunInstances is a dry run.
func (r *run) tryIAMGrants(ctx context.Context, deploymentID string) error {
	caller, err := r.sts.GetCallerIdentity(ctx, &sts.GetCallerIdentityInput{})
	if err != nil {
		return err
	}
	callerARN, err := arn.Parse(aws.ToString(caller.Arn))
	if err != nil {
		return err
	}
	arnOf := func(service, region, resource string) string {
		return arn.ARN{Partition: callerARN.Partition, Service: service, Region: region, AccountID: callerARN.AccountID, Resource: resource}.String()
	}
	allow := func(action, resource, rest string) string {
		service, _, _ := strings.Cut(action, ":")
		return fmt.Sprintf(`{"Effect":"Allow","Action":%q,"Resource":%q%s}`, action, arnOf(service, r.AWS.Region, resource), rest)
	}
	try := func(about assumption, grant string, statements []string, call func(aws.Config) error) {
		session, err := r.sts.AssumeRole(ctx, &sts.AssumeRoleInput{
			RoleArn: new(arnOf("iam", "", "role/"+r.name+"-asker")), RoleSessionName: &r.name,
			Policy: new(`{"Version":"2012-10-17","Statement":[` + strings.Join(statements, ",") + `]}`),
		})
		if err != nil {
			r.observed.note(about, "could not ask: %v", err)
			return
		}
		narrow, keys := r.AWS.Copy(), session.Credentials
		narrow.Credentials = credentials.NewStaticCredentialsProvider(*keys.AccessKeyId, *keys.SecretAccessKey, *keys.SessionToken)
		r.observed.note(about, "under %s, %s", grant, describeAuthorization(call(narrow)))
	}

	try(stopScope, "a grant for the deployment group", []string{allow("codedeploy:StopDeployment", "deploymentgroup:"+application+"/"+group, "")}, func(cfg aws.Config) error {
		_, err := codedeploy.NewFromConfig(cfg).StopDeployment(ctx, &codedeploy.StopDeploymentInput{DeploymentId: &deploymentID})
		return err
	})
	try(typeWildcard, "a grant for service-*", []string{allow("ecs:DescribeServiceRevisions", "service-*/"+cluster+"/"+service+"/*", "")}, func(cfg aws.Config) error {
		revision := arnOf("ecs", r.AWS.Region, "service-revision/"+cluster+"/"+service+"/1000000000000000000")
		_, err := ecs.NewFromConfig(cfg).DescribeServiceRevisions(ctx, &ecs.DescribeServiceRevisionsInput{ServiceRevisionArns: []string{revision}})
		return err
	})
	var (
		statements []string
		items      []types.TransactWriteItem
	)
	for _, key := range []string{"trial#a", "trial#b"} {
		statements = append(statements, allow("dynamodb:ConditionCheckItem", "table/"+r.name, fmt.Sprintf(`,"Condition":{"ForAllValues:StringEquals":{"dynamodb:LeadingKeys":[%q]}}`, key)))
		value := &types.AttributeValueMemberS{Value: key}
		items = append(items, types.TransactWriteItem{ConditionCheck: &types.ConditionCheck{
			TableName: &r.name, ConditionExpression: new("attribute_not_exists(body)"),
			Key: map[string]types.AttributeValue{record.PartitionKey: value, record.SortKey: value},
		}})
	}
	try(leadingKeys, "a grant for each item's key", statements, func(cfg aws.Config) error {
		_, err := dynamodb.NewFromConfig(cfg).TransactWriteItems(ctx, &dynamodb.TransactWriteItemsInput{TransactItems: items})
		return err
	})

	api := ec2.NewFromConfig(r.AWS)
	created, err := api.CreateLaunchTemplate(ctx, &ec2.CreateLaunchTemplateInput{LaunchTemplateName: &r.name, LaunchTemplateData: &ec2types.RequestLaunchTemplateData{
		ImageId: new(amazonLinux), InstanceType: ec2types.InstanceTypeT3Micro,
		InstanceMarketOptions: &ec2types.LaunchTemplateInstanceMarketOptionsRequest{MarketType: ec2types.MarketTypeSpot},
	}})
	if err != nil {
		return err
	}
	template, spot := created.LaunchTemplate.LaunchTemplateId, "spot-instances-request/*"
	try(templateKey, "a grant for this template's Spot requests", []string{
		fmt.Sprintf(`{"Effect":"Allow","Action":["ec2:RunInstances","ssm:GetParameters"],"NotResource":%q}`, arnOf("ec2", r.AWS.Region, spot)),
		allow("ec2:RunInstances", spot, fmt.Sprintf(`,"Condition":{"ArnEquals":{"ec2:LaunchTemplate":%q}}`, arnOf("ec2", r.AWS.Region, "launch-template/"+*template))),
	}, func(cfg aws.Config) error {
		_, err := ec2.NewFromConfig(cfg).RunInstances(ctx, &ec2.RunInstancesInput{
			DryRun: new(true), MinCount: new(int32(1)), MaxCount: new(int32(1)), SubnetId: &r.Network.PrivateSubnets[0],
			LaunchTemplate: &ec2types.LaunchTemplateSpecification{LaunchTemplateId: template},
		})
		return err
	})
	_, err = api.DeleteLaunchTemplate(context.WithoutCancel(ctx), &ec2.DeleteLaunchTemplateInput{LaunchTemplateId: template})
	return err
}

// amazonLinux is an image id that resolves to an AMI in every region.
const amazonLinux = "resolve:ssm:/aws/service/ami-amazon-linux-latest/al2023-ami-kernel-default-x86_64"

func describeAuthorization(err error) string {
	answer, answered := errors.AsType[smithy.APIError](err)
	switch {
	case err == nil:
		return "the call was allowed"
	case !answered:
		return fmt.Sprintf("the call got no answer: %v", err)
	case strings.HasPrefix(answer.ErrorCode(), "AccessDenied"), answer.ErrorCode() == "UnauthorizedOperation":
		return "the call was denied: " + answer.ErrorMessage()
	default:
		return "the call was not denied, and gave " + answer.ErrorCode()
	}
}
