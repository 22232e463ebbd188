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

func hasNoRecord(r *harness.Harness, service string) {
	r.T.Helper()
	stored, _, err := r.Table.ReadRecord(r.T.Context(), service)
	r.Must(err)
	if stored != nil {
		r.T.Errorf("%s still has the record %+v", service, *stored)
	}
}

func TestEachServiceHasItsRecordWhenTheInstallReturns(t *testing.T) {
	t.Parallel()
	r := harness.New(t, fakeaws.Options{})
	api := r.Service(fixtures.Spec{})
	r.Install(harness.Settings)
	api.IsLive("v1", api.A)

	r.Install(harness.Settings + webService)
	api.IsLive("v1", api.A)
	if got := r.Record("web"); got.Status != record.Absent {
		t.Errorf("the record of a service that doesn't exist is %+v", got)
	}
}

func TestARemovedServiceLosesItsRecordKeepsItsHistoryAndComesBackQuietly(t *testing.T) {
	for name, remove := range map[string]func(*harness.Harness){
		"from the config": func(r *harness.Harness) { r.Install(harness.Settings) },
		"with the stack":  (*harness.Harness).Uninstall,
	} {
		t.Run(name, func(t *testing.T) {
			r, api := installed(t, fixtures.Spec{}, harness.Settings)
			web := r.Service(fixtures.Spec{Service: "web"})
			r.Install(harness.Settings + webService)
			web.Push("v2")
			r.AdvanceUntilIdle()

			remove(r)
			hasNoRecord(r, "web")
			if r.Config.Services["web"].Name == "" {
				api.IsLive("v1", api.A)
			} else {
				hasNoRecord(r, "api")
			}
			web.Push("v3")
			r.Sweep()
			hasNoRecord(r, "web")
			r.Outcomes("web", release.Succeeded)

			r.Install(harness.Settings + webService)
			web.IsLive("v2", web.B)
			r.Sweep()
			r.AdvanceUntilIdle()
			web.IsLive("v2", web.B)
			r.Outcomes("web", release.Succeeded)

			web.Push("v4")
			r.AdvanceUntilIdle()
			web.IsLive("v4", web.A)
			r.Outcomes("web", release.Succeeded, release.Succeeded)
		})
	}
}

func TestTwoInstallationsInOneAccountKeepApart(t *testing.T) {
	t.Parallel()
	r := harness.New(t, fakeaws.Options{})
	api, web := r.Service(fixtures.Spec{}), r.Service(fixtures.Spec{Service: "web"})
	r.Install(harness.Settings)
	first := r.Table
	r.Install("name: second\n" + harness.Network + "services:\n" + webService)
	r.Sweep()
	api.Push("v2")
	web.Push("v2")
	r.AdvanceUntilIdle()
	web.IsLive("v2", web.B)
	hasNoRecord(r, "api")

	r.Uninstall()
	r.Table = first
	api.IsLive("v2", api.B)
	hasNoRecord(r, "web")
	api.Push("v3")
	web.Push("v3")
	r.AdvanceUntilIdle()
	api.IsLive("v3", api.A)
	if got := r.Deployments(); got != 3 {
		t.Errorf("there were %d deployments, want 3", got)
	}
	for _, failure := range r.FailedDeliveries() {
		if strings.Contains(failure.Target, "second") {
			t.Errorf("a rule of the deleted stack still sends to %s", failure.Target)
		}
	}
}

func TestAHoldOutlastsTheServiceLeavingTheConfig(t *testing.T) {
	r, api := installed(t, fixtures.Spec{}, harness.Settings)
	order(r, trigger.Command{Op: "hold"}, true)
	r.Install("services: {}\n")
	r.Install(harness.Settings)
	api.Push("v2")
	r.Sweep()
	nothingRegistered(r)
}
