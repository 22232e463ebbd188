package release

import (
	"slices"

	"github.com/cutover/cutover/internal/freeze"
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

// Observed reports whether cutover starts nothing for the service.
func (s Service) Observed() bool { return s.Mode == config.ModeObserve }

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

func (s Service) address() string { return s.ECS.Cluster + "/" + s.ECS.Service }
