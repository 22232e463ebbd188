package registry_test

import (
	"context"
	"errors"
	"log/slog"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/cutover/cutover/internal/config"
	"github.com/cutover/cutover/internal/controller/registry"
	"github.com/cutover/cutover/internal/domain/release"
	"github.com/cutover/cutover/internal/lib/fault"
	"github.com/cutover/cutover/shared/record"
)

const openFile = "registered_services: true\nservices: {}\n"

// world is a registry with its table, its recorder and its clock in memory.
type world struct {
	*registry.Registry
	t *testing.T

	now         time.Time
	entries     config.Registry
	submissions map[string]string
	networks    map[string]string
	states      map[string]release.State
	records     map[string]bool
	// beforeChange, if set, runs once between the reads of a change and its write. onSleep runs at every pause.
	beforeChange, onSleep func()
}

func newWorld(t *testing.T, file string) *world {
	w := &world{
		t: t, now: time.Date(2030, 1, 1, 12, 0, 0, 0, time.UTC), onSleep: func() {},
		entries:     config.Registry{Services: map[string]config.Service{}, Networks: map[string]*config.Network{}},
		submissions: map[string]string{}, networks: map[string]string{}, states: map[string]release.State{}, records: map[string]bool{},
	}
	w.install(file)
	return w
}

// install starts a new registry function with this cutover.yaml.
func (w *world) install(file string) {
	cfg, err := config.Parse("cutover.yaml", []byte(file))
	w.must(err)
	log := slog.New(slog.DiscardHandler)
	w.Registry = &registry.Registry{Loader: &registry.Loader{File: cfg, Store: w, Log: log}, Store: w, Recorder: w, Clock: w, Log: log}
}

func (w *world) must(err error) {
	if w.t.Helper(); err != nil {
		w.t.Fatal(err)
	}
}

func (w *world) apply(service, keys string) error {
	w.submissions[service] = keys
	return w.SyncService(w.t.Context(), service)
}

func (w *world) refuses(err error, why string) {
	w.t.Helper()
	if _, refused := errors.AsType[registry.Refusal](err); !refused || !strings.Contains(err.Error(), why) {
		w.t.Errorf("got %v, want a refusal with %q", err, why)
	}
}

func (w *world) hasRegistered(names ...string) {
	w.t.Helper()
	if got := slices.Sorted(maps.Keys(w.entries.Services)); !slices.Equal(got, names) {
		w.t.Errorf("%v are registered, want %v", got, names)
	}
}

func (w *world) Now() time.Time { return w.now }

func (w *world) Sleep(_ context.Context, d time.Duration) error {
	w.now = w.now.Add(d)
	w.onSleep()
	return nil
}

func (w *world) RegistryVersion(context.Context) (int64, error) { return w.entries.Version, nil }

func (w *world) LoadRegistry(context.Context) (config.Registry, error) {
	r := w.entries
	r.Services, r.Networks = maps.Clone(r.Services), maps.Clone(r.Networks)
	return r, nil
}

func (w *world) LoadState(_ context.Context, service string) (release.State, int64, error) {
	return w.states[service], 0, nil
}

func submissionOf(items map[string]string, name string) *registry.Submission {
	if keys, found := items[name]; found {
		return &registry.Submission{Config: []byte(keys), Digest: "of " + keys}
	}
	return nil
}

func (w *world) Submission(_ context.Context, service string) (*registry.Submission, error) {
	return submissionOf(w.submissions, service), nil
}

func (w *world) NetworkSubmission(_ context.Context, network string) (*registry.Submission, error) {
	return submissionOf(w.networks, network), nil
}

func (w *world) Submissions(context.Context, []config.Service) (map[string]registry.Submission, error) {
	all := map[string]registry.Submission{}
	for name := range w.submissions {
		all[name] = *submissionOf(w.submissions, name)
	}
	return all, nil
}

func (w *world) ChangeRegistry(_ context.Context, change registry.Change) error {
	if meanwhile := w.beforeChange; meanwhile != nil {
		w.beforeChange = nil
		meanwhile()
	}
	if change.Version != w.entries.Version+1 {
		return fault.ErrConflict
	}
	w.entries.Version = change.Version
	for name, service := range change.Services {
		if delete(w.entries.Services, name); service != nil {
			w.entries.Services[name] = *service
		}
	}
	for name, network := range change.Networks {
		if delete(w.entries.Networks, name); network != nil {
			w.entries.Networks[name] = network
		}
	}
	for _, state := range change.States {
		w.states[state.Service] = state.Decision.State
	}
	if change.Removed != nil {
		w.entries.Removed = change.Removed
	}
	if change.Count != len(w.entries.Services) {
		w.t.Errorf("the change counts %d services, and there are %d", change.Count, len(w.entries.Services))
	}
	return nil
}

func (w *world) DeleteRecord(_ context.Context, service string) error {
	delete(w.records, service)
	return nil
}

func (w *world) Refresh(_ context.Context, service config.Service) (record.Record, error) {
	w.records[service.Name] = true
	return record.Record{}, nil
}
