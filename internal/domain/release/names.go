package release

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/cutover/cutover/internal/domain/reason"
)

// FormerName is a name that the service had, under which its releases up to a number are stored.
type FormerName struct {
	Name   string    `json:"name"`
	UpTo   int       `json:"up_to"`
	LeftAt time.Time `json:"left_at,omitzero"`
}

// LeaseNames returns the names under which an apply may hold the service: its own, and those that it had
// so lately that an apply which began under them may still be running.
func (s State) LeaseNames(own string, now time.Time) []string {
	names := []string{own}
	for _, former := range s.Formerly {
		if now.Before(former.LeftAt.Add(LongestLease+ClaimLife)) && !slices.Contains(names, former.Name) {
			names = append(names, former.Name)
		}
	}
	return names
}

// Continues reports whether the service is the one that had this state under another name: the config says so, or
// both name the same thing at AWS.
func (s Service) Continues(name string, state State) bool {
	if state.MovedTo != "" {
		return false
	}
	return s.RenamedFrom == name && (state.Count > 0 || state.Hold != nil || !state.LookedAt.IsZero()) ||
		state.Incarnation.Name == s.address() || state.Absence != nil && state.Absence.Name == s.address()
}

// Rename moves a state to a name that cutover is not looking after yet, and returns what to leave under the old one.
// The new name's own state may have holds and history from an earlier time in the config.
func Rename(from string, old State, to string, own State, now time.Time) (moved, left State) {
	moved = old.clone()
	moved.Formerly = append(slices.Clip(old.Formerly), FormerName{from, old.Count, now})
	moved.Count, moved.Notices = max(old.Count, own.Count), max(old.Notices, own.Notices)
	holds := old.Holds()
	for _, hold := range own.Holds() {
		holds = append(holds.without(hold.By), hold)
	}
	moved.setHolds(holds)
	return moved, State{Count: old.Count, Notices: old.Notices, MovedTo: to}
}

// Unsafe says why cutover may not stop deploying the service now, or is empty: tasks may serve that nobody would
// check or roll back.
func (s State) Unsafe() string {
	switch {
	case s.Current != nil && s.Current.Unverified:
		return fmt.Sprintf("release %d has yet to pass its checks", s.Current.Number)
	case s.Order != nil && s.Order.Kind == KindRollback:
		return s.Order.Subject() + " has yet to start"
	}
	return ""
}

// Forget is for a service that leaves the config. What waited ends in the history. Should the service come back,
// under any name, it is seen for the first time, its history goes on, its holds still stand, and a template that
// was turned down stays so.
func Forget(service Service, state State, now time.Time) Decision {
	if state.LookedAt.IsZero() {
		return Decision{State: state}
	}
	d := newDraft(service, state, Observation{Now: now})
	var waited []Release
	for _, order := range state.Orders() {
		if state.Current == nil || state.Current.Number != order.Number {
			waited = append(waited, order.Release)
		}
	}
	for _, key := range slices.Sorted(maps.Keys(state.Watches)) {
		if watch := state.Watches[key]; watch.Standing == waiting {
			waited = append(waited, watch.request())
		}
	}
	t := state.Template
	if t.Waiting > t.Cleared {
		waited = append(waited, Release{Kind: KindTemplate, Template: &Template{Family: t.Family, Number: t.Waiting}})
	}
	for _, r := range waited {
		d.end(r, Skipped, reason.New(reason.UnknownService, "%s dropped, as the service left the config", r.does("was", "were")))
	}
	return Decision{Changed: true, Ended: d.Ended, State: State{
		Count: d.State.Count, Notices: state.Notices, Served: state.Served, Current: state.Current, Hold: state.Hold, LaterHolds: state.LaterHolds,
		Status: state.Status, Ending: state.Ending, Formerly: state.Formerly, Incarnation: Spell{Name: state.Incarnation.Name},
		Template: Templates{Family: t.Family, Cleared: t.Cleared, Refused: t.Refused}, Dropped: state.Dropped,
	}}
}
