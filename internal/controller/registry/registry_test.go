package registry_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/cutover/cutover/internal/config"
	"github.com/cutover/cutover/internal/domain/release"
)

const (
	apiKeys     = "ecs: {cluster: shop, service: api}\n"
	renamedKeys = apiKeys + "renamed_from: api\n"
)

func TestARefusedConfigChangesNothing(t *testing.T) {
	var longChecks string
	for i := range 100 {
		longChecks += fmt.Sprintf("- {path: /%d/%s}\n", i, strings.Repeat("a", 700))
	}
	for _, c := range []struct{ service, keys, why string }{
		{"api", apiKeys + "approvals: required", "approvals"},
		{"api", "", "config:"},
		{"api", "null", "config:"},
		{"api", apiKeys + "checks:\n" + longChecks, "the limit is 64000"},
		{"api", apiKeys + "checks: [{lambda: 'cutover-deploy:live'}]", "own function"},
		{"api", apiKeys + "checks: [{lambda: cutover-probe-edge}]", "own function"},
		{"api", "ecs: {cluster: shop, service: old}", "the service old already has shop/old"},
		{"old", "ecs: {cluster: shop, service: new}", "choose another name"},
		{"new", "ecs: {cluster: shop, service: old}\nrenamed_from: old", "still a service of the installation's cutover.yaml"},
		{"old", "ecs: {cluster: shop}\nrenamed_from: api", "api can't be renamed to old"},
		{"shop", apiKeys, "add renamed_from: api"},
		{"shop", renamedKeys, "api, which is still registered"},
		{"shop", "ecs: {cluster: shop}\nrenamed_from: api", "api is shop/api, but renamed to shop it would be shop/shop"},
		{"web", renamedKeys, "both registered"},
	} {
		w := newWorld(t, "registered_services: true\nservices: {old: {ecs: {cluster: shop}}}")
		w.must(errors.Join(w.apply("api", apiKeys), w.apply("web", "ecs: {cluster: shop}")))
		if w.refuses(w.apply(c.service, c.keys), c.why); w.entries.Version != 2 {
			t.Errorf("%s with %.80q changed the registry", c.service, c.keys)
		}
	}
}

func TestAFullRegistryTakesEditsAndRenamesButNoNewService(t *testing.T) {
	w := newWorld(t, openFile)
	for i := range 999 {
		name := fmt.Sprint("s", i)
		w.entries.Services[name] = config.Service{Name: name, ECS: config.ECS{Cluster: "shop", Service: name}, Registration: &config.Registration{}}
	}
	w.must(w.apply("api", apiKeys))
	w.refuses(w.apply("web", "ecs: {cluster: shop}"), "1000 registered services")
	w.must(w.apply("api", apiKeys+"approval: required"))
	delete(w.submissions, "api")
	w.must(w.apply("shop", renamedKeys))
}

func TestOfTwoAppliesAtOnceOnlyOneGetsAnECSService(t *testing.T) {
	w := newWorld(t, openFile)
	w.beforeChange = func() { w.must(w.apply("api", apiKeys)) }
	w.refuses(w.apply("shop", apiKeys), "the service api already has")
	w.beforeChange = func() { w.must(w.apply("api", apiKeys+"approval: required")) }
	w.must(w.apply("web", "ecs: {cluster: shop}"))
	w.hasRegistered("api", "web")
}

func TestAChangeOutdatesTheOldConfigAndWaitsForAStartUnderIt(t *testing.T) {
	w := newWorld(t, openFile)
	w.must(w.apply("api", apiKeys))
	old, state := release.Service{Service: w.entries.Services["api"]}, w.states["api"]
	state.Current = &release.Release{Number: 1, ClaimedAt: w.now}
	w.states["api"] = state
	pauses := 0
	w.onSleep = func() {
		if pauses++; pauses == 3 {
			state.Current.DeploymentID = "d-1"
		}
	}
	w.must(w.apply("api", apiKeys+"approval: required"))
	current := release.Service{Service: w.entries.Services["api"]}
	if pauses != 3 || !old.IsOutdatedBy(w.states["api"]) || current.IsOutdatedBy(w.states["api"]) {
		t.Errorf("after %d pauses, the state is %+v", pauses, w.states["api"])
	}
}

