package chaos

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/cutover/cutover/internal/lib/fault"
)

// The calls that have fates of their own.
const (
	callSleep     = "Sleep"
	callCreate    = "Start"
	callReread    = "DescribeServiceAgain"
	callRefreshes = "DescribeRefreshes"
	callSend      = "Send "
)

// inFlight is the longest that a request to create a deployment takes to land.
const inFlight = 55 * time.Second

// openings are the calls before which it matters most that someone else may act.
var openings = []string{"Family", "Ground", "ListDeployments", "Register", callReread, callCreate, "SaveLease"}

var errLost = errors.New("the reply was lost")

// weather is how likely each fault is. It differs by history, since a storm hides what only
// shows once much has gone right.
type weather struct {
	throttle, lose, crash, slow, stall float64
	drop, double, delay, mute          float64
}

func (w *world) pickWeather() weather {
	some := func(most float64) float64 { return most * float64(w.rng.IntN(3)) / 2 }
	return weather{
		throttle: some(.03), lose: some(.03), crash: some(.02), slow: some(.1), stall: some(.02),
		drop: some(.7), double: some(.3), delay: some(.5), mute: some(.6),
	}
}

// strikes reports whether a fault happens now, and counts it.
func (w *world) strikes(situation string, p float64) bool {
	if w.now < trafficFrom || w.now >= calmFrom || !w.chance(p) {
		return false
	}
	w.reach(situation)
	return true
}

// lateBy is a delay that ends by the time that faults stop.
func (w *world) lateBy(most time.Duration) time.Duration {
	return min(w.between(0, most), calmFrom-w.now)
}

// provoke may have someone act soon, at a point that traffic at random would seldom hit. That keeps rare
// situations in reach whatever the order of calls. Its draws are its own, and shift no others.
func (w *world) provoke(p float64, within time.Duration, act func()) bool {
	if w.now < trafficFrom || w.now+within >= calmFrom || w.aim.Float64() >= p {
		return false
	}
	w.after(time.Duration(w.aim.Int64N(int64(within))), act)
	return true
}

// dispatch gives a call its fate.
func (w *world) dispatch(c *call) {
	// The few calls that start a deployment get more than their share of trouble.
	weight := 1.0
	if c.name == callCreate || c.name == "Register" {
		weight = 8
	}
	delay := w.between(5*time.Millisecond, 200*time.Millisecond)
	if w.strikes("slow call", w.weather.slow) {
		delay = w.lateBy(10 * time.Second)
	} else if c.name != callCreate && w.strikes("stall", w.weather.stall*weight) {
		delay = w.lateBy(4 * time.Minute)
	}
	if c.name == callRefreshes && strings.HasPrefix(c.from.name, "guard") && w.strikes("slow read by the guard", .3) {
		delay = w.lateBy(inFlight)
	}
	if w.ambushes > 0 && slices.Contains(openings, c.name) && w.strikes("act in the middle of a look", .08) {
		w.ambushes--
		w.after(0, w.acts[w.rng.IntN(len(w.acts))])
		delay = w.lateBy([]time.Duration{5 * time.Second, inFlight}[w.rng.IntN(2)])
	}
	switch c.name {
	case callCreate:
		w.provoke(.06, time.Millisecond, w.platform.deployByHand)
	case "Ground":
		if w.provoke(.05, time.Millisecond, w.applyRoutes) {
			delay = w.lateBy(15 * time.Second)
		}
	}
	sent := w.now
	w.after(delay, func() {
		var err error
		trouble := true
		switch {
		case c.from.crashed:
		case c.name == callSleep:
			trouble = false
		case w.meetsOutage(c):
			err = errTableDown
		case w.denies(c):
			err = fault.ErrDenied
		case w.strikes("crash before a call", w.weather.crash*weight/2):
			c.from.crashed = true
		case w.strikes("throttled call", w.weather.throttle*weight):
			err = fault.ErrThrottled
		case strings.HasPrefix(c.name, callSend) && w.strikes("failed notification", w.weather.mute):
			err = fault.ErrDenied
		case c.name == callCreate && w.strikes("start that lands late", w.weather.lose*weight):
			w.at(sent+w.between(0, inFlight), func() { _ = c.effect() })
			err = errLost
		case w.strikes("lost request", w.weather.lose*weight/2):
			err = errLost
		default:
			err = c.effect()
			switch {
			case w.strikes("crash after a call", w.weather.crash*weight/2):
				c.from.crashed = true
			case w.strikes("lost reply", w.weather.lose*weight/2):
				err = errLost
			case w.strikes("stall", w.weather.stall*weight/2):
				w.note(c.from.name, c.name, "stalls")
				w.after(w.lateBy(4*time.Minute), func() { c.reply <- err })
				return
			default:
				trouble = false
			}
		}
		if c.from.crashed {
			err = errCrashed
		}
		c.from.troubled = c.from.troubled || trouble
		if err != nil {
			w.note(c.from.name, c.name, err.Error())
		} else {
			w.note(c.from.name, c.name)
		}
		c.reply <- err
	})
}

// deliver hands an event over once, twice or never, and maybe after later ones.
func (w *world) deliver(handle func()) {
	if w.strikes("dropped event", w.weather.drop) {
		return
	}
	copies := 1
	if w.strikes("doubled event", w.weather.double) {
		copies++
	}
	for range copies {
		delay := w.between(0, 2*time.Second)
		if w.strikes("late event", w.weather.delay) {
			delay = w.lateBy(3 * time.Minute)
		}
		w.after(delay, handle)
	}
}

func (w *world) deliverToHook(answer func(context.Context) error) {
	if w.now < w.deafUntil {
		w.reach("hook that hears nothing")
		return
	}
	w.deliver(func() { w.invoke(invocation{name: "hook"}, lambdaRetries, answer, nil) })
}

// invoke runs a function, and again a minute after each failure while retries are left. It must be
// the only thing in its step that wakes an invocation.
func (w *world) invoke(inv invocation, retries int, run func(context.Context) error, succeeded func(*invocation)) {
	try := inv
	try.observes = w.observes()
	w.invoked++
	try.name += "#" + strconv.Itoa(w.invoked)
	if w.running++; w.running > 2 {
		w.reach("concurrent invocations")
	}
	w.start(&try, run, func(err error) {
		w.running--
		switch {
		case err == nil && succeeded != nil:
			succeeded(&try)
		case err != nil && retries > 0:
			w.reach("retried invocation")
			w.awaited++
			w.after(time.Minute, func() { w.awaited--; w.invoke(inv, retries-1, run, succeeded) })
		}
	})
}
