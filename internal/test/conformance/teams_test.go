//go:build conformance

package conformance

import (
	"fmt"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials/stscreds"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb/types"
	"github.com/aws/aws-sdk-go-v2/service/ecs"
	"github.com/aws/aws-sdk-go-v2/service/lambda"
	"github.com/aws/aws-sdk-go-v2/service/sts"
)

// teamsAreKeptApart makes the calls that must be refused, under the policies and roles that Terraform has applied. TestMain
// then puts each of the simulator's answers to iam-simulate.
func teamsAreKeptApart(s *stack, installer installer) {
	t, ctx := s.T, s.T.Context()
	s.ExpectDenied("dynamodb:PutItem", "dynamodb:UpdateItem", "dynamodb:DeleteItem", "lambda:InvokeFunction", "sts:AssumeRole", "ecs:UpdateService")
	if denials := s.IAM.Denials(); len(denials) > 0 {
		t.Errorf("these calls should have been allowed: %v", denials)
	}
	refused := func(what string, err error) {
		t.Helper()
		if !strings.Contains(fmt.Sprint(err), "is not authorized to perform") {
			t.Errorf("%s gives %v, want a denial", what, err)
		}
	}
	cannotWrite := func(caller string, partitions ...string) {
		t.Helper()
		table := dynamodb.NewFromConfig(s.AWSConfig(caller))
		for _, partition := range partitions {
			key := map[string]types.AttributeValue{"service": &types.AttributeValueMemberS{Value: partition}, "entry": &types.AttributeValueMemberS{Value: "config"}}
			_, put := table.PutItem(ctx, &dynamodb.PutItemInput{TableName: &s.Config.Name, Item: key})
			_, update := table.UpdateItem(ctx, &dynamodb.UpdateItemInput{TableName: &s.Config.Name, Key: key})
			_, remove := table.DeleteItem(ctx, &dynamodb.DeleteItemInput{TableName: &s.Config.Name, Key: key})
			for _, err := range []error{put, update, remove} {
				refused(caller+" writing "+partition, err)
			}
		}
	}
	const submission, network, registry = "config#api", "config##network#edge", "registry#services"

	t.Log("whoever can only plan, look or operate changes no config")
	for _, person := range []string{"terraform", "viewer", "operator"} {
		caller := person + "_user"
		installer.policy("policy_arns", person)(caller)
		cannotWrite(caller, submission, network, registry)
		_, err := lambda.NewFromConfig(s.AWSConfig(caller)).Invoke(ctx, &lambda.InvokeInput{FunctionName: new("cutover-registry")})
		refused(caller+" invoking the registry", err)
	}

	t.Log("no function writes a submission, and only the registry puts one in force")
	cannotWrite("cutover-registry", submission, network)
	for _, function := range []string{"deploy", "hook", "record", "guard", "setup", "probe"} {
		cannotWrite("cutover-"+function, submission, network, registry)
	}

	t.Log("a team can't register another's name")
	installer.policy("team_policy_arns", "payments")("payments")
	cannotWrite("payments", submission, network, registry, "api", "release#api")

	t.Log("or use its role, by itself or by naming the role in its own config")
	role := s.registered()["api"].Registration.DeployRole
	assume := func(caller, externalID string) aws.Config {
		config := s.AWSConfig(caller)
		config.Credentials = stscreds.NewAssumeRoleProvider(sts.NewFromConfig(config), role, func(o *stscreds.AssumeRoleOptions) {
			o.RoleSessionName, o.ExternalID = "cutover-deploy", &externalID
		})
		return config
	}
	s.Must(s.PutRole("assumes_anything", `{"Version": "2012-10-17", "Statement": [{"Effect": "Allow", "Action": "sts:AssumeRole", "Resource": "*"}]}`))
	s.IAM.Assume("payments", "assumes_anything")
	for caller, externalID := range map[string]string{"payments": "cutover/api", "cutover-hook": "cutover/api", "cutover-deploy": "cutover/payments-api"} {
		_, err := assume(caller, externalID).Credentials.Retrieve(ctx)
		refused(caller+" assuming the role of api with "+externalID, err)
	}

	t.Log("or take its ECS service, which neither the function's own role nor another service's can change")
	for who, config := range map[string]aws.Config{"the deploy function": s.AWSConfig("cutover-deploy"), "the role of api": assume("cutover-deploy", "cutover/api")} {
		_, err := ecs.NewFromConfig(config).UpdateService(ctx, &ecs.UpdateServiceInput{Cluster: new("web"), Service: new("web"), ForceNewDeployment: true})
		refused(who+" updating web", err)
	}
	const taken = "{ecs: {cluster: web, service: web}, roles: [web-task], images: [{repository: payments/api, tag: latest}]}"
	if _, err := s.PlanService("payments-api", taken); !strings.Contains(fmt.Sprint(err), "web") {
		t.Errorf("a second name for the ECS service of web gives %v", err)
	}
}
