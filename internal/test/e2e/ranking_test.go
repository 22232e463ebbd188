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

const approvalRequired = "    approval: required\n"

func untag(h *harness.Harness, api *harness.Service, tag string) {
	_, err := ecr.NewFromConfig(h.User).BatchDeleteImage(h.T.Context(), &ecr.BatchDeleteImageInput{RepositoryName: &api.Name, ImageIds: []types.ImageIdentifier{{ImageTag: &tag}}})
	h.Must(err)
}

func TestEditingARangeKeepsWhatWaitsAndDeploysNothingOld(t *testing.T) {
	h, api := installed(t, fixtures.Spec{}, withImageRule(`semver: "1.x"`)+approvalRequired)
	pushTagged(api.Repository, "1.1.0", "2.0.0")
	h.Sweep()
	h.Install(withImageRule(`semver: "<3", ignore: [1.7.0]`) + approvalRequired)
	h.Sweep()
	sendCommand(h, trigger.Command{Op: "approve"}, true)
	h.AdvanceUntilIdle()
	h.Sweep()
	api.IsLive("1.1.0", api.B)
	sendCommand(h, trigger.Command{Op: "approve"}, false)
}

func TestAFixPushedWhileAHigherVersionIsFailingDeploys(t *testing.T) {
	h, api := installed(t, fixtures.Spec{}, withImageRule(`semver: ">=1"`)+harness.Checks)
	h.DeleteRule("cutover-sweep")
	api.PushProgram("2.0.0", sandbox.BrokenShop("2.0.0"), "2.0.0")
	h.Advance(10 * time.Second)
	pushTagged(api.Repository, "1.1.1")
	h.AdvanceUntilIdle()
	api.IsLive("1.1.1", api.B)
}

func TestATagPutBackOrGivenAnewIsANewRequest(t *testing.T) {
	h, api := installed(t, fixtures.Spec{}, withImageRule(`semver: ">=1"`)+approvalRequired)
	api.PushProgram("next", sandbox.Shop("next"), "11.0.0", "commit-abc")
	h.Sweep()
	h.Must(h.Retag(api.Name, api.Digest("next"), "1.1.0"))
	untag(h, api, "11.0.0")
	h.Sweep()
	sendCommand(h, trigger.Command{Op: "reject"}, true)
	untag(h, api, "1.1.0")
	h.Sweep()
	h.Must(h.Retag(api.Name, api.Digest("next"), "1.1.0"))
	h.Sweep()
	sendCommand(h, trigger.Command{Op: "approve"}, true)
	h.AdvanceUntilIdle()
	api.IsLive("next", api.B)
	h.Outcomes("api", release.Skipped, release.Rejected, release.Succeeded)
}

func TestAnImageWithTwoTagsFailsOnce(t *testing.T) {
	h, api := installed(t, fixtures.Spec{}, withImageRule(`semver: ">=1"`)+harness.Checks)
	api.PushProgram("bad", sandbox.BrokenShop("bad"), "1.1.0", "v1.1.0")
	h.AdvanceUntilIdle()
	h.Sweep()
	h.Outcomes("api", release.Failed)
}

func TestAfterARollbackAnOldBuildCanBePromotedAsTheFix(t *testing.T) {
	h, api := installed(t, fixtures.Spec{}, withImageRule(`semver: ">=1"`))
	for _, tag := range []string{"sha-1", "1.0.0", "1.2.0"} {
		pushTagged(api.Repository, tag)
		h.AdvanceUntilIdle()
	}
	sendCommand(h, trigger.Command{Op: "rollback"}, true)
	h.AdvanceUntilIdle()
	h.Must(h.Retag(api.Name, api.Digest("sha-1"), "1.0.1"))
	h.Sweep()
	h.AdvanceUntilIdle()
	api.IsLive("sha-1", api.A)
}

func TestApprovalNeverCoversAnImageThatWasNeverAnnounced(t *testing.T) {
	h, api := installed(t, fixtures.Spec{}, harness.Settings+approvalRequired)
	api.Push("v2")
	h.Sweep()
	dropEvents(h, "aws.ecr")
	api.Push("v3")
	sendCommand(h, trigger.Command{Op: "approve"}, false)
	assertNothingRegistered(h)
}

func TestTheOldTasksAreKeptForAReleaseThatCannotStart(t *testing.T) {
	h, api := installed(t, fixtures.Spec{TerminationWait: time.Hour}, harness.Settings+"    end_bake_early: true\n")
	api.Push("v2")
	h.Advance(2 * time.Minute)
	registerEdit(h, api, "wrong port", 9999, templateTag)
	h.Advance(5 * time.Minute)
	h.Logged(reason.WrongContainer)
	h.Outcomes("api")
}
