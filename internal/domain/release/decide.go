package release

import (
	"reflect"
	"slices"
	"time"

	"github.com/cutover/cutover/internal/domain/reason"
)

// Decision is the next state, and what goes with storing it.
type Decision struct {
	State State
	// Changed says whether State is worth storing.
	Changed bool
	// Ended holds the releases that ended, for the history.
	Ended []Release
	// Amended holds earlier ones that were rolled back, or that no rollback needs any more and may now expire.
	Amended []Release
	// Notes are worth a log line but change nothing.
	Notes []reason.Reason
	// CommandResult is for the observation's command, if it had one.
	CommandResult *CommandResult
	// Next is the next release to be claimed, and Queued all that pushes and templates ask for. They
	// differ while a person's order goes first. The Subject of each is empty where there is none.
	Next, Queued Release
	// WouldSupersede is the part of Queued that the waiting order will supersede.
	WouldSupersede Release
	// Warning is what a person should know of the rollback that they have just ordered, or is empty.
	Warning string
	// RetrySoon is set where the platform has yet to show a stop that it has told of, so that another look may decide otherwise.
	RetrySoon bool

	// At most one of these is set, to be acted on once State is stored.
	Start *Plan
	// Stop and EndBake name a deployment to roll back, or to stop keeping the old tasks of.
	Stop, EndBake string
	// RequestChecks has the hook check the current release.
	RequestChecks bool
}

// decider is a decision in the making.
type decider struct {
	Decision
	service  Service
	observed Observation
	// firstReconcile is set where the service has never been looked at.
	firstReconcile bool
	// needsAllTags is set where an image waits, and what is live may bear a higher tag that was not read.
	needsAllTags bool
	// readOnly is set where nothing will be stored, so that nothing is claimed.
	readOnly bool
	// settingsChangedByOthers is set where this look finds that someone else's deployment has put other settings live.
	settingsChangedByOthers bool
	// lacks holds the readings that the decision has asked for so far.
	lacks Needs
}

func newDecider(service Service, state State, observed Observation) *decider {
	return &decider{Decision: Decision{State: state.clone()}, service: service, observed: observed, firstReconcile: state.ReconciledAt.IsZero()}
}

// Decide brings the state up to date with an observation, and says what to do. The observation
// must hold all that Needed asks for.
func Decide(service Service, state State, observed Observation) Decision {
	return newDecider(service, state, observed).decide(state)
}

// Preview is Decide for someone who only looks: a release that could start is left waiting.
func Preview(service Service, state State, observed Observation) Decision {
	d := newDecider(service, state, observed)
	d.readOnly = true
	return d.decide(state)
}

func (d *decider) decide(state State) Decision {
	d.syncState()
	d.applyRequests()
	d.announceApprovalWait()
	d.announcePause(state.Status)
	d.announceIfStuck(state.Status)
	d.announceProblems(state.Problems)
	d.saveWaitingTemplate()
	d.Next, d.Queued, d.WouldSupersede = d.next(), d.queued(), d.wouldSupersede()
	d.Changed = !reflect.DeepEqual(d.State, state) || d.firstReconcile || d.needsHeartbeat()
	d.State.ReconciledAt = d.observed.Now
	return d.Decision
}

// DryRun returns the plan that an observation's command would lead to if nothing stood in its way,
// or else why there can be none. A rollback that joins another that runs has neither.
func DryRun(service Service, state State, observed Observation) (*Plan, reason.Reason) {
	d := newDecider(service, state, observed)
	d.syncState()
	d.applyCommand()
	for _, manual := range d.State.ManualReleases() {
		if current := d.State.Current; d.CommandResult != nil && manual.Number == d.CommandResult.Release && (current == nil || current.Number != manual.Number) {
			return d.validatePlan(d.planOrder(manual))
		}
	}
	return nil, reason.Reason{}
}

// syncState takes in what has happened.
func (d *decider) syncState() {
	d.migrate()
	d.State.MovedTo, d.State.DeploymentEpoch = "", d.observed.Live.Generation
	if d.observed.Live.Exists && d.observed.Live.Desired == 0 {
		// Only running tasks tell which digests serve, so their return must force a closer look.
		d.State.DeploymentEpoch += " empty"
	}
	if running, ok := d.observed.ActiveDeployment(); ok {
		d.State.DeploymentEpoch += " " + running.ID
	}
	d.syncRecreation()
	d.syncRollback()
	d.syncCurrent()
	d.stopIfStalled()
	d.syncImages()
	d.syncRevisionHistory()
	d.syncTemplates()
	d.syncMissing()
	d.dequeueManual()
}

// applyRequests works out what follows from it.
func (d *decider) applyRequests() {
	d.applyCommand()
	d.dropSuperseded()
	if d.idle() {
		d.dropWhatIsLive()
	}
	d.compareTemplate()
	d.syncLiveImages()
	d.State.Problems = d.problems()
	d.State.Status = d.explainPause(d.explainDelay(d.nextAction()))
	d.dequeueManual()
	d.refuseIfDropped()
}

// idle reports whether the service exists and nothing is deploying it.
func (d *decider) idle() bool {
	_, busy := d.observed.ActiveDeployment()
	return d.observed.Live.Exists && !busy && d.State.Current == nil
}

// atRest reports whether the service is idle, and no order is about to change it.
func (d *decider) atRest() bool { return d.idle() && d.State.Manual == nil }

// appendKeeping adds to a copy of the list, and keeps only its last items.
func appendKeeping[T any](list []T, item T, keep int) []T {
	list = append(slices.Clone(list), item)
	return list[max(0, len(list)-keep):]
}

func later(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}
