package infra

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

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
	fixedResources = 50
	fixedBytes     = 60_000
	// A rule's pattern is written one name to a line, and it brings permissions with it.
	ruleBytes = 10_000
	// A policy has suppressions, and is named among the dependencies of functions.
	policyBytes = 2_000
	// policyIndent is how deep a document lies in the template, which the CDK indents by one space.
	policyIndent = "    "
)

const shorten = "declare prefixes under iam_prefixes and roles, as docs/security.md describes, or split the services between installations"

// access is every policy of an installation, cut to IAM's sizes.
type access struct {
	// A role's first document is inline, and the rest are managed policies.
	roles, people map[string][]document
}

var peoplePolicies = map[string]func(resources) []grant{"Terraform": terraformPolicy, "Viewer": viewerPolicy, "Operator": operatorPolicy}

func planAccess(cfg *config.Config, plan install.Installation, t target) (access, error) {
	owned := resourcesOf(cfg, plan, t)
	if err := checkInvoked(owned.checkFunctions, plan); err != nil {
		return access{}, err
	}
	grants := map[string][]grant{}
	for _, f := range plan.Functions {
		grants[f.Role] = slices.Concat(grants[f.Role], policies[f.Role](owned), toRun(plan, f, t))
	}
	a := access{map[string][]document{}, map[string][]document{}}
	managed := slices.Repeat([]int{maxManagedPolicy}, maxManagedPolicies)
	var err error
	for _, role := range slices.Sorted(maps.Keys(grants)) {
		if a.roles[role], err = fit("the "+role+" role", grants[role], append([]int{maxInlinePolicy}, managed...)); err != nil {
			return access{}, err
		}
	}
	for _, who := range slices.Sorted(maps.Keys(peoplePolicies)) {
		if a.people[who], err = fit("the "+who+" policy", peoplePolicies[who](owned), managed); err != nil {
			return access{}, err
		}
	}
	return a, nil
}

// checkInvoked keeps the hook, which reads whatever tasks answer, from giving orders to the other functions.
func checkInvoked(arns []string, plan install.Installation) error {
	for _, arn := range sortedSet(arns) {
		_, qualified, _ := strings.Cut(arn, ":function:")
		name, _, _ := strings.Cut(qualified, ":")
		stem, isPrefix := strings.CutSuffix(name, "*")
		for _, f := range plan.Functions {
			if f.Name == name || isPrefix && strings.HasPrefix(f.Name, stem) {
				return fmt.Errorf("%s would let checks invoke cutover's own function %s; name another function, or narrow iam_prefixes.functions", name, f.Name)
			}
		}
	}
	return nil
}

// toRun is what Lambda does in a function's name.
func toRun(plan install.Installation, f install.Function, t target) []grant {
	// Lambda makes up the names of log streams.
	grants := []grant{on([]string{t.arn("logs", "log-group:"+logGroupName(f)+":*")}, "logs:CreateLogStream", "logs:PutLogEvents")}
	if isQueued(f) {
		grants = append(grants, on([]string{t.arn("sqs", deadLettersName(plan))}, "sqs:SendMessage"))
	}
	if f.InVPC {
		grants = append(grants, joinVPC)
	}
	return grants
}

func fit(what string, grants []grant, sizes []int) ([]document, error) {
	grants = merged(grants)
	if documents, ok := pack(grants, sizes); ok {
		return documents, nil
	}
	for _, g := range grants {
		// A condition's values stay together in one statement, and only that on clusters grows.
		if bare := (document{{actions: g.actions, when: g.when}}); bare.size() >= maxManagedPolicy {
			return nil, fmt.Errorf("%s names %d clusters, more than one IAM policy of %d characters holds; under iam_prefixes.ecs_services write a prefix of the clusters' names, such as prod-*, or split the services between installations",
				what, len(g.when.values), maxManagedPolicy)
		}
	}
	total := 0
	for _, size := range sizes {
		total += size
	}
	largest := slices.MaxFunc(grants, func(a, b grant) int { return document{a}.size() - document{b}.size() })
	return nil, fmt.Errorf("%s needs %d characters, which don't fit in IAM's %d policies of %d in all (the most go to the %d ARNs for %s); %s",
		what, document(grants).size(), len(sizes), total, len(largest.resources), largest.actions[0], shorten)
}

// footprint is no less than what the installation adds to a template.
func footprint(cfg *config.Config, plan install.Installation, a access) (resources, bytes int) {
	resources, bytes = fixedResources, fixedBytes
	for _, rule := range plan.Rules {
		resources, bytes = resources+1+len(rule.Targets), bytes+ruleBytes
	}
	for _, documents := range slices.Concat(slices.Collect(maps.Values(a.roles)), slices.Collect(maps.Values(a.people))) {
		for _, d := range documents {
			text, _ := json.MarshalIndent(d.render(substituted), policyIndent, " ") // Strings always marshal.
			resources, bytes = resources+1, bytes+policyBytes+len(text)
		}
	}
	const rosters, aroundAName = 4, 10
	for name := range cfg.Services {
		bytes += rosters * (len(name) + aroundAName)
	}
	return resources, bytes
}

// checkQuotas takes the number of resources that the stack has already.
func checkQuotas(cfg *config.Config, plan install.Installation, a access, others int) error {
	resources, bytes := footprint(cfg, plan, a)
	switch {
	case len(plan.Rules) > maxRules:
		return fmt.Errorf("the names of the repositories, applications and services need %d EventBridge rules, and a function's resource policy holds %d; split the services between installations",
			len(plan.Rules), maxRules)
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
