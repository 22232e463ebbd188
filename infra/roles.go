package infra

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/aws/aws-cdk-go/awscdk/v2"
	"github.com/aws/aws-cdk-go/awscdk/v2/awsdynamodb"
	"github.com/aws/aws-cdk-go/awscdk/v2/awsiam"
	"github.com/aws/constructs-go/constructs/v10"
	"github.com/aws/jsii-runtime-go"

	"github.com/cutover/cutover/internal/install"
)

// newRoles makes each policy a child of its role, so that a function waits for them all.
func newRoles(scope constructs.Construct, a access, table awsdynamodb.Table) map[string]awsiam.IRole {
	roles := map[string]awsiam.IRole{}
	for _, name := range slices.Sorted(maps.Keys(a.roles)) {
		role := awsiam.NewRole(scope, jsii.String(name+"-role"), &awsiam.RoleProps{
			AssumedBy: awsiam.NewServicePrincipal(jsii.String("lambda.amazonaws.com"), nil),
		})
		inline := a.roles[name][0]
		policy := awsiam.NewCfnPolicy(role, jsii.String("Policy"), &awsiam.CfnPolicyProps{
			PolicyName: jsii.String("cutover"), PolicyDocument: inline.render(substituted), Roles: &[]*string{role.RoleName()},
		})
		// Nothing else ties the functions to the table, which they know only by name.
		policy.Node().AddDependency(table)
		explainWildcards(policy, inline)
		for i, d := range a.roles[name][1:] {
			explainWildcards(awsiam.NewCfnManagedPolicy(role, jsii.String(fmt.Sprint("Policy", i+2)), &awsiam.CfnManagedPolicyProps{
				PolicyDocument: d.render(substituted), Roles: &[]any{role.RoleName()},
			}), d)
		}
		// What the CDK would add by itself is in the documents already, where it was counted.
		roles[name] = role.WithoutPolicyUpdates(nil)
	}
	return roles
}

// newECSHookRole lets ECS call the hook. Its name is fixed, so that the Terraform module can give its ARN.
func newECSHookRole(scope constructs.Construct, name string, t target) {
	invoke := document{on([]string{t.arn("lambda", "function:"+install.Hook(name))}, "lambda:InvokeFunction")}
	role := awsiam.NewCfnRole(scope, jsii.String("ecs-hook-role"), &awsiam.CfnRoleProps{
		AssumeRolePolicyDocument: map[string]any{"Version": "2012-10-17", "Statement": []any{map[string]any{
			"Effect": "Allow", "Action": "sts:AssumeRole", "Principal": map[string]any{"Service": "ecs.amazonaws.com"},
		}}},
		Policies: []any{&awsiam.CfnRole_PolicyProperty{PolicyName: jsii.String("cutover"), PolicyDocument: invoke.render(substituted)}},
	})
	role.AddPropertyOverride(jsii.String("RoleName"), substituted(install.ECSHookRole(name, t.region)))
}

var notInAKey = regexp.MustCompile(`[^A-Za-z0-9]`)

// newPeoplePolicies leaves the names to CloudFormation, since IAM's are shared by all regions.
func newPeoplePolicies(scope constructs.Construct, installation string, a access) {
	path := strings.TrimPrefix(*scope.Node().Path(), *awscdk.Stack_Of(scope).Node().Path())
	for _, who := range slices.Sorted(maps.Keys(a.people)) {
		var arns []string
		for i, d := range a.people[who] {
			policy := awsiam.NewCfnManagedPolicy(scope, jsii.String(fmt.Sprint(who, i+1)), &awsiam.CfnManagedPolicyProps{
				Description:    jsii.String(fmt.Sprintf("%s access to the cutover installation %s, part %d", who, installation, i+1)),
				PolicyDocument: d.render(substituted),
			})
			explainWildcards(policy, d)
			arns = append(arns, *policy.Ref())
		}
		awscdk.NewCfnOutput(scope, jsii.String(who+"Policies"), &awscdk.CfnOutputProps{
			Key:         jsii.String(notInAKey.ReplaceAllString(path, "") + who + "Policies"),
			Description: jsii.String(who + " access: attach all of these policies"),
			Value:       jsii.String(strings.Join(arns, ",")),
		})
	}
}

// wildcards gives the reason for each kind of resource that has a *. The first match counts.
var wildcards = []struct {
	resource *regexp.Regexp
	reason   string
}{
	{regexp.MustCompile(`(^|::)\*$`), "These actions have no resource to name, or a condition scopes them. cutover's docs/security.md gives each reason."},
	{regexp.MustCompile(`:(task|container-instance)\/[^*]+\/\*$`), "ECS makes up the ids of tasks and container instances."},
	{regexp.MustCompile(`:service-\*\/[^*]+\/\*$`), "ECS makes up the ids of a service's deployments and revisions."},
	{regexp.MustCompile(`:autoScalingGroup:\*:autoScalingGroupName\/[^*]+$`), "Auto Scaling makes up the id in a group's ARN."},
	{regexp.MustCompile(`:launch-template\/\*$`), "EC2 makes up a launch template's id. A condition asks for the tag cutover:template."},
	{regexp.MustCompile(`:log-group:[^*]+:\*$`), "Lambda makes up the names of log streams."},
	{regexp.MustCompile(`:task-definition\/[^*]+:\*$`), "Each release is a new revision of the family."},
	{regexp.MustCompile(`:task-definition\/\*:\*$`), "A condition allows tagging only as part of registering, which is scoped to the families."},
	{regexp.MustCompile(`:deploymentconfig:\*$`), "A deployment group may change its configuration at any time."},
	{regexp.MustCompile(`arn:.*\*`), "The config declares this prefix, under roles or iam_prefixes."},
}

// explainWildcards writes the metadata that cdk-nag reads, so that an app which runs it needs no
// suppressions of its own, and one which doesn't need not link it.
func explainWildcards(policy awscdk.CfnResource, d document) {
	used := map[int]bool{}
	for _, g := range d {
		for _, resource := range g.resources {
			for i, w := range wildcards {
				if w.resource.MatchString(resource) {
					used[i] = true
					break
				}
			}
		}
	}
	var suppressions []any
	for _, i := range slices.Sorted(maps.Keys(used)) {
		suppressions = append(suppressions, map[string]any{
			"id": "AwsSolutions-IAM5", "reason": wildcards[i].reason,
			"applies_to": []any{map[string]any{"regex": "/^Resource(?=::).*" + wildcards[i].resource.String() + "/"}},
		})
	}
	if len(suppressions) > 0 {
		policy.AddMetadata(jsii.String("cdk_nag"), map[string]any{"rules_to_suppress": suppressions})
	}
}
