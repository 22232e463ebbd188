package e2e

import (
	"cmp"
	"crypto/rand"
	"encoding/json"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ecr"
	ecrtypes "github.com/aws/aws-sdk-go-v2/service/ecr/types"
	"github.com/aws/aws-sdk-go-v2/service/ecs"
	ecstypes "github.com/aws/aws-sdk-go-v2/service/ecs/types"
	elb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	elbtypes "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2/types"

	"github.com/cutover/cutover/internal/controller/trigger"
	"github.com/cutover/cutover/internal/domain/reason"
	"github.com/cutover/cutover/internal/domain/release"
	"github.com/cutover/cutover/internal/sim/fakeaws"
	"github.com/cutover/cutover/internal/sim/fakeaws/fixtures"
	"github.com/cutover/cutover/internal/test/harness"
)

// sendCommand sends a CLI command to the deploy function, and fails the test unless the reply's Accepted equals
// accepted. The service is api unless the command names another.
func sendCommand(h *harness.Harness, command trigger.Command, accepted bool) (reply trigger.Reply) {
	h.T.Helper()
	command.Service, command.By, command.ID = cmp.Or(command.Service, "api"), cmp.Or(command.By, "operator"), cmp.Or(command.ID, rand.Text())
	payload, err := json.Marshal(command)
	h.Must(err)
	payload, err = h.Invoke(deployFunction, payload)
	h.Must(err)
	h.Must(json.Unmarshal(payload, &reply))
	if reply.Accepted != accepted {
		h.T.Errorf("%s: the reply is %+v", command.Op, reply)
	}
	return reply
}

func assertNothingRegistered(h *harness.Harness) {
	h.T.Helper()
	if got := h.CountCalls("RegisterTaskDefinition"); got != 0 {
		h.T.Errorf("%d revisions were registered", got)
	}
}

func TestAReleaseStartsByItselfWhenTheFreezeEnds(t *testing.T) {
	t.Parallel()
	// The clock starts on a Monday at 07:50 in Berlin, ten minutes before the freeze ends.
	h := harness.New(t, fakeaws.Options{Start: time.Date(2027, 1, 4, 6, 50, 0, 0, time.UTC)})
	api := install(h, fixtures.Spec{}, harness.Settings+"    freeze: [{name: the weekend, from: fri 17:00, to: mon 08:00, time_zone: Europe/Berlin}]\n")
	api.Push("v2")
	h.Advance(7 * time.Minute)
	h.Logged(reason.Frozen, "the weekend", "2027-01-04T07:00:00Z")
	assertNothingRegistered(h)
	h.Advance(2 * time.Minute)
	h.AdvanceUntilIdle()
	api.IsLive("v2", api.B)
}

func TestEachReleaseNeedsItsOwnApproval(t *testing.T) {
	h, api := installed(t, fixtures.Spec{}, harness.Settings+"    approval: required\n")
	sendCommand(h, trigger.Command{Op: "approve"}, false)
	api.Push("v2")
	h.Sweep()
	h.Logged(reason.AwaitingApproval)
	sendCommand(h, trigger.Command{Op: "reject", Note: "not yet"}, true)
	api.Push("v3")
	h.Sweep()
	assertNothingRegistered(h)
	sendCommand(h, trigger.Command{Op: "approve", Subject: "what waited before"}, false)
	sendCommand(h, trigger.Command{Op: "approve"}, true)
	api.Push("v4")
	h.AdvanceUntilIdle()
	api.IsLive("v3", api.B)
	h.Outcomes("api", release.Rejected, release.Succeeded)

	ended := h.History("api")[1]
	times := []time.Time{ended.RequestedAt, ended.ClaimedAt, ended.CheckedAt, ended.ShiftedAt, ended.EndedAt.Add(2 * time.Second)}
	for i := range times[1:] {
		if times[i].IsZero() || times[i+1].Before(times[i]) || ended.ApprovedBy != "operator" || ended.Kind != release.KindPush {
			t.Fatalf("the release is %+v", ended)
		}
	}
}

func TestAHeldServiceDeploysWhenResumed(t *testing.T) {
	h, api := installed(t, fixtures.Spec{}, harness.Settings)
	sendCommand(h, trigger.Command{Op: "hold", Note: "migrating"}, true)
	api.Push("v2")
	h.Sweep()
	h.Logged(reason.Held, "operator", "migrating")
	assertNothingRegistered(h)
	sendCommand(h, trigger.Command{Op: "resume"}, true)
	h.AdvanceUntilIdle()
	api.IsLive("v2", api.B)
}

