package infra

import (
	"slices"

	"github.com/cutover/cutover/internal/install"
	"github.com/cutover/cutover/shared/event"
)

// grant is one IAM statement. It allows, unless it denies.
type grant struct {
	actions, resources []string
	when               []condition
	// but narrows a grant on anything to what matches none of these.
	but    []string
	denies bool
}

type condition struct {
	operator, key string
	values        []string
}

func on(resources []string, actions ...string) grant {
	return grant{actions: actions, resources: resources}
}

func (g grant) only(operator, key string, values ...string) grant {
	g.when = append(slices.Clip(g.when), condition{operator, key, values})
	return g
}

// onShortARNs is a grant on the resources of the clusters that have none of the long forms. A service from before
// 2021 is service/NAME, and AWS doesn't say by which form it judges a call.
func onShortARNs(clusters, long []string, actions ...string) grant {
	return grant{actions: actions, resources: anything, but: long}.only("ArnEquals", "ecs:cluster", clusters...)
}

// anything needs its reason wherever it is used.
var anything = []string{"*"}

// policies gives what each role's functions call.
var policies = map[string]func(resources) []grant{
	install.BinaryDeploy: deployPolicy,
	install.BinaryGuard:  guardPolicy,
	install.BinaryHook:   hookPolicy,
	install.BinaryProbe:  probePolicy,
	install.BinaryRecord: recordPolicy,
	install.RoleSetup:    setupPolicy,
}

// probePolicy lets Lambda attach a probe to its VPC, for which it checks these against "*". A request names its
// source function only where that function's own code has made it.
func probePolicy(r resources) []grant {
	joinVPC := on(anything, "ec2:CreateNetworkInterface", "ec2:DeleteNetworkInterface", "ec2:DescribeNetworkInterfaces",
		"ec2:DescribeSubnets", "ec2:AssignPrivateIpAddresses", "ec2:UnassignPrivateIpAddresses")
	byItsCode := joinVPC.only("ArnEquals", "lambda:SourceFunctionArn", r.probes...)
	byItsCode.denies = true
	return []grant{joinVPC, byItsCode}
}

func readLiveState(r resources) []grant {
	return []grant{
		on(r.services, "ecs:DescribeServices"),
		on(slices.Concat(r.controlled, r.revisions), "ecs:DescribeServiceRevisions"),
		onShortARNs(r.clusters, r.longServices, "ecs:DescribeServices"),
		ifAny(r.controlled, onShortARNs(r.clusters, r.longServices, "ecs:DescribeServiceRevisions")),
		on(r.deploymentGroups, "codedeploy:GetDeploymentGroup", "codedeploy:ListDeployments"),
		// IAM has no resource type for these.
		ifAny(r.services, on(anything, "ecs:DescribeTaskDefinition", "elasticloadbalancing:DescribeListeners",
			"elasticloadbalancing:DescribeRules", "elasticloadbalancing:DescribeTargetGroups")),
		ifAny(r.asgs, on(anything, "autoscaling:DescribeAutoScalingGroups", "autoscaling:DescribeInstanceRefreshes")),
		on(r.table, "dynamodb:GetItem"),
	}
}

// readVersions shows user data, so the hook, which records no group, goes without.
func readVersions(r resources) []grant {
	return []grant{ifAny(r.asgs, on(anything, "ec2:DescribeLaunchTemplateVersions"))}
}

// sweep is what the functions that see every service each minute read in batches.
func sweep(r resources) []grant { return []grant{on(r.table, "dynamodb:BatchGetItem")} }

// readDeployments are the ECS controller's. AWS's sample policy names the service for each of them.
func readDeployments(r resources) []grant {
	actions := []string{"ecs:ListServiceDeployments", "ecs:DescribeServiceDeployments"}
	return []grant{on(slices.Concat(r.controlled, r.rollouts), actions...), ifAny(r.controlled, onShortARNs(r.clusters, r.longServices, actions...))}
}

