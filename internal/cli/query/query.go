// Package query answers people's questions about an installation. It only reads.
package query

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/cutover/cutover/internal/cli/explain"
	"github.com/cutover/cutover/internal/config"
	"github.com/cutover/cutover/internal/controller/dispatch"
	"github.com/cutover/cutover/internal/controller/reconcile"
	"github.com/cutover/cutover/internal/domain/checkreport"
	"github.com/cutover/cutover/internal/domain/release"
	"github.com/cutover/cutover/internal/domain/routing"
	"github.com/cutover/cutover/internal/lib/parallel"
	"github.com/cutover/cutover/shared/record"
)

// Store is the table.
type Store interface {
	reconcile.Store
	ReadRecords(ctx context.Context, services []config.Service) (map[string]record.Record, error)
	ReadRecord(ctx context.Context, service string) (stored *record.Record, ticketed bool, err error)
	Reports(ctx context.Context, deploymentID string) ([]checkreport.Report, error)
	// Latest returns at most limit ended releases with numbers up to upTo, the newest first, from under all the service's names.
	Latest(ctx context.Context, service string, formerly []release.FormerName, upTo, limit int) ([]release.Release, error)
}

// Routes reads where a service's traffic goes.
type Routes interface {
	Snapshot(ctx context.Context, service config.Service) (routing.Snapshot, error)
}

// Reader takes the questions.
type Reader struct {
	// Reconciler is only ever asked for previews.
	Reconciler *reconcile.Reconciler
	Store      Store
	Routes     Routes
}

// ServiceState is a service as the table has it.
type ServiceState struct {
	Service config.Service
	State   release.State
	// Record is nil where there is none yet.
	Record *record.Record
}

// Services reads every service from the table alone, which the sweep keeps within a minute of AWS.
func (d Reader) Services(ctx context.Context) ([]ServiceState, error) {
	const batch = 100
	services := dispatch.All(d.Reconciler.Config)
	all := make([]ServiceState, len(services))
	err := parallel.Each(slices.Collect(slices.Chunk(services, batch)), 8, func(i int, services []config.Service) error {
		return d.readStandings(ctx, services, all[i*batch:])
	})
	return all, err
}

func (d Reader) readStandings(ctx context.Context, services []config.Service, into []ServiceState) error {
	var (
		states  map[string]release.State
		records map[string]record.Record
	)
	err := parallel.Do(
		func() (err error) { states, err = d.Store.LoadStates(ctx, services); return err },
		func() (err error) { records, err = d.Store.ReadRecords(ctx, services); return err },
	)
	if err != nil {
		return err
	}
	// A batch may leave any service out.
	return parallel.Each(services, 16, func(i int, service config.Service) (err error) {
		state, hasState := states[service.Name]
		if !hasState {
			if state, _, err = d.Store.LoadState(ctx, service.Name); err != nil {
				return err
			}
		}
		stored, hasRecord := records[service.Name]
		into[i] = ServiceState{service, state, &stored}
		if !hasRecord {
			into[i].Record, _, err = d.Store.ReadRecord(ctx, service.Name)
		}
		return err
	})
}

// Detail looks at one service in AWS itself. Its record is what would be written now, with the stored one's version and time.
func (d Reader) Detail(ctx context.Context, service config.Service) (preview reconcile.Preview, live record.Record, err error) {
	var stored *record.Record
	err = parallel.Do(
		func() (err error) { stored, _, err = d.Store.ReadRecord(ctx, service.Name); return err },
		func() (err error) { preview, err = d.Reconciler.Preview(ctx, service.Name, nil); return err },
		func() error {
			snapshot, err := d.Routes.Snapshot(ctx, service)
			live = routing.Describe(service.Name, snapshot)
			return err
		},
	)
	if stored != nil {
		live.Version, live.UpdatedAt = stored.Version, stored.UpdatedAt
	}
	return preview, live, err
}

// History is what has been done to a service, each list with the newest first.
type History struct {
	// Releases includes the one that runs, and an order that waits.
	Releases []release.Release
	// Commands holds the latest that were accepted.
	Commands []release.CommandResult

	served []release.ServedRevision
}

// VersionName writes a launch template's version by the template's name, where a release has only its
// id. It returns the id for a template that has not served lately.
func (p History) VersionName(id string) string {
	template, number, _ := strings.Cut(id, ":")
	for _, served := range p.served {
		if strings.HasPrefix(served.Revision, template+":") {
			return served.Ref.Family + ":" + number
		}
	}
	return id
}

// History reads a service's latest releases, or with a limit of zero all of them.
func (d Reader) History(ctx context.Context, service string, limit int) (History, error) {
	state, _, err := d.Store.LoadState(ctx, service)
	if err != nil {
		return History{}, err
	}
	limit = cmp.Or(limit, math.MaxInt)
	ended, err := d.Store.Latest(ctx, service, state.FormerNames, math.MaxInt, limit)
	past := pastOf(state, ended)
	past.Releases = past.Releases[:min(limit, len(past.Releases))]
	return past, err
}

