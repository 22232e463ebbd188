package store_test

import (
	"time"

	"github.com/cutover/cutover/internal/domain/checkreport"
	"github.com/cutover/cutover/internal/domain/imageref"
	"github.com/cutover/cutover/internal/domain/reason"
	"github.com/cutover/cutover/internal/domain/release"
	"github.com/cutover/cutover/shared/event"
	"github.com/cutover/cutover/shared/record"
)

// This file has the Go values that testdata/format1.json must decode to. It uses the product's constants where they exist, so
// that changing a constant's value fails too.

func minute(n int) time.Time { return noon.Add(time.Duration(n) * time.Minute) }

var format1Image = release.Image{Repository: imageref.Repository{Account: "111122223333", Region: "eu-west-1", Name: "shop/api"}, Tag: "1.2.0", Digest: "sha256:bb"}

func format1Contents() contents {
	return contents{
		Records: []record.Record{format1Record("api"), format1Record("web")}, Fenced: []bool{false, true},
		State: format1State(), StateVersion: 41,
		History: []release.Release{
			{Number: 1, Kind: release.KindPush, Outcome: release.Succeeded},
			{Number: 2, Kind: release.KindTemplate, Outcome: release.Superseded},
			{Number: 3, Kind: release.KindRollback, Outcome: release.Skipped},
			format1Release(4),
			{Number: 5, Kind: release.KindPush, Outcome: release.Rejected},
		},
		Lease: release.Lease{"p1": minute(24), "p2": minute(25)}, LeaseVersion: 3, Settled: true,
		Report: &checkreport.Report{
			DeploymentID: "d-AAAAAAAAA", Event: "BeforeAllowTraffic", Service: "api", At: minute(23), Passed: true,
			Reason: reason.New(reason.ChecksPassed, "every check held"), Omitted: 9,
			Results: []checkreport.Result{{
				Task: "0a1b", Address: "127.0.0.1:8080", Check: "GET /healthz", Passed: true, NotRun: true, Skipped: true,
				Expected: "2xx", Got: "200", Tries: 2, Millis: 35,
			}},
		},
		Cursors: map[string]string{"deploy": "api", "record": "web"},
	}
}

func format1Record(service string) record.Record {
	forward := func(name string) string {
		return record.Forward{
			TargetGroups: []record.TargetGroup{{ARN: "targetgroup/" + name + "/1", Name: name, Weight: 100}},
			Stickiness:   &record.Stickiness{Enabled: true, Duration: 60},
		}.String()
	}
	return record.Record{
		Service: service, Format: 1, Status: record.Baking,
		ActiveTargetGroupARN: "targetgroup/green/1", ActiveTargetGroupName: "green", IdleTargetGroupARN: "targetgroup/blue/1",
		ProductionForward: forward("green"), TestForward: forward("blue"),
		ServiceTargetGroupARN: "targetgroup/blue/1", TaskDefinitionARN: "task-definition/api:4",
		Images: map[string]string{"app": "shop/api@sha256:bb"}, DeploymentID: "d-AAAAAAAAA", UpdatedAt: minute(22), Version: 12,
	}
}

func format1Release(number int) release.Release {
	return release.Release{
		Number: number, Kind: release.KindDeploy, Images: []release.Image{format1Image}, Base: &release.RevisionRef{Family: "api", Number: 7},
		By: "ada", Note: "mend checkout", Emergency: true, Approval: release.Approval{ApprovedBy: "grace"},
		OwnerToken: "[cutover cutover/api 4.1893499320 ordered unchecked]", Fingerprint: "0f1e2d", Revision: "api:8", DeploymentID: "d-AAAAAAAAA",
		Stopping:    new(reason.New(reason.TasksFailing, "3 new tasks exited")),
		RequestedAt: minute(1), ClaimedAt: minute(2), StartedAt: minute(3), CheckedAt: minute(4), ShiftedAt: minute(5), EndedAt: minute(6),
		ExpiresAt: minute(6).Add(90 * day),
		Outcome:   release.Failed, Reason: reason.New(reason.DeploymentFailed, "the hook objected"), Cause: reason.CheckFailed,
	}
}

