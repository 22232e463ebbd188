package hook

import (
	"context"
	"slices"
	"time"

	"github.com/cutover/cutover/internal/config"
	"github.com/cutover/cutover/internal/controller/smoke"
	"github.com/cutover/cutover/internal/domain/reachability"
)

// TaskFinder finds what to check: the tasks of a deployment id, or the instance of an instance id.
type TaskFinder interface {
	NewTasks(ctx context.Context, service config.Service, via config.CheckVia, id string) (Tasks, error)
}

// Tasks is a deployment's new tasks.
type Tasks struct {
	Running []smoke.Target
	// Desired is how many tasks should run, and LastStarted is when the newest task in Running started.
	Desired     int
	LastStarted time.Time
	Stopped     []Stopped
	// NothingToCheck, if set, says why nothing is left to check: for example, the instance has left its group.
	NothingToCheck string

	// Unhealthy, if set, describes a running task that the platform or the load balancer reports as unhealthy.
	Unhealthy string
	// NotYetRouted, if set, describes a task that the test listener doesn't use yet, because its first health checks are still
	// running.
	NotYetRouted string

	// Setup is returned without Service and HasNetwork, which the hook fills in.
	Setup reachability.Setup
	// Containers holds the containers of every new task, starting with the containers that get the traffic. Old holds the
	// containers of the service's other tasks.
	Containers, Old []Container
}

// Stopped is a task that ran, and has been told to stop or has ended.
type Stopped struct {
	ID, Why string
	At      time.Time
	// Crashed is set if the task exited or failed its health checks. Otherwise it was stopped by scaling, Spot or a person.
	Crashed bool
}

// crashSince returns a task that crashed at or after a time, or nil. An earlier crash happened during startup, where one task
// may hit a transient error. The deploy function decides about those crashes.
func (t Tasks) crashSince(since time.Time) *Stopped {
	if i := slices.IndexFunc(t.Stopped, func(s Stopped) bool { return s.Crashed && (s.At.IsZero() || !s.At.Before(since)) }); i >= 0 {
		return &t.Stopped[i]
	}
	return nil
}

// countInterrupted counts the tasks that were stopped for reasons other than a crash.
func (t Tasks) countInterrupted() int {
	return len(slices.DeleteFunc(slices.Clone(t.Stopped), func(s Stopped) bool { return s.Crashed }))
}

// accountsFor reports whether a task is known to run, or to have stopped.
func (t Tasks) accountsFor(id string) bool {
	return slices.ContainsFunc(t.Running, func(r smoke.Target) bool { return r.ID == id }) ||
		slices.ContainsFunc(t.Stopped, func(s Stopped) bool { return s.ID == id })
}
