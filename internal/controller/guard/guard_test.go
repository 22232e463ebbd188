package guard

import (
	"slices"
	"testing"
	"time"

	"github.com/cutover/cutover/internal/domain/reason"
	"github.com/cutover/cutover/internal/domain/release"
	"github.com/cutover/cutover/shared/record"
)

const serviceARN = "arn:aws:ecs:us-east-1:111122223333:service/shop/api"

func TestAPlanIsSettledOnlyByRoutesThatLeaveNothingOut(t *testing.T) {
	for name, c := range map[string]struct {
		routes, found, unwatched []string
		applying                 bool
	}{
		"all of them":                    {routes: []string{"b", "a"}, found: []string{"a", "b"}},
		"the caller's own data source":   {found: []string{"a"}},
		"one left out":                   {routes: []string{"a"}, found: []string{"a", "b"}, unwatched: []string{"b"}},
		"one left out, after the apply":  {routes: []string{"a"}, found: []string{"a", "b"}, unwatched: []string{"b"}, applying: true},
		"the listener for its rule":      {routes: []string{"listener"}, found: []string{"a"}, unwatched: []string{"a"}},
		"a rule that the apply replaced": {routes: []string{"new"}, found: []string{"a"}, applying: true},
		"the service":                    {routes: []string{serviceARN}, found: []string{serviceRoute}},
		"the service by an old ARN":      {routes: []string{"arn:aws:ecs:us-east-1:111122223333:service/api"}, found: []string{serviceRoute}},
		"another service":                {routes: []string{serviceARN + "2"}, found: []string{serviceRoute}, unwatched: []string{serviceRoute}},
		"a new rule and no service":      {routes: []string{"new"}, found: []string{serviceRoute}, unwatched: []string{serviceRoute}, applying: true},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			p := w.plan("p")
			if p.Routes, p.Found = c.routes, c.found; c.applying {
				w.callGuard(opApply, p)
			}
			if got := w.callGuard(opSettled, p).Unwatched; !slices.Equal(got, c.unwatched) {
				t.Errorf("%q are unwatched, want %q", got, c.unwatched)
			}
			if !c.applying {
				w.callGuard(opApply, p)
			}
			if want := len(c.unwatched) > 0; w.leased() != want {
				t.Errorf("leased is %t, want %t", w.leased(), want)
			}
		})
	}
}

func TestALeaseLastsAnHourUnlessItsApplyIsKnownToHaveEnded(t *testing.T) {
	next := func(root, run string) func(*world) {
		return func(w *world) {
			p := w.plan("next")
			p.Root, p.Run = root, run
			w.callGuard(opSettled, p)
			w.callGuard(opApply, p)
		}
	}
	for name, c := range map[string]struct {
		then   func(*world)
		leased bool
	}{
		"59 minutes pass":             {func(w *world) { w.now = w.now.Add(59 * time.Minute) }, true},
		"an hour passes":              {func(w *world) { w.now = w.now.Add(time.Hour) }, false},
		"its routes are applied":      {func(w *world) { w.callGuard(opSettled, w.plan("first")) }, false},
		"its root applies again":      {next("shop", "2"), false},
		"another root applies":        {next("blog", "2"), true},
		"another call of its own run": {next("shop", "1"), true},
		"its root only plans":         {func(w *world) { w.callGuard(opPlan, Request{Service: "api", Plan: "next", Root: "shop", Run: "2"}) }, true},
		"a person unlocks":            {func(w *world) { w.callGuard(OpUnlock, Request{Service: "api"}) }, false},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			p := w.plan("first")
			p.Root, p.Run = "shop", "1"
			w.callGuard(opApply, p)
			if c.then(w); w.leased() != c.leased {
				t.Errorf("the lease is %v at %s, want leased to be %t", w.lease, w.now, c.leased)
			}
		})
	}
}

func TestALeaseUnderAPlansNameAloneEndsOnlyWithThatPlan(t *testing.T) {
	w := newWorld(t)
	w.lease = release.Lease{"old": w.now.Add(time.Minute)}
	w.callGuard(opApply, w.plan("other"))
	if w.callGuard(opSettled, w.plan("other")); !w.leased() {
		t.Error("another apply ended the lease")
	}
	if w.callGuard(opSettled, w.plan("old")); w.leased() {
		t.Error("its own apply didn't end the lease")
	}
}

func TestAPlanThatWouldRecreateTheServiceFromStaleValuesIsRefused(t *testing.T) {
	var (
		nothing      = func(*world) {}
		deployed     = func(w *world) { w.deploy("2", "b") }
		twice        = func(w *world) { w.deploy("2", "b"); w.deploy("3", "a") }
		deleted      = func(w *world) { w.deleteService() }
		deletedSoon  = func(w *world) { w.meanwhile = w.deleteService }
		groupDeleted = func(w *world) { w.live.Status, w.live.ProductionForward = record.Incomplete, "a guess" }
		onOldGroup   = func(w *world) { w.live.Status, w.live.ActiveTargetGroupARN = record.Baking, "b" }
	)
	for name, c := range map[string]struct {
		intent       intent
		changesRoute bool
		since        []func(*world)
		want         reason.Code
	}{
		"a fresh replacement":                                                 {replacesService, false, []func(*world){nothing}, ""},
		"a replacement whose deletion came first":                             {replacesService, false, []func(*world){deleted}, ""},
		"a replacement whose deployment group was deleted first":              {replacesService, false, []func(*world){groupDeleted}, ""},
		"a stale route's change, with no group":                               {keepsService, true, []func(*world){deployed, groupDeleted}, reason.StalePlan},
		"a stale replacement":                                                 {replacesService, false, []func(*world){deployed}, reason.StalePlan},
		"a stale replacement whose deletion came first":                       {replacesService, false, []func(*world){deployed, deleted}, reason.StalePlan},
		"a replacement with a stale revision":                                 {replacesService, false, []func(*world){twice}, reason.StalePlan},
		"a replacement while the service is on the old target group":          {replacesService, false, []func(*world){onOldGroup}, reason.ApplyDuringDeployment},
		"a route's change after two releases":                                 {keepsService, true, []func(*world){twice}, ""},
		"a route's change while the service is on the old target group":       {keepsService, true, []func(*world){onOldGroup}, ""},
		"an unnamed service that stays":                                       {unknownIntent, false, []func(*world){deployed}, ""},
		"an unnamed service, freshly replaced":                                {unknownIntent, false, []func(*world){deleted}, ""},
		"an unnamed service that was deleted":                                 {unknownIntent, false, []func(*world){deployed, deleted}, reason.StalePlan},
		"an unnamed service that is deleted meanwhile":                        {unknownIntent, false, []func(*world){deployed, deletedSoon}, reason.StalePlan},
		"an unnamed service that is deleted meanwhile, with a route's change": {unknownIntent, true, []func(*world){twice, deletedSoon}, reason.StalePlan},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			p, began := w.plan("p"), w.now
			if p.ReportsKept = true; c.intent == keepsService {
				p.ServiceARN = serviceARN
			}
			if c.intent != replacesService {
				w.callGuard(opKept, p)
			}
			if c.intent != replacesService && !c.changesRoute {
				w.callGuard(opSettled, p)
			}
			for _, happen := range c.since {
				happen(w)
			}
			if got := w.callGuard(opApply, p); got.Code != c.want || !got.OK && w.leased() {
				t.Errorf("the answer is %+v and the lease %v, want the code %q", got, w.lease, c.want)
			}
			if took := w.now.Sub(began); took > 5*time.Second {
				t.Errorf("the answer took %s", took)
			}
		})
	}
}
