package iam

import (
	"slices"

	"github.com/cutover/cutover/internal/install"
	"github.com/cutover/cutover/shared/event"
)

// onShortARNs is a grant on the resources of the clusters that have none of the long forms. A service from before
// 2021 is service/NAME, and AWS doesn't say by which form it judges a call.
func allowShortARNs(clusters, long []string, actions ...string) statement {
	return statement{actions: actions, resources: anyResource, notResources: long}.when("ArnEquals", "ecs:cluster", clusters...)
}

// anything needs its reason wherever it is used.
var anyResource = []string{"*"}

// policies gives what each role's functions call.
var rolePolicies = map[string]func(resources) []statement{
	install.BinaryDeploy: deployPolicy,
	install.BinaryGuard:  guardPolicy,
	install.BinaryHook:   hookPolicy,
	install.BinaryProbe:  probePolicy,
	install.BinaryRecord: recordPolicy,
	SetupRole:            setupPolicy,
}

// probePolicy lets Lambda attach a probe to its VPC, for which it checks these against "*". A request names its
// source function only where that function's own code has made it.
func probePolicy(r resources) []statement {
	joinVPC := allow(anyResource, "ec2:CreateNetworkInterface", "ec2:DeleteNetworkInterface", "ec2:DescribeNetworkInterfaces",
		"ec2:DescribeSubnets", "ec2:AssignPrivateIpAddresses", "ec2:UnassignPrivateIpAddresses")
	fromFunctionCode := joinVPC.when("ArnEquals", "lambda:SourceFunctionArn", r.probes...)
	fromFunctionCode.deny = true
	return []statement{joinVPC, fromFunctionCode}
}

func readLiveState(r resources) []statement {
	return []statement{
		allow(r.services, "ecs:DescribeServices"),
		allow(slices.Concat(r.ecsControllerServices, r.serviceRevisions), "ecs:DescribeServiceRevisions"),
		allowShortARNs(r.clusters, r.anyLongService, "ecs:DescribeServices"),
		ifAny(r.ecsControllerServices, allowShortARNs(r.clusters, r.anyLongService, "ecs:DescribeServiceRevisions")),
		allow(r.deploymentGroups, "codedeploy:GetDeploymentGroup", "codedeploy:ListDeployments"),
		// IAM has no resource type for these.
		ifAny(r.services, allow(anyResource, "ecs:DescribeTaskDefinition", "elasticloadbalancing:DescribeListeners",
			"elasticloadbalancing:DescribeRules", "elasticloadbalancing:DescribeTargetGroups")),
		ifAny(r.asgs, allow(anyResource, "autoscaling:DescribeAutoScalingGroups", "autoscaling:DescribeInstanceRefreshes")),
		allow(r.table, "dynamodb:GetItem"),
	}
}

// readVersions shows user data, so the hook, which records no group, goes without.
func readLaunchTemplateVersions(r resources) []statement {
	return []statement{ifAny(r.asgs, allow(anyResource, "ec2:DescribeLaunchTemplateVersions"))}
}

// sweep is what the functions that see every service each minute read in batches.
func batchReads(r resources) []statement { return []statement{allow(r.table, "dynamodb:BatchGetItem")} }

// readDeployments are the ECS controller's. AWS's sample policy names the service for each of them.
func readDeployments(r resources) []statement {
	actions := []string{"ecs:ListServiceDeployments", "ecs:DescribeServiceDeployments"}
	return []statement{allow(slices.Concat(r.ecsControllerServices, r.serviceDeployments), actions...), ifAny(r.ecsControllerServices, allowShortARNs(r.clusters, r.anyLongService, actions...))}
}

func updateServices(r resources) []statement {
	d := r.deployed
	statements := []statement{
		allow(d.ecsControllerServices, "ecs:UpdateService", "ecs:StopServiceDeployment"),
		allow(d.serviceDeployments, "ecs:StopServiceDeployment"),
		allowShortARNs(d.ecsControllerClusters, d.notShortDeployments, "ecs:StopServiceDeployment"),
	}
	// A short ARN doesn't tell the services of two clusters apart.
	for cluster, services := range d.shortServices {
		statements = append(statements, allow(services, "ecs:UpdateService", "ecs:StopServiceDeployment").when("ArnEquals", "ecs:cluster", cluster))
	}
	return statements
}

