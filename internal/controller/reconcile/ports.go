package reconcile

import (
	"context"
	"time"

	"github.com/cutover/cutover/internal/config"
	"github.com/cutover/cutover/internal/controller/dispatch"
	"github.com/cutover/cutover/internal/domain/checkreport"
	"github.com/cutover/cutover/internal/domain/reachability"
	"github.com/cutover/cutover/internal/domain/release"
	"github.com/cutover/cutover/internal/install"
	"github.com/cutover/cutover/internal/lib/diff"
	"github.com/cutover/cutover/shared/event"
)

// Store keeps each service's state and history.
type Store interface {
	dispatch.Cursors
	// LoadState returns the zero state, at version zero, for a service never seen.
	LoadState(ctx context.Context, service string) (state release.State, version int64, err error)
	// LoadStates may leave any service out.
	LoadStates(ctx context.Context, services []config.Service) (map[string]release.State, error)
	// SaveState stores the decision as the next version, or fails with fault.ErrConflict. It fails
	// so too if the decision starts a deployment that heeds the lease, and there now is one.
	SaveState(ctx context.Context, service string, version int64, decision release.Decision) error
	// MoveState stores a renamed service's two states together, or fails with fault.ErrConflict.
	MoveState(ctx context.Context, to, from StateWrite) error
	// LoadManifest returns the zero value where there is none.
	LoadManifest(ctx context.Context) (install.Manifest, error)
	SaveManifest(ctx context.Context, manifest install.Manifest) error
	LoadLease(ctx context.Context, service string) (lease release.Lease, version int64, err error)
	// Release and Report return nil where there is none.
	Release(ctx context.Context, service string, number int) (*release.Release, error)
	Report(ctx context.Context, deploymentID, event string) (*checkreport.Report, error)
}

// StateWrite is a service's next state, and the version that it replaces.
type StateWrite struct {
	Service string
	Version int64
	State   release.State
}

// Routes reads the load balancers.
type Routes interface {
	// Routed reports whether one forwards to the target group.
	Routed(ctx context.Context, targetGroup string) (bool, error)
}

// Registry holds the images.
type Registry interface {
	ListAll(ctx context.Context, rule release.Rule) (release.Listing, error)
	// List reads only these tags.
	List(ctx context.Context, rule release.Rule, tags []string) (release.Listing, error)
	// Find looks an image up by its digest, or else by its tag. It returns nil where there is none.
	Find(ctx context.Context, image release.Image) (*release.Candidate, error)
	// Lookup finds what a person names: a tag, a digest or tag@digest. Found is nil where there is none.
	Lookup(ctx context.Context, rule release.Rule, name string) (wanted release.Image, found *release.Candidate, err error)
}

// Platform is whatever deploys the service.
type Platform interface {
	// Observe reads the service, its running deployments, and those of the cue with their rollbacks.
	Observe(ctx context.Context, service release.Service, cue ObserveOptions) (Workload, error)
	// Summaries reads many services with few calls. It may leave any out.
	Summaries(ctx context.Context, services []release.Service) (map[string]Summary, error)
}

// ObserveOptions is what is known before a service is observed.
type ObserveOptions struct {
	// Deployments are those that the state follows.
	Deployments []string
	// StoppedTasks are the ids of tasks that are said to have stopped, which the platform's lists may not show yet.
	StoppedTasks []string
	// Prefetch is set where the look will probably start a release.
	Prefetch *Prefetch
}

// Prefetch lets a platform make early the reads that a start will ask for. It holds guesses: a wrong
// one may cost a call, and must change no answer.
type Prefetch struct {
	// Revision was live at the last look. It may be empty.
	Revision string
	// HistorySince is as far back as History is likely to be asked for.
	HistorySince time.Time
}

// Summaries is the little that tells whether a service has changed. Its Live has no deployments and no
// obstacle, and of its revision only the names.
type Summary interface {
	Live() release.Live
	Family(ctx context.Context, above int) (release.Family, error)
}

// Workload is a service as it was observed.
type Workload interface {
	Summary
	History(ctx context.Context, since time.Time) ([]release.Deployment, error)
	RunningDigests(ctx context.Context) (map[string]string, error)
	Preflight(ctx context.Context) (release.Preflight, error)
	Progress(ctx context.Context, deploymentID string) (release.Progress, error)
	// LastCrash tells of the latest task of a revision to have failed, of those created since a time. It is empty where none has.
	// An empty revision, as a claim has whose holder died, stands for any but the live one.
	LastCrash(ctx context.Context, revision string, since time.Time) (string, error)
	// Revision returns the zero value for one that is deleted.
	Revision(ctx context.Context, name string) (release.Revision, error)
	// Changes says how the plan's revision would differ from the live one.
	Changes(plan release.Plan) ([]diff.Change, error)

	// Register makes the revision that the plan describes, unless the release has one that will do. A
	// spare one is harmless.
	Register(ctx context.Context, plan release.Plan) (revision string, err error)
	// Start creates the plan's deployment of that revision, with one try only. The id is empty where
	// the platform gives it only later: the deployment is then found by its mark.
	Start(ctx context.Context, plan release.Plan, revision string) (deploymentID string, err error)
	// Stop rolls a deployment back, and EndBake has it finish now. One that has ended is no error.
	Stop(ctx context.Context, deploymentID string) error
	EndBake(ctx context.Context, deploymentID string) error
}

// Pruner is a Target whose platform takes only so many revisions.
type Pruner interface {
	// Prune deletes revisions of cutover's own that nothing needs.
	Prune(ctx context.Context, keep release.Retention) error
}

// Dependencies reads what the checks depend on beyond the service. What it may not read is left unknown, and is no error.
type Dependencies interface {
	Missing(ctx context.Context, dependencies []reachability.Dependency) ([]reachability.Problem, error)
	Firewall(ctx context.Context, service release.Service, at release.Placement) (reachability.Firewall, error)
}

// Notifier tells the world.
type Notifier interface {
	Channels() []string
	Send(ctx context.Context, channel string, news event.Release) error
	// RequestChecks has the hook check the current release.
	RequestChecks(ctx context.Context, service string) error
}
