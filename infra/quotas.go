package infra

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"github.com/aws/aws-cdk-go/awscdk/v2"
	"github.com/aws/constructs-go/constructs/v10"

	"github.com/cutover/cutover/internal/config"
	"github.com/cutover/cutover/internal/install"
)

// AWS's default quotas.
const (
	maxInlinePolicy    = 10_240
	maxManagedPolicy   = 6_144
	maxManagedPolicies = 10
	maxTemplateBytes   = 1_000_000
	maxResources       = 500
	// Each rule takes up to 500 bytes of the 20 KB that deploy's resource policy may have.
	maxRules = 40
)

// What the template holds besides policies, rules and the names of services. A test keeps these true.
const (
	fixedResources = 51
	fixedBytes     = 60_000
	// A rule's pattern is written one name to a line, and it brings permissions with it.
	ruleBytes = 10_000
	// A policy has suppressions, and is named among the dependencies of functions.
	policyBytes = 2_000
	// policyIndent is how deep a document lies in the template, which the CDK indents by one space.
	policyIndent = "    "
)

const shorten = "declare prefixes under iam_prefixes and roles, as docs/security.md describes, or split the services between installations"

// footprint is no less than what the installation adds to a template.
func footprint(cfg *config.Config, plan install.Installation, a access) (resources, bytes int) {
	resources, bytes = fixedResources, fixedBytes
	for _, rule := range plan.Rules {
		resources, bytes = resources+1+len(rule.Targets), bytes+ruleBytes
		if rule.WakeUp {
			// Its probe has a function and a log group, which the rule's bytes have room for.
			resources += 2
		}
	}
	for _, l := range slices.Concat(slices.Collect(maps.Values(a.roles)), slices.Collect(maps.Values(a.people))) {
		for _, d := range l.inOrder() {
			text, _ := json.MarshalIndent(d.render(substituted), policyIndent, " ") // Strings always marshal.
			resources, bytes = resources+1, bytes+policyBytes+len(text)
		}
	}
	const rosters, aroundAName = 3, 10
	for name := range cfg.Services {
		bytes += rosters * (len(name) + aroundAName)
	}
	return resources, bytes
}

// checkQuotas takes the number of resources that the stack has already.
func checkQuotas(cfg *config.Config, plan install.Installation, a access, others int) error {
	resources, bytes := footprint(cfg, plan, a)
	rules := len(slices.DeleteFunc(slices.Clone(plan.Rules), func(rule install.Rule) bool { return rule.WakeUp }))
	switch {
	case rules > maxRules:
		return fmt.Errorf("the names of the repositories, applications and services need %d EventBridge rules, and a function's resource policy holds %d; split the services between installations",
			rules, maxRules)
	case others+resources > maxResources:
		return fmt.Errorf("cutover needs room for %d resources, the stack has %d already, and CloudFormation allows %d; give cutover a stack of its own",
			resources, others, maxResources)
	case bytes > maxTemplateBytes:
		return fmt.Errorf("the template needs up to %d bytes, and CloudFormation allows %d; %s", bytes, maxTemplateBytes, shorten)
	}
	return nil
}

// countResources leaves out what is in stacks below this one.
func countResources(scope constructs.IConstruct) int {
	count := 0
	for _, child := range *scope.Node().Children() {
		if *awscdk.CfnResource_IsCfnResource(child) {
			count++
		}
		if !*awscdk.Stack_IsStack(child) {
			count += countResources(child)
		}
	}
	return count
}
