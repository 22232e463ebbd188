package release

import (
	"reflect"
	"slices"
	"time"

	"github.com/cutover/cutover/internal/domain/reason"
)

// Decision is the next state of a service, and what to do once it is stored.
type Decision struct {
	// Missing lists the readings that the observation lacks. If there are any, nothing has been decided: the state
	// is as it was, and every other field is zero.
	Missing []Query

	State State
	// Action is nil if there is nothing to do.
	Action Action
	// Jobs holds the revisions to register for the service's jobs, beside the Action.
	Jobs []JobUpdate
	// AcceptedChanged is set if the service's followers may have something new to take.
	AcceptedChanged bool
	// ProofChanged is set if State.Proof must also be stored where others may read it.
	ProofChanged bool
	// Changed says whether State is worth storing.
	Changed bool
	// Ended holds the releases that have just ended, to be written to the history.
	Ended []Release
	// Amended holds earlier releases to rewrite in the history: they were rolled back, or no rollback needs them any more
	// and they may now expire.
	Amended []Release
	// Changes holds the other new entries of the history.
	Changes []Change
	// Evidence holds the minutes that this decision has judged, to be stored with it.
	Evidence []Evidence
	// Notes are worth a log line but change nothing.
	Notes []reason.Reason
	// CommandResult answers the observation's command, if it had one.
	CommandResult *CommandResult
	// Next is the next release to be claimed, and Queued is all that pushes and templates ask for. They differ while a
	// manual release goes first. Each IsZero if nothing waits.
	Next, Queued Release
	// WouldSupersede is the part of Queued that the waiting manual release will supersede.
	WouldSupersede Release
	// Withheld says why image gates keep waiting images back, by digest. Only a preview has it.
	Withheld map[string]reason.Reason
	// Warning is what a person should know about the rollback that they have just requested. It may be empty.
	Warning string
	// RetrySoon is set if an event said that a task stopped and ECS doesn't show that yet, so that a retry may decide
	// otherwise.
	RetrySoon bool
}

// decider holds a decision while it is being made.
type decider struct {
	Decision
	service  Service
	observed Observation
	// firstReconcile is set if the service has never been reconciled.
	firstReconcile bool
	// needsAllTags is set if an image waits, and the live image may have a higher tag that was not listed.
	needsAllTags bool
	// readOnly is set if the decision will not be stored, so it must claim nothing.
	readOnly bool
	// settingsChangedByOthers is set if this reconcile finds that a foreign deployment has put other settings live.
	settingsChangedByOthers bool
	// promotionWait is why a release that is proven upstream could not be taken, or nil.
	promotionWait *reason.Reason
	// proofUnread is set if this reconcile has not asked for the upstream's proof.
	proofUnread bool
	// wasRollingBack is the failed release whose rollback was awaited until this reconcile, or nil.
	wasRollingBack *Release
	// displaced is set if a release has just ended that may have taken all the traffic from the accepted images.
	displaced bool
}

func newDecider(service Service, state State, observed Observation) *decider {
	return &decider{Decision: Decision{State: state.clone()}, service: service, observed: observed, firstReconcile: state.ReconciledAt.IsZero(), wasRollingBack: state.RollingBack}
}

// Decide brings the state up to date with an observation, and says what to do. While the decision has Missing
// queries, the caller adds their answers to the observation and calls it again.
func Decide(service Service, state State, observed Observation) Decision {
	return newDecider(service, state, observed).decide(state)
}

// Preview is Decide for a caller that stores nothing: a release that could start is left waiting.
func Preview(service Service, state State, observed Observation) Decision {
	d := newDecider(service, state, observed)
	d.readOnly = true
	return d.decide(state)
}

func (d *decider) decide(state State) Decision {
	d.syncState()
	d.applyCommand()
	d.dropObsoleteRequests(state.Current)
	d.returnWithLeader()
	d.compareTemplate()
	d.syncLiveImages()
	d.syncAccepted()
	d.syncJobs()
	d.State.Problems = d.problems()
	d.State.Status = d.explainPause(d.explainDelay(d.nextAction()))
	d.retirePreparation()
	d.noteWithheld()
	d.forgetScanWaits()
	d.dequeueManual()
	d.syncProof(state.Accepted)
	d.completeResult()
	d.announceDropped()
	d.announceApprovalWait()
	d.announcePause(state.Status)
	d.announceIfStuck(state.Status)
	d.announceProblems(state.Problems)
	d.saveWaitingTemplate()
	if len(d.Missing) > 0 {
		return Decision{Missing: d.Missing, State: state}
	}
	if d.syncConfig(); d.State.Status.Code != state.Status.Code {
		d.State.StatusSince = d.observed.Now
	}
	d.Next, d.Queued, d.WouldSupersede = d.next(), d.queued(), d.wouldSupersede()
	d.Changed = !reflect.DeepEqual(d.State, state) || d.firstReconcile || d.needsHeartbeat()
	d.State.ReconciledAt = d.observed.Now
	return d.Decision
}

// DryRun returns the plan that the observation's command would lead to once no gate made it wait, or else why there can
// be no plan. A rollback that joins a running one has neither. The result counts only if no query is missing.
func DryRun(service Service, state State, observed Observation) (plan *Plan, why reason.Reason, missing []Query) {
	d := newDecider(service, state, observed)
	d.syncState()
	d.applyCommand()
	for _, manual := range d.State.waitingManuals() {
		if d.CommandResult != nil && manual.Number == d.CommandResult.Release {
			plan, why = d.validatePlan(d.planManual(manual))
		}
	}
	return plan, why, d.Missing
}

// syncState updates the state with what has happened in AWS since the last reconcile.
func (d *decider) syncState() {
	d.migrate()
	d.State.MovedTo, d.State.DeploymentEpoch = "", d.observed.Live.Generation
	if d.observed.Live.Exists && d.observed.Live.Desired == 0 {
		// Only running tasks show which digests serve, so scaling up from zero must force a full reconcile.
		d.State.DeploymentEpoch += " empty"
	}
	if running, ok := d.observed.ActiveDeployment(); ok {
		d.State.DeploymentEpoch += " " + running.ID
	}
	d.syncRecreation()
	d.syncTask()
	d.failIfTaskFailed()
	d.syncRollback()
	d.syncCurrent()
	d.syncAnalysis()
	d.stopIfStalled()
	d.syncImages()
	d.syncPromotion()
	d.syncRevisionHistory()
	d.syncOutsideDeployment()
	d.syncTemplates()
	d.syncMissing()
	d.dequeueManual()
}

// dropObsoleteRequests ends the waiting requests that a later change has superseded, or that would change nothing.
func (d *decider) dropObsoleteRequests(storedClaim *Release) {
	d.readHistory(storedClaim)
	if d.needsAllTags && d.idle() && d.observed.Live.Blocker == nil {
		read(d, AllTagsQuery{})
	}
	d.dropSuperseded()
	if d.idle() {
		d.dropWhatIsLive()
	}
	d.keepPromotedTogether()
	// A failed image may have begun to wait again, to go with a fix.
	d.readHistory(nil)
}

// idle reports whether the service exists and nothing is deploying it.
func (d *decider) idle() bool {
	_, busy := d.observed.ActiveDeployment()
	return d.observed.Live.Exists && !busy && d.State.Current == nil
}

// atRest reports whether the service is idle, and no manual release is about to change it.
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
