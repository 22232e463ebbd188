package recorder_test

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/dynamodb"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb/types"
	"github.com/google/go-cmp/cmp"

	"github.com/cutover/cutover/internal/aws/store"
	"github.com/cutover/cutover/internal/config"
	"github.com/cutover/cutover/internal/controller/recorder"
	"github.com/cutover/cutover/internal/controller/trigger"
	"github.com/cutover/cutover/internal/domain/routing"
	"github.com/cutover/cutover/internal/sim/fakeaws"
	"github.com/cutover/cutover/shared/record"
)

const table = "cutover"

var api = config.Service{Name: "api"}

// scene is the platform and the clock, around the real store. A rival runs from inside Snapshot,
// so each interleaving is exact.
type scene struct {
	*testing.T
	*recorder.Recorder
	sim  *fakeaws.Sim
	db   *dynamodb.Client
	now  time.Time
	live routing.Snapshot
	// meanwhile runs once, between the next reading and its return.
	meanwhile func() error
}

func newScene(t *testing.T) *scene {
	cloud, err := fakeaws.Start(fakeaws.Options{InMemory: true})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(cloud.Close)
	s := &scene{T: t, sim: cloud, db: dynamodb.NewFromConfig(cloud.AWSConfig("test")), now: time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)}
	s.Recorder = &recorder.Recorder{
		Config: &config.Config{Services: map[string]config.Service{"api": api}},
		Store:  store.New(cloud.AWSConfig("record"), table), Platform: s, Clock: s, Log: slog.New(slog.DiscardHandler),
	}
	_, err = s.db.CreateTable(t.Context(), &dynamodb.CreateTableInput{
		TableName: new(table), BillingMode: types.BillingModePayPerRequest,
		KeySchema: []types.KeySchemaElement{
			{AttributeName: new("service"), KeyType: types.KeyTypeHash},
			{AttributeName: new("entry"), KeyType: types.KeyTypeRange},
		},
		AttributeDefinitions: []types.AttributeDefinition{
			{AttributeName: new("service"), AttributeType: types.ScalarAttributeTypeS},
			{AttributeName: new("entry"), AttributeType: types.ScalarAttributeTypeS},
		},
	})
	s.must(err)
	return s
}