// writeReleases works whether IAM judges each item of a transaction by its own key, or by the keys of them all.
// Either way, an item of the guard's can't be written alone.
func writeReleases(r resources) []statement {
	releases, both := install.ReleasePrefix+"*", []string{install.ReleasePrefix + "*", install.GuardPrefix + "*"}
	return []statement{
		allow(r.table, "dynamodb:PutItem").when("ForAllValues:StringLike", "dynamodb:LeadingKeys", releases),
		allow(r.table, "dynamodb:PutItem").when("ForAllValues:StringLike", "dynamodb:LeadingKeys", both...).when("ForAnyValue:StringLike", "dynamodb:LeadingKeys", releases),
		allow(r.table, "dynamodb:ConditionCheckItem").when("ForAllValues:StringLike", "dynamodb:LeadingKeys", both...),
	}
}

// putEvents works whether the key is a list, as AWS's reference has it, or one value. Every event has a source.
func putEvents(r resources, sources []string) statement {
	return allow(r.bus, "events:PutEvents").when("ForAllValues:StringEquals", "events:source", sources...)
}

// readASGs is what deciding on a refresh needs. IAM has no resource type for these.
func readASGs(r resources) []statement {
	return append(readLaunchTemplateVersions(r), ifAny(r.asgs, allow(anyResource, "autoscaling:DescribeLifecycleHooks", "ec2:DescribeImages", "elasticloadbalancing:DescribeTargetGroups")))
}

// preflight finds what would fail a release's checks. It shows no secret's value and no function's environment.
func preflight(d dependencies) []statement {
	return []statement{
		allow(d.secrets, "secretsmanager:DescribeSecret"),
		allow(d.parameters, "ssm:ListTagsForResource"),
		allow(d.functions, "lambda:GetFunctionConcurrency"),
		allow(d.aliasedFunctions, "lambda:GetAlias"),
		allow(d.probedClusters, "ecs:ListContainerInstances"),
		allow(d.probedHosts, "ecs:DescribeContainerInstances"),
		// IAM has no resource type for these.
		ifAny(d.probedClusters, allow(anyResource, "ec2:DescribeInstances")),
		ifAny(slices.Concat(d.probedClusters, d.probedASGs), allow(anyResource, "ec2:DescribeSecurityGroups", "ec2:DescribeSubnets")),
	}
}

func refreshASGs(r resources) []statement {
	d := r.deployed
	return []statement{
		allow(d.asgs, "autoscaling:StartInstanceRefresh", "autoscaling:RollbackInstanceRefresh", "autoscaling:CancelInstanceRefresh"),
		// The config can't know a template's id before Terraform has made it, so a tag picks it out.
		allow(d.launchTemplates, "ec2:CreateLaunchTemplateVersion", "ec2:DeleteLaunchTemplateVersions").when("StringLike", "aws:ResourceTag/"+install.TemplateTag, "*"),
		// Auto Scaling lets only those name a version who could launch it themselves.
		allow(anyResource, "ec2:RunInstances").when("ArnLike", "ec2:LaunchTemplate", d.launchTemplates...),
		// IAM has no such key for these. Alone they launch nothing, as the instance needs the grant above.
		allow(d.launchExtras, "ec2:RunInstances"),
		ifAny(d.asgs, allow(anyResource, "ec2:CreateTags").when("StringEquals", "ec2:CreateAction", "RunInstances")),
		allow(d.instanceRoles, "iam:PassRole").when("StringLike", "iam:PassedToService", "ec2.amazonaws.com*"),
	}
}

// ifAny keeps a grant that has no resource to name out of a stack that has no use for it.
func ifAny(needed []string, s statement) statement {
	if len(needed) == 0 {
		return statement{}
	}
	return s
}

func readTasks(r resources) []statement {
	return []statement{
		// Listing a service's tasks names no resource, so the condition does the scoping.
		allow(anyResource, "ecs:ListTasks").when("ArnEquals", "ecs:cluster", r.clusters...),
		allow(r.tasks, "ecs:DescribeTasks"),
		// IAM has no resource type for this, which finds the test listener's address.
		ifAny(r.services, allow(anyResource, "elasticloadbalancing:DescribeLoadBalancers")),
	}
}

