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

// edit registers a revision as Terraform would: with a new variable, and the image that it began with.
func edit(r *harness.Harness, api *harness.Service, value string, port int32, tags ...types.Tag) {
	r.Register("api", func(c *types.ContainerDefinition) {
		c.Image = aws.String(api.URI + ":v1")
		c.Environment = []types.KeyValuePair{{Name: aws.String("EDIT"), Value: &value}}
		c.PortMappings = []types.PortMapping{{ContainerPort: &port}}
	}, tags...)
}

func liveEdit(t *testing.T, r *harness.Harness, want string) {
	t.Helper()
	live := r.TaskDefinition(r.Record("api").TaskDefinitionARN)
	var got string
	for _, variable := range live.TaskDefinition.ContainerDefinitions[0].Environment {
		got = *variable.Value
	}
	if got != want || len(live.Tags) > 0 {
		t.Errorf("the live revision has the edit %q and %d tags, want %q and none", got, len(live.Tags), want)
	}
}

func TestATemplateRollsOutWithTheLiveImage(t *testing.T) {
	r, api := installed(t, fixtures.Spec{}, harness.Settings)
	api.Push("v2")
	r.AdvanceUntilIdle()
	edit(r, api, "one", 8080, templateTag)
	edit(r, api, "untagged", 8080)
	r.Sweep()
	r.AdvanceUntilIdle()
	api.IsLive("v2", api.A)
	liveEdit(t, r, "one")

	api.Push("v3")
	r.AdvanceUntilIdle()
	liveEdit(t, r, "one")
	r.Sweep()
	r.Outcomes("api", release.Succeeded, release.Succeeded, release.Succeeded)
}

func TestAnEditAndAPushThatRaceBothEndUpLive(t *testing.T) {
	for name, gap := range map[string]time.Duration{"together": 0, "the second while the first deploys": 10 * time.Second} {
		for _, editFirst := range []bool{true, false} {
			t.Run(name, func(t *testing.T) {
				r, api := installed(t, fixtures.Spec{TerminationWait: 2 * time.Minute}, harness.Settings)
				if editFirst {
					edit(r, api, "one", 8080, templateTag)
					r.Advance(7 * gap)
					api.Push("v2")
				} else {
					api.Push("v2")
					r.Advance(gap)
					edit(r, api, "one", 8080, templateTag)
				}
				r.AdvanceUntilIdle()
				if got := r.Record("api").Images["app"]; got != api.Images["v2"] {
					t.Errorf("%s is live, want v2", got)
				}
				liveEdit(t, r, "one")
			})
		}
	}
}

func TestATemplateNeverBringsBackAnImageThatFailed(t *testing.T) {
	t.Parallel()
	r := harness.New(t, fakeaws.Options{})
	api := install(r, fixtures.Spec{Image: "111122223333.dkr.ecr.us-east-1.amazonaws.com/shop/api:latest"}, harness.Settings+harness.Checks)
	api.PushBroken("v2")
	r.AdvanceUntilIdle()
	edit(r, api, "one", 8080, templateTag)
	r.Sweep()
	r.AdvanceUntilIdle()
	api.IsLive("v1", api.B)
	liveEdit(t, r, "one")
}

func TestABadEditDoesNotPoisonAHotfix(t *testing.T) {
	r, api := installed(t, fixtures.Spec{}, harness.Settings)
	edit(r, api, "bad", 9999, templateTag)
	r.Sweep()
	r.AdvanceUntilIdle()
	api.IsLive("v1", api.A)
	api.Push("hotfix")
	r.AdvanceUntilIdle()
	api.IsLive("hotfix", api.B)
	liveEdit(t, r, "")
}
