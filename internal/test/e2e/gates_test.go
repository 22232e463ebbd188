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

// order sends a person's command for api to the deploy function.
func order(r *harness.Harness, command trigger.Command, accepted bool) (reply trigger.Reply) {
	r.T.Helper()
	command.Service, command.By, command.ID = cmp.Or(command.Service, "api"), cmp.Or(command.By, "operator"), cmp.Or(command.ID, rand.Text())
	payload, err := json.Marshal(command)
	r.Must(err)
	payload, err = r.Invoke(deployFunction, payload)
	r.Must(err)
	r.Must(json.Unmarshal(payload, &reply))
	if reply.Accepted != accepted {
		r.T.Errorf("%s: the reply is %+v", command.Op, reply)
	}
	return reply
}

func nothingRegistered(r *harness.Harness) {
	r.T.Helper()
	if got := r.CountCalls("RegisterTaskDefinition"); got != 0 {
		r.T.Errorf("%d revisions were registered", got)
	}
}

func TestAReleaseStartsByItselfWhenTheFreezeEnds(t *testing.T) {
	t.Parallel()
	// A Monday, 07:50 in Berlin.
	r := harness.New(t, fakeaws.Options{Start: time.Date(2027, 1, 4, 6, 50, 0, 0, time.UTC)})
	api := install(r, fixtures.Spec{}, harness.Settings+"    freeze: [{name: the weekend, from: fri 17:00, to: mon 08:00, time_zone: Europe/Berlin}]\n")
	api.Push("v2")
	r.Advance(7 * time.Minute)
	r.Logged(reason.Frozen, "the weekend", "2027-01-04T07:00:00Z")
	nothingRegistered(r)
	r.Advance(2 * time.Minute)
	r.AdvanceUntilIdle()
	api.IsLive("v2", api.B)
}

func TestEachReleaseNeedsItsOwnApproval(t *testing.T) {
	r, api := installed(t, fixtures.Spec{}, harness.Settings+"    approval: required\n")
	order(r, trigger.Command{Op: "approve"}, false)
	api.Push("v2")
	r.Sweep()
	r.Logged(reason.AwaitingApproval)
	order(r, trigger.Command{Op: "reject", Note: "not yet"}, true)
	api.Push("v3")
	r.Sweep()
	nothingRegistered(r)
	order(r, trigger.Command{Op: "approve", Subject: "what waited before"}, false)
	order(r, trigger.Command{Op: "approve"}, true)
	api.Push("v4")
	r.AdvanceUntilIdle()
	api.IsLive("v3", api.B)
	r.Outcomes("api", release.Rejected, release.Succeeded)

	ended := r.History("api")[1]
	times := []time.Time{ended.RequestedAt, ended.ClaimedAt, ended.CheckedAt, ended.ShiftedAt, ended.EndedAt.Add(2 * time.Second)}
	for i := range times[1:] {
		if times[i].IsZero() || times[i+1].Before(times[i]) || ended.ApprovedBy != "operator" || ended.Kind != release.KindPush {
			t.Fatalf("the release is %+v", ended)
		}
	}
}

func TestAHeldServiceDeploysWhenResumed(t *testing.T) {
	r, api := installed(t, fixtures.Spec{}, harness.Settings)
	order(r, trigger.Command{Op: "hold", Note: "migrating"}, true)
	api.Push("v2")
	r.Sweep()
	r.Logged(reason.Held, "operator", "migrating")
	nothingRegistered(r)
	order(r, trigger.Command{Op: "resume"}, true)
	r.AdvanceUntilIdle()
	api.IsLive("v2", api.B)
}

func TestANewerReleaseEndsTheBakeOnlyIfAsked(t *testing.T) {
	harness.UnderBothFacts(t, func(t *testing.T, r *harness.Harness) {
		api := install(r, fixtures.Spec{TerminationWait: 23 * time.Hour}, harness.Settings)
		api.Push("v2")
		r.Advance(10 * time.Second)
		api.Push("v3")
		r.Advance(10 * time.Minute)
		r.Outcomes("api")
		r.Install(harness.Settings + "    end_bake_early: true\n")
		r.Advance(10 * time.Minute)
		if got := r.Record("api"); got.Images["app"] != api.Images["v3"] {
			t.Errorf("the record is %+v, want v3", got)
		}
		// With nothing waiting, the last keeps its old tasks.
		r.Outcomes("api", release.Succeeded)
	})
}