func deployPolicy(r resources) []statement {
	d := r.deployed
	return slices.Concat(readLiveState(r), readTasks(r), readDeployments(r), readASGs(r), preflight(d.dependencies), refreshASGs(r), updateServices(r), writeReleases(r), batchReads(r), []statement{
		putEvents(r, append([]string{event.Source}, r.checkEventSources...)),
		allow(r.topics, "sns:Publish"),
		// The config doesn't name the topic's key. The condition lets only SNS use it.
		allow(anyResource, "kms:GenerateDataKey", "kms:Decrypt").when("StringLike", "kms:ViaService", r.topicViaServices...),
		allow(r.repositories, "ecr:DescribeImages"),
		allow(r.deploymentGroups, "codedeploy:BatchGetDeployments"),
		allow(d.taskDefinitions, "ecs:RegisterTaskDefinition"),
		// Tagging only what it registers, deploy can't mark another revision as a template. That
		// confines it to the families above, and naming them twice would not fit for 100 services.
		allow(d.anyTaskDefinition, "ecs:TagResource").when("StringEquals", "ecs:CreateAction", "RegisterTaskDefinition"),
		allow(d.roles, "iam:PassRole").when("StringEquals", "iam:PassedToService", "ecs-tasks.amazonaws.com"),
		allow(d.deploymentGroups, "codedeploy:CreateDeployment"),
		// AWS's references disagree on whether these take a resource, and a refusal would leave a bad release running.
		ifAny(r.deploymentGroups, allow(anyResource, "codedeploy:GetDeploymentTarget")),
		ifAny(d.deploymentGroups, allow(anyResource, "codedeploy:StopDeployment", "codedeploy:ContinueDeployment")),
		// CreateDeployment makes these calls in its caller's name.
		allow(d.applications, "codedeploy:GetApplicationRevision", "codedeploy:RegisterApplicationRevision"),
		allow(d.deploymentConfigs, "codedeploy:GetDeploymentConfig"),
	})
}

func recordPolicy(r resources) []statement {
	return slices.Concat(writeRecords(r), readLaunchTemplateVersions(r), batchReads(r), []statement{allow(r.deploymentGroups, "codedeploy:BatchGetDeploymentGroups")})
}

func setupPolicy(r resources) []statement {
	return append(recordPolicy(r), allowOnRecords(r, "dynamodb:DeleteItem"),
		allow(r.table, "dynamodb:PutItem").when("ForAllValues:StringLike", "dynamodb:LeadingKeys", install.ReleasePrefix+"*"))
}

// publicRecords is as near as IAM comes, which can't restrict a sort key. No service's name has a #,
// and every other partition key does.
func allowOnRecords(r resources, action string) statement {
	return allow(r.table, action).when("ForAllValues:StringNotLike", "dynamodb:LeadingKeys", "*#*")
}

func writeRecords(r resources) []statement {
	return append(readLiveState(r),
		allow(r.table, "dynamodb:PutItem", "dynamodb:UpdateItem").
			when("ForAllValues:StringNotLike", "dynamodb:LeadingKeys", install.ReleasePrefix+"*", install.GuardPrefix+"*"))
}

func guardPolicy(r resources) []statement {
	return append(slices.Concat(writeRecords(r), readLaunchTemplateVersions(r)),
		allow(r.table, "dynamodb:PutItem").when("ForAllValues:StringLike", "dynamodb:LeadingKeys", install.GuardPrefix+"*"))
}

