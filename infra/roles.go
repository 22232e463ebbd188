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
	"github.com/aws/jsii-runtime-go"

	"github.com/cutover/cutover/internal/install/iam"
)

// addFunctionRoles makes each policy a child of its role, so that a function waits for all the policies of its role.
func (b *builder) addFunctionRoles(table awsdynamodb.Table) {
	for _, holder := range b.FunctionRoles {
		role := awsiam.NewRole(b.scope, jsii.String(holder.Name+"-role"), &awsiam.RoleProps{
			AssumedBy: awsiam.NewServicePrincipal(jsii.String("lambda.amazonaws.com"), nil),
		})
		if holder.RoleName != "" {
			role.Node().DefaultChild().(awsiam.CfnRole).AddPropertyOverride(jsii.String("RoleName"), substitute(holder.RoleName))
		}
		addPolicies(holder.Policies, func(slot int, document map[string]any) awscdk.CfnResource {
			if slot > 0 {
				// Stacks of the first release number their policies up from Policy2. Numbering down leaves those
				// policies in place until CloudFormation's clean-up phase.
				return awsiam.NewCfnManagedPolicy(role, jsii.String(fmt.Sprint("Policy", iam.MaxManagedPolicies+2-slot)), &awsiam.CfnManagedPolicyProps{
					PolicyDocument: document, Roles: &[]any{role.RoleName()},
				})
			}
			inline := awsiam.NewCfnPolicy(role, jsii.String("Policy"), &awsiam.CfnPolicyProps{
				PolicyName: jsii.String("cutover"), PolicyDocument: document, Roles: &[]*string{role.RoleName()},
			})
			// The functions know the table only by its name, so nothing else would make them wait for it.
			inline.Node().AddDependency(table)
			return inline
		})
		// The statements that the CDK would add by itself are already in the policies, where their size was counted.
		b.roles[holder.Name] = role.WithoutPolicyUpdates(nil)
	}
}

// addPolicies creates the policies, and has CloudFormation write them one at a time, in order. It returns them by slot.
func addPolicies(policies []iam.Policy, create func(slot int, document map[string]any) awscdk.CfnResource) map[int]awscdk.CfnResource {
	bySlot := map[int]awscdk.CfnResource{}
	for i, policy := range policies {
		resource := create(policy.Slot, templateJSON(policy.Document))
		explainWildcards(resource, policy.Document)
		if i > 0 {
			resource.Node().AddDependency(bySlot[policies[i-1].Slot])
		}
		bySlot[policy.Slot] = resource
	}
	return bySlot
}

func (b *builder) addServiceRoles() {
	for _, role := range b.ServiceRoles {
		resource := awsiam.NewCfnRole(b.scope, jsii.String(role.ID+"-role"), &awsiam.CfnRoleProps{
			AssumeRolePolicyDocument: map[string]any{"Version": "2012-10-17", "Statement": []any{map[string]any{
				"Effect": "Allow", "Action": "sts:AssumeRole", "Principal": map[string]any{"Service": role.Principal},
			}}},
			Policies: []any{&awsiam.CfnRole_PolicyProperty{PolicyName: jsii.String("cutover"), PolicyDocument: templateJSON(role.Policy)}},
		})
		resource.AddPropertyOverride(jsii.String("RoleName"), substitute(role.Name))
	}
}

var notAlphanumeric = regexp.MustCompile(`[^A-Za-z0-9]`)

// addPeoplePolicies lets CloudFormation name the policies, because all of an account's regions share IAM's names. An
// output for each kind of person lists their ARNs.
func (b *builder) addPeoplePolicies() {
	path := strings.TrimPrefix(*b.scope.Node().Path(), *awscdk.Stack_Of(b.scope).Node().Path())
	for _, person := range b.People {
		bySlot := addPolicies(person.Policies, func(slot int, document map[string]any) awscdk.CfnResource {
			return awsiam.NewCfnManagedPolicy(b.scope, jsii.String(fmt.Sprint(person.Name, slot+1)), &awsiam.CfnManagedPolicyProps{
				Description:    jsii.String(fmt.Sprintf("%s access to the cutover installation %s, part %d", person.Name, b.Name, slot+1)),
				PolicyDocument: document,
			})
		})
		var arns []string
		for _, slot := range slices.Sorted(maps.Keys(bySlot)) {
			arns = append(arns, *bySlot[slot].Ref())
		}
		awscdk.NewCfnOutput(b.scope, jsii.String(person.Name+"Policies"), &awscdk.CfnOutputProps{
			Key:         jsii.String(notAlphanumeric.ReplaceAllString(path, "") + person.Name + "Policies"),
			Description: jsii.String(person.Name + " access: attach all of these policies"),
			Value:       jsii.String(strings.Join(arns, ",")),
		})
	}
}

// explainWildcards writes cdk-nag's suppressions as plain metadata. So an app that runs cdk-nag needs no suppressions
// of its own, and an app that doesn't need not link it.
func explainWildcards(policy awscdk.CfnResource, document iam.Document) {
	var suppressions []any
	for _, wildcard := range document.Wildcards() {
		suppressions = append(suppressions, map[string]any{
			"id": "AwsSolutions-IAM5", "reason": wildcard.Reason,
			"applies_to": []any{map[string]any{"regex": "/^Resource(?=::).*" + wildcard.Resource.String() + "/"}},
		})
	}
	if len(suppressions) > 0 {
		policy.AddMetadata(jsii.String("cdk_nag"), map[string]any{"rules_to_suppress": suppressions})
	}
}
