package hook

import (
	"context"
	"slices"
	"time"

	"github.com/cutover/cutover/internal/config"
	"github.com/cutover/cutover/internal/controller/smoke"
	"github.com/cutover/cutover/internal/domain/reachability"
)

// TaskFinder finds what there is to check: the tasks of a deployment, or an instance, by its id.
type TaskFinder interface {
	NewTasks(ctx context.Context, service config.Service, via config.CheckVia, id string) (Tasks, error)
}

// Tasks is a deployment's new tasks.
type Tasks struct {
	Running []smoke.Target
	// Desired is how many should run, and LastStarted is when the newest of Running started.
	Desired     int
	LastStarted time.Time
	Stopped     []Stopped
	// NothingToCheck says why there is nothing left to check, as for an instance that its group has let go.
	NothingToCheck string

	// Unhealthy says which of Running the platform or the load balancer calls unhealthy, if any.
	Unhealthy string
	// NotYetRouted names one that the test listener doesn't use yet, because its first health checks are still running.
	NotYetRouted string

	// Setup lacks the Service and HasNetwork, which the hook knows.
	Setup reachability.Setup
	// Containers holds each task's, those that get the traffic first. Old holds those of the service's other tasks.
	Containers, Old []Container
}

// Stopped is a task that ran, and has been told to stop or has ended.
type Stopped struct {
	ID, Why string
	At      time.Time
	// Crashed is set where it exited or failed its health checks. Any other was taken by scaling, Spot or a person.
	Crashed bool
}

// crashSince returns a task that crashed at or after a time, or nil. An earlier crash was part of the start, which
// the deploy function judges: one task may meet a passing trouble there.
func (t Tasks) crashSince(since time.Time) *Stopped {
	if i := slices.IndexFunc(t.Stopped, func(s Stopped) bool { return s.Crashed && (s.At.IsZero() || !s.At.Before(since)) }); i >= 0 {
		return &t.Stopped[i]
	}
	return nil
}

// taken counts the tasks that were stopped for reasons that aren't the image's.
func (t Tasks) taken() int {
	return len(slices.DeleteFunc(slices.Clone(t.Stopped), func(s Stopped) bool { return s.Crashed }))
}

// accountsFor reports whether a task is known to run, or to have stopped.
func (t Tasks) accountsFor(id string) bool {
	return slices.ContainsFunc(t.Running, func(r smoke.Target) bool { return r.ID == id }) ||
		slices.ContainsFunc(t.Stopped, func(s Stopped) bool { return s.ID == id })
}
