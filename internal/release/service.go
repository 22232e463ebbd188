package release

import (
	"slices"
	"strings"

	"github.com/cutover/cutover/shared/config"
)

// Service is a service's config, as decisions need it.
type Service struct {
	config.Service
	// Installation keeps two installations from taking each other's deployments for their own.
	Installation string
	// HasNetwork says whether the hook runs in a VPC.
	HasNetwork bool
}

// Rule is one of a service's image rules.
type Rule struct{ config.Image }

// Key names what the rule watches. A rule whose key changes starts afresh, and so deploys nothing.
func (r Rule) Key() string {
	key := r.Repository.Name + ":" + r.Tag
	if r.Repository.Account != "" {
		key = r.Repository.Account + "/" + key
	}
	return key
}

// Rules returns the service's image rules, with those that watch the same thing merged.
func (s Service) Rules() []Rule {
	var rules []Rule
	for _, image := range s.Images {
		rule := Rule{image}
		if i := slices.IndexFunc(rules, func(r Rule) bool { return r.Key() == rule.Key() }); i >= 0 {
			rules[i].Containers = slices.Concat(rules[i].Containers, rule.Containers)
			continue
		}
		rules = append(rules, rule)
	}
	return rules
}

func (s Service) markPrefix() string { return "[cutover " + s.Installation + "/" + s.Name + " " }

// isForeign reports whether a person or another tool started the deployment.
func (s Service) isForeign(d Deployment) bool {
	return !d.Rollback && !strings.HasPrefix(d.Description, s.markPrefix())
}

func (s Service) address() string { return s.ECS.Cluster + "/" + s.ECS.Service }
