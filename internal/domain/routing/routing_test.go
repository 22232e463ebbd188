package routing_test

import (
	"path"
	"reflect"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/cutover/cutover/internal/domain/routing"
	"github.com/cutover/cutover/shared/record"
)

const (
	prefix = "arn:aws:elasticloadbalancing:eu-west-1:111122223333:targetgroup/"
	a      = prefix + "a/01"
	b      = prefix + "b/02"
	other  = prefix + "other/03"
)

func group(arn string, weight int) record.TargetGroup {
	return record.TargetGroup{ARN: arn, Name: path.Base(path.Dir(arn)), Weight: weight}
}

func plain(arn string) record.Forward {
	return record.Forward{TargetGroups: []record.TargetGroup{group(arn, 1)}}
}

func split(toA, toB int) record.Forward {
	return record.Forward{TargetGroups: []record.TargetGroup{group(a, toA), group(b, toB)}}
}

// steady returns a snapshot in which v1 runs behind target group a.
func steady(production ...record.Forward) routing.Snapshot {
	return routing.Snapshot{
		Exists: true, ServiceGroupARN: a, TaskDefinitionARN: "api:1", Pair: []string{a, b}, Production: production,
		TaskSets: []routing.TaskSet{{GroupARN: a, DeploymentID: "d-1", Primary: true, Images: map[string]string{"app": "v1"}}},
	}
}

// deploying returns a snapshot in which v2 has also started, behind target group b.
func deploying(production ...record.Forward) routing.Snapshot {
	s := steady(production...)
	s.RunningDeployment = "d-2"
	s.TaskSets = append(s.TaskSets, routing.TaskSet{GroupARN: b, DeploymentID: "d-2", Images: map[string]string{"app": "v2"}})
	return s
}

func with(s routing.Snapshot, change func(*routing.Snapshot)) routing.Snapshot {
	change(&s)
	return s
}

func testedBy(s routing.Snapshot, test ...record.Forward) routing.Snapshot {
	s.HasTestListener, s.Test = true, test
	return s
}

