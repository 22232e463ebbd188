package infra_test

import (
	"slices"
	"testing"
)

type serviceSet struct {
	ServiceToken                              text
	Services                                  []string
	Config, Cleanup, Teardown, ServiceTimeout string
}

func testSetupResources(t *testing.T, s synthesized) {
	functions := resourcesOf[function](t, s, "AWS::Lambda::Function")
	names := map[text]string{}
	for id, f := range functions {
		names[reference(id)] = f.Properties.FunctionName
	}
	sets, ids := resourcesOf[serviceSet](t, s, "Custom::CutoverRoster"), map[string]string{}
	for id, r := range sets {
		p := r.Properties
		kind := map[[2]string]string{{"", ""}: "records", {"true", ""}: "cleanup", {"", "true"}: "teardown"}[[2]string{p.Cleanup, p.Teardown}]
		ids[kind] = id
		equal(t, "function of "+id, names[p.ServiceToken], "live-setup")
		equal(t, "services of "+id, p.Services, []string{"api", "blog"})
		equal(t, id+" follows the config", p.Config != "", p.Teardown == "")
		equal(t, "timeout of "+id, p.ServiceTimeout, "2880")
	}
	equal(t, "setup resources, and their kinds", []int{len(sets), len(ids)}, []int{3, 3})
	equal(t, "the teardown goes last", slices.Contains(sets[ids["cleanup"]].DependsOn, ids["teardown"]), true)

	for id, f := range functions {
		name := f.Properties.FunctionName
		equal(t, "the records wait for "+name, slices.Contains(sets[ids["records"]].DependsOn, id), true)
		equal(t, name+" waits for the cleanup set", slices.Contains(f.DependsOn, ids["cleanup"]), name != "live-setup")
		for policyID, p := range policiesOf(t, s) {
			if slices.Contains(p.Properties.Roles, f.Properties.Role) {
				equal(t, name+" waits for "+policyID, slices.Contains(f.DependsOn, policyID), true)
			}
		}
	}
	for id, alarm := range resourcesOf[struct{}](t, s, "AWS::CloudWatch::Alarm") {
		equal(t, id+" waits for the first values", slices.Contains(alarm.DependsOn, ids["records"]), true)
	}
}
