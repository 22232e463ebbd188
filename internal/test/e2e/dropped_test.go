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

// orderSidecar has a manual deployment of n2 wait.
func orderSidecar(r *harness.Harness, api *harness.Service) {
	api.PushProgram("n2", sandbox.Shop("n2"), "build-n2")
	order(r, trigger.Command{Op: "deploy", Image: "build-n2", Container: "nginx"}, true)
	r.Advance(2 * time.Second)
}

func TestAManualDeploymentOutlivesSomeonesChangeToAnotherPart(t *testing.T) {
	r, api, serve := twoRules(t)
	held(r, func() {
		orderSidecar(r, api)
		api.PushProgram("v2", sandbox.Shop("v2"), "build-2")
		r.DeployByHand("api", api.Images["v2"])
		serve("v2", "v1")
	})
	serve("v2", "n2")
	says(r, reason.UpToDate)
}

func TestAManualDeploymentYieldsToSomeonesChangeToTheSamePart(t *testing.T) {
	r, api, serve := twoRules(t)
	held(r, func() {
		api.PushProgram("v2", sandbox.Shop("v2"), "build-2")
		api.PushProgram("v3", sandbox.Shop("v3"), "build-3")
		order(r, trigger.Command{Op: "deploy", Image: "build-2", Container: "app"}, true)
		r.Advance(2 * time.Second)
		r.DeployByHand("api", api.Images["v3"])
		rest(r)
	})
	serve("v3", "v1")
	says(r, reason.UpToDate)
	r.Outcomes("api", release.Superseded)
}

func TestAManualDeploymentThatARollbackOfSomeonesDeploymentDropsNeedsAPerson(t *testing.T) {
	r, api, serve := twoRules(t)
	api.PushProgram("v2", sandbox.Shop("v2"), "build-2")
	r.DeployByHand("api", api.Images["v2"])
	orderSidecar(r, api)
	order(r, trigger.Command{Op: "rollback"}, true)
	serve("v1", "v1")
	says(r, reason.MaybeSuperseded, "shop/api:build-n2@")
	api.Push("v3")
	serve("v3", "v1")
	says(r, reason.MaybeSuperseded, "shop/api:build-n2@")
	order(r, trigger.Command{Op: "deploy", Image: "build-n2", Container: "nginx"}, true)
	serve("v3", "n2")
	says(r, reason.UpToDate)
}

func TestAManualDeploymentThatCannotStartNeedsAPersonUntilDismissed(t *testing.T) {
	r, api, serve := twoRules(t)
	held(r, func() {
		orderSidecar(r, api)
		r.Install(strings.Replace(twoRuleSettings, ", {repository: shop/api, tag: nginx, containers: [nginx]}", "", 1))
	})
	serve("v1", "v1")
	says(r, reason.DeployDropped, "shop/api:build-n2@")
	order(r, trigger.Command{Op: "reject"}, true)
	says(r, reason.UpToDate)
	order(r, trigger.Command{Op: "reject"}, false)
}

func TestAManualDeploymentOfARevisionOutlivesSomeonesDeploymentOfAnImage(t *testing.T) {
	t.Parallel()
	for name, build := range map[string]func(*harness.Harness) *harness.Service{
		"CodeDeploy":       func(r *harness.Harness) *harness.Service { return install(r, fixtures.Spec{}, harness.Settings) },
		"a rolling update": func(r *harness.Harness) *harness.Service { return install(r, rolling, harness.ECSControllerSettings) },
	} {
		t.Run(name, func(t *testing.T) {
			r := harness.New(t, fakeaws.Options{})
			api := build(r)
			e := editableTasks(r, api)
			held(r, func() {
				number := e.apply("one", "")
				r.Sweep()
				order(r, trigger.Command{Op: "reject"}, true)
				order(r, trigger.Command{Op: "deploy", TaskDefinition: number}, true)
				r.Advance(2 * time.Second)
				api.PushProgram("v2", sandbox.Shop("v2"), "build-2")
				revision := r.Register("api", func(c *ecstypes.ContainerDefinition) { c.Environment, c.Image = nil, new(api.Images["v2"]) })
				if name == "CodeDeploy" {
					r.DeployByHand("api", api.Images["v2"])
				} else {
					update(r, ecs.UpdateServiceInput{TaskDefinition: &revision})
				}
				e.serves("//v2")
			})
			e.serves("one//v2")
		})
	}
}

func TestARejectedEditStaysSoWhenItsServiceComesBack(t *testing.T) {
	r, api := installed(t, fixtures.Spec{}, harness.Settings)
	e := editableTasks(r, api)
	held(r, func() {
		e.apply("one", "")
		r.Sweep()
		order(r, trigger.Command{Op: "reject"}, true)
	})
	r.Install("services: {}\n")
	r.Install(harness.Settings)
	e.serves("//v1")
	says(r, reason.TemplateNotLive, e.field)
}

// While v2 rolls out and v3 waits, someone deploys a copy of v2's revision with one more variable.
func TestWhatWaitsOutlivesAnEditOfTheRevisionThatIsRollingOut(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ ours, ordered bool }{{true, true}, {false, true}, {false, false}} {
		t.Run(fmt.Sprintf("%+v", c), func(t *testing.T) {
			t.Parallel()
			r := harness.New(t, fakeaws.Options{})
			api := install(r, rolling, harness.ECSControllerSettings)
			byHand := func(environment ...ecstypes.KeyValuePair) {
				revision := r.Register("api", func(c *ecstypes.ContainerDefinition) { c.Image, c.Environment = new(api.Images["v2"]), environment })
				update(r, ecs.UpdateServiceInput{TaskDefinition: &revision})
			}
			if c.ours {
				api.Push("v2")
			} else {
				api.PushProgram("v2", sandbox.Shop("v2"), "build-2")
				byHand()
			}
			if r.Advance(8 * time.Second); c.ordered {
				api.PushProgram("v3", sandbox.Shop("v3"), "build-3")
				order(r, trigger.Command{Op: "deploy", Image: "build-3"}, true)
			} else {
				api.Push("v3")
			}
			r.Advance(8 * time.Second)
			byHand(ecstypes.KeyValuePair{Name: new("LOG"), Value: new("debug")})
			rest(r)
			runs(r, api, "v3")
		})
	}
}

func TestAManualDeploymentThatTheProbeFailedStaysInTheStatus(t *testing.T) {
	r, api, serve := twoRules(t)
	r.HooksInVirtualTime()
	breakProbe(r)
	orderSidecar(r, api)
	serve("v1", "v1")
	r.RestoreProbe()
	api.Push("v2")
	serve("v2", "v1")
	says(r, reason.DeployDropped, "shop/api:build-n2@")
}
