package store_test

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/dynamodb"
	"github.com/aws/smithy-go/middleware"

	"github.com/cutover/cutover/internal/aws/store"
	"github.com/cutover/cutover/internal/domain/release"
)

func withLastNumber(count int, ended ...release.Release) release.Decision {
	return release.Decision{State: release.State{LastNumber: count}, Ended: ended}
}

func (s table) hasState(service string, count int, version int64) {
	s.t.Helper()
	state, stored, err := s.LoadState(s.t.Context(), service)
	check(s.t, err)
	equal(s.t, "the state of "+service, state, release.State{LastNumber: count})
	equal(s.t, "its version", stored, version)
}

func (s table) hasHistory(service string, want ...release.Release) {
	s.t.Helper()
	history, err := s.History(s.t.Context(), service)
	check(s.t, err)
	equal(s.t, "the history of "+service, history, want)
}

func TestAStateIsSavedOnlyOverTheVersionThatWasLoaded(t *testing.T) {
	s, ctx := newTable(t), t.Context()
	s.hasState("api", 0, 0)
	conflicts(t, "replacing a state that isn't there", s.SaveState(ctx, "api", 1, withLastNumber(9)))
	check(t, s.SaveState(ctx, "api", 0, withLastNumber(10)))
	check(t, s.SaveState(ctx, "api", 1, withLastNumber(20)))
	for _, version := range []int64{0, 1, 3} {
		conflicts(t, fmt.Sprint("saving over version ", version), s.SaveState(ctx, "api", version, withLastNumber(9, release.Release{Number: 9})))
	}
	s.hasState("api", 20, 2)
	s.hasHistory("api")
	s.hasState("web", 0, 0)
}

func TestOneOfConcurrentDecisionsIsStoredWholeAndTheRestNotAtAll(t *testing.T) {
	s := newTable(t)
	var landed []release.Release
	for version := range int64(10) {
		own := func(writer int) int { return int(version)*writers + writer + 1 }
		winner := soleWinner(t, func(writer int) error {
			return s.SaveState(t.Context(), "api", version, withLastNumber(own(writer), release.Release{Number: own(writer)}))
		})
		s.hasState("api", own(winner), version+1)
		landed = append(landed, release.Release{Number: own(winner)})
	}
	s.hasHistory("api", landed...)
}

func TestAReleaseExpiresOnlyOnceItIsGivenATime(t *testing.T) {
	s, ctx := newTable(t), t.Context()
	served := release.Release{Number: 1, Outcome: release.Succeeded}
	failed := release.Release{Number: 2, Outcome: release.Failed, ExpiresAt: noon}
	check(t, s.SaveState(ctx, "api", 0, withLastNumber(2, served, failed)))
	equal(t, "the served one's expiry", s.expiry("release#api", "release#0000000001"), time.Time{})
	equal(t, "the failed one's expiry", s.expiry("release#api", "release#0000000002"), noon)

	served.ExpiresAt = noon.Add(day)
	next := withLastNumber(3, release.Release{Number: 3})
	next.Amended = []release.Release{served}
	conflicts(t, "a stale retirement", s.SaveState(ctx, "api", 0, next))
	equal(t, "the expiry after a stale retirement", s.expiry("release#api", "release#0000000001"), time.Time{})
	check(t, s.SaveState(ctx, "api", 1, next))
	equal(t, "the retired one's expiry", s.expiry("release#api", "release#0000000001"), noon.Add(day))
	equal(t, "the state's expiry", s.expiry("release#api", "state"), time.Time{})
	s.hasHistory("api", served, failed, release.Release{Number: 3})

	for n, want := range map[int]*release.Release{1: &served, 2: &failed, 4: nil} {
		got, err := s.Release(ctx, "api", n)
		check(t, err)
		equal(t, fmt.Sprint("release ", n), got, want)
	}
}

func TestADecisionTooLargeForATransactionStoresNothing(t *testing.T) {
	s := newTable(t)
	// The state and the condition on the lease take two of a transaction's 100 items.
	decision := claim(noon, false)
	for n := range 99 {
		decision.Ended = append(decision.Ended, release.Release{Number: n + 1})
	}
	if err := s.SaveState(t.Context(), "api", 0, decision); err == nil {
		t.Fatal("101 items went into one transaction")
	}
	s.hasState("api", 0, 0)
	s.hasHistory("api")

	decision.Ended = decision.Ended[:98]
	check(t, s.SaveState(t.Context(), "api", 0, decision))
	s.hasHistory("api", decision.Ended...)
}

func TestTheHistoryIsInOrderOfNumberAcrossPages(t *testing.T) {
	s := newTable(t)
	check(t, s.SaveState(t.Context(), "api-2", 0, withLastNumber(5, release.Release{Number: 5})))
	// Together these releases exceed the megabyte at which DynamoDB ends a page.
	var want []release.Release
	for _, n := range []int{1, 2, 9, 10, 99, 100, 1000} {
		want = append(want, release.Release{Number: n, Note: strings.Repeat("x", 200<<10)})
	}
	for version, i := range []int{3, 6, 0, 5, 2, 1, 4} {
		check(t, s.SaveState(t.Context(), "api", int64(version), withLastNumber(0, want[i])))
	}
	s.hasHistory("api", want...)

	// The embedded emulator ends a page only if the query has a limit.
	pages := 0
	s.cfg.APIOptions = append(s.cfg.APIOptions, func(stack *middleware.Stack) error {
		return stack.Initialize.Add(middleware.InitializeMiddlewareFunc("shortPages",
			func(ctx context.Context, in middleware.InitializeInput, next middleware.InitializeHandler) (middleware.InitializeOutput, middleware.Metadata, error) {
				if query, ok := in.Parameters.(*dynamodb.QueryInput); ok {
					query.Limit = new(int32(2))
					pages++
				}
				return next.HandleInitialize(ctx, in)
			}), middleware.Before)
	})
	s.Table = store.New(s.cfg, s.name)
	s.hasHistory("api", want...)
	equal(t, "pages read", pages, 4)
}

func TestStatesAreReadInBatches(t *testing.T) {
	s := newTable(t)
	var names []string
	want := map[string]release.State{}
	for i := range 205 {
		names = append(names, fmt.Sprint("service-", i))
		if i%10 == 0 {
			want[names[i]] = release.State{LastNumber: i + 1}
			check(t, s.SaveState(t.Context(), names[i], 0, withLastNumber(i+1)))
		}
	}
	check(t, s.SaveState(t.Context(), "unasked", 0, withLastNumber(1)))
	got, err := s.LoadStates(t.Context(), services(names...))
	check(t, err)
	equal(t, "the states", got, want)

	got, err = s.LoadStates(t.Context(), nil)
	check(t, err)
	equal(t, "the states of no services", got, map[string]release.State{})
}