func TestANewerReleaseEndsTheBakeOnlyIfAsked(t *testing.T) {
	harness.UnderBothFacts(t, func(t *testing.T, h *harness.Harness) {
		api := install(h, fixtures.Spec{TerminationWait: 23 * time.Hour}, harness.Settings)
		api.Push("v2")
		h.Advance(10 * time.Second)
		api.Push("v3")
		h.Advance(10 * time.Minute)
		h.Outcomes("api")
		h.Install(harness.Settings + "    end_bake_early: true\n")
		h.Advance(10 * time.Minute)
		if got := h.Record("api"); got.Images["app"] != api.Images["v3"] {
			t.Errorf("the record is %+v, want v3", got)
		}
		// No release waits behind v3, so v3 keeps baking and only v2 is in the history.
		h.Outcomes("api", release.Succeeded)
	})
}

func forwardTo(h *harness.Harness, listener string, group fixtures.TargetGroup) {
	h.T.Helper()
	_, err := elb.NewFromConfig(h.User).ModifyListener(h.T.Context(), &elb.ModifyListenerInput{
		ListenerArn: &listener, DefaultActions: []elbtypes.Action{{Type: elbtypes.ActionTypeEnumForward, TargetGroupArn: &group.ARN}},
	})
	h.Must(err)
}

func TestAListenerOnTheWrongGroupRegistersNothingUntilFixed(t *testing.T) {
	h, api := installed(t, fixtures.Spec{TestListener: true}, harness.Settings)
	forwardTo(h, api.ListenerARN, api.B)
	api.Push("v2")
	h.Advance(time.Second)
	h.Logged(reason.RoutesMismatch, "production listener "+api.ListenerARN, "forwards to api-b", "are in api-a")
	h.Sweep()
	assertNothingRegistered(h)
	forwardTo(h, api.ListenerARN, api.A)
	h.Sweep()
	h.AdvanceUntilIdle()
	api.IsLive("v2", api.B)
}

func TestATemplateThatCannotFitIsRefusedUntilReplaced(t *testing.T) {
	h, api := installed(t, fixtures.Spec{Bridge: true}, harness.Settings)
	registerEdit(h, api, "wrong port", 9999, templateTag)
	h.Sweep()
	h.Logged(reason.WrongContainer, "port 8080", "api:2")

	def := h.TaskDefinition("api:1").TaskDefinition
	def.ContainerDefinitions[0].PortMappings[0].HostPort = nil
	_, err := ecs.NewFromConfig(h.User).RegisterTaskDefinition(t.Context(), &ecs.RegisterTaskDefinitionInput{
		Family: def.Family, ContainerDefinitions: def.ContainerDefinitions, Memory: aws.String("512"), NetworkMode: ecstypes.NetworkModeAwsvpc, Tags: []ecstypes.Tag{templateTag},
	})
	h.Must(err)
	h.Sweep()
	h.Logged(reason.WrongNetworkMode, "awsvpc", "instance")
	assertNothingRegistered(h)
}

func TestATemplateWaitsWhileTheLiveImageIsGoneFromECR(t *testing.T) {
	h, api := installed(t, fixtures.Spec{}, harness.Settings)
	_, err := ecr.NewFromConfig(h.User).BatchDeleteImage(t.Context(), &ecr.BatchDeleteImageInput{RepositoryName: &api.Name, ImageIds: []ecrtypes.ImageIdentifier{{ImageDigest: new(api.Digest("v1"))}}})
	h.Must(err)
	registerEdit(h, api, "one", 8080, templateTag)
	h.Sweep()
	h.Logged(reason.ImageGone, api.Digest("v1"))
	assertNothingRegistered(h)
	api.Push("v2")
	h.AdvanceUntilIdle()
	api.IsLive("v2", api.B)
	assertLiveEdit(t, h, "one")
}

func TestHistoryKeepsWhatARollbackNeedsAndLetsTheRestExpire(t *testing.T) {
	h, api := installed(t, fixtures.Spec{}, "history_days: 7\n"+harness.Settings)
	for _, version := range []string{"v2", "v3", "v4", "v5", "v6", "v7"} {
		api.Push(version)
		h.AdvanceUntilIdle()
	}
	for i, ended := range h.History("api") {
		want := time.Time{}
		if i == 0 {
			want = ended.EndedAt.AddDate(0, 0, 7)
		}
		if !ended.ExpiresAt.Equal(want) {
			t.Errorf("release %d expires at %s, want %s", ended.Number, ended.ExpiresAt, want)
		}
	}
}
