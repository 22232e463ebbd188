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

// fixture fakes the platform and the clock, and uses the real store. A concurrent writer runs from inside Snapshot, so each
// interleaving is exact.
type fixture struct {
	*testing.T
	*recorder.Recorder
	sim  *fakeaws.Sim
	db   *dynamodb.Client
	now  time.Time
	live routing.Snapshot
	// duringSnapshot runs once, after the next Snapshot has read its data and before it returns.
	duringSnapshot func() error
}

func newFixture(t *testing.T) *fixture {
	cloud, err := fakeaws.Start(fakeaws.Options{InMemory: true})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(cloud.Close)
	f := &fixture{T: t, sim: cloud, db: dynamodb.NewFromConfig(cloud.AWSConfig("test")), now: time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)}
	f.Recorder = &recorder.Recorder{
		Config: &config.Config{Services: map[string]config.Service{"api": api}},
		Store:  store.New(cloud.AWSConfig("record"), table), Platform: f, Clock: f, Log: slog.New(slog.DiscardHandler),
	}
	_, err = f.db.CreateTable(t.Context(), &dynamodb.CreateTableInput{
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
	f.must(err)
	return f
}

func (f *fixture) must(err error) {
	f.Helper()
	if err != nil {
		f.Fatal(err)
	}
}

func (f *fixture) Now() time.Time                             { return f.now }
func (f *fixture) Sleep(context.Context, time.Duration) error { return nil }

func (f *fixture) Snapshot(context.Context, config.Service) (routing.Snapshot, error) {
	read, duringSnapshot := f.live, f.duringSnapshot
	if f.duringSnapshot = nil; duringSnapshot != nil {
		return read, duringSnapshot()
	}
	return read, nil
}

func (f *fixture) SnapshotAll(ctx context.Context, _ []config.Service) (map[string]routing.Snapshot, error) {
	snapshot, err := f.Snapshot(ctx, api)
	return map[string]routing.Snapshot{"api": snapshot}, err
}

func liveOn(group string) routing.Snapshot {
	return routing.Snapshot{
		Exists: true, ServiceGroupARN: group, Pair: []string{"a", "b"},
		TaskSets:   []routing.TaskSet{{GroupARN: group, Primary: true, DeploymentID: "d-" + group}},
		Production: []record.Forward{{TargetGroups: []record.TargetGroup{{ARN: group, Weight: 1}}}},
	}
}

func (f *fixture) refresh() error {
	_, err := f.Refresh(f.Context(), api)
	return err
}

func (f *fixture) sweep() error { return f.Handle(f.Context(), trigger.Sweep{}) }

func (f *fixture) stored() record.Record {
	f.Helper()
	r, _, err := f.Store.ReadRecord(f.Context(), "api")
	if r == nil {
		f.Fatalf("no record: %v", err)
	}
	return *r
}

func TestAnOlderObservationNeverOverwritesANewer(t *testing.T) {
	ways := map[string]func(*fixture) error{"event": (*fixture).refresh, "sweep": (*fixture).sweep}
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
					f := newFixture(t)
					if c.before != "" {
						f.live = liveOn(c.before)
						f.must(f.refresh())
					}
					f.live = liveOn("a")
					f.duringSnapshot = func() error { f.live = liveOn("b"); return newer(f) }
					f.must(older(f))
					// If the older observation had been stored even for a moment, the version would have risen.
					if got := f.stored(); got.ActiveTargetGroupARN != "b" || got.Version != c.version {
						t.Errorf("active = %s at version %d, want b at %d", got.ActiveTargetGroupARN, got.Version, c.version)
					}
				})
			}
		}
	}
}

func TestAWriterMakesUpForARivalThatDied(t *testing.T) {
	f := newFixture(t)
	f.live = liveOn("a")
	f.must(f.refresh())
	f.live = liveOn("b")
	f.duringSnapshot = func() error { _, err := f.Store.SetFencingToken(t.Context(), "api", "dead"); return err }
	f.must(f.refresh())
	if got := f.stored().ActiveTargetGroupARN; got != "b" {
		t.Errorf("active = %s, want b", got)
	}
}