func updateServices(r resources) []grant {
	d := r.deployed
	grants := []grant{
		on(d.controlled, "ecs:UpdateService", "ecs:StopServiceDeployment"),
		on(d.rollouts, "ecs:StopServiceDeployment"),
		onShortARNs(d.controlledClusters, d.notShortRollouts, "ecs:StopServiceDeployment"),
	}
	// A short ARN doesn't tell the services of two clusters apart.
	for cluster, services := range d.shortServices {
		grants = append(grants, on(services, "ecs:UpdateService", "ecs:StopServiceDeployment").only("ArnEquals", "ecs:cluster", cluster))
	}
	return grants
}

// writeReleases works whether IAM judges each item of a transaction by its own key, or by the keys of them all.
// Either way, an item of the guard's can't be written alone.
func writeReleases(r resources) []grant {
	releases, both := install.ReleasePrefix+"*", []string{install.ReleasePrefix + "*", install.GuardPrefix + "*"}
	return []grant{
		on(r.table, "dynamodb:PutItem").only("ForAllValues:StringLike", "dynamodb:LeadingKeys", releases),
		on(r.table, "dynamodb:PutItem").only("ForAllValues:StringLike", "dynamodb:LeadingKeys", both...).only("ForAnyValue:StringLike", "dynamodb:LeadingKeys", releases),
		on(r.table, "dynamodb:ConditionCheckItem").only("ForAllValues:StringLike", "dynamodb:LeadingKeys", both...),
	}
}

// putEvents works whether the key is a list, as AWS's reference has it, or one value. Every event has a source.
func putEvents(r resources, sources []string) grant {
	return on(r.bus, "events:PutEvents").only("ForAllValues:StringEquals", "events:source", sources...)
}

// readASGs is what deciding on a refresh needs. IAM has no resource type for these.
func readASGs(r resources) []grant {
	return append(readVersions(r), ifAny(r.asgs, on(anything, "autoscaling:DescribeLifecycleHooks", "ec2:DescribeImages", "elasticloadbalancing:DescribeTargetGroups")))
}

// preflight finds what would fail a release's checks. It shows no secret's value and no function's environment.
func preflight(d dependencies) []grant {
	return []grant{
		on(d.secrets, "secretsmanager:DescribeSecret"),
		on(d.parameters, "ssm:ListTagsForResource"),
		on(d.functions, "lambda:GetFunctionConcurrency"),
		on(d.aliasedFunctions, "lambda:GetAlias"),
		on(d.calledClusters, "ecs:ListContainerInstances"),
		on(d.calledHosts, "ecs:DescribeContainerInstances"),
		// IAM has no resource type for these.
		ifAny(d.calledClusters, on(anything, "ec2:DescribeInstances")),
		ifAny(slices.Concat(d.calledClusters, d.calledASGs), on(anything, "ec2:DescribeSecurityGroups", "ec2:DescribeSubnets")),
	}
}

func refreshASGs(r resources) []grant {
	d := r.deployed
	return []grant{
		on(d.asgs, "autoscaling:StartInstanceRefresh", "autoscaling:RollbackInstanceRefresh", "autoscaling:CancelInstanceRefresh"),
		// The config can't know a template's id before Terraform has made it, so a tag picks it out.
		on(d.launchTemplates, "ec2:CreateLaunchTemplateVersion", "ec2:DeleteLaunchTemplateVersions").only("StringLike", "aws:ResourceTag/"+install.TemplateTag, "*"),
		// Auto Scaling lets only those name a version who could launch it themselves.
		on(anything, "ec2:RunInstances").only("ArnLike", "ec2:LaunchTemplate", d.launchTemplates...),
		// IAM has no such key for these. Alone they launch nothing, as the instance needs the grant above.
		on(d.launchExtras, "ec2:RunInstances"),
		ifAny(d.asgs, on(anything, "ec2:CreateTags").only("StringEquals", "ec2:CreateAction", "RunInstances")),
		on(d.instanceRoles, "iam:PassRole").only("StringLike", "iam:PassedToService", "ec2.amazonaws.com*"),
	}
}

// ifAny keeps a grant that has no resource to name out of a stack that has no use for it.
func ifAny(needed []string, g grant) grant {
	if len(needed) == 0 {
		return grant{}
	}
	return g
}

