package release

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/cutover/cutover/internal/freeze"
	"github.com/cutover/cutover/internal/tagpolicy"
	"github.com/cutover/cutover/shared/config"
)

// Service is a service's config, as decisions need it.
type Service struct {
	config.Service
	// Installation keeps two installations from taking each other's deployments for their own.
	Installation string
	// HasNetwork says whether the hook runs in a VPC.
	HasNetwork bool
	// HistoryDays is zero for the default.
	HistoryDays int
}

// NewService returns one of the config's services.
func NewService(cfg *config.Config, service config.Service) Service {
	return Service{Service: service, Installation: cfg.Name, HasNetwork: cfg.Network != nil, HistoryDays: cfg.HistoryDays}
}

func (s Service) observed() bool { return s.Mode == config.ModeObserve }

func (s Service) freezes() []freeze.Window {
	windows := make([]freeze.Window, len(s.Freeze))
	for i, f := range s.Freeze {
		windows[i] = validated(freeze.Parse(f.From, f.To, f.TimeZone))
	}
	return windows
}

// validated is for what loading the config has already parsed once.
func validated[T any](value T, err error) T {
	if err != nil {
		panic("the config was not validated: " + err.Error())
	}
	return value
}

// Rule is one of a service's image rules.
type Rule struct{ config.Image }

// Key names what the rule watches. A rule whose key changes starts afresh, and so deploys nothing.
func (r Rule) Key() string {
	key := r.Repository.Name + ":" + r.Tag
	switch {
	case r.Semver != "":
		key = fmt.Sprintf("%s semver %t %s", r.Repository.Name, r.Prereleases, r.Semver)
	case r.Pattern != "":
		key = fmt.Sprintf("%s pattern %s %s", r.Repository.Name, cmp.Or(r.Order, config.OrderPush), r.Pattern)
	}
	if len(r.Ignore) > 0 {
		key += " ignore " + strings.Join(r.Ignore, ",")
	}
	if r.Repository.Account != "" {
		key = r.Repository.Account + "/" + key
	}
	return key
}

func (r Rule) policy() *tagpolicy.Policy {
	return validated(tagpolicy.New(tagpolicy.Spec{Semver: r.Semver, Prereleases: r.Prereleases, Pattern: r.Pattern, ByNumber: r.Order == config.OrderNumber, Ignore: r.Ignore}))
}

// Refuse says why the rule has no use for a tag, or is empty.
func (r Rule) Refuse(tag string) string {
	switch {
	case r.Tag == "":
		return r.policy().Refuse(tag)
	case r.Tag != tag:
		return "is not the watched tag " + r.Tag
	}
	return ""
}

// Best returns the highest of the tags that the rule has a use for, or is empty.
func (r Rule) Best(tags []string) string {
	tags = slices.DeleteFunc(slices.Clone(tags), func(tag string) bool { return r.Refuse(tag) != "" })
	if len(tags) == 0 || r.Tag != "" {
		return r.Tag
	}
	policy := r.policy()
	return slices.MaxFunc(tags, func(a, b string) int { return policy.Compare(tagpolicy.Tagged{Tag: a}, tagpolicy.Tagged{Tag: b}) })
}

// Ask says which tags to read for a look, or that every tag must be. Only a sweep, and the first
// look at a rule that ranks tags, cost more in a larger repository.
func (r Rule) Ask(state State, push *Push, sweep bool) (tags []string, all bool) {
	if r.Tag != "" {
		return []string{r.Tag}, false
	}
	watch, known := state.Watches[r.Key()]
	if sweep || !known {
		return nil, true
	}
	if push != nil && slices.Contains(push.Rules, r.Key()) {
		tags = append(tags, push.Tag)
	}
	if watch.Image.Tag != "" && !slices.Contains(tags, watch.Image.Tag) {
		tags = append(tags, watch.Image.Tag)
	}
	return tags, false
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

// mark starts the description of a release's deployment.
func (s Service) mark(r Release) string {
	mark := fmt.Sprintf("%s%d.%d", s.markPrefix(), r.Number, r.ClaimedAt.Unix())
	switch {
	case r.Unchecked():
		mark += orderedMark + uncheckedMark
	case r.ordered():
		mark += orderedMark
	}
	return mark + "]"
}

const orderedMark, uncheckedMark = " ordered", " unchecked"

func (s Service) markPrefix() string { return "[cutover " + s.Installation + "/" + s.Name + " " }

func markOf(description string) string {
	mark, _, _ := strings.Cut(description, "]")
	return mark
}

// isForeign reports whether someone started the deployment without cutover.
func (s Service) isForeign(d Deployment) bool {
	return !d.Rollback && !strings.HasPrefix(d.Description, s.markPrefix())
}

// overrules reports whether a person or another tool asked for the deployment. A rollback or an
// emergency has had its word when it was ordered, so a fix pushed while it waited still deploys.
func (s Service) overrules(d Deployment) bool {
	return s.isForeign(d) || !d.Rollback && strings.HasSuffix(markOf(d.Description), orderedMark)
}

func (s Service) address() string { return s.ECS.Cluster + "/" + s.ECS.Service }