func TestAFailedReadingLeavesTheRecord(t *testing.T) {
	f := newFixture(t)
	f.live = liveOn("a")
	f.must(f.refresh())
	before, readErr := f.stored(), errors.New("throttled")
	f.live, f.duringSnapshot = routing.Snapshot{}, func() error { return readErr }
	if err := f.refresh(); !errors.Is(err, readErr) {
		t.Errorf("error = %v, want the reading's", err)
	}
	if diff := cmp.Diff(before, f.stored()); diff != "" {
		t.Errorf("the record changed:\n%s", diff)
	}
}

func TestOnlyAMismatchSeenTwiceIsRecorded(t *testing.T) {
	f := newFixture(t)
	torn := liveOn("a")
	torn.Production = liveOn("b").Production
	f.live, f.duringSnapshot = torn, func() error { f.live = liveOn("b"); return nil }
	f.must(f.refresh())
	if got := f.stored().Status; got != record.Steady {
		t.Errorf("after one torn reading, status = %s", got)
	}
	f.live = torn
	f.must(f.refresh())
	if got := f.stored().Status; got != record.Mismatch {
		t.Errorf("after two, status = %s", got)
	}
}

func TestVersionAndTimeMoveOnlyWithAChange(t *testing.T) {
	f := newFixture(t)
	redeployed := liveOn("a")
	redeployed.TaskSets[0].DeploymentID = "d-again"
	start := f.now
	for i, step := range []struct {
		live    routing.Snapshot
		version int64
		updated int
	}{{liveOn("a"), 1, 0}, {liveOn("a"), 1, 0}, {redeployed, 1, 2}, {liveOn("b"), 2, 3}, {routing.Snapshot{}, 3, 4}} {
		f.live, f.now = step.live, start.Add(time.Duration(i)*time.Hour)
		f.must(f.sweep())
		f.must(f.refresh())
		if got := f.stored(); got.Version != step.version || got.UpdatedAt.Sub(start) != time.Duration(step.updated)*time.Hour {
			t.Errorf("hour %d: version %d of %s, want %d of hour %d", i, got.Version, got.UpdatedAt, step.version, step.updated)
		}
	}
}

func TestAnIdleSweepOnlyReads(t *testing.T) {
	for _, live := range []routing.Snapshot{{}, liveOn("a")} {
		f := newFixture(t)
		f.live = live
		f.must(f.sweep())
		before := len(f.sim.Calls())
		f.must(f.sweep())
		if calls := f.sim.Calls()[before:]; len(calls) != 1 || calls[0].Operation != "BatchGetItem" {
			t.Errorf("calls = %+v, want one read", calls)
		}
	}
}

func (f *fixture) put(attribute string, value types.AttributeValue) {
	_, err := f.db.PutItem(f.Context(), &dynamodb.PutItemInput{TableName: new(table), Item: map[string]types.AttributeValue{
		"service": &types.AttributeValueMemberS{Value: "api"}, "entry": &types.AttributeValueMemberS{Value: "active"}, attribute: value,
	}})
	f.must(err)
}

func TestAGarbledRecordIsReplacedButANewerFormatIsNot(t *testing.T) {
	f := newFixture(t)
	f.live = liveOn("a")
	f.put("images", &types.AttributeValueMemberBOOL{Value: true})
	f.must(f.sweep())
	if got := f.stored().Status; got != record.Steady {
		t.Errorf("status = %q, want steady", got)
	}
	f.put("format", &types.AttributeValueMemberN{Value: "2"})
	if err := f.refresh(); err == nil {
		t.Error("a record of format 2 was rewritten")
	}
}

func TestWhatDoesNotApplyIsEmptyNeverMissing(t *testing.T) {
	f := newFixture(t)
	f.must(f.sweep())
	f.must(f.refresh())
	out, err := f.db.Scan(t.Context(), &dynamodb.ScanInput{TableName: new(table)})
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