func readTasks(r resources) []grant {
	return []grant{
		// Listing a service's tasks names no resource, so the condition does the scoping.
		on(anything, "ecs:ListTasks").only("ArnEquals", "ecs:cluster", r.clusters...),
		on(r.tasks, "ecs:DescribeTasks"),
		// IAM has no resource type for this, which finds the test listener's address.
		ifAny(r.services, on(anything, "elasticloadbalancing:DescribeLoadBalancers")),
	}
}

func deployPolicy(r resources) []grant {
	d := r.deployed
	return slices.Concat(readLiveState(r), readTasks(r), readDeployments(r), readASGs(r), preflight(d.dependencies), refreshASGs(r), updateServices(r), writeReleases(r), sweep(r), []grant{
		putEvents(r, append([]string{event.Source}, r.signals...)),
		on(r.topics, "sns:Publish"),
		// The config doesn't name the topic's key. The condition lets only SNS use it.
		on(anything, "kms:GenerateDataKey", "kms:Decrypt").only("StringLike", "kms:ViaService", r.topicServices...),
		on(r.repositories, "ecr:DescribeImages"),
		on(r.deploymentGroups, "codedeploy:BatchGetDeployments"),
		on(d.taskDefinitions, "ecs:RegisterTaskDefinition"),
		// Tagging only what it registers, deploy can't mark another revision as a template. That
		// confines it to the families above, and naming them twice would not fit for 100 services.
		on(d.anyTaskDefinition, "ecs:TagResource").only("StringEquals", "ecs:CreateAction", "RegisterTaskDefinition"),
		on(d.roles, "iam:PassRole").only("StringEquals", "iam:PassedToService", "ecs-tasks.amazonaws.com"),
		on(d.deploymentGroups, "codedeploy:CreateDeployment"),
		// AWS's references disagree on whether these take a resource, and a refusal would leave a bad release running.
		ifAny(r.deploymentGroups, on(anything, "codedeploy:GetDeploymentTarget")),
		ifAny(d.deploymentGroups, on(anything, "codedeploy:StopDeployment", "codedeploy:ContinueDeployment")),
		// CreateDeployment makes these calls in its caller's name.
		on(d.applications, "codedeploy:GetApplicationRevision", "codedeploy:RegisterApplicationRevision"),
		on(d.deploymentConfigs, "codedeploy:GetDeploymentConfig"),
	})
}

func recordPolicy(r resources) []grant {
	return slices.Concat(writeRecords(r), readVersions(r), sweep(r), []grant{on(r.deploymentGroups, "codedeploy:BatchGetDeploymentGroups")})
}

func setupPolicy(r resources) []grant {
	return append(recordPolicy(r), publicRecords(r, "dynamodb:DeleteItem"),
		on(r.table, "dynamodb:PutItem").only("ForAllValues:StringLike", "dynamodb:LeadingKeys", install.ReleasePrefix+"*"))
}

// publicRecords is as near as IAM comes, which can't restrict a sort key. No service's name has a #,
// and every other partition key does.
func publicRecords(r resources, action string) grant {
	return on(r.table, action).only("ForAllValues:StringNotLike", "dynamodb:LeadingKeys", "*#*")
}

func writeRecords(r resources) []grant {
	return append(readLiveState(r),
		on(r.table, "dynamodb:PutItem", "dynamodb:UpdateItem").
			only("ForAllValues:StringNotLike", "dynamodb:LeadingKeys", install.ReleasePrefix+"*", install.GuardPrefix+"*"))
}

func guardPolicy(r resources) []grant {
	return append(slices.Concat(writeRecords(r), readVersions(r)),
		on(r.table, "dynamodb:PutItem").only("ForAllValues:StringLike", "dynamodb:LeadingKeys", install.GuardPrefix+"*"))
}

