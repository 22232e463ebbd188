package autoscaling

import (
	"cmp"
	"slices"
	"time"

	"github.com/cutover/cutover/internal/sim/fakeaws/elb"
)

// These are the statuses of an instance refresh. It can also be Pending, a constant that it shares with the lifecycle
// states.
const (
	inProgress     = "InProgress"
	baking         = "Baking"
	successful     = "Successful"
	failed         = "Failed"
	cancelling     = "Cancelling"
	cancelled      = "Cancelled"
	rollingBack    = "RollbackInProgress"
	rolledBack     = "RollbackSuccessful"
	rollbackFailed = "RollbackFailed"
)

// refreshEventSuffixes maps each status that sends an event to the end of that event's detail type.
var refreshEventSuffixes = map[string]string{
	inProgress: "Started", baking: "Started Baking", successful: "Succeeded", failed: "Failed", cancelled: "Cancelled",
	rollingBack: "Rollback Started", rolledBack: "Rollback Succeeded", rollbackFailed: "Rollback Failed",
}

type refresh struct {
	groupRef
	refreshID
	Status, Strategy                      string
	StatusReason                          string `xml:",omitempty"`
	StartTime, EndTime                    *time.Time
	PercentageComplete, InstancesToUpdate *int
	Preferences                           preferences
	DesiredConfiguration                  *launchSource
	RollbackDetails                       *rollbackDetails

	// total is how many instances there were to replace. replaced is the highest count of replaced instances so far.
	total, replaced int
	progressAt      time.Time
	// blocker is the last thing that went wrong since progressAt.
	blocker    string
	bakeEndsAt time.Time
	// cancelAtOnce is true if CancelInstanceRefresh was told not to wait for launching and terminating instances.
	cancelAtOnce bool
}

type rollbackDetails struct {
	RollbackReason                                            string
	RollbackStartTime                                         time.Time
	PercentageCompleteOnRollback, InstancesToUpdateOnRollback int
}

func (r *refresh) rollingForward() bool {
	return r.Status == pending || r.Status == inProgress || r.Status == baking
}

// effectiveSource returns what the group launches from at this moment. A refresh's desired configuration applies to a
// scale-out too.
func (g *group) effectiveSource() launchSource {
	if r := g.refresh; r != nil && r.rollingForward() && r.DesiredConfiguration != nil {
		return *r.DesiredConfiguration
	}
	return g.launchSource
}

func (g *group) setBlocker(what string) {
	if g.refresh != nil {
		g.refresh.blocker = what
	}
}

func (s *Service) setRefreshStatus(g *group, status, reason string) {
	r := g.refresh
	r.Status, r.StatusReason = status, reason
	s.notifyWatchers(g, Step{Reason: reason})
	if event := refreshEventSuffixes[status]; event != "" {
		s.cloud.Emit(s.cloud.NewEvent("aws.autoscaling", "EC2 Auto Scaling Instance Refresh "+event, []string{g.ARN}, struct {
			ID                   string `json:"InstanceRefreshId"`
			AutoScalingGroupName string
		}{r.ID, g.Name}))
	}
}

func (s *Service) endRefresh(g *group, status, reason string) {
	if status == successful {
		g.launchSource = g.effectiveSource()
	}
	g.refresh.EndTime = new(s.now())
	s.setRefreshStatus(g, status, reason)
	g.refresh = nil
}

// markOutdated chooses the instances to replace, and restarts the count of progress.
func (s *Service) markOutdated(g *group, outdated func(*instance) bool) {
	r := g.refresh
	r.StartTime = cmp.Or(r.StartTime, new(s.now()))
	r.total, r.replaced, r.blocker, r.progressAt = 0, 0, "", s.cloud.Now()
	for _, i := range g.Instances {
		ignored := i.ProtectedFromScaleIn && r.Preferences.ScaleInProtectedInstances == "Ignore" || i.State == standby && r.Preferences.StandbyInstances == "Ignore"
		if i.outdated = !i.isTerminating() && !ignored && outdated(i); i.outdated {
			r.total++
		}
	}
}

func (s *Service) rollBack(g *group, reason string) {
	r := g.refresh
	r.PercentageComplete, r.InstancesToUpdate = cmp.Or(r.PercentageComplete, new(0)), cmp.Or(r.InstancesToUpdate, new(0))
	r.RollbackDetails = &rollbackDetails{reason, s.now(), *r.PercentageComplete, *r.InstancesToUpdate}
	s.markOutdated(g, func(i *instance) bool { return i.launchedBy == r && !s.matches(i, g.launchSource) })
	s.setRefreshStatus(g, rollingBack, reason)
	for _, i := range g.activeInstances() {
		if s.cloud.Facts.RollbackTerminatesPending && i.outdated && i.State != inService {
			s.terminate(g, i, "an instance refresh was rolled back")
		}
	}
}