func hookPolicy(r resources) []statement {
	return slices.Concat(writeRecords(r), readTasks(r), readDeployments(r), []statement{
		putEvents(r, r.checkEventSources),
		allow(r.deploymentGroups, "codedeploy:GetDeployment"),
		// AWS's references disagree on whether this takes a resource, and the hook must be able to
		// fail the deployment of a group that it doesn't know. An answer needs the execution's id.
		ifAny(r.deploymentGroups, allow(anyResource, "codedeploy:PutLifecycleEventHookExecutionStatus")),
		allow(r.repositories, "ecr:BatchGetImage", "ecr:DescribeImages"),
		allow(r.secrets, "secretsmanager:GetSecretValue"),
		allow(r.parameters, "ssm:GetParameter"),
		// The config doesn't name a secret's key. The condition lets only those two services use it.
		allow(anyResource, "kms:Decrypt").when("StringLike", "kms:ViaService", r.secretViaServices...),
		allow(slices.Concat(r.checkFunctions, r.probes), "lambda:InvokeFunction"),
		allow(r.containerInstances, "ecs:DescribeContainerInstances"),
		// IAM has no resource type for this, which tells whether the load balancer calls a new task unhealthy.
		ifAny(r.services, allow(anyResource, "elasticloadbalancing:DescribeTargetHealth")),
		// IAM has no resource type for this.
		allow(anyResource, "ec2:DescribeInstances", "elasticloadbalancing:DescribeTargetGroups"),
		allow(r.asgs, "autoscaling:CompleteLifecycleAction", "autoscaling:RecordLifecycleActionHeartbeat"),
	})
}

// terraformPolicy is for whoever plans and applies with the Terraform module.
func terraformPolicy(r resources) []statement {
	// The provider's data source names the version, and its ephemeral resource doesn't. IAM tells the two apart.
	return []statement{allowOnRecords(r, "dynamodb:GetItem"), allow(slices.Concat(r.guard, r.latestGuard), "lambda:InvokeFunction")}
}

// examine is what doctor reads and deploy doesn't.
func doctorReads(r resources) []statement {
	return append(preflight(r.dependencies),
		allow(r.repositories, "ecr:GetLifecyclePolicy"),
		// The config names neither the roles of CodeDeploy and the lifecycle hook, nor the instance profiles.
		ifAny(r.services, allow(r.anyRole, "iam:SimulatePrincipalPolicy")),
		ifAny(r.asgs, allow(r.anyProfile, "iam:GetInstanceProfile")),
		// These search the region, for whatever watches a target group or scales a cluster.
		ifAny(r.services, allow(anyResource, "application-autoscaling:DescribeScalingPolicies", "cloudwatch:DescribeAlarms", "autoscaling:DescribeAutoScalingGroups")),
		ifAny(r.asgs, allow(anyResource, "ec2:DescribeLaunchTemplates")),
		// doctor looks at the hosts and the network even where nothing is checked yet.
		allow(r.clusters, "ecs:ListContainerInstances"),
		allow(r.containerInstances, "ecs:DescribeContainerInstances"),
		allow(anyResource, "ec2:DescribeInstances", "ec2:DescribeSecurityGroups", "ec2:DescribeSubnets"),
	)
}

// viewerPolicy is every read that deploy makes, so that the command can decide as it would, and doctor's.
func viewerPolicy(r resources) []statement {
	return slices.Concat(readLiveState(r), readTasks(r), readDeployments(r), readASGs(r), doctorReads(r), batchReads(r), []statement{
		allow(r.table, "dynamodb:Query"),
		allow(r.repositories, "ecr:DescribeImages"),
		allow(r.deploymentGroups, "codedeploy:BatchGetDeployments"),
		// As for deploy: AWS's references disagree on whether this takes a resource.
		ifAny(r.deploymentGroups, allow(anyResource, "codedeploy:GetDeploymentTarget")),
	})
}

// operatorPolicy changes nothing itself. It asks deploy, which keeps to the config, or guard to end a lease.
func operatorPolicy(r resources) []statement {
	return append(viewerPolicy(r), allow(r.deploy, "lambda:InvokeFunction"), allow(r.guard, "lambda:InvokeFunction"))
}

// lambdaRuntime is what Lambda itself does with a function's role: it writes the logs and the dead letters.
func lambdaRuntime(f Function, at Location) []statement {
	// Lambda makes up the names of log streams.
	statements := []statement{allow([]string{at.ARN("logs", "log-group:"+f.LogGroup+":*")}, "logs:CreateLogStream", "logs:PutLogEvents")}
	if f.DeadLetterQueue != "" {
		statements = append(statements, allow([]string{at.ARN("sqs", f.DeadLetterQueue)}, "sqs:SendMessage"))
	}
	return statements
}
