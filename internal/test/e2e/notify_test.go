package e2e

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/sns"

	"github.com/cutover/cutover/internal/controller/trigger"
	"github.com/cutover/cutover/internal/domain/reason"
	"github.com/cutover/cutover/internal/sim/fakeaws/fixtures"
	"github.com/cutover/cutover/internal/sim/fakeaws/gateway"
	"github.com/cutover/cutover/internal/sim/fakeaws/wire"
	"github.com/cutover/cutover/internal/test/harness"
	"github.com/cutover/cutover/shared/event"
)

const withTopic = "notify: {sns_topic: 'arn:aws:sns:us-east-1:111122223333:deploys'}\n"

func createTopic(r *harness.Harness) {
	_, err := sns.NewFromConfig(r.User).CreateTopic(r.T.Context(), &sns.CreateTopicInput{Name: aws.String("deploys")})
	r.Must(err)
}

// announced fails the test unless cutover's events have had these states, and returns them.
func announced(r *harness.Harness, want ...event.State) []event.Release {
	r.T.Helper()
	all := releaseEvents(r)
	var got []event.State
	for _, e := range all {
		got = append(got, e.State)
	}
	if !slices.Equal(got, want) {
		r.T.Fatalf("the events were %v, want %v", got, want)
	}
	return all
}

func TestEveryTurnOfAReleaseIsAnnouncedOnce(t *testing.T) {
	harness.UnderBothFacts(t, func(t *testing.T, r *harness.Harness) {
		createTopic(r)
		api := install(r, fixtures.Spec{}, withTopic+harness.Settings+harness.Checks+"    approval: required\n")
		for _, push := range []func(string){api.Push, api.PushBroken} {
			push("next")
			r.Sweep()
			r.Sweep()
			order(r, trigger.Command{Op: "approve"}, true)
			r.AdvanceUntilIdle()
		}
		events := announced(r, event.AwaitingApproval, event.Started, event.Succeeded, event.AwaitingApproval, event.Started, event.Failed, event.RolledBack)
		failed := events[5]
		if failed.Service != "api" || failed.Release != 2 || failed.Code != "check_failed" || failed.Images[0].Digest != api.Digest("next") || !strings.Contains(failed.ConsoleURL, "/deployments/"+failed.DeploymentID) {
			t.Errorf("the failure's event is %+v", failed)
		}
		r.Cloud.Lock()
		defer r.Cloud.Unlock()
		if got := r.SNS.Messages; len(got) != 7 || got[5].Subject != "api failed (cutover)" || !strings.Contains(got[5].Message, "no such table") || !strings.Contains(got[5].Message, failed.ConsoleURL) {
			t.Errorf("the messages are %+v", got)
		}
	})
}

func TestAFailingNotificationNeitherBlocksNorRepeatsAndComesLater(t *testing.T) {
	r, api := installed(t, fixtures.Spec{}, withTopic+harness.Settings)
	r.ExpectErrors()
	api.Push("v2")
	r.AdvanceUntilIdle()
	r.Sweep()
	r.Logged(reason.NotNotified, "deploys")
	api.IsLive("v2", api.B)

	createTopic(r)
	r.Sweep()
	r.Sweep()
	announced(r, event.Started, event.Succeeded)
	deployments := r.Deployments()
	r.Cloud.Lock()
	defer r.Cloud.Unlock()
	if len(r.SNS.Messages) != 2 || deployments != 1 {
		t.Errorf("%d messages and %d deployments, want 2 and 1", len(r.SNS.Messages), deployments)
	}
}

func TestAReleaseThatNeedsAPersonIsAnnouncedAsStuckOnce(t *testing.T) {
	r, api := installed(t, fixtures.Spec{}, harness.Settings)
	breakCalls(r, "RegisterTaskDefinition", gateway.Fault{Refuse: wire.Errorf("AccessDeniedException", "not authorized to perform: iam:PassRole")})
	api.Push("v2")
	r.Advance(10 * time.Minute)
	announced(r)
	r.Advance(time.Hour)
	if stuck := announced(r, event.Stuck)[0]; stuck.Code != "start_refused" || !strings.Contains(stuck.Next, "roles") {
		t.Errorf("the event is %+v", stuck)
	}
}

func releaseEvents(r *harness.Harness) (all []event.Release) {
	for _, e := range r.Events() {
		if e.Source == event.Source && e.DetailType == event.DetailType {
			var detail event.Release
			r.Must(json.Unmarshal(e.Detail, &detail))
			all = append(all, detail)
		}
	}
	return all
}