func TestDescribe(t *testing.T) {
	promote := func(s *routing.Snapshot) { s.TaskSets[0].Primary, s.TaskSets[1].Primary = false, true }
	var none record.Forward
	for _, c := range []struct {
		name              string
		snapshot          routing.Snapshot
		status            record.Status
		active, idle      string
		production, test  record.Forward
		image, deployment string
	}{
		{"plain", steady(plain(a)), record.Steady, a, b, plain(a), none, "v1", "d-1"},
		{"weighted", steady(split(100, 0)), record.Steady, a, b, split(100, 0), none, "v1", "d-1"},
		{"other services' rules", steady(plain(other), plain(a), plain(other)), record.Steady, a, b, plain(a), none, "v1", "d-1"},
		{"several rules", steady(split(100, 0), plain(a)), record.Steady, a, b, split(100, 0), none, "v1", "d-1"},
		{"test listener", testedBy(steady(plain(a)), plain(other), split(1, 0)), record.Steady, a, b, plain(a), split(1, 0), "v1", "d-1"},

		{"before the shift", testedBy(deploying(plain(a)), plain(b)), record.Deploying, a, b, plain(a), plain(b), "v1", "d-2"},
		{"canary", deploying(split(90, 10)), record.Deploying, a, b, split(90, 10), none, "v1", "d-2"},
		{"tie", deploying(split(50, 50)), record.Deploying, a, b, split(50, 50), none, "v1", "d-2"},
		{"tie, the service on b", with(deploying(split(50, 50)), promote), record.Deploying, b, a, split(50, 50), none, "v2", "d-2"},
		{"past halfway", deploying(split(40, 60)), record.Deploying, b, a, split(40, 60), none, "v2", "d-2"},
		{"one rule still to shift", deploying(plain(a), plain(b), plain(b)), record.Deploying, b, a, plain(b), none, "v2", "d-2"},
		{"shifted", deploying(split(0, 100)), record.Baking, b, a, split(0, 100), none, "v2", "d-2"},
		{"rolling back", with(deploying(plain(a)), func(s *routing.Snapshot) { s.RunningDeployment = "d-3" }), record.Deploying, a, b, plain(a), none, "v1", "d-3"},
		{"ended, the service's fields trailing", with(with(deploying(plain(b)), promote), func(s *routing.Snapshot) { s.RunningDeployment = "" }), record.Steady, b, a, plain(b), none, "v2", "d-2"},

		{"on the empty group", steady(plain(b)), record.Mismatch, b, a, plain(b), none, "", ""},
		{"left split", steady(split(90, 10)), record.Mismatch, a, b, split(90, 10), none, "v1", "d-1"},
		{"rules count by share, not weight", steady(split(0, 100), plain(a)), record.Mismatch, a, b, plain(a), none, "v1", "d-1"},
		{"no weight at all", steady(split(0, 0)), record.Mismatch, a, b, split(0, 0), none, "v1", "d-1"},
		{"no rule of ours", steady(plain(other)), record.Mismatch, a, b, none, none, "v1", "d-1"},
		{"test listener on the idle group", testedBy(steady(plain(a)), plain(b)), record.Steady, a, b, plain(a), plain(b), "v1", "d-1"},
		{"test listener on both", testedBy(steady(plain(a)), plain(a), plain(b)), record.Mismatch, a, b, plain(a), plain(a), "v1", "d-1"},
		{"test listener gone", testedBy(steady(plain(a))), record.Mismatch, a, b, plain(a), none, "v1", "d-1"},

		{"idle group deleted", with(steady(plain(a)), func(s *routing.Snapshot) { s.Pair = []string{a} }), record.Steady, a, "", plain(a), none, "v1", "d-1"},
		{"no deployment group", with(steady(), func(s *routing.Snapshot) { s.Pair = nil }), record.Incomplete, a, "", plain(a), plain(a), "v1", "d-1"},
	} {
		t.Run(c.name, func(t *testing.T) {
			want := record.Record{
				Service: "api", Format: 1, Status: c.status, DeploymentID: c.deployment, Images: map[string]string{},
				ActiveTargetGroupARN: c.active, ActiveTargetGroupName: group(c.active, 0).Name, IdleTargetGroupARN: c.idle,
				ServiceTargetGroupARN: a, TaskDefinitionARN: "api:1", TasksTargetGroupARN: a,
			}
			for _, set := range c.snapshot.TaskSets {
				if set.Primary {
					want.TasksTargetGroupARN = set.GroupARN
				}
			}
			if c.production.TargetGroups != nil {
				want.ProductionForward = c.production.String()
			}
			if c.test.TargetGroups != nil {
				want.TestForward = c.test.String()
			}
			if c.image != "" {
				want.Images["app"] = c.image
			}
			if diff := cmp.Diff(want, routing.Describe("api", c.snapshot)); diff != "" {
				t.Errorf("(-want +got):\n%s", diff)
			}
		})
	}
}

func TestAnAbsentServiceHasAnEmptyRecord(t *testing.T) {
	got := routing.Describe("api", with(steady(plain(a)), func(s *routing.Snapshot) { s.Exists = false }))
	if diff := cmp.Diff(record.Record{Service: "api", Format: 1, Status: record.Absent, Images: map[string]string{}}, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestAForwardIsRecordedAsTheLoadBalancerReportsIt(t *testing.T) {
	forward := split(100, 0)
	forward.Stickiness = &record.Stickiness{Enabled: true, Duration: 60}
	want := `{"target_groups":[{"arn":"` + a + `","name":"a","weight":100},{"arn":"` + b + `","name":"b","weight":0}],"stickiness":{"enabled":true,"duration":60}}`
	if got := routing.Describe("api", steady(forward)).ProductionForward; got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

func TestEveryAttributeButTheBookkeepingMattersToTerraform(t *testing.T) {
	bookkeeping := map[string]bool{"Service": true, "DeploymentID": true, "UpdatedAt": true, "Version": true}
	samples := []reflect.Value{reflect.ValueOf(7), reflect.ValueOf("x"), reflect.ValueOf(map[string]string{"app": "x"}), reflect.ValueOf(time.Unix(7, 0))}
	for field := range reflect.TypeFor[record.Record]().Fields() {
		var changed record.Record
		for _, sample := range samples {
			if sample.CanConvert(field.Type) {
				reflect.ValueOf(&changed).Elem().FieldByIndex(field.Index).Set(sample.Convert(field.Type))
			}
		}
		if got := routing.SameForTerraform(record.Record{}, changed); got != bookkeeping[field.Name] {
			t.Errorf("with another %s, SameForTerraform = %t", field.Name, got)
		}
	}
}
