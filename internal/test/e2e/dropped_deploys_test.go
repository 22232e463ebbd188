package e2e

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/ecs"
	ecstypes "github.com/aws/aws-sdk-go-v2/service/ecs/types"

	"github.com/cutover/cutover/internal/controller/trigger"
	"github.com/cutover/cutover/internal/domain/reason"
	"github.com/cutover/cutover/internal/domain/release"
	"github.com/cutover/cutover/internal/sim/fakeaws"
	"github.com/cutover/cutover/internal/sim/fakeaws/fixtures"
	"github.com/cutover/cutover/internal/sim/sandbox"
	"github.com/cutover/cutover/internal/test/harness"
)

// requestSidecarDeploy pushes n2 under an unwatched tag, and requests a manual release of it to the nginx container.
func requestSidecarDeploy(h *harness.Harness, api *harness.Service) {
	api.PushProgram("n2", sandbox.Shop("n2"), "build-n2")
	sendCommand(h, trigger.Command{Op: "deploy", Image: "build-n2", Container: "nginx"}, true)
	h.Advance(2 * time.Second)
}

func TestAManualDeploymentOutlivesSomeonesChangeToAnotherPart(t *testing.T) {
	h, api, assertServes := installTwoRules(t)
	whileHeld(h, func() {
		requestSidecarDeploy(h, api)
		api.PushProgram("v2", sandbox.Shop("v2"), "build-2")
		h.DeployByHand("api", api.Images["v2"])
		assertServes("v2", "v1")
	})
	assertServes("v2", "n2")
	assertStatus(h, reason.UpToDate)
}

func TestAManualDeploymentYieldsToSomeonesChangeToTheSamePart(t *testing.T) {
	h, api, assertServes := installTwoRules(t)
	whileHeld(h, func() {
		api.PushProgram("v2", sandbox.Shop("v2"), "build-2")
		api.PushProgram("v3", sandbox.Shop("v3"), "build-3")
		sendCommand(h, trigger.Command{Op: "deploy", Image: "build-2", Container: "app"}, true)
		h.Advance(2 * time.Second)
		h.DeployByHand("api", api.Images["v3"])
		sweepUntilIdle(h)
	})
	assertServes("v3", "v1")
	assertStatus(h, reason.UpToDate)
	h.Outcomes("api", release.Superseded)
}

func TestAManualDeploymentThatARollbackOfSomeonesDeploymentDropsNeedsAPerson(t *testing.T) {
	h, api, assertServes := installTwoRules(t)
	api.PushProgram("v2", sandbox.Shop("v2"), "build-2")
	h.DeployByHand("api", api.Images["v2"])
	requestSidecarDeploy(h, api)
	sendCommand(h, trigger.Command{Op: "rollback"}, true)
	assertServes("v1", "v1")
	assertStatus(h, reason.MaybeSuperseded, "shop/api:build-n2@")
	api.Push("v3")
	assertServes("v3", "v1")
	assertStatus(h, reason.MaybeSuperseded, "shop/api:build-n2@")
	sendCommand(h, trigger.Command{Op: "deploy", Image: "build-n2", Container: "nginx"}, true)
	assertServes("v3", "n2")
	assertStatus(h, reason.UpToDate)
}

func TestAManualDeploymentThatCannotStartNeedsAPersonUntilDismissed(t *testing.T) {
	h, api, assertServes := installTwoRules(t)
	whileHeld(h, func() {
		requestSidecarDeploy(h, api)
		h.Install(strings.Replace(twoRuleSettings, ", {repository: shop/api, tag: nginx, containers: [nginx]}", "", 1))
	})
	assertServes("v1", "v1")
	assertStatus(h, reason.DeployDropped, "shop/api:build-n2@")
	sendCommand(h, trigger.Command{Op: "reject"}, true)
	assertStatus(h, reason.UpToDate)
	sendCommand(h, trigger.Command{Op: "reject"}, false)
}

