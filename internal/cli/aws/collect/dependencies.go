package collect

import (
	"github.com/cutover/cutover/internal/aws/preflight"
	"github.com/cutover/cutover/internal/cli/doctor"
	"github.com/cutover/cutover/internal/domain/reachability"
)

func (s *scan) readDependencies(service *doctor.Service) {
	for _, d := range reachability.Dependencies(service.Config) {
		presence := readOnce(s, "presence", d, func() doctor.Fetched[reachability.Presence] {
			presence, action, err := preflight.New(s.aws).Presence(s.ctx, d)
			return fetched(presence, action, err)
		})
		service.Dependencies = append(service.Dependencies, doctor.Dependency{Dependency: d, Presence: presence})
	}
}
