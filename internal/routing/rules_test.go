package routing_test

import (
	"testing"

	"github.com/cutover/cutover/internal/routing"
	"github.com/cutover/cutover/shared/record"
)

func TestARequestReachesAGroupOnlyThroughItsFirstMatchingRule(t *testing.T) {
	to := func(groups ...string) *record.Forward {
		var f record.Forward
		for _, arn := range groups {
			f.TargetGroups = append(f.TargetGroups, record.TargetGroup{ARN: arn, Weight: 1})
		}
		return &f
	}
	when := func(field string, wildcards ...string) []routing.Condition {
		return []routing.Condition{{Field: field, Header: "X-Beta", Wildcards: wildcards}}
	}
	rules := []routing.Rule{
		{Conditions: when("path-pattern", "/admin/*")},
		{Conditions: when("http-header", "y?s"), Forward: to("beta")},
		{Conditions: []routing.Condition{{Field: "path-pattern", Regexes: []string{`^/v\d/`}}}, Forward: to("new", "old")},
		{Conditions: when("host-header", "*.api.example.com"), Forward: to("new")},
		{Forward: to("web")},
	}
	host, found := routing.HostFor(rules, "new")
	if _, old := routing.HostFor(rules, "old"); host != "x.api.example.com" || !found || old {
		t.Fatalf("host = %q, found = %t, and for a group with half the traffic %t", host, found, old)
	}
	for _, c := range []struct {
		host, path, beta string
		want             bool
	}{
		{host, "/", "", true}, {"EU.API.example.com", "/Admin/x", "no", true},
		{host, "/admin/x", "", false}, {host, "/", "YES", false}, {host, "/v1/x", "", false}, {"xapi.example.com", "/", "", false},
	} {
		request := routing.Request{Host: c.host, Path: c.path, Header: func(string) []string { return []string{c.beta} }}
		if got := routing.Reaches(rules, request, "new"); got != c.want {
			t.Errorf("%+v: reaches = %t", c, got)
		}
	}
}
