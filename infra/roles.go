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
		newPolicies(a.roles[name], func(place int, d document) awscdk.CfnResource {
			if place > 0 {
				// Stacks of the first release count up from Policy2. Counting down leaves theirs alone until the clean-up.
				return awsiam.NewCfnManagedPolicy(role, jsii.String(fmt.Sprint("Policy", maxManagedPolicies+2-place)), &awsiam.CfnManagedPolicyProps{
					PolicyDocument: d.render(substituted), Roles: &[]any{role.RoleName()},
				})
			}
			inline := awsiam.NewCfnPolicy(role, jsii.String("Policy"), &awsiam.CfnPolicyProps{
				PolicyName: jsii.String("cutover"), PolicyDocument: d.render(substituted), Roles: &[]*string{role.RoleName()},
			})
			// Nothing else ties the functions to the table, which they know only by name.
			inline.Node().AddDependency(table)
			return inline
		})
		// What the CDK would add by itself is in the documents already, where it was counted.
		roles[name] = role.WithoutPolicyUpdates(nil)
	}
	return roles
}

// newPolicies has CloudFormation write a layout's policies in its order. It returns them by place.
func newPolicies(l layout, create func(place int, d document) awscdk.CfnResource) map[int]awscdk.CfnResource {
	policies := map[int]awscdk.CfnResource{}
	var previous awscdk.CfnResource
	for place, d := range l.inOrder() {
		policy := create(place, d)
		explainWildcards(policy, d)
		if previous != nil {
			policy.Node().AddDependency(previous)
		}
		policies[place], previous = policy, policy
	}
	return policies
}

// newECSHookRole lets ECS call the hook. Its name is fixed, so that the Terraform module can give its ARN.
func newECSHookRole(scope constructs.Construct, name string, t target) {
	invoke := document{on([]string{t.arn("lambda", "function:"+install.SharedHookFunction(name))}, "lambda:InvokeFunction")}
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
		policies := newPolicies(a.people[who], func(place int, d document) awscdk.CfnResource {
			return awsiam.NewCfnManagedPolicy(scope, jsii.String(fmt.Sprint(who, place+1)), &awsiam.CfnManagedPolicyProps{
				Description:    jsii.String(fmt.Sprintf("%s access to the cutover installation %s, part %d", who, installation, place+1)),
				PolicyDocument: d.render(substituted),
			})
		})
		var arns []string
		for _, place := range slices.Sorted(maps.Keys(policies)) {
			arns = append(arns, *policies[place].Ref())
		}
		awscdk.NewCfnOutput(scope, jsii.String(who+"Policies"), &awscdk.CfnOutputProps{
			Key:         jsii.String(notInAKey.ReplaceAllString(path, "") + who + "Policies"),
			Description: jsii.String(who + " access: attach all of these policies"),
			Value:       jsii.String(strings.Join(arns, ",")),
		})
	}
}

// explainWildcards writes the metadata that cdk-nag reads, so that an app which runs it needs no
// suppressions of its own, and one which doesn't need not link it.
func explainWildcards(policy awscdk.CfnResource, d document) {
	used := map[int]bool{}
	for _, g := range d {
		for _, resource := range g.resources {
			if i := wildcardOf(resource); i >= 0 {
				used[i] = true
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
