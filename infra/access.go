package infra

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/cutover/cutover/internal/config"
	"github.com/cutover/cutover/internal/install"
)

// access is every policy of an installation, cut to IAM's sizes.
type access struct {
	// A role's first home is inline, and the rest are managed policies.
	roles, people map[string]layout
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
	a := access{map[string]layout{}, map[string]layout{}}
	var err error
	for _, role := range slices.Sorted(maps.Keys(grants)) {
		if a.roles[role], err = fit("the "+role+" role", grants[role], maxInlinePolicy, 1+maxManagedPolicies); err != nil {
			return access{}, err
		}
	}
	for _, who := range slices.Sorted(maps.Keys(peoplePolicies)) {
		if a.people[who], err = fit("the "+who+" policy", peoplePolicies[who](owned), maxManagedPolicy, maxManagedPolicies); err != nil {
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

// fit takes the size of the first policy, and how many there may be in all.
func fit(what string, grants []grant, first, policies int) (layout, error) {
	grants = merged(grants)
	if l, ok := arrange(grants, first, policies); ok {
		return l, nil
	}
	for _, g := range grants {
		// A condition's values stay together in one statement, and only that on clusters grows.
		if (document{g.with()}).size() >= maxManagedPolicy {
			return layout{}, fmt.Errorf("%s names %d clusters, more than one IAM policy of %d characters holds; under iam_prefixes.ecs_services write a prefix of the clusters' names, such as prod-*, or split the services between installations",
				what, len(g.when[0].values), maxManagedPolicy)
		}
	}
	largest := slices.MaxFunc(grants, func(a, b grant) int { return document{a}.size() - document{b}.size() })
	return layout{}, fmt.Errorf("%s needs %d characters, which can't be spread over IAM's %d policies (the most go to the %d ARNs for %s); %s",
		what, document(grants).size(), policies, len(largest.resources), largest.actions[0], shorten)
}
