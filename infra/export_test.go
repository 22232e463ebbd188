package infra

import (
	"github.com/cutover/cutover/internal/config"
	"github.com/cutover/cutover/internal/install"
)

// Footprint is what New reckons for a stack that could go anywhere.
func Footprint(cfg *config.Config) (resources, bytes int, err error) {
	plan := install.Plan(cfg)
	a, err := planAccess(cfg, plan, target{partitionVariable, regionVariable, accountVariable})
	resources, bytes = footprint(cfg, plan, a)
	return resources, bytes, err
}
