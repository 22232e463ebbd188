package e2e

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/cutover/cutover/internal/domain/reason"
	"github.com/cutover/cutover/internal/sim/fakeaws/fixtures"
	"github.com/cutover/cutover/internal/sim/sandbox"
	"github.com/cutover/cutover/internal/test/harness"
)

const (
	deployFunction = "cutover-deploy"
	recordFunction = "cutover-record"
	guardFunction  = "cutover-guard"
	hookFunction   = "CodeDeployHook_cutover-BeforeAllowTraffic"
)

// invoke runs a function, and returns the code that it logged last and how many calls it made.
func invoke(r *harness.Harness, function string, payload []byte) (code reason.Code, calls int) {
	r.T.Helper()
	lines, before := len(r.Log()), len(r.Calls())
	if _, err := r.Invoke(function, payload); err != nil {
		r.T.Errorf("%s failed on %.100q: %v", function, payload, err)
	}
	for _, line := range r.Log()[lines:] {
		code = sandbox.ParseLogLine(line.Text).Code
	}
	return code, len(r.Calls()) - before
}

func TestEverySampleEventIsUnderstood(t *testing.T) {
	// What deploy logs. An event that it acts on in silence has no code.
	want := map[string]reason.Code{
		"ecr-push.json":                    reason.UpToDate,
		"ecr-push-replicated.json":         reason.UpToDate,
		"ecr-push-untagged.json":           reason.TagNotWatched,
		"ecr-push-other-tag.json":          reason.TagNotWatched,
		"ecr-push-signature.json":          reason.TagNotWatched,
		"ecr-push-unknown-repository.json": reason.UnknownService,
		"ecr-delete.json":                  reason.ForeignEvent,
		"deployment-success.json":          "",
		"deployment-failure.json":          "",
		"deployment-unknown-group.json":    reason.UnknownService,
		"sweep.json":                       "",
		"guard-refresh.json":               reason.MalformedEvent,
		"hook.json":                        reason.MalformedEvent,
		"ecs-deployment-completed.json":    "",
		"ecs-task-running.json":            "",
		"ecs-task-stopped.json":            "",
		"ami-available.json":               reason.ServiceAbsent,
		"refresh-succeeded.json":           "",
		"instance-launch.json":             reason.ForeignEvent,
		"checks-delayed.json":              "",
		"checks-ended.json":                "",
		"checks-wanted.json":               reason.ForeignEvent,
		"ecs-hook-before-traffic.json":     reason.ForeignEvent,
		"ecs-hook-rollback.json":           reason.ForeignEvent,
	}
	// What the hook logs, of the samples that are for it. To the first it answers that it isn't ready.
	hooked := map[string]reason.Code{"ecs-hook-before-traffic.json": "", "ecs-hook-rollback.json": reason.RollbackLetBy, "checks-wanted.json": reason.ForeignEvent, "instance-launch.json": ""}
	r, _ := installed(t, fixtures.Spec{}, harness.Settings+"  worker: {ecs: {cluster: shop}}\n  web: {asg: {}, ami: {name: web-*}}\n")
	files, err := filepath.Glob("../../../events/*.json")
	r.Must(err)
	if len(files) != len(want) {
		t.Errorf("events/ has %d samples, and this test knows %d", len(files), len(want))
	}
	for _, file := range files {
		payload, err := os.ReadFile(file)
		r.Must(err)
		name := filepath.Base(file)
		code, calls := invoke(r, deployFunction, payload)
		acts := want[name] == "" || want[name] == reason.UpToDate || want[name] == reason.ServiceAbsent
		if code != want[name] || acts != (calls > 0) {
			t.Errorf("%s: deploy logged %q after %d calls, want %q", name, code, calls, want[name])
		}
		invoke(r, recordFunction, payload)
		if code, _ := invoke(r, guardFunction, payload); (code == "") != (name == "guard-refresh.json") {
			t.Errorf("%s: the guard logged %q", name, code)
		}
		if want, ok := hooked[name]; ok {
			if code, _ := invoke(r, "cutover-hook", payload); code != want {
				t.Errorf("%s: the hook logged %q, want %q", name, code, want)
			}
		} else if code, _ := invoke(r, hookFunction, payload); code != reason.MalformedEvent {
			t.Errorf("%s: the hook logged %q, though no deployment waits for it", name, code)
		}
	}
	if got := r.Deployments(); got != 0 {
		t.Errorf("the samples started %d deployments", got)
	}
}

func TestMalformedEventsGetAReasonAndChangeNothing(t *testing.T) {
	r, _ := installed(t, fixtures.Spec{}, harness.Settings)
	for _, payload := range []string{
		`null`, `{}`, `[]`, `42`, `"push"`, `{"source":7,"detail-type":[]}`,
		`{"source":"aws.ecr","detail-type":"ECR Image Action"}`,
		`{"source":"aws.ecr","detail-type":"ECR Image Action","detail":"PUSH"}`,
		`{"source":"aws.codedeploy","detail-type":"CodeDeploy Deployment State-change Notification","detail":{"application":null}}`,
		`{"source":"aws.ecs","detail-type":"ECS Deployment State Change","resources":"api"}`,
		`{"source":"aws.ecs","detail-type":"ECS Task State Change","detail":{"group":"service:api","desiredStatus":"STOPPED","taskArn":"api"}}`,
		`{"DeploymentId":"d-AAAAAAAAA"}`,
	} {
		for _, function := range []string{deployFunction, recordFunction, hookFunction, guardFunction} {
			if code, calls := invoke(r, function, []byte(payload)); code != reason.MalformedEvent || calls != 0 {
				t.Errorf("%s logged %q and made %d calls for %.80q", function, code, calls, payload)
			}
		}
	}
}