func hookPolicy(r resources) []grant {
	return slices.Concat(writeRecords(r), readTasks(r), readDeployments(r), []grant{
		putEvents(r, r.signals),
		on(r.deploymentGroups, "codedeploy:GetDeployment"),
		// AWS's references disagree on whether this takes a resource, and the hook must be able to
		// fail the deployment of a group that it doesn't know. An answer needs the execution's id.
		ifAny(r.deploymentGroups, on(anything, "codedeploy:PutLifecycleEventHookExecutionStatus")),
		on(r.repositories, "ecr:BatchGetImage", "ecr:DescribeImages"),
		on(r.secrets, "secretsmanager:GetSecretValue"),
		on(r.parameters, "ssm:GetParameter"),
		// The config doesn't name a secret's key. The condition lets only those two services use it.
		on(anything, "kms:Decrypt").only("StringLike", "kms:ViaService", r.secretServices...),
		on(slices.Concat(r.checkFunctions, r.probes), "lambda:InvokeFunction"),
		on(r.containerInstances, "ecs:DescribeContainerInstances"),
		// IAM has no resource type for this, which tells whether the load balancer calls a new task unhealthy.
		ifAny(r.services, on(anything, "elasticloadbalancing:DescribeTargetHealth")),
		// IAM has no resource type for this.
		on(anything, "ec2:DescribeInstances", "elasticloadbalancing:DescribeTargetGroups"),
		on(r.asgs, "autoscaling:CompleteLifecycleAction", "autoscaling:RecordLifecycleActionHeartbeat"),
	})
}

// terraformPolicy is for whoever plans and applies with the Terraform module.
func terraformPolicy(r resources) []grant {
	// The provider's data source names the version, and its ephemeral resource doesn't. IAM tells the two apart.
	return []grant{publicRecords(r, "dynamodb:GetItem"), on(slices.Concat(r.guard, r.latestGuard), "lambda:InvokeFunction")}
}

// examine is what doctor reads and deploy doesn't.
func examine(r resources) []grant {
	return append(preflight(r.dependencies),
		on(r.repositories, "ecr:GetLifecyclePolicy"),
		// The config names neither the roles of CodeDeploy and the lifecycle hook, nor the instance profiles.
		ifAny(r.services, on(r.anyRole, "iam:SimulatePrincipalPolicy")),
		ifAny(r.asgs, on(r.anyProfile, "iam:GetInstanceProfile")),
		// These search the region, for whatever watches a target group or scales a cluster.
		ifAny(r.services, on(anything, "application-autoscaling:DescribeScalingPolicies", "cloudwatch:DescribeAlarms", "autoscaling:DescribeAutoScalingGroups")),
		ifAny(r.asgs, on(anything, "ec2:DescribeLaunchTemplates")),
		// doctor looks at the hosts and the network even where nothing is checked yet.
		on(r.clusters, "ecs:ListContainerInstances"),
		on(r.containerInstances, "ecs:DescribeContainerInstances"),
		on(anything, "ec2:DescribeInstances", "ec2:DescribeSecurityGroups", "ec2:DescribeSubnets"),
	)
}

// viewerPolicy is every read that deploy makes, so that the command can decide as it would, and doctor's.
func viewerPolicy(r resources) []grant {
	return slices.Concat(readLiveState(r), readTasks(r), readDeployments(r), readASGs(r), examine(r), sweep(r), []grant{
		on(r.table, "dynamodb:Query"),
		on(r.repositories, "ecr:DescribeImages"),
		on(r.deploymentGroups, "codedeploy:BatchGetDeployments"),
		// As for deploy: AWS's references disagree on whether this takes a resource.
		ifAny(r.deploymentGroups, on(anything, "codedeploy:GetDeploymentTarget")),
	})
}

// operatorPolicy changes nothing itself. It asks deploy, which keeps to the config, or guard to end a lease.
func operatorPolicy(r resources) []grant {
	return append(viewerPolicy(r), on(r.deploy, "lambda:InvokeFunction"), on(r.guard, "lambda:InvokeFunction"))
}

// toRun is what Lambda does in a function's name.
func toRun(plan install.Installation, f install.Function, t target) []grant {
	// Lambda makes up the names of log streams.
	grants := []grant{on([]string{t.arn("logs", "log-group:"+logGroupName(f)+":*")}, "logs:CreateLogStream", "logs:PutLogEvents")}
	if isQueued(f) {
		grants = append(grants, on([]string{t.arn("sqs", deadLettersName(plan))}, "sqs:SendMessage"))
	}
	return grants
}