func TestARenameLeavesAloneTheStateThatTheStackHasMoved(t *testing.T) {
	w := newWorld(t, "registered_services: true\nservices: {api: {ecs: {cluster: shop}}}")
	w.must(w.apply("api", apiKeys))
	w.install("registered_services: true\nservices: {shop: {ecs: {cluster: shop, service: api}}}")
	w.states["api"], w.states["shop"] = release.State{MovedTo: "shop"}, release.State{ReconciledAt: w.now, Current: &release.Release{Number: 7, DeploymentID: "d-1"}}
	delete(w.submissions, "api")
	w.must(w.apply("shop", renamedKeys))
	if w.hasRegistered("shop"); w.states["shop"].Current == nil || w.records["api"] {
		t.Errorf("the state is %+v, and the records are %v", w.states["shop"], w.records)
	}
}

func TestAFormerNameMayBeTakenByAnotherService(t *testing.T) {
	w := newWorld(t, openFile)
	w.must(w.apply("shop", renamedKeys))
	w.must(w.apply("api", "ecs: {cluster: other}"))
	w.states["api"] = release.State{Current: &release.Release{Number: 1, MayServeUnchecked: true}}
	w.must(w.apply("shop", renamedKeys+"approval: required"))
	if w.hasRegistered("api", "shop"); !w.records["api"] || w.states["api"].Current == nil {
		t.Errorf("api has the state %+v, and the records are %v", w.states["api"], w.records)
	}
}

func TestTheSweepDropsAServiceOnlyOnceItsSubmissionHasStayedGoneAndItsChecksHaveEnded(t *testing.T) {
	w := newWorld(t, openFile)
	sweep := func(times int) {
		for range times {
			w.now = w.now.Add(time.Minute)
			w.must(w.Sweep(t.Context()))
		}
	}
	w.must(errors.Join(w.apply("api", apiKeys), w.apply("web", "ecs: {cluster: shop}")))
	w.states["web"] = release.State{Current: &release.Release{Number: 1, MayServeUnchecked: true}}
	clear(w.submissions)
	sweep(4)
	w.submissions["api"] = apiKeys
	sweep(1)
	clear(w.submissions)
	sweep(5)
	w.hasRegistered("api", "web")
	sweep(1)
	w.hasRegistered("web")
	w.states["web"] = release.State{}
	sweep(1)
	if w.hasRegistered(); len(w.records) > 0 || !slices.Equal(w.entries.Removed, []string{"api", "web"}) {
		t.Errorf("the records are %v, and the removed names %v", w.records, w.entries.Removed)
	}
}

func TestARequestSyncsTheNameThatTerraformHasLeft(t *testing.T) {
	for payload, left := range map[string]string{
		`{"service": "api"}`:                                                                                      "web",
		`{"service": "api", "tf": {"action": "delete"}}`:                                                          "web",
		`{"service": "api", "tf": {"action": "create", "prev_input": null}}`:                                      "api web",
		`{"service": "api", "tf": {"action": "update", "prev_input": {"service": "api"}}}`:                        "api web",
		`{"service": "api", "tf": {"action": "update", "prev_input": {"service": "web"}}}`:                        "api",
		`{"service": "api", "renamed_from": "web", "tf": {"action": "update", "prev_input": {"service": "web"}}}`: "api web",
	} {
		w := newWorld(t, openFile)
		w.must(errors.Join(w.apply("api", apiKeys), w.apply("web", "ecs: {cluster: shop}")))
		clear(w.submissions)
		w.must(w.Handle(t.Context(), []byte(payload)))
		w.hasRegistered(strings.Fields(left)...)
	}
	for _, payload := range []string{"", "[]", "null", `{"service": "#network#"}`, `{"network": "a b"}`, `{"service": 1}`} {
		if err := newWorld(t, openFile).Handle(t.Context(), []byte(payload)); err == nil || !strings.HasPrefix(err.Error(), "the request") {
			t.Errorf("%q gave %v", payload, err)
		}
	}
}

func TestAServiceCanNameOnlyANetworkThatHasRegistered(t *testing.T) {
	w, keys := newWorld(t, openFile), apiKeys+"network: edge"
	w.networks["edge"] = "{subnets: [vpc-1]}"
	w.refuses(w.SyncNetwork(t.Context(), "edge"), "vpc-1")
	w.refuses(w.apply("api", keys), "edge")
	w.networks["edge"] = "{subnets: [subnet-0aa11bb22cc33dd44], security_groups: [sg-0aa11bb22cc33dd44]}"
	w.must(w.Handle(t.Context(), []byte(`{"network": "edge"}`)))
	w.must(w.apply("api", keys))
}
