package codedeploy

import (
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials"

	"github.com/cutover/cutover/internal/config"
	"github.com/cutover/cutover/internal/controller/reconcile"
	"github.com/cutover/cutover/internal/domain/release"
	"github.com/cutover/cutover/internal/platform/ecstasks"
)

// cannedReplies is an HTTP client with a fixed reply for each operation. It can show a state that lasts only an instant in AWS.
type cannedReplies map[string]string

func (c cannedReplies) Do(r *http.Request) (*http.Response, error) {
	body, err := io.ReadAll(r.Body)
	_, operation, _ := strings.Cut(r.Header.Get("X-Amz-Target"), ".")
	reply, ok := c[operation+" "+string(body)]
	if !ok {
		reply = c[operation]
	}
	return &http.Response{StatusCode: http.StatusOK, Header: http.Header{}, ContentLength: int64(len(reply)), Body: io.NopCloser(strings.NewReader(reply))}, err
}

func TestAFailedDeploymentIsSeenWhileItsRollbackIsDue(t *testing.T) {
	live := observe(t, cannedReplies{
		"DescribeTaskDefinition": `{"taskDefinition": {}}`,
		"DescribeServices": `{"services": [{"status": "ACTIVE", "deploymentController": {"type": "CODE_DEPLOY"}, "taskSets": [
				{"status": "ACTIVE", "externalId": "d-NEW", "createdAt": 2},
				{"status": "PRIMARY", "externalId": "d-OLD", "createdAt": 1}]}]}`,
		`BatchGetDeployments {"deploymentIds":["d-NEW"]}`: `{"deploymentsInfo": [
				{"deploymentId": "d-NEW", "status": "Failed", "rollbackInfo": {}, "autoRollbackConfiguration": {"enabled": true}}]}`,
	})
	// The deployment is no longer running, and the state doesn't name it: it is someone else's, or its release has ended.
	if !live.HasExtraTasks || !slices.ContainsFunc(live.Deployments, func(d release.Deployment) bool { return d.RollbackDue }) {
		t.Errorf("live = %+v, want extra tasks and a rollback that is due", live)
	}
}

func TestAGroupForEC2OrLambdaIsRefusedWithWhatToDo(t *testing.T) {
	for platform, advice := range map[string]string{"Server": `write "asg" and "ami"`, "Lambda": "remove the service"} {
		live := observe(t, cannedReplies{"GetDeploymentGroup": `{"deploymentGroupInfo": {"computePlatform": "` + platform + `"}}`})
		if live.Blocker == nil || !strings.Contains(live.Blocker.Text, advice) {
			t.Errorf("%s: the blocker is %v", platform, live.Blocker)
		}
	}
}

func platformOn(replies aws.HTTPClient) *Platform {
	cfg := aws.Config{
		Region: "eu-west-1", BaseEndpoint: new("http://127.0.0.1:0"), Credentials: credentials.NewStaticCredentialsProvider("test", "test", ""),
		HTTPClient: replies,
	}
	return New(cfg, ecstasks.New(cfg))
}

func observe(t *testing.T, replies cannedReplies) release.Live {
	t.Helper()
	service := release.Service{Service: config.Service{CodeDeploy: &config.CodeDeploy{Application: "shop", DeploymentGroup: "prod"}}}
	observed, err := platformOn(replies).Observe(t.Context(), service, reconcile.ObserveOptions{})
	if err != nil {
		t.Fatal(err)
	}
	return observed.Live()
}
