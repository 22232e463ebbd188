package store_test

import (
	"fmt"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/dynamodb/types"

	"github.com/cutover/cutover/shared/record"
)

func steady(service string, version int64) record.Record {
	return record.Record{
		Service: service, Format: record.Format, Status: record.Steady, ActiveTargetGroupName: "blue",
		Images: map[string]string{"app": "api:1"}, UpdatedAt: noon, Version: version,
	}
}

func (s table) hasRecord(service string, want *record.Record, wantFenced bool) {
	s.t.Helper()
	got, fenced, err := s.ReadRecord(s.t.Context(), service)
	check(s.t, err)
	equal(s.t, "the record of "+service, got, want)
	equal(s.t, "a fencing token is set", fenced, wantFenced)
}

func (s table) setsToken(service, token string, want *record.Record) {
	s.t.Helper()
	got, err := s.SetFencingToken(s.t.Context(), service, token)
	check(s.t, err)
	equal(s.t, "the record that SetFencingToken returned", got, want)
}

func TestAFencingTokenCreatesNoRecord(t *testing.T) {
	s := newTable(t)
	s.setsToken("api", "t1", nil)
	conflicts(t, "a write with that token", s.WriteRecord(t.Context(), steady("api", 1), "t1"))
	s.hasRecord("api", nil, false)
}

func TestOnlyTheLatestFencingTokenWritesAndOnlyOnce(t *testing.T) {
	s, ctx := newTable(t), t.Context()
	first, second := steady("api", 1), steady("api", 2)
	check(t, s.WriteRecord(ctx, first, ""))
	s.hasRecord("api", &first, false)
	s.setsToken("api", "older", &first)
	s.setsToken("api", "newer", &first)
	conflicts(t, "the older token", s.WriteRecord(ctx, steady("api", 9), "older"))
	conflicts(t, "creating it again", s.WriteRecord(ctx, steady("api", 9), ""))
	s.hasRecord("api", &first, true)

	check(t, s.WriteRecord(ctx, second, "newer"))
	conflicts(t, "the used token", s.WriteRecord(ctx, steady("api", 9), "newer"))
	s.hasRecord("api", &second, false)
}

func TestOnlyOneOfConcurrentRecordersWrites(t *testing.T) {
	s, ctx := newTable(t), t.Context()
	winner := soleWinner(t, func(writer int) error { return s.WriteRecord(ctx, steady("api", int64(writer)), "") })
	s.hasRecord("api", new(steady("api", int64(winner))), false)

	race(t, func(writer int) error {
		_, err := s.SetFencingToken(ctx, "api", fmt.Sprint(writer))
		return err
	})
	winner = soleWinner(t, func(writer int) error {
		return s.WriteRecord(ctx, steady("api", int64(100+writer)), fmt.Sprint(writer))
	})
	s.hasRecord("api", new(steady("api", int64(100+winner))), false)
}

func TestFencingTokensLoseNoUpdate(t *testing.T) {
	s, ctx := newTable(t), t.Context()
	check(t, s.WriteRecord(ctx, steady("api", 0), ""))
	var writes int64
	for round := range 10 {
		winners := race(t, func(writer int) error {
			token := fmt.Sprint(round, "-", writer)
			old, err := s.SetFencingToken(ctx, "api", token)
			if err != nil {
				return err
			}
			return s.WriteRecord(ctx, steady("api", old.Version+1), token)
		})
		if len(winners) == 0 {
			t.Fatal("not even the last token wrote")
		}
		writes += int64(len(winners))
	}
	s.hasRecord("api", new(steady("api", writes)), false)
}

func TestUnusedAttributesOfARecordAreStoredEmpty(t *testing.T) {
	s := newTable(t)
	check(t, s.WriteRecord(t.Context(), record.Record{Service: "api", Format: 1, Status: record.Absent, Images: map[string]string{}, UpdatedAt: noon}, ""))
	equal(t, "the item", leaves(t, s.get("api", "active")), leaves(t, item{
		"service": text("api"), "entry": text("active"), "format": number(1), "status": text("absent"),
		"active_target_group_arn": text(""), "active_target_group_name": text(""), "idle_target_group_arn": text(""),
		"production_forward": text(""), "test_forward": text(""), "service_target_group_arn": text(""), "task_definition_arn": text(""), "tasks_target_group_arn": text(""),
		"launch_template_version": text(""), "image_id": text(""), "template_image_id": text(""),
		"images": &types.AttributeValueMemberM{Value: item{}}, "deployment_id": text(""), "updated_at": text("2030-01-01T12:00:00Z"), "version": number(0),
	}))
}

func TestABatchLeavesOutFencedAndMissingRecords(t *testing.T) {
	s := newTable(t)
	for _, name := range []string{"api", "web", "fenced", "unasked"} {
		check(t, s.WriteRecord(t.Context(), steady(name, 1), ""))
	}
	s.setsToken("fenced", "t1", new(steady("fenced", 1)))
	got, err := s.ReadRecords(t.Context(), services("api", "missing", "fenced", "web"))
	check(t, err)
	equal(t, "the records", got, map[string]record.Record{"api": steady("api", 1), "web": steady("web", 1)})
}

func TestAGarbledRecordReadsAsEmptyAndCanBeReplaced(t *testing.T) {
	for attribute, version := range map[string]int64{"images": 7, "updated_at": 7, "format": 7, "version": 0} {
		t.Run(attribute, func(t *testing.T) {
			s := newTable(t)
			check(t, s.WriteRecord(t.Context(), steady("api", 7), ""))
			s.alter("api", "active", attribute, text("garbled"))
			empty := &record.Record{Service: "api", Version: version}
			// Attributes are decoded in no fixed order, so one read could keep the version by luck.
			for range 10 {
				s.hasRecord("api", empty, false)
			}
			s.setsToken("api", "t1", empty)
			check(t, s.WriteRecord(t.Context(), steady("api", 8), "t1"))
			s.hasRecord("api", new(steady("api", 8)), false)
		})
	}
}
