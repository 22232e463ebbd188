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

func createTopic(h *harness.Harness) {
	_, err := sns.NewFromConfig(h.User).CreateTopic(h.T.Context(), &sns.CreateTopicInput{Name: aws.String("deploys")})
	h.Must(err)
}

// assertEventStates fails the test unless cutover's events have had these states, and returns them.
func assertEventStates(h *harness.Harness, want ...event.State) []event.Release {
	h.T.Helper()
	all := releaseEvents(h)
	var got []event.State
	for _, e := range all {
		got = append(got, e.State)
	}
	if !slices.Equal(got, want) {
		h.T.Fatalf("the events were %v, want %v", got, want)
	}
	return all
}

func TestEveryStateChangeOfAReleaseIsAnnouncedOnce(t *testing.T) {
	harness.UnderBothFacts(t, func(t *testing.T, h *harness.Harness) {
		createTopic(h)
		api := install(h, fixtures.Spec{}, withTopic+harness.Settings+harness.Checks+"    approval: required\n")
		for _, push := range []func(string){api.Push, api.PushBroken} {
			push("next")
			h.Sweep()
			h.Sweep()
			sendCommand(h, trigger.Command{Op: "approve"}, true)
			h.AdvanceUntilIdle()
		}
		events := assertEventStates(h, event.AwaitingApproval, event.Started, event.Succeeded, event.AwaitingApproval, event.Started, event.Failed, event.RolledBack)
		failed := events[5]
		if failed.Service != "api" || failed.Release != 2 || failed.Code != "check_failed" || failed.Images[0].Digest != api.Digest("next") || !strings.Contains(failed.ConsoleURL, "/deployments/"+failed.DeploymentID) {
			t.Errorf("the failure's event is %+v", failed)
		}
		h.Cloud.Lock()
		defer h.Cloud.Unlock()
		if got := h.SNS.Messages; len(got) != 7 || got[5].Subject != "api failed (cutover)" || !strings.Contains(got[5].Message, "no such table") || !strings.Contains(got[5].Message, failed.ConsoleURL) {
			t.Errorf("the messages are %+v", got)
		}
	})
}

func TestAFailingNotificationNeitherBlocksNorRepeatsAndComesLater(t *testing.T) {
	h, api := installed(t, fixtures.Spec{}, withTopic+harness.Settings)
	h.ExpectErrors()
	api.Push("v2")
	h.AdvanceUntilIdle()
	h.Sweep()
	h.Logged(reason.NotNotified, "deploys")
	api.IsLive("v2", api.B)

	createTopic(h)
	h.Sweep()
	h.Sweep()
	assertEventStates(h, event.Started, event.Succeeded)
	deployments := h.Deployments()
	h.Cloud.Lock()
	defer h.Cloud.Unlock()
	if len(h.SNS.Messages) != 2 || deployments != 1 {
		t.Errorf("%d messages and %d deployments, want 2 and 1", len(h.SNS.Messages), deployments)
	}
}

func TestAReleaseThatNeedsAPersonIsAnnouncedAsStuckOnce(t *testing.T) {
	h, api := installed(t, fixtures.Spec{}, harness.Settings)
	breakCalls(h, "RegisterTaskDefinition", gateway.Fault{Refuse: wire.Errorf("AccessDeniedException", "not authorized to perform: iam:PassRole")})
	api.Push("v2")
	h.Advance(10 * time.Minute)
	assertEventStates(h)
	h.Advance(time.Hour)
	if stuck := assertEventStates(h, event.Stuck)[0]; stuck.Code != "start_refused" || !strings.Contains(stuck.Next, "roles") {
		t.Errorf("the event is %+v", stuck)
	}
}

func releaseEvents(h *harness.Harness) (all []event.Release) {
	for _, e := range h.Events() {
		if e.Source == event.Source && e.DetailType == event.DetailType {
			var detail event.Release
			h.Must(json.Unmarshal(e.Detail, &detail))
			all = append(all, detail)
		}
	}
	return all
}
