package doctor

import (
	"fmt"

	"github.com/cutover/cutover/internal/lib/phrase"
)

// taskLimits is how a rolling update may move: ECS keeps at least least tasks healthy, and runs at most most.
type taskLimits struct{ desired, minHealthy, maxRunning int }

// taskLimits rounds as ECS does. A service at zero is judged as it will be with one task.
func (s *ECSService) taskLimits() taskLimits {
	desired := max(s.Desired, 1)
	return taskLimits{desired, (desired*s.Strategy.MinimumHealthy + 99) / 100, desired * s.Strategy.Maximum / 100}
}

func (r taskLimits) mayStopFirst() bool { return r.minHealthy < r.desired }

func rollingLimits(e *evaluation) {
	service := e.underECSController()
	// A daemon is replaced host by host, and can't be given room.
	if service == nil || service.Strategy.Native || service.Strategy.Daemon {
		return
	}
	const fix = "Set deployment_minimum_healthy_percent to 100 and deployment_maximum_percent to 200."
	switch r, s := service.taskLimits(), service.Strategy; {
	case !r.mayStopFirst() && r.maxRunning <= r.desired:
		e.report(Warning, fmt.Sprintf("With %s, a minimum of %d%% healthy and a maximum of %d%%, ECS may neither stop an old task nor start a new one, so an update would never end.",
			phrase.Count(r.desired, "task"), s.MinimumHealthy, s.Maximum), fix)
	case r.minHealthy == 0 && service.Live.Container != "":
		e.report(Warning, "With a minimum of 0% healthy, ECS may stop every old task before a new one is healthy, and requests fail meanwhile.", fix)
	}
	e.pass("The minimum and maximum percent leave room for a rolling update.")
}
