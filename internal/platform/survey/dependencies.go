package survey

import (
	"github.com/cutover/cutover/internal/doctor"
	"github.com/cutover/cutover/internal/platform/preflight"
	"github.com/cutover/cutover/internal/reach"
)

func (s *survey) readDependencies(service *doctor.Service) {
	for _, d := range reach.Dependencies(service.Config) {
		presence := once(s, "presence", d, func() doctor.Reading[reach.Presence] {
			presence, action, err := preflight.New(s.aws).Presence(s.ctx, d)
			return reading(presence, action, err)
		})
		service.Dependencies = append(service.Dependencies, doctor.Dependency{Dependency: d, Presence: presence})
	}
}
