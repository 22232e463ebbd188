package doctor

import (
	"fmt"

	"github.com/cutover/cutover/internal/lib/phrase"
)

// taskLimits bounds a rolling update: ECS keeps at least minHealthy tasks healthy, and runs at most maxRunning.
type taskLimits struct{ desired, minHealthy, maxRunning int }

// taskLimits rounds as ECS does: the minimum up and the maximum down. A service with a desired count of zero is treated as
// having one task.
func (s *ECSService) taskLimits() taskLimits {
	desired := max(s.Desired, 1)
	return taskLimits{desired, (desired*s.Strategy.MinimumHealthy + 99) / 100, desired * s.Strategy.Maximum / 100}
}

func (l taskLimits) mayStopFirst() bool { return l.minHealthy < l.desired }

func rollingLimits(e *evaluation) {
	service := e.underECSController()
	// ECS replaces a daemon's tasks host by host, so there can never be room for an extra task.
	if service == nil || service.Strategy.Native || service.Strategy.Daemon {
		return
	}
	const fix = "Set deployment_minimum_healthy_percent to 100 and deployment_maximum_percent to 200."
	switch limits, s := service.taskLimits(), service.Strategy; {
	case !limits.mayStopFirst() && limits.maxRunning <= limits.desired:
		e.report(Warning, fmt.Sprintf("With %s, a minimum of %d%% healthy and a maximum of %d%%, ECS may neither stop an old task nor start a new one, so an update would never end.",
			phrase.Count(limits.desired, "task"), s.MinimumHealthy, s.Maximum), fix)
	case limits.minHealthy == 0 && service.Live.Container != "":
		e.report(Warning, "With a minimum of 0% healthy, ECS may stop every old task before a new one is healthy, and requests fail meanwhile.", fix)
	}
	e.pass("The minimum and maximum percent leave room for a rolling update.")
}