func TestAManualDeploymentOfARevisionOutlivesSomeonesDeploymentOfAnImage(t *testing.T) {
	t.Parallel()
	for name, build := range map[string]func(*harness.Harness) *harness.Service{
		"CodeDeploy": func(h *harness.Harness) *harness.Service { return install(h, fixtures.Spec{}, harness.Settings) },
		"a rolling update": func(h *harness.Harness) *harness.Service {
			return install(h, rollingSpec, harness.ECSControllerSettings)
		},
	} {
		t.Run(name, func(t *testing.T) {
			h := harness.New(t, fakeaws.Options{})
			api := build(h)
			e := editableTasks(h, api)
			whileHeld(h, func() {
				number := e.apply("one", "")
				h.Sweep()
				sendCommand(h, trigger.Command{Op: "reject"}, true)
				sendCommand(h, trigger.Command{Op: "deploy", TaskDefinition: number}, true)
				h.Advance(2 * time.Second)
				api.PushProgram("v2", sandbox.Shop("v2"), "build-2")
				revision := h.Register("api", func(c *ecstypes.ContainerDefinition) { c.Environment, c.Image = nil, new(api.Images["v2"]) })
				if name == "CodeDeploy" {
					h.DeployByHand("api", api.Images["v2"])
				} else {
					updateService(h, ecs.UpdateServiceInput{TaskDefinition: &revision})
				}
				e.assertServes("//v2")
			})
			e.assertServes("one//v2")
		})
	}
}

func TestARejectedEditStaysSoWhenItsServiceComesBack(t *testing.T) {
	h, api := installed(t, fixtures.Spec{}, harness.Settings)
	e := editableTasks(h, api)
	whileHeld(h, func() {
		e.apply("one", "")
		h.Sweep()
		sendCommand(h, trigger.Command{Op: "reject"}, true)
	})
	h.Install("services: {}\n")
	h.Install(harness.Settings)
	e.assertServes("//v1")
	assertStatus(h, reason.TemplateNotLive, e.field)
}

// While v2 rolls out and v3 waits, someone deploys a copy of v2's revision with one more environment variable. v3 must
// still deploy afterwards.
func TestWhatWaitsOutlivesAnEditOfTheRevisionThatIsRollingOut(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ ours, manual bool }{{true, true}, {false, true}, {false, false}} {
		t.Run(fmt.Sprintf("%+v", c), func(t *testing.T) {
			t.Parallel()
			h := harness.New(t, fakeaws.Options{})
			api := install(h, rollingSpec, harness.ECSControllerSettings)
			byHand := func(environment ...ecstypes.KeyValuePair) {
				revision := h.Register("api", func(c *ecstypes.ContainerDefinition) { c.Image, c.Environment = new(api.Images["v2"]), environment })
				updateService(h, ecs.UpdateServiceInput{TaskDefinition: &revision})
			}
			if c.ours {
				api.Push("v2")
			} else {
				api.PushProgram("v2", sandbox.Shop("v2"), "build-2")
				byHand()
			}
			if h.Advance(8 * time.Second); c.manual {
				api.PushProgram("v3", sandbox.Shop("v3"), "build-3")
				sendCommand(h, trigger.Command{Op: "deploy", Image: "build-3"}, true)
			} else {
				api.Push("v3")
			}
			h.Advance(8 * time.Second)
			byHand(ecstypes.KeyValuePair{Name: new("LOG"), Value: new("debug")})
			sweepUntilIdle(h)
			assertRuns(h, api, "v3")
		})
	}
}

func TestAManualDeploymentThatTheProbeFailedStaysInTheStatus(t *testing.T) {
	h, api, assertServes := installTwoRules(t)
	h.HooksInVirtualTime()
	breakProbe(h)
	requestSidecarDeploy(h, api)
	assertServes("v1", "v1")
	h.RestoreProbe()
	api.Push("v2")
	assertServes("v2", "v1")
	assertStatus(h, reason.DeployDropped, "shop/api:build-n2@")
}
