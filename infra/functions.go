package infra

import (
	"path/filepath"
	"time"

	"github.com/aws/aws-cdk-go/awscdk/v2"
	"github.com/aws/aws-cdk-go/awscdk/v2/awsiam"
	"github.com/aws/aws-cdk-go/awscdk/v2/awslambda"
	"github.com/aws/aws-cdk-go/awscdk/v2/awslogs"
	"github.com/aws/aws-cdk-go/awscdk/v2/awssqs"
	"github.com/aws/constructs-go/constructs/v10"
	"github.com/aws/jsii-runtime-go"

	"github.com/cutover/cutover/internal/install"
)

// memoryMB buys CPU, which Lambda shares out by memory, for many TLS handshakes at once.
const memoryMB = 512

// Lambda and EventBridge each try this long to deliver an event. By then a sweep has done its work.
const maxEventAge = time.Hour

// handlerRetries is the most that Lambda allows.
const handlerRetries = 2

// isQueued says whether Lambda queues the function's events. Terraform waits for guard's answer, and the hook for a probe's.
func isQueued(f install.Function) bool {
	return f.Binary != install.BinaryGuard && f.Binary != install.BinaryProbe
}

func logGroupName(f install.Function) string { return "/aws/lambda/" + f.Name }

// newFunctions returns the plan's functions by name.
func newFunctions(scope constructs.Construct, plan install.Installation, roles map[string]awsiam.IRole, deadLetters awssqs.Queue, bundles string) map[string]awslambda.Function {
	functions := map[string]awslambda.Function{}
	for _, f := range plan.Functions {
		function := newFunction(scope, f, roles[f.Role], deadLetters, filepath.Join(bundles, f.Binary))
		if f.Network != nil {
			// The higher-level props want the VPC's id, which only a look-up in an account could give.
			function.Node().DefaultChild().(awslambda.CfnFunction).SetVpcConfig(&awslambda.CfnFunction_VpcConfigProperty{
				SubnetIds:        jsii.Strings(f.Network.Subnets...),
				SecurityGroupIds: jsii.Strings(f.Network.SecurityGroups...),
			})
		}
		for _, needed := range plan.Functions {
			if f.Binary == install.BinaryHook && (needed.Binary == install.BinaryProbe || needed.Binary == install.BinaryDeploy) {
				function.Node().DefaultChild().Node().AddDependency(functions[needed.Name].Node().DefaultChild())
			}
		}
		functions[f.Name] = function
	}
	return functions
}

func newFunction(scope constructs.Construct, f install.Function, role awsiam.IRole, deadLetters awssqs.Queue, bundle string) awslambda.Function {
	logs := awslogs.NewLogGroup(scope, jsii.String(f.Name+"-logs"), &awslogs.LogGroupProps{
		LogGroupName: jsii.String(logGroupName(f)),
		Retention:    awslogs.RetentionDays_THREE_MONTHS,
		// A group left behind would stop the next installation of this name.
		RemovalPolicy: awscdk.RemovalPolicy_DESTROY,
	})

	environment := map[string]*string{}
	if readsConfig(f.Binary) {
		environment[install.EnvConfig] = jsii.String("/var/task/" + configFile)
	}
	for name, value := range f.Environment {
		environment[name] = &value
	}
	props := &awslambda.FunctionProps{
		FunctionName: &f.Name,
		Runtime:      awslambda.Runtime_PROVIDED_AL2023(),
		Architecture: awslambda.Architecture_ARM_64(),
		Handler:      jsii.String(executable),
		Code:         awslambda.Code_FromAsset(&bundle, nil),
		Role:         role,
		Environment:  &environment,
		Timeout:      seconds(f.Timeout),
		MemorySize:   jsii.Number(memoryMB),
		LogGroup:     logs,
	}
	if isQueued(f) {
		props.DeadLetterQueue, props.RetryAttempts, props.MaxEventAge = deadLetters, jsii.Number(handlerRetries), seconds(maxEventAge)
	}
	return awslambda.NewFunction(scope, &f.Name, props)
}
