package e2e

import (
	"strings"
	"testing"

	"github.com/cutover/cutover/internal/controller/trigger"
	"github.com/cutover/cutover/internal/domain/release"
	"github.com/cutover/cutover/internal/sim/fakeaws"
	"github.com/cutover/cutover/internal/sim/fakeaws/fixtures"
	"github.com/cutover/cutover/internal/test/harness"
	"github.com/cutover/cutover/shared/record"
)

const webService = "  web: {ecs: {cluster: shop}, roles: [web-task, web-exec], codedeploy: {application: shop, deployment_group: web}, images: [{repository: shop/web, tag: latest}]}\n"

func assertNoRecord(h *harness.Harness, service string) {
	h.T.Helper()
	stored, _, err := h.Table.ReadRecord(h.T.Context(), service)
	h.Must(err)
	if stored != nil {
		h.T.Errorf("%s still has the record %+v", service, *stored)
	}
}

func TestEachServiceHasItsRecordWhenTheInstallReturns(t *testing.T) {
	t.Parallel()
	h := harness.New(t, fakeaws.Options{})
	api := h.Service(fixtures.Spec{})
	h.Install(harness.Settings)
	api.IsLive("v1", api.A)

	h.Install(harness.Settings + webService)
	api.IsLive("v1", api.A)
	if got := h.Record("web"); got.Status != record.Absent {
		t.Errorf("the record of a service that doesn't exist is %+v", got)
	}
}

func TestARemovedServiceLosesItsRecordKeepsItsHistoryAndComesBackQuietly(t *testing.T) {
	for name, remove := range map[string]func(*harness.Harness){
		"from the config": func(h *harness.Harness) { h.Install(harness.Settings) },
		"with the stack":  (*harness.Harness).Uninstall,
	} {
		t.Run(name, func(t *testing.T) {
			h, api := installed(t, fixtures.Spec{}, harness.Settings)
			web := h.Service(fixtures.Spec{Service: "web"})
			h.Install(harness.Settings + webService)
			web.Push("v2")
			h.AdvanceUntilIdle()

			remove(h)
			assertNoRecord(h, "web")
			if h.Config.Services["web"].Name == "" {
				api.IsLive("v1", api.A)
			} else {
				assertNoRecord(h, "api")
			}
			web.Push("v3")
			h.Sweep()
			assertNoRecord(h, "web")
			h.Outcomes("web", release.Succeeded)

			h.Install(harness.Settings + webService)
			web.IsLive("v2", web.B)
			h.Sweep()
			h.AdvanceUntilIdle()
			web.IsLive("v2", web.B)
			h.Outcomes("web", release.Succeeded)

			web.Push("v4")
			h.AdvanceUntilIdle()
			web.IsLive("v4", web.A)
			h.Outcomes("web", release.Succeeded, release.Succeeded)
		})
	}
}

func TestTwoInstallationsInOneAccountKeepApart(t *testing.T) {
	t.Parallel()
	h := harness.New(t, fakeaws.Options{})
	api, web := h.Service(fixtures.Spec{}), h.Service(fixtures.Spec{Service: "web"})
	h.Install(harness.Settings)
	first := h.Table
	h.Install("name: second\n" + harness.Network + "services:\n" + webService)
	h.Sweep()
	api.Push("v2")
	web.Push("v2")
	h.AdvanceUntilIdle()
	web.IsLive("v2", web.B)
	assertNoRecord(h, "api")

	h.Uninstall()
	h.Table = first
	api.IsLive("v2", api.B)
	assertNoRecord(h, "web")
	api.Push("v3")
	web.Push("v3")
	h.AdvanceUntilIdle()
	api.IsLive("v3", api.A)
	if got := h.Deployments(); got != 3 {
		t.Errorf("there were %d deployments, want 3", got)
	}
	for _, failure := range h.FailedDeliveries() {
		if strings.Contains(failure.Target, "second") {
			t.Errorf("a rule of the deleted stack still sends to %s", failure.Target)
		}
	}
}

func TestAHoldOutlastsTheServiceLeavingTheConfig(t *testing.T) {
	h, api := installed(t, fixtures.Spec{}, harness.Settings)
	sendCommand(h, trigger.Command{Op: "hold"}, true)
	h.Install("services: {}\n")
	h.Install(harness.Settings)
	api.Push("v2")
	h.Sweep()
	assertNothingRegistered(h)
}