// HistoryUntil reads a service's history from the newest release back, until it is enough.
func (d Reader) HistoryUntil(ctx context.Context, service string, enough func(History) bool) (past History, err error) {
	state, _, err := d.Store.LoadState(ctx, service)
	if err == nil {
		err = d.search(ctx, service, state, func(ended []release.Release) bool { past = pastOf(state, ended); return enough(past) })
	}
	return past, err
}

// Release returns one that waits, runs or has ended, or nil.
func (d Reader) Release(ctx context.Context, service string, number int) (*release.Release, error) {
	state, _, err := d.Store.LoadState(ctx, service)
	if err != nil {
		return nil, err
	}
	ended, err := d.Store.Latest(ctx, service, state.FormerNames, number, 1)
	past := pastOf(state, ended)
	if i := slices.IndexFunc(past.Releases, func(r release.Release) bool { return r.Number == number }); i >= 0 {
		return &past.Releases[i], err
	}
	return nil, err
}

func pastOf(state release.State, ended []release.Release) History {
	all := slices.Clone(ended)
	add := func(r release.Release) {
		if !slices.ContainsFunc(all, func(other release.Release) bool { return other.Number == r.Number }) {
			all = append(all, r)
		}
	}
	if state.Current != nil {
		add(*state.Current)
	}
	for _, order := range state.ManualReleases() {
		add(order.Release)
	}
	slices.SortFunc(all, func(a, b release.Release) int { return b.Number - a.Number })
	commands := slices.DeleteFunc(slices.Clone(state.CommandResults), func(a release.CommandResult) bool { return !a.Accepted })
	slices.Reverse(commands)
	return History{all, commands, state.RevisionHistory}
}

// Question asks about one of a release, a revision and an image.
type Question struct {
	Service           string
	Release, Revision int
	// Image is a tag, a digest or tag@digest, in Repository.
	Image      string
	Repository string
	// RecentOnly is for one of many looks, which reads only the latest releases.
	RecentOnly bool
}

// Answer is a question's fate, and the scene in which it was found.
type Answer struct {
	explain.Status
	Input explain.Input
	// Provisional is set where the question was hasty, and earlier releases could change the answer.
	Provisional bool
}

// Ask answers a question. It pins a tag to the image that it names, so that asking again follows that image.
func (d Reader) Ask(ctx context.Context, q *Question) (Answer, error) {
	// The image comes first: the look must not be older than the push.
	var image explain.Image
	if q.Image != "" {
		var err error
		if image, err = d.Image(ctx, q.Service, q.Repository, q.Image); err != nil {
			return Answer{}, err
		}
		if image.Found != nil {
			q.Image = image.Tag + "@" + image.Digest
		}
	}
	preview, err := d.Reconciler.Preview(ctx, q.Service, nil)
	if err != nil {
		return Answer{}, err
	}
	a := Answer{Input: explain.Input{Service: preview.Service, Observed: preview.Observed, Decision: preview.Decision}}
	switch {
	case q.Release != 0:
		err = d.settle(ctx, *q, &a, time.Time{}, func(s explain.Input) explain.Status { return explain.OfRelease(s, q.Release) })
	case q.Revision != 0:
		var revision release.Revision
		if revision, err = preview.Workload.Revision(ctx, fmt.Sprintf("%s:%d", preview.Observed.Live.Revision.Family, q.Revision)); err == nil {
			err = d.settle(ctx, *q, &a, revision.Registered, func(s explain.Input) explain.Status { return explain.OfRevision(s, q.Revision, revision) })
		}
	default:
		err = d.settle(ctx, *q, &a, firstPush(image, preview.Decision.State), func(s explain.Input) explain.Status { return explain.OfImage(s, image) })
		if err == nil && a.Stage == explain.Never && a.Release == nil && image.Found != nil && preview.Observed.Live.Exists {
			// A revision that names a tag doesn't say which image its tasks pulled.
			a.Input.Observed.RunningDigests, err = preview.Workload.RunningDigests(ctx)
			a.Status = explain.OfImage(a.Input, image)
		}
	}
	return a, err
}

// Image looks up a tag, a digest or tag@digest. The repository may be empty where the service has only one.
func (d Reader) Image(ctx context.Context, service, repository, name string) (image explain.Image, err error) {
	rule, err := release.NewService(d.Reconciler.Config, d.Reconciler.Config.Services[service]).RuleFor(repository)
	if err == nil {
		name, err = d.ExpandDigest(ctx, service, name)
	}
	if err == nil {
		image.Image, image.Found, err = d.Reconciler.Registry.Lookup(ctx, rule, name)
	}
	if image.Found != nil {
		image.Image = image.Found.Image
	}
	return image, err
}
