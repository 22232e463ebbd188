package store_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/dynamodb/types"

	"github.com/cutover/cutover/internal/aws/store"
	"github.com/cutover/cutover/internal/domain/checkreport"
	"github.com/cutover/cutover/internal/domain/release"
	"github.com/cutover/cutover/internal/lib/fault"
	"github.com/cutover/cutover/shared/record"
)

func TestTheFirstReportOfAnEventStays(t *testing.T) {
	s, ctx := newTable(t), t.Context()
	first := checkreport.Report{DeploymentID: "d-1", Event: "BeforeAllowTraffic", At: noon, Passed: true}
	other := checkreport.Report{DeploymentID: "d-1", Event: "AfterAllowTraffic", At: noon}
	check(t, s.SaveReport(ctx, first))
	check(t, s.SaveReport(ctx, other))
	repeats := race(t, func(int) error {
		return s.SaveReport(ctx, checkreport.Report{DeploymentID: "d-1", Event: first.Event, At: noon.Add(day)})
	})
	equal(t, "repeats that gave no error", len(repeats), writers)
	for asked, want := range map[[2]string]*checkreport.Report{{"d-1", first.Event}: &first, {"d-1", other.Event}: &other, {"d-2", first.Event}: nil} {
		got, err := s.Report(ctx, asked[0], asked[1])
		check(t, err)
		equal(t, fmt.Sprint("the report of ", asked), got, want)
	}
	equal(t, "the expiry", s.expiry("report#d-1", first.Event), noon.Add(90*day))
}

func TestTheLargestReportFitsAnItem(t *testing.T) {
	s := newTable(t)
	long := strings.Repeat(`<"é`, 2000)
	results := make([]checkreport.Result, 500)
	for i := range results {
		results[i] = checkreport.Result{Task: long, Address: long, Check: long, Expected: long, Got: long}
	}
	report := checkreport.Report{DeploymentID: "d-1", Event: "BeforeAllowTraffic", At: noon}
	report.SetResults(results)
	check(t, s.SaveReport(t.Context(), report))
	got, err := s.Report(t.Context(), report.DeploymentID, report.Event)
	check(t, err)
	equal(t, "the report", got, &report)
}

func TestEachSweeperKeepsItsOwnCursor(t *testing.T) {
	s := newTable(t)
	want := map[string]string{"deploy": "", "record": ""}
	for _, move := range [][2]string{{"deploy", "api"}, {"record", "web"}, {"deploy", "jobs"}, {"record", ""}} {
		check(t, s.SaveCursor(t.Context(), move[0], move[1]))
		want[move[0]] = move[1]
		for sweeper, service := range want {
			got, err := s.LoadCursor(t.Context(), sweeper)
			check(t, err)
			equal(t, "the cursor of "+sweeper, got, service)
		}
	}
}

// reader is a way to read one of the items that filled writes.
type reader struct {
	method, partition, entry string
	read                     func(s table) error
}

func last[A any](_ A, err error) error          { return err }
func third[A, B any](_ A, _ B, err error) error { return err }

var (
	documentReaders = []reader{
		{"LoadState", "release#api", "state", func(s table) error { return third(s.LoadState(s.t.Context(), "api")) }},
		{"Release", "release#api", "release#0000000001", func(s table) error { return last(s.Release(s.t.Context(), "api", 1)) }},
		{"History", "release#api", "release#0000000001", func(s table) error { return last(s.History(s.t.Context(), "api")) }},
		{"LoadLease", "guard#api", "lease", func(s table) error { return third(s.LoadLease(s.t.Context(), "api")) }},
		{"LoadCursor", "sweep#record", "cursor", func(s table) error { return last(s.LoadCursor(s.t.Context(), "record")) }},
		{"Report", "report#d-1", "Install", func(s table) error { return last(s.Report(s.t.Context(), "d-1", "Install")) }},
	}
	recordReaders = []reader{
		{"ReadRecord", "api", "active", func(s table) error { return third(s.ReadRecord(s.t.Context(), "api")) }},
		{"SetFencingToken", "api", "active", func(s table) error { return last(s.SetFencingToken(s.t.Context(), "api", "t1")) }},
	}
)