func forwardTo(r *harness.Harness, listener string, group fixtures.TargetGroup) {
	r.T.Helper()
	_, err := elb.NewFromConfig(r.User).ModifyListener(r.T.Context(), &elb.ModifyListenerInput{
		ListenerArn: &listener, DefaultActions: []elbtypes.Action{{Type: elbtypes.ActionTypeEnumForward, TargetGroupArn: &group.ARN}},
	})
	r.Must(err)
}

func TestAListenerOnTheWrongGroupRegistersNothingUntilMended(t *testing.T) {
	r, api := installed(t, fixtures.Spec{TestListener: true}, harness.Settings)
	forwardTo(r, api.ListenerARN, api.B)
	api.Push("v2")
	r.Advance(time.Second)
	r.Logged(reason.RoutesMismatch, "production listener "+api.ListenerARN, "forwards to api-b", "are in api-a")
	r.Sweep()
	nothingRegistered(r)
	forwardTo(r, api.ListenerARN, api.A)
	r.Sweep()
	r.AdvanceUntilIdle()
	api.IsLive("v2", api.B)
}

func TestATemplateThatCannotFitIsRefusedUntilReplaced(t *testing.T) {
	r, api := installed(t, fixtures.Spec{Bridge: true}, harness.Settings)
	edit(r, api, "wrong port", 9999, templateTag)
	r.Sweep()
	r.Logged(reason.WrongContainer, "port 8080", "api:2")

	def := r.TaskDefinition("api:1").TaskDefinition
	def.ContainerDefinitions[0].PortMappings[0].HostPort = nil
	_, err := ecs.NewFromConfig(r.User).RegisterTaskDefinition(t.Context(), &ecs.RegisterTaskDefinitionInput{
		Family: def.Family, ContainerDefinitions: def.ContainerDefinitions, Memory: aws.String("512"), NetworkMode: ecstypes.NetworkModeAwsvpc, Tags: []ecstypes.Tag{templateTag},
	})
	r.Must(err)
	r.Sweep()
	r.Logged(reason.WrongNetworkMode, "awsvpc", "instance")
	nothingRegistered(r)
}

func TestATemplateWaitsWhileTheLiveImageIsGoneFromECR(t *testing.T) {
	r, api := installed(t, fixtures.Spec{}, harness.Settings)
	_, err := ecr.NewFromConfig(r.User).BatchDeleteImage(t.Context(), &ecr.BatchDeleteImageInput{RepositoryName: &api.Name, ImageIds: []ecrtypes.ImageIdentifier{{ImageDigest: new(api.Digest("v1"))}}})
	r.Must(err)
	edit(r, api, "one", 8080, templateTag)
	r.Sweep()
	r.Logged(reason.ImageGone, api.Digest("v1"))
	nothingRegistered(r)
	api.Push("v2")
	r.AdvanceUntilIdle()
	api.IsLive("v2", api.B)
	liveEdit(t, r, "one")
}

func TestHistoryKeepsWhatARollbackNeedsAndLetsTheRestExpire(t *testing.T) {
	r, api := installed(t, fixtures.Spec{}, "history_days: 7\n"+harness.Settings)
	for _, version := range []string{"v2", "v3", "v4", "v5", "v6", "v7"} {
		api.Push(version)
		r.AdvanceUntilIdle()
	}
	for i, ended := range r.History("api") {
		want := time.Time{}
		if i == 0 {
			want = ended.EndedAt.AddDate(0, 0, 7)
		}
		if !ended.ExpiresAt.Equal(want) {
			t.Errorf("release %d expires at %s, want %s", ended.Number, ended.ExpiresAt, want)
		}
	}
}
