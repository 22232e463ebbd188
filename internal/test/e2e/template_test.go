package e2e

import (
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ecs/types"

	"github.com/cutover/cutover/internal/domain/release"
	"github.com/cutover/cutover/internal/sim/fakeaws"
	"github.com/cutover/cutover/internal/sim/fakeaws/fixtures"
	"github.com/cutover/cutover/internal/test/harness"
)

var templateTag = types.Tag{Key: aws.String("cutover:template"), Value: aws.String("true")}

// registerEdit registers a revision as Terraform would: with a new environment variable, and the image that the service
// was created with.
func registerEdit(h *harness.Harness, api *harness.Service, value string, port int32, tags ...types.Tag) {
	h.Register("api", func(c *types.ContainerDefinition) {
		c.Image = aws.String(api.URI + ":v1")
		c.Environment = []types.KeyValuePair{{Name: aws.String("EDIT"), Value: &value}}
		c.PortMappings = []types.PortMapping{{ContainerPort: &port}}
	}, tags...)
}

func assertLiveEdit(t *testing.T, h *harness.Harness, want string) {
	t.Helper()
	live := h.TaskDefinition(h.Record("api").TaskDefinitionARN)
	var got string
	for _, variable := range live.TaskDefinition.ContainerDefinitions[0].Environment {
		got = *variable.Value
	}
	if got != want || len(live.Tags) > 0 {
		t.Errorf("the live revision has the edit %q and %d tags, want %q and none", got, len(live.Tags), want)
	}
}

func TestATemplateRollsOutWithTheLiveImage(t *testing.T) {
	h, api := installed(t, fixtures.Spec{}, harness.Settings)
	api.Push("v2")
	h.AdvanceUntilIdle()
	registerEdit(h, api, "one", 8080, templateTag)
	registerEdit(h, api, "untagged", 8080)
	h.Sweep()
	h.AdvanceUntilIdle()
	api.IsLive("v2", api.A)
	assertLiveEdit(t, h, "one")

	api.Push("v3")
	h.AdvanceUntilIdle()
	assertLiveEdit(t, h, "one")
	h.Sweep()
	h.Outcomes("api", release.Succeeded, release.Succeeded, release.Succeeded)
}

func TestAnEditAndAPushThatRaceBothEndUpLive(t *testing.T) {
	for name, gap := range map[string]time.Duration{"together": 0, "the second while the first deploys": 10 * time.Second} {
		for _, editFirst := range []bool{true, false} {
			t.Run(name, func(t *testing.T) {
				h, api := installed(t, fixtures.Spec{TerminationWait: 2 * time.Minute}, harness.Settings)
				if editFirst {
					registerEdit(h, api, "one", 8080, templateTag)
					h.Advance(7 * gap)
					api.Push("v2")
				} else {
					api.Push("v2")
					h.Advance(gap)
					registerEdit(h, api, "one", 8080, templateTag)
				}
				h.AdvanceUntilIdle()
				if got := h.Record("api").Images["app"]; got != api.Images["v2"] {
					t.Errorf("%s is live, want v2", got)
				}
				assertLiveEdit(t, h, "one")
			})
		}
	}
}

func TestATemplateNeverBringsBackAnImageThatFailed(t *testing.T) {
	t.Parallel()
	h := harness.New(t, fakeaws.Options{})
	api := install(h, fixtures.Spec{Image: "111122223333.dkr.ecr.us-east-1.amazonaws.com/shop/api:latest"}, harness.Settings+harness.Checks)
	api.PushBroken("v2")
	h.AdvanceUntilIdle()
	registerEdit(h, api, "one", 8080, templateTag)
	h.Sweep()
	h.AdvanceUntilIdle()
	api.IsLive("v1", api.B)
	assertLiveEdit(t, h, "one")
}

func TestABadEditIsLeftOutOfAHotfix(t *testing.T) {
	h, api := installed(t, fixtures.Spec{}, harness.Settings)
	registerEdit(h, api, "bad", 9999, templateTag)
	h.Sweep()
	h.AdvanceUntilIdle()
	api.IsLive("v1", api.A)
	api.Push("hotfix")
	h.AdvanceUntilIdle()
	api.IsLive("hotfix", api.B)
	assertLiveEdit(t, h, "")
}
