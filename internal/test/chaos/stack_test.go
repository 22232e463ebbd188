package chaos

import (
	"context"
	"slices"
	"strconv"
	"time"

	"github.com/cutover/cutover/internal/config"
	"github.com/cutover/cutover/internal/controller/reconcile"
	"github.com/cutover/cutover/internal/controller/trigger"
	"github.com/cutover/cutover/internal/install"
)

// stack is the installation, as CloudFormation updates it. The functions and their rights change first, and the
// roster hears of it later. If that fails, all is changed back. An invocation keeps the config that it began with.
type stack struct {
	// service is what the functions' config says now.
	service  config.Service
	updating bool
	renames  int
	// keepsObserving is set where nobody ends mode: observe once the faults have stopped.
	keepsObserving bool
}

func configOf(service config.Service) *config.Config {
	return &config.Config{Name: installation, Services: map[string]config.Service{service.Name: service}}
}

func (s *stack) observes() bool { return s.service.Mode == config.ModeObserve }

// denies reports whether a call needs a right that mode: observe has taken away.
func (w *world) denies(c *call) bool {
	if !w.observes() || c.name != callCreate && c.name != "Stop" && c.name != "EndBake" {
		return false
	}
	if c.name == callCreate {
		w.denials = append(w.denials, w.now)
	}
	return true
}

func (w *world) editConfig() {
	// A request for checks is lost with the name that it bears, which would be a second kind of fault.
	if w.updating || w.tableOnly {
		return
	}
	next := w.service
	switch kind := w.rng.IntN(4); {
	case kind == 0:
		w.keepsObserving = w.chance(.5)
		w.toggleMode()
		return
	case kind == 1 && !w.amis && len(next.Images[app].Containers) == 0:
		w.reach("containers added to a rule")
		next.Images = slices.Clone(next.Images)
		next.Images[app].Containers = containers[:sidecar]
	default:
		w.renames++
		if next.Name, next.RenamedFrom = serviceName+strconv.Itoa(w.renames), ""; w.chance(.5) {
			w.reach("renamed_from")
			next.RenamedFrom = w.service.Name
		}
	}
	w.updateStack(next)
}

// observeForGood is aimed at the moments when cutover most needs its rights.
func (w *world) observeForGood() {
	if !w.tableOnly && !w.observes() {
		w.keepsObserving = true
		w.toggleMode()
	}
}

func (w *world) toggleMode() {
	next := w.service
	if next.Mode = config.ModeObserve; w.observes() {
		next.Mode = config.ModeDeploy
	}
	if !w.updating {
		w.updateStack(next)
	}
}

func (w *world) updateStack(next config.Service) {
	old := w.service
	w.updating = true
	done := func(bool) {
		w.note("the stack is updated")
		w.updating, w.reconfigured = false, w.now
	}
	// Every update ends with the deletion of a roster: the old one, or after a rollback the new one.
	cleanUp := func(name string) { w.tellRoster("Delete", name, done) }
	var undo func()
	undo = func() {
		w.configure(old, func(ok bool) {
			if ok || w.now > giveUpAt {
				cleanUp(next.Name)
			} else {
				// A person has CloudFormation go on with its rollback.
				w.after(30*time.Second, undo)
			}
		})
	}
	if w.chance(.1) {
		// Only the functions had the config, so the roster hears of nothing but the clean-up.
		w.reach("update of the stack cancelled")
		w.giveFunctions(next)
		w.after(w.between(time.Second, 40*time.Second), func() {
			w.giveFunctions(old)
			w.after(w.between(0, 20*time.Second), func() { cleanUp(next.Name) })
		})
		return
	}
	w.configure(next, func(ok bool) {
		if ok {
			cleanUp(old.Name)
			return
		}
		if w.reach("update of the stack rolled back"); w.observes() && w.state.Current != nil {
			w.reach("mode: observe refused in mid-release")
		}
		w.after(w.between(time.Second, 20*time.Second), undo)
	})
}

func (w *world) giveFunctions(service config.Service) {
	guard := *w.guard
	guard.Config = configOf(service)
	w.service, w.guard = service, &guard
	w.reconciler = &reconcile.Reconciler{Config: guard.Config, Store: w, Registry: w, Platform: w.platform, Notifier: w, Clock: w, Log: guard.Log}
	w.note("config", service.Name, string(service.Mode), service.RenamedFrom)
}

// configure gives the functions a config, and tells the roster at once or after events have had their chance.
func (w *world) configure(service config.Service, then func(ok bool)) {
	w.giveFunctions(service)
	w.after(w.between(0, []time.Duration{time.Millisecond, 40 * time.Second}[w.rng.IntN(2)]), func() { w.tellRoster("Update", service.Name, then) })
}

func (w *world) tellRoster(request, name string, then func(ok bool)) {
	change := trigger.ServiceSetChange{RequestType: request, ServiceSet: install.ServiceSet{Services: []string{name}}}
	w.invoked++
	w.start(&invocation{name: "roster#" + strconv.Itoa(w.invoked)}, func(ctx context.Context) error {
		return w.reconciler.ChangeServiceSet(ctx, change)
	}, func(err error) { then(err == nil) })
}
