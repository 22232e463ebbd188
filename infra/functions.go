package infra

import (
	"path/filepath"

	"github.com/aws/aws-cdk-go/awscdk/v2"
	"github.com/aws/aws-cdk-go/awscdk/v2/awsdynamodb"
	"github.com/aws/aws-cdk-go/awscdk/v2/awsiam"
	"github.com/aws/aws-cdk-go/awscdk/v2/awslambda"
	"github.com/aws/aws-cdk-go/awscdk/v2/awslogs"
	"github.com/aws/constructs-go/constructs/v10"
	"github.com/aws/jsii-runtime-go"

	"github.com/cutover/cutover/internal/install"
	"github.com/cutover/cutover/shared/config"
)

// memoryMB buys CPU, which Lambda shares out by memory, for many TLS handshakes at once.
const memoryMB = 512

// newFunctions returns the plan's functions by name.
func newFunctions(scope constructs.Construct, cfg *config.Config, plan install.Installation, table awsdynamodb.Table, bundles string) map[string]awslambda.Function {
	stack := awscdk.Stack_Of(scope)
	owned := resourcesOf(cfg, target{*stack.Partition(), *stack.Region(), *stack.Account()}, *table.TableArn())

	roles := map[string]awsiam.Role{}
	for _, f := range plan.Functions {
		if roles[f.Role] != nil {
			continue
		}
		roles[f.Role] = awsiam.NewRole(scope, jsii.String(f.Role+"-role"), &awsiam.RoleProps{
			AssumedBy: awsiam.NewServicePrincipal(jsii.String("lambda.amazonaws.com"), nil),
		})
		allow(roles[f.Role], policies[f.Role](owned)...)
	}

	functions := map[string]awslambda.Function{}
	for _, f := range plan.Functions {
		function := newFunction(scope, f, roles[f.Role], filepath.Join(bundles, f.Binary))
		if f.InVPC {
			allow(roles[f.Role], joinVPC)
			// The higher-level props want the VPC's id, which only a look-up in an account could give.
			function.Node().DefaultChild().(awslambda.CfnFunction).SetVpcConfig(&awslambda.CfnFunction_VpcConfigProperty{
				SubnetIds:        jsii.Strings(cfg.Network.Subnets...),
				SecurityGroupIds: jsii.Strings(cfg.Network.SecurityGroups...),
			})
		}
		functions[f.Name] = function
	}
	return functions
}

func newFunction(scope constructs.Construct, f install.Function, role awsiam.Role, bundle string) awslambda.Function {
	logs := awslogs.NewLogGroup(scope, jsii.String(f.Name+"-logs"), &awslogs.LogGroupProps{
		LogGroupName: jsii.String("/aws/lambda/" + f.Name),
		Retention:    awslogs.RetentionDays_THREE_MONTHS,
		// A group left behind would stop the next installation of this name.
		RemovalPolicy: awscdk.RemovalPolicy_DESTROY,
	})
	logs.GrantWrite(role)

	environment := map[string]*string{install.EnvConfig: jsii.String("/var/task/" + configFile)}
	for name, value := range f.Environment {
		environment[name] = &value
	}
	return awslambda.NewFunction(scope, &f.Name, &awslambda.FunctionProps{
		FunctionName: &f.Name,
		Runtime:      awslambda.Runtime_PROVIDED_AL2023(),
		Architecture: awslambda.Architecture_ARM_64(),
		Handler:      jsii.String(executable),
		Code:         awslambda.Code_FromAsset(&bundle, nil),
		Role:         role,
		Environment:  &environment,
		Timeout:      awscdk.Duration_Seconds(jsii.Number(f.Timeout.Seconds())),
		MemorySize:   jsii.Number(memoryMB),
		LogGroup:     logs,
	})
}

// allow skips a grant that the config gives nothing to apply to: IAM refuses an empty list.
func allow(role awsiam.Role, grants ...grant) {
	for _, g := range grants {
		if len(g.resources) == 0 || g.when != nil && len(g.when.values) == 0 {
			continue
		}
		statement := awsiam.NewPolicyStatement(&awsiam.PolicyStatementProps{
			Actions:   jsii.Strings(g.actions...),
			Resources: jsii.Strings(sortedSet(g.resources)...),
		})
		if g.when != nil {
			statement.AddCondition(&g.when.operator, map[string][]string{g.when.key: sortedSet(g.when.values)})
		}
		role.AddToPolicy(statement)
	}
}
