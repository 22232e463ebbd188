package release

import (
	"cmp"
	"slices"
	"time"

	"github.com/cutover/cutover/internal/domain/reason"
)

// HistoryQuery asks for the service's deployments that were created since a time.
type HistoryQuery struct {
	returns[[]Deployment]
	Since time.Time
}

// AllTagsQuery asks for a complete listing for each rule, keyed by Rule.Key.
type AllTagsQuery struct{ returns[map[string]Listing] }

// RevisionQuery asks for a task definition or a launch template version. A deleted one is the zero value.
type RevisionQuery struct {
	returns[Revision]
	Name string
}

// RunningDigestsQuery asks which digest each live container runs, keyed by the container's name.
type RunningDigestsQuery struct{ returns[map[string]string] }

// ProgressQuery asks how far a running deployment has come.
type ProgressQuery struct {
	returns[Progress]
	DeploymentID string
}

// CheckResultsQuery asks what the hook has reported for a deployment. Each of Instances must have a report of its own.
type CheckResultsQuery struct {
	returns[CheckResults]
	ReportID  string
	Instances []string
}

// CheckResults sums up the hook's reports for a deployment.
type CheckResults struct {
	// CheckedAt is when the checks before the shift ended, and ShiftedAt when the hook saw the traffic shifted. Each is
	// zero until then.
	CheckedAt, ShiftedAt time.Time
	// Failure is why the hook failed the deployment, or nil.
	Failure *reason.Reason
}

// Progress returns how far the active deployment has come. It is the zero value if that was not read.
func (o Observation) Progress() Progress {
	active, _ := o.ActiveDeployment()
	progress, _ := lookUp(o, ProgressQuery{DeploymentID: active.ID})
	return progress
}

// RunningDigests returns the digest that each live container runs. It is nil if that was not read.
func (o Observation) RunningDigests() map[string]string {
	digests, _ := lookUp(o, RunningDigestsQuery{})
	return digests
}

// runningDigest returns the digest that a live container runs, or is empty if no task shows it.
func (d *decider) runningDigest(container string) string {
	return read(d, RunningDigestsQuery{})[container]
}

func (d *decider) progress() Progress {
	if active, busy := d.observed.ActiveDeployment(); busy {
		return read(d, ProgressQuery{DeploymentID: active.ID})
	}
	return Progress{}
}

func (d *decider) checkResults(deploymentID string) CheckResults {
	deployment, _ := d.observed.deployment(deploymentID)
	query := CheckResultsQuery{ReportID: cmp.Or(deployment.ReportID, deploymentID)}
	if deployment.Checks == ChecksPerInstance && deployment.Status != DeploymentFailed {
		query.Instances = deployment.Instances
	}
	return read(d, query)
}

// revision returns the zero value for a revision that has been deleted.
func (d *decider) revision(name string) Revision {
	if live := d.observed.Live.Revision; name == live.ID && len(live.Containers) > 0 {
		return live
	}
	return read(d, RevisionQuery{Name: name})
}

const (
	// clockMargin covers the difference between our clock and the platform's.
	clockMargin = 10 * time.Second
	// longestDeployment is how far back to search for the deployment before a foreign one.
	longestDeployment = time.Hour
)

// readHistory asks for the deployments that could have superseded a waiting request or broken a soak, or that an unconfirmed
// claim could have started. The claim is the stored one, which this pass may have confirmed or abandoned already.
func (d *decider) readHistory(claim *Release) {
	var times []time.Time
	if claim != nil && claim.Phase() == PhaseStarting {
		times = append(times, claim.ClaimedAt)
	}
	for _, rule := range d.waitingRules() {
		times = append(times, d.wantedSince(rule))
	}
	if template := d.waitingTemplate(); template != nil {
		times = append(times, template.Registered)
	}
	for _, manual := range d.State.waitingManuals() {
		times = append(times, manual.RequestedAt)
	}
	if since := d.State.Proof.doubtedSince(); !since.IsZero() {
		times = append(times, since)
	}
	if len(times) == 0 {
		return
	}
	since := slices.MinFunc(times, time.Time.Compare).Add(-clockMargin)
	for _, other := range d.observed.history {
		// Only the deployments since its claim can show that a token is reused.
		if other.Owner.TokenOnRevision && other.Created.After(since) {
			times = append(times, other.Owner.ClaimedAt)
		}
		// Only the deployment before a foreign one can show what that changed.
		if other.Status == DeploymentSucceeded && d.service.isForeign(other) && other.Created.After(since) {
			times = append(times, since.Add(-longestDeployment))
		}
	}
	since = slices.MinFunc(times, time.Time.Compare).Add(-clockMargin)
	// A pass asks at most once, so that a shorter history never replaces a longer one.
	asked := slices.ContainsFunc(d.Missing, func(query Query) bool { _, ok := query.(HistoryQuery); return ok })
	if known := d.observed.historySince; !asked && (known.IsZero() || since.Before(known)) {
		read(d, HistoryQuery{Since: since})
	}
}
