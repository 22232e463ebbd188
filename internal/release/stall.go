package release

import (
	"cmp"
	"slices"
	"time"

	"github.com/cutover/cutover/internal/install"
	"github.com/cutover/cutover/internal/reason"
)

// Progress is where a running deployment is.
type Progress struct {
	// Step says so for people.
	Step string
	// Launch is set while the new tasks are starting.
	Launch *Launch
	// Hook is the lifecycle event that awaits our hook's answer, if one does.
	Hook      string
	HookSince time.Time
	// Baking is set once every step has passed, and the old tasks are only being kept.
	Baking bool
	// MustBake is set where the platform can end that wait only by rolling back.
	MustBake bool
}

// Launch is how the new tasks are coming up.
type Launch struct {
	// Placed counts those that are starting or running.
	Wanted, Placed int
	LastPlaced     time.Time
	RunningSince   []time.Time

	// Failures counts those that could not start, or exited.
	Failures    int
	LastFailure string
	// LongestLife is the longest that one of them ran first.
	LongestLife time.Duration

	// NoRoom is the platform's latest complaint of having no room, and NoRoomSince its first.
	NoRoom      string
	NoRoomSince time.Time
	// Elastic is set where capacity may be added without a person.
	Elastic bool
	// Guarded is set where the platform itself gives up on tasks that keep failing, when their owner has told it to.
	Guarded bool
}

const (
	fewestFailures = 3
	// A task has survived once it has outlived every failed one by this much.
	survivalMargin = 30 * time.Second

	fixedCapacityWait   = time.Minute
	elasticCapacityWait = 10 * time.Minute
	// hookSlack is the hook's own time to answer after its checks, and Lambda's first retry.
	hookSlack = 2 * time.Minute
)

// hookPatience is how long the hook may take to answer.
func (d *draft) hookPatience() time.Duration {
	return install.CheckTime(d.service.Service, d.seen.Live.Grace, d.seen.Live.Lag) + hookSlack
}

// stopIfStalled gives up on our own deployment once it clearly can't succeed. Time alone never
// counts against tasks: a slow start is not a failed one.
func (d *draft) stopIfStalled() {
	current, progress := d.State.Current, d.seen.Progress
	if current == nil || current.DeploymentID == "" {
		return
	}
	if own, found := d.ownDeployment(); found && own.Status != DeploymentRunning {
		return
	}
	if current.Stopping == nil && progress.Launch != nil {
		current.Stopping = cmp.Or(progress.Launch.crashing(d.seen.Now), progress.Launch.cramped(d.seen.Now, time.Duration(d.service.CapacityWait)))
	}
	if current.Stopping == nil && progress.Hook != "" {
		limit := d.hookPatience()
		if !progress.HookSince.IsZero() && d.seen.Now.Sub(progress.HookSince) > limit {
			current.Stopping = new(reason.New(reason.HookSilent, "the %s hook gave no answer within %s", progress.Hook, limit))
		}
	}
	if current.Stopping != nil {
		d.Stop, d.AskChecks = current.DeploymentID, false
	}
}

func (l Launch) crashing(now time.Time) *reason.Reason {
	limit := max(fewestFailures, (l.Wanted+1)/2)
	survivors := len(slices.DeleteFunc(slices.Clone(l.RunningSince), func(since time.Time) bool {
		return now.Sub(since) < l.LongestLife+survivalMargin
	}))
	switch {
	case l.Guarded || l.Failures < limit || survivors >= l.Wanted:
		return nil
	// Tasks that run may be the end of a passing trouble, so they earn the others more tries.
	case len(l.RunningSince) > 0 && l.Failures < 2*max(limit, l.Wanted):
		return nil
	case len(l.RunningSince) >= l.Wanted && l.LongestLife == 0:
		return nil
	}
	return new(reason.New(reason.TasksFailing, "%d new tasks failed to start or exited, the last with: %.500s", l.Failures, l.LastFailure))
}

func (l Launch) cramped(now time.Time, wait time.Duration) *reason.Reason {
	if wait == 0 {
		wait = fixedCapacityWait
		if l.Elastic {
			wait = elasticCapacityWait
		}
	}
	// Each task that finds room shows that more may.
	if l.NoRoom == "" || l.Placed >= l.Wanted || now.Sub(later(l.NoRoomSince, l.LastPlaced)) < wait {
		return nil
	}
	return new(reason.New(reason.NoCapacity, "only %d of %d new tasks found room: %.500s", l.Placed, l.Wanted, l.NoRoom))
}
