package e2e

import (
	"slices"
	"testing"

	"github.com/cutover/cutover/internal/sim/fakeaws"
	"github.com/cutover/cutover/internal/sim/fakeaws/fixtures"
	"github.com/cutover/cutover/internal/test/harness"
)

func TestTheGuardKnowsEachServicesOwnRoutesAndItsController(t *testing.T) {
	t.Parallel()
	h := harness.New(t, fakeaws.Options{})
	api := h.Service(fixtures.Spec{TestListener: true})
	other := h.Service(fixtures.Spec{Service: "other", Share: api.Infrastructure, TestListener: true})
	shifts := h.Service(fixtures.Spec{Service: "shifts", Strategy: "BLUE_GREEN"})
	h.Service(fixtures.Spec{Service: "worker", Worker: true})
	h.AdvanceUntilIdle()
	h.Install(harness.Settings + `  other: {ecs: {cluster: shop}, codedeploy: {application: shop, deployment_group: other}, roles: [other-*], images: [{repository: shop/other, tag: latest}]}
  shifts: {ecs: {cluster: shop}, roles: [shifts-*], images: [{repository: shop/shifts, tag: latest}]}
  worker: {ecs: {cluster: shop}, roles: [worker-*], images: [{repository: shop/worker, tag: latest}]}
`)
	const itself = "the ECS service"
	for service, want := range map[string][]string{
		"api":    {api.ListenerARN, api.TestListenerARN},
		"other":  {other.RuleARN, other.TestRuleARN},
		"shifts": {shifts.RuleARN, itself},
		"worker": {itself},
	} {
		p := &terraformPlan{h: h}
		p.request.Service = service
		if got := p.callGuard("refresh"); !slices.Equal(got.Routes, want) || got.ByECS != slices.Contains(want, itself) {
			t.Errorf("for %s the guard answered %+v, want the routes %q", service, got, want)
		}
	}
}