// advanceRefresh makes one pass of the group's instance refresh. It reports whether that pass has also taken care of
// the group's capacity.
func (s *Service) advanceRefresh(g *group) bool {
	r := g.refresh
	switch {
	case r.Status == cancelling:
		if r.cancelAtOnce || !slices.ContainsFunc(g.Instances, func(i *instance) bool { return i.State != inService && i.State != standby }) {
			s.endRefresh(g, cancelled, "Cancelled due to user request.")
		}
		return false
	case g.suspended("InstanceRefresh"):
		r.StatusReason = "Paused due to the following suspended processes: InstanceRefresh."
		return false
	case r.Status == baking:
		if !s.cloud.Now().Before(r.bakeEndsAt) {
			s.endRefresh(g, successful, "")
		}
		return false
	case r.Status == pending:
		s.markOutdated(g, func(i *instance) bool {
			return i.launchedBy != r && (!r.Preferences.SkipMatching || !s.matches(i, g.effectiveSource()))
		})
		s.setRefreshStatus(g, inProgress, "")
	}
	s.replaceOutdated(g)
	s.updateProgress(g)
	return true
}

// bounds returns the fewest instances that must be ready, and the most that may be in service or pending.
func (p healthyPercentages) bounds(desired int) (low, high int) {
	low, high = (desired**p.MinHealthyPercentage+99)/100, desired**cmp.Or(p.MaxHealthyPercentage, new(100))/100
	switch {
	case low < high || desired == 0:
		return low, high
	case p.MaxHealthyPercentage == nil:
		return low - 1, high
	}
	return low, high + 1
}

// isReady reports whether the instance is healthy and, if it came into service during the refresh, has finished its
// warmup.
func (s *Service) isReady(g *group, i *instance) bool {
	r := g.refresh
	return s.isHealthy(g, i) && (i.inServiceSince.Before(*r.StartTime) || !s.cloud.Now().Before(i.inServiceSince.Add(seconds(*r.Preferences.InstanceWarmup))))
}

func count(instances []*instance, is func(*instance) bool) (n int) {
	for _, i := range instances {
		if is(i) {
			n++
		}
	}
	return n
}

func isOutdated(i *instance) bool { return i.outdated }

func (s *Service) replaceOutdated(g *group) {
	r := g.refresh
	low, high := r.Preferences.bounds(*g.DesiredCapacity)
	isReady := func(i *instance) bool { return s.isReady(g, i) }
	for _, i := range g.activeInstances() {
		others := count(g.Instances, func(other *instance) bool { return other != i && isReady(other) })
		switch {
		case !i.outdated || i.State != inService:
		case i.ProtectedFromScaleIn && r.Preferences.ScaleInProtectedInstances != "Refresh":
			r.blocker = "Instances are protected from scale in."
		case g.suspended("Terminate"):
		case others >= low || s.hasTargetHealth(g, i, elb.Unhealthy):
			s.terminate(g, i, "an instance refresh replaced it")
		}
	}
	current := slices.DeleteFunc(g.activeInstances(), isOutdated)
	s.scaleOut(g, min(*g.DesiredCapacity-len(current), high-len(g.activeInstances())))
	s.scaleIn(g, current)
}

// updateProgress updates the refresh's percentage and status reason. It then ends, bakes or rolls back a refresh that
// is complete or has been stuck for too long.
func (s *Service) updateProgress(g *group) {
	r, now := g.refresh, s.cloud.Now()
	ready := count(g.Instances, func(i *instance) bool { return !i.outdated && s.isReady(g, i) })
	standingBy := count(g.Instances, func(i *instance) bool {
		return i.State == standby && i.outdated && r.Preferences.StandbyInstances == "Wait"
	})
	left := min(r.total, max(count(g.activeInstances(), isOutdated)+standingBy, *g.DesiredCapacity-ready))
	if r.total-left > r.replaced {
		r.replaced, r.progressAt, r.blocker = r.total-left, now, ""
	}
	if standingBy > 0 {
		r.blocker = "Instances are in standby."
	}
	if r.Status == rollingBack {
		r.PercentageComplete = new(r.RollbackDetails.PercentageCompleteOnRollback * left / max(r.total, 1))
	} else {
		r.PercentageComplete, r.InstancesToUpdate = new(100-100*left/max(r.total, 1)), &left
	}
	if slices.ContainsFunc(g.activeInstances(), func(i *instance) bool { return !i.outdated && s.hasTargetHealth(g, i, elb.Unhealthy) }) {
		r.blocker = "Instances failed their health checks."
	}
	draining := !s.cloud.Facts.RefreshEndsWhileDraining && slices.ContainsFunc(g.Instances, func(i *instance) bool { return i.outdated && i.State != standby })
	complete := left == 0 && ready >= *g.DesiredCapacity
	switch {
	case complete && draining:
		r.StatusReason = "Waiting for terminating instances before continuing."
	case complete && r.Status == rollingBack:
		s.endRefresh(g, rolledBack, r.RollbackDetails.RollbackReason)
	case complete && r.Preferences.BakeTime > 0:
		r.bakeEndsAt = now.Add(seconds(r.Preferences.BakeTime))
		s.setRefreshStatus(g, baking, "")
	case complete:
		s.endRefresh(g, successful, "")
	case r.blocker == "" || now.Sub(r.progressAt) < StallTimeout:
		r.StatusReason = cmp.Or(r.blocker, "Waiting for instances to warm up before continuing.")
	case r.Status == rollingBack:
		s.endRefresh(g, rollbackFailed, r.blocker)
	case r.Preferences.AutoRollback:
		s.rollBack(g, "The instance refresh failed, and is rolled back automatically. "+r.blocker)
	default:
		s.endRefresh(g, failed, r.blocker)
	}
}