func (s *scene) must(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

func (s *scene) Now() time.Time                             { return s.now }
func (s *scene) Sleep(context.Context, time.Duration) error { return nil }

func (s *scene) Snapshot(context.Context, config.Service) (routing.Snapshot, error) {
	read, meanwhile := s.live, s.meanwhile
	if s.meanwhile = nil; meanwhile != nil {
		return read, meanwhile()
	}
	return read, nil
}

func (s *scene) SnapshotAll(ctx context.Context, _ []config.Service) (map[string]routing.Snapshot, error) {
	snapshot, err := s.Snapshot(ctx, api)
	return map[string]routing.Snapshot{"api": snapshot}, err
}

func on(group string) routing.Snapshot {
	return routing.Snapshot{
		Exists: true, ServiceGroupARN: group, Pair: []string{"a", "b"},
		TaskSets:   []routing.TaskSet{{GroupARN: group, Primary: true, DeploymentID: "d-" + group}},
		Production: []record.Forward{{TargetGroups: []record.TargetGroup{{ARN: group, Weight: 1}}}},
	}
}

func (s *scene) refresh() error {
	_, err := s.Refresh(s.Context(), api)
	return err
}

func (s *scene) sweep() error { return s.Handle(s.Context(), trigger.Sweep{}) }

func (s *scene) stored() record.Record {
	s.Helper()
	r, _, err := s.Store.ReadRecord(s.Context(), "api")
	if r == nil {
		s.Fatalf("no record: %v", err)
	}
	return *r
}

func TestAnOlderObservationNeverOverwritesANewer(t *testing.T) {
	ways := map[string]func(*scene) error{"event": (*scene).refresh, "sweep": (*scene).sweep}
	for start, c := range map[string]struct {
		before  string
		version int64
	}{
		"no record yet":                   {"", 1},
		"the newer finds a change":        {"a", 2},
		"the newer finds nothing changed": {"b", 1},
	} {
		for olderWay, older := range ways {
			for newerWay, newer := range ways {
				t.Run(fmt.Sprintf("%s/%s overtaken by %s", start, olderWay, newerWay), func(t *testing.T) {
					s := newScene(t)
					if c.before != "" {
						s.live = on(c.before)
						s.must(s.refresh())
					}
					s.live = on("a")
					s.meanwhile = func() error { s.live = on("b"); return newer(s) }
					s.must(older(s))
					// Had the older landed even for a moment, the version would have risen.
					if got := s.stored(); got.ActiveTargetGroupARN != "b" || got.Version != c.version {
						t.Errorf("active = %s at version %d, want b at %d", got.ActiveTargetGroupARN, got.Version, c.version)
					}
				})
			}
		}
	}
}

func TestAWriterMakesUpForARivalThatDied(t *testing.T) {
	s := newScene(t)
	s.live = on("a")
	s.must(s.refresh())
	s.live = on("b")
	s.meanwhile = func() error { _, err := s.Store.SetFencingToken(t.Context(), "api", "dead"); return err }
	s.must(s.refresh())
	if got := s.stored().ActiveTargetGroupARN; got != "b" {
		t.Errorf("active = %s, want b", got)
	}
}

func TestAFailedReadingLeavesTheRecord(t *testing.T) {
	s := newScene(t)
	s.live = on("a")
	s.must(s.refresh())
	before, trouble := s.stored(), errors.New("throttled")
	s.live, s.meanwhile = routing.Snapshot{}, func() error { return trouble }
	if err := s.refresh(); !errors.Is(err, trouble) {
		t.Errorf("error = %v, want the reading's", err)
	}
	if diff := cmp.Diff(before, s.stored()); diff != "" {
		t.Errorf("the record changed:\n%s", diff)
	}
}

func TestOnlyAMismatchSeenTwiceIsRecorded(t *testing.T) {
	s := newScene(t)
	torn := on("a")
	torn.Production = on("b").Production
	s.live, s.meanwhile = torn, func() error { s.live = on("b"); return nil }
	s.must(s.refresh())
	if got := s.stored().Status; got != record.Steady {
		t.Errorf("after one torn reading, status = %s", got)
	}
	s.live = torn
	s.must(s.refresh())
	if got := s.stored().Status; got != record.Mismatch {
		t.Errorf("after two, status = %s", got)
	}
}

func TestVersionAndTimeMoveOnlyWithAChange(t *testing.T) {
	s := newScene(t)
	redeployed := on("a")
	redeployed.TaskSets[0].DeploymentID = "d-again"
	start := s.now
	for i, step := range []struct {
		live    routing.Snapshot
		version int64
		updated int
	}{{on("a"), 1, 0}, {on("a"), 1, 0}, {redeployed, 1, 2}, {on("b"), 2, 3}, {routing.Snapshot{}, 3, 4}} {
		s.live, s.now = step.live, start.Add(time.Duration(i)*time.Hour)
		s.must(s.sweep())
		s.must(s.refresh())
		if got := s.stored(); got.Version != step.version || got.UpdatedAt.Sub(start) != time.Duration(step.updated)*time.Hour {
			t.Errorf("hour %d: version %d of %s, want %d of hour %d", i, got.Version, got.UpdatedAt, step.version, step.updated)
		}
	}
}

func TestAnIdleSweepOnlyReads(t *testing.T) {
	for _, live := range []routing.Snapshot{{}, on("a")} {
		s := newScene(t)
		s.live = live
		s.must(s.sweep())
		before := len(s.sim.Calls())
		s.must(s.sweep())
		if calls := s.sim.Calls()[before:]; len(calls) != 1 || calls[0].Operation != "BatchGetItem" {
			t.Errorf("calls = %+v, want one read", calls)
		}
	}
}

func (s *scene) put(attribute string, value types.AttributeValue) {
	_, err := s.db.PutItem(s.Context(), &dynamodb.PutItemInput{TableName: new(table), Item: map[string]types.AttributeValue{
		"service": &types.AttributeValueMemberS{Value: "api"}, "entry": &types.AttributeValueMemberS{Value: "active"}, attribute: value,
	}})
	s.must(err)
}

func TestAGarbledRecordIsReplacedButANewerFormatIsNot(t *testing.T) {
	s := newScene(t)
	s.live = on("a")
	s.put("images", &types.AttributeValueMemberBOOL{Value: true})
	s.must(s.sweep())
	if got := s.stored().Status; got != record.Steady {
		t.Errorf("status = %q, want steady", got)
	}
	s.put("format", &types.AttributeValueMemberN{Value: "2"})
	if err := s.refresh(); err == nil {
		t.Error("a record of format 2 was rewritten")
	}
}

func TestWhatDoesNotApplyIsEmptyNeverMissing(t *testing.T) {
	s := newScene(t)
	s.must(s.sweep())
	s.must(s.refresh())
	out, err := s.db.Scan(t.Context(), &dynamodb.ScanInput{TableName: new(table)})
	if err != nil || len(out.Items) != 1 {
		t.Fatalf("scan = %+v, %v; want one item", out, err)
	}
	got := map[string]string{}
	for name, value := range out.Items[0] {
		switch v := value.(type) {
		case *types.AttributeValueMemberS:
			got[name] = "S:" + v.Value
		case *types.AttributeValueMemberN:
			got[name] = "N:" + v.Value
		case *types.AttributeValueMemberM:
			got[name] = fmt.Sprint("M:", len(v.Value))
		default:
			got[name] = fmt.Sprintf("%T", v)
		}
	}
	want := map[string]string{
		"service": "S:api", "entry": "S:active", "format": "N:1", "status": "S:absent",
		"active_target_group_arn": "S:", "active_target_group_name": "S:", "idle_target_group_arn": "S:",
		"production_forward": "S:", "test_forward": "S:", "service_target_group_arn": "S:", "task_definition_arn": "S:", "tasks_target_group_arn": "S:",
		"launch_template_version": "S:", "image_id": "S:", "template_image_id": "S:",
		"images": "M:0", "deployment_id": "S:", "updated_at": "S:2030-01-01T00:00:00Z", "version": "N:1",
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}
