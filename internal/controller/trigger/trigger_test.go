package trigger_test

import (
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/cutover/cutover/internal/controller/trigger"
	"github.com/cutover/cutover/internal/domain/reason"
)

const (
	push = `{"source": "aws.ecr", "detail-type": "ECR Image Action", "account": "111122223333", "region": "eu-west-1", "time": "2030-01-01T00:00:00Z",
		"detail": {"action-type": "PUSH", "result": "SUCCESS", "repository-name": "shop/api", "image-digest": "sha256:aa", "image-tag": "latest"}}`
	change = `{"source": "aws.codedeploy", "detail-type": "CodeDeploy Deployment State-change Notification",
		"detail": {"application": "shop", "deploymentGroup": "prod", "deploymentId": "d-1", "state": "SUCCESS"}}`
	sweep = `{"source": "aws.events", "detail-type": "Scheduled Event"}`
	call  = `{"DeploymentId": "d-1", "LifecycleEventHookExecutionId": "x"}`
)

func edit(event string, oldNew ...string) string {
	return strings.NewReplacer(oldNew...).Replace(event)
}

func TestEventsAreParsedIntoTriggers(t *testing.T) {
	undated := trigger.Push{Account: "111122223333", Region: "eu-west-1", Repository: "shop/api", Tag: "latest", Digest: "sha256:aa"}
	dated := undated
	dated.Time = time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)
	for payload, want := range map[string]trigger.Trigger{
		push:            dated,
		"\ufeff" + push: dated,
		edit(push, "Image Action", "Replication Action", "PUSH", "REPLICATE"): dated,
		edit(push, "2030-01-01", "today"):                                     undated,

		change: trigger.DeploymentChange{Application: "shop", DeploymentGroup: "prod", DeploymentID: "d-1", State: "SUCCESS"},
		sweep:  trigger.Sweep{},

		`{"source": "aws.ecs", "detail-type": "ECS Deployment State Change", "resources": ["arn:aws:ecs:eu-west-1:111122223333:service/api"]}`: trigger.ServiceChange{ServiceName: trigger.ServiceName{Service: "api"}},
		`{"lifecycleStage": "POST_SCALE_UP", "resourceArn": "arn:aws:ecs:eu-west-1:111122223333:service-deployment/shop/api/x",
			"executionDetails": {"serviceArn": "arn:aws:ecs:eu-west-1:111122223333:service/api"}}`: trigger.StageCall{ServiceName: trigger.ServiceName{Cluster: "shop", Service: "api"}, Stage: "POST_SCALE_UP", DeploymentID: "x"},
	} {
		if diff := cmp.Diff(want, trigger.Parse([]byte(payload))); diff != "" {
			t.Errorf("%s (-want +got):\n%s", payload, diff)
		}
	}
}

func TestOtherEventsAreIgnoredWithAReason(t *testing.T) {
	for code, payloads := range map[reason.Code][]string{
		reason.MalformedEvent: {
			``, `null`, `[]`, `{}`, push[:40], call, push + strings.Repeat(" ", 1<<20),
			edit(push, `"detail":`, `"other":`), edit(push, `"latest"`, `7`), edit(push, "sha256:aa", ""), edit(push, "shop/api", ""), edit(change, "prod", ""),
		},
		reason.ForeignEvent:  {edit(push, "PUSH", "DELETE"), edit(push, "SUCCESS", "FAILED"), edit(push, "aws.ecr", "mine"), edit(sweep, "aws.events", "mine")},
		reason.TagNotWatched: {edit(push, "latest", ""), edit(push, `, "image-tag": "latest"`, "")},
	} {
		for _, payload := range payloads {
			got := trigger.Parse([]byte(payload))
			if ignored, _ := got.(trigger.Ignored); ignored.Reason.Code != code {
				t.Errorf("%.400s: got %+v, want %s", payload, got, code)
			}
		}
	}
}

func TestAHookCallNeedsBothIDs(t *testing.T) {
	if got, ignored := trigger.ParseHookCall([]byte(call)); ignored != nil || got != (trigger.HookCall{DeploymentID: "d-1", ExecutionID: "x"}) {
		t.Errorf("got %+v, %v", got, ignored)
	}
	for _, payload := range []string{``, push, edit(call, "d-1", ""), edit(call, `"x"`, "null")} {
		if got, ignored := trigger.ParseHookCall([]byte(payload)); ignored == nil {
			t.Errorf("%s: got %+v, want it ignored", payload, got)
		}
	}
}

func FuzzParse(f *testing.F) {
	for _, seed := range []string{push, change, sweep, call, edit(push, "aws.ecr", strings.Repeat("é", 9000))} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, payload []byte) {
		valid := false
		switch got := trigger.Parse(payload).(type) {
		case trigger.Push:
			valid = got.Repository != "" && got.Tag != "" && got.Digest != ""
		case trigger.DeploymentChange:
			valid = got.Application != "" && got.DeploymentGroup != ""
		case trigger.Ignored:
			valid = got.Reason.NextStep() != "" && len(got.Reason.Text) < 4096
		case trigger.Sweep:
			valid = true
		}
		if !valid {
			t.Errorf("Parse = %+v", trigger.Parse(payload))
		}
		if got, ignored := trigger.ParseHookCall(payload); (ignored == nil) != (got.DeploymentID != "" && got.ExecutionID != "") {
			t.Errorf("ParseHookCall = %+v, %v", got, ignored)
		}
	})
}
