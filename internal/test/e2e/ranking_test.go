package e2e

import (
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/ecr"
	"github.com/aws/aws-sdk-go-v2/service/ecr/types"

	"github.com/cutover/cutover/internal/controller/trigger"
	"github.com/cutover/cutover/internal/domain/reason"
	"github.com/cutover/cutover/internal/domain/release"
	"github.com/cutover/cutover/internal/sim/fakeaws/fixtures"
	"github.com/cutover/cutover/internal/sim/sandbox"
	"github.com/cutover/cutover/internal/test/harness"
)

const approval = "    approval: required\n"

func untag(r *harness.Harness, api *harness.Service, tag string) {
	_, err := ecr.NewFromConfig(r.User).BatchDeleteImage(r.T.Context(), &ecr.BatchDeleteImageInput{RepositoryName: &api.Name, ImageIds: []types.ImageIdentifier{{ImageTag: &tag}}})
	r.Must(err)
}

func TestEditingARangeKeepsWhatWaitsAndDeploysNothingOld(t *testing.T) {
	r, api := installed(t, fixtures.Spec{}, picking(`semver: "1.x"`)+approval)
	tagged(api.Repository, "1.1.0", "2.0.0")
	r.Sweep()
	r.Install(picking(`semver: "<3", ignore: [1.7.0]`) + approval)
	r.Sweep()
	order(r, trigger.Command{Op: "approve"}, true)
	r.AdvanceUntilIdle()
	r.Sweep()
	api.IsLive("1.1.0", api.B)
	order(r, trigger.Command{Op: "approve"}, false)
}

func TestAFixPushedWhileAHigherVersionIsFailingDeploys(t *testing.T) {
	r, api := installed(t, fixtures.Spec{}, picking(`semver: ">=1"`)+harness.Checks)
	r.DeleteRule("cutover-sweep")
	api.PushProgram("2.0.0", sandbox.BrokenShop("2.0.0"), "2.0.0")
	r.Advance(10 * time.Second)
	tagged(api.Repository, "1.1.1")
	r.AdvanceUntilIdle()
	api.IsLive("1.1.1", api.B)
}

func TestATagPutBackOrGivenAnewIsANewRequest(t *testing.T) {
	r, api := installed(t, fixtures.Spec{}, picking(`semver: ">=1"`)+approval)
	api.PushProgram("next", sandbox.Shop("next"), "11.0.0", "commit-abc")
	r.Sweep()
	r.Must(r.Retag(api.Name, api.Digest("next"), "1.1.0"))
	untag(r, api, "11.0.0")
	r.Sweep()
	order(r, trigger.Command{Op: "reject"}, true)
	untag(r, api, "1.1.0")
	r.Sweep()
	r.Must(r.Retag(api.Name, api.Digest("next"), "1.1.0"))
	r.Sweep()
	order(r, trigger.Command{Op: "approve"}, true)
	r.AdvanceUntilIdle()
	api.IsLive("next", api.B)
	r.Outcomes("api", release.Skipped, release.Rejected, release.Succeeded)
}

func TestAnImageWithTwoTagsFailsOnce(t *testing.T) {
	r, api := installed(t, fixtures.Spec{}, picking(`semver: ">=1"`)+harness.Checks)
	api.PushProgram("bad", sandbox.BrokenShop("bad"), "1.1.0", "v1.1.0")
	r.AdvanceUntilIdle()
	r.Sweep()
	r.Outcomes("api", release.Failed)
}

func TestAfterARollbackAnOldBuildCanBePromotedAsTheFix(t *testing.T) {
	r, api := installed(t, fixtures.Spec{}, picking(`semver: ">=1"`))
	for _, tag := range []string{"sha-1", "1.0.0", "1.2.0"} {
		tagged(api.Repository, tag)
		r.AdvanceUntilIdle()
	}
	order(r, trigger.Command{Op: "rollback"}, true)
	r.AdvanceUntilIdle()
	r.Must(r.Retag(api.Name, api.Digest("sha-1"), "1.0.1"))
	r.Sweep()
	r.AdvanceUntilIdle()
	api.IsLive("sha-1", api.A)
}

func TestApprovalNeverCoversAnImageThatNobodyWasToldOf(t *testing.T) {
	r, api := installed(t, fixtures.Spec{}, harness.Settings+approval)
	api.Push("v2")
	r.Sweep()
	dropEvents(r, "aws.ecr")
	api.Push("v3")
	order(r, trigger.Command{Op: "approve"}, false)
	nothingRegistered(r)
}

func TestTheOldTasksAreKeptForAReleaseThatCannotStart(t *testing.T) {
	r, api := installed(t, fixtures.Spec{TerminationWait: time.Hour}, harness.Settings+"    end_bake_early: true\n")
	api.Push("v2")
	r.Advance(2 * time.Minute)
	edit(r, api, "wrong port", 9999, templateTag)
	r.Advance(5 * time.Minute)
	r.Logged(reason.WrongContainer)
	r.Outcomes("api")
}
