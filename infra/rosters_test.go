package infra_test

import (
	"slices"
	"testing"
)

type roster struct {
	ServiceToken                     text
	Services                         []string
	Config, Teardown, ServiceTimeout string
}

func testRosters(t *testing.T, s synthesized) {
	functions := resourcesOf[function](t, s, "AWS::Lambda::Function")
	names := map[text]string{}
	for id, f := range functions {
		names[reference(id)] = f.Properties.FunctionName
	}
	rosters, ids := resourcesOf[roster](t, s, "Custom::CutoverRoster"), map[string]string{}
	for id, r := range rosters {
		p := r.Properties
		ids[names[p.ServiceToken]+" "+p.Teardown] = id
		equal(t, "services of "+id, p.Services, []string{"api", "blog"})
		equal(t, id+" follows the config", p.Config != "", p.Teardown == "")
		equal(t, "timeout of "+id, p.ServiceTimeout, map[string]string{"live-setup": "2880", "live-deploy": "360"}[names[p.ServiceToken]])
	}
	equal(t, "kinds of roster", len(ids), 4)

	for id, f := range functions {
		name := f.Properties.FunctionName
		equal(t, "the records wait for "+name, slices.Contains(rosters[ids["live-setup "]].DependsOn, id), true)
		equal(t, name+" goes before the records", slices.Contains(f.DependsOn, ids["live-setup true"]), name != "live-setup" && name != "live-deploy")
		for policyID, p := range policiesOf(t, s) {
			if slices.Contains(p.Properties.Roles, f.Properties.Role) {
				equal(t, name+" waits for "+policyID, slices.Contains(f.DependsOn, policyID), true)
			}
		}
	}
	for id, rule := range resourcesOf[struct{}](t, s, "AWS::Events::Rule") {
		equal(t, id+" goes before deploy forgets", slices.Contains(rule.DependsOn, ids["live-deploy true"]), true)
	}
}