func writeEachKind(s table) []error {
	ctx := s.t.Context()
	return []error{
		s.SaveState(ctx, "api", 0, withLastNumber(1, release.Release{Number: 1})),
		s.SaveLease(ctx, "api", 0, release.Lease{"p1": noon}),
		s.MarkSettled(ctx, "api", "p1", noon),
		s.SaveCursor(ctx, "record", "api"),
		s.SaveReport(ctx, checkreport.Report{DeploymentID: "d-1", Event: "Install", At: noon}),
		s.WriteRecord(ctx, steady("api", 1), ""),
	}
}

func filled(t *testing.T) table {
	t.Helper()
	s := newTable(t)
	check(t, errors.Join(writeEachKind(s)...))
	return s
}

func mentions(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("the error is %v, want one with %q", err, want)
	}
}

func TestANewerFormatIsRefusedWhateverItsShape(t *testing.T) {
	for _, r := range append(recordReaders, documentReaders...) {
		t.Run(r.method, func(t *testing.T) {
			s := filled(t)
			check(t, r.read(s))
			s.alter(r.partition, r.entry, "format", number(record.Format+1))
			mentions(t, r.read(s), "upgrade cutover")
			s.alter(r.partition, r.entry, "version", &types.AttributeValueMemberBOOL{Value: true})
			mentions(t, r.read(s), "upgrade cutover")
		})
	}
}

func TestAGarbledDocumentIsAnErrorThatNamesIt(t *testing.T) {
	for _, r := range documentReaders {
		t.Run(r.method, func(t *testing.T) {
			for attribute, value := range (item{"body": text(`{"count":`), "version": text("one"), "format": text("one")}) {
				s := filled(t)
				s.alter(r.partition, r.entry, attribute, value)
				mentions(t, r.read(s), r.partition+"/"+r.entry)
			}
		})
	}
}

// The hook carries on when the table can't be read, and would mistake an empty report for a failed one.
func TestAnUnreadableDocumentGivesNoValue(t *testing.T) {
	halfRight := text(`{"count": 1, "number": 1, "event": "Install", "hold": 1, "images": 1, "passed": 1}`)
	for attribute, value := range (item{"body": halfRight, "format": number(record.Format + 1)}) {
		s, ctx := filled(t), t.Context()
		for _, r := range documentReaders {
			s.alter(r.partition, r.entry, attribute, value)
		}
		report, _ := s.Report(ctx, "d-1", "Install")
		equal(t, "the report with a wrong "+attribute, report, nil)
		state, _, _ := s.LoadState(ctx, "api")
		equal(t, "the state with a wrong "+attribute, state, release.State{})
		ended, _ := s.Release(ctx, "api", 1)
		equal(t, "the release with a wrong "+attribute, ended, nil)
	}
}

func TestAnUnreadableItemDoesNotFailItsBatch(t *testing.T) {
	s, ctx := newTable(t), t.Context()
	for _, name := range []string{"api", "newer", "garbled"} {
		check(t, s.SaveState(ctx, name, 0, withLastNumber(1)))
		check(t, s.WriteRecord(ctx, steady(name, 1), ""))
	}
	s.alter("release#newer", "state", "format", number(record.Format+1))
	s.alter("newer", "active", "format", number(record.Format+1))
	s.alter("release#garbled", "state", "body", text("{"))
	s.alter("garbled", "active", "images", text("{"))

	states, err := s.LoadStates(ctx, services("api", "newer", "garbled"))
	check(t, err)
	equal(t, "the states", states, map[string]release.State{"api": {LastNumber: 1}})
	records, err := s.ReadRecords(ctx, services("api", "newer", "garbled"))
	check(t, err)
	equal(t, "the records", records, map[string]record.Record{"api": steady("api", 1), "garbled": {Service: "garbled", Version: 1}})
}

func TestAMissingTableIsNeitherEmptyNorAConflict(t *testing.T) {
	s, ctx := newTable(t), t.Context()
	s.Table = store.New(s.cfg, "misnamed")
	errs := append(writeEachKind(s), last(s.LoadStates(ctx, services("api"))), last(s.ReadRecords(ctx, services("api"))), last(s.IsSettled(ctx, "api", "p1")))
	for _, r := range append(recordReaders, documentReaders...) {
		errs = append(errs, r.read(s))
	}
	for _, err := range errs {
		mentions(t, err, "table misnamed")
		if !errors.Is(err, fault.ErrRefused) {
			t.Errorf("%v is not a refusal", err)
		}
	}
}