func format1State() release.State {
	manual := format1Release(8)
	manual.Network = release.Network{Subnets: []string{"subnet-1"}, SecurityGroups: []string{"sg-1"}}
	return release.State{
		Watches: map[string]release.Watch{
			"shop/api semver false >=1": {
				Image: format1Image, Status: "waiting", Since: minute(7), EventSeen: true, SupersededAt: minute(8), Approval: release.Approval{ApprovedBy: "grace"},
				TagHistory: &release.TagHistory{
					Watermark: &release.TaggedDigest{Tag: "1.0.0", Digest: "sha256:00", PushedAt: minute(9)}, WatermarkAt: minute(10),
					Handled:  []release.TaggedDigest{{Tag: "1.1.0", Digest: "sha256:aa", PushedAt: minute(11)}},
					Picked:   release.TaggedDigest{Tag: "1.2.0", Digest: "sha256:bb", PushedAt: minute(12)},
					ListedAt: minute(13), DeploymentEpoch: "ecs-svc/1",
				},
			},
			"shop/api:noted":     {Status: "noted"},
			"shop/api:taken":     {Status: "taken"},
			"shop/api:shipped":   {Status: "shipped"},
			"shop/api:failed":    {Status: "failed"},
			"shop/api:overruled": {Status: "overruled"},
		},
		Templates:   release.TemplateState{Family: "api", HandledUpTo: 5, Suspect: 6, Approved: 7, Approval: release.Approval{ApprovedBy: "grace"}},
		Current:     new(format1Release(7)),
		RollingBack: new(format1Release(6)),
		RevisionHistory: []release.ServedRevision{{
			Revision: "api:4", Ref: release.RevisionRef{Family: "api", Number: 4},
			PinnedImages: map[string]string{"app": "shop/api@sha256:00"}, Release: new(format1Release(5)),
		}},
		Manual:         &release.ManualRelease{Release: manual, BaseID: "api:7", Preempts: true},
		Hold:           &release.Hold{By: "ada", Note: "stocktaking", At: minute(14)},
		OverriddenAt:   minute(15),
		CommandResults: []release.CommandResult{{ID: "c-1", Accepted: true, Release: 8, Reason: reason.New(reason.CommandDone, "ada ordered it")}},
		Outbox: []release.Notice{{Sent: []string{"eventbridge"}, Event: event.Release{
			Format: 1, ID: "cutover/api/1893500160.3", Time: minute(16), Installation: "cutover", Service: "api", State: event.Started,
			Release: 7, Kind: "deploy", Images: []event.Image{{Repository: "shop/api", Tag: "1.2.0", Digest: "sha256:bb"}}, Template: "api:7",
			By: "ada", Note: "mend checkout", Emergency: true, DeploymentID: "d-AAAAAAAAA", ConsoleURL: "https://console.example/d-AAAAAAAAA",
			Code: "deploying", Reason: "release 7 is deploying", Next: "Wait.",
		}}},
		NoticeCount:          3,
		ApprovalRequestedFor: "template api:7",
		Blocked:              &release.Blocked{Code: reason.ImageGone, Since: minute(17), Alerted: true},
		StartBackoff: &release.StartBackoff{
			Fingerprint: "3c4b5a", Revision: "api:9", Refusals: 4, NotBefore: minute(18),
			Reason: reason.New(reason.StartRefused, "the role can't be passed"),
		},
		Missing:         &release.ServiceSince{Name: "shop/api", Since: minute(19)},
		Created:         release.ServiceSince{Name: "shop/api", Since: minute(20)},
		LastNumber:      8,
		ReconciledAt:    minute(21).Add(123456789),
		DeploymentEpoch: "ecs-svc/2 d-AAAAAAAAA",
		Status:          reason.New(reason.Held, "ada put the service on hold"),
	}
}
