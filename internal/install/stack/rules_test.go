package stack_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/cutover/cutover/internal/config"
	"github.com/cutover/cutover/internal/install/stack"
)

func anyStop(groups string) string {
	return `{"source":["aws.ecs"],"detail-type":["ECS Task State Change"],"detail":{"group":[` + groups +
		`],"desiredStatus":["STOPPED"],"stoppedReason":[{"anything-but":{"prefix":"Scaling activity"}}]}}`
}

func TestTheStopsOfAnyNumberOfServicesTakeOneRule(t *testing.T) {
	for _, c := range []struct {
		size        int
		odd, groups string
	}{
		{1, "blog", `"service:blog","service:payments-gateway-000"`},
		{100, "", `{"prefix":"service:payments-gateway-0"}`},
		{400, "", `{"prefix":"service:payments-gateway-"}`},
		{400, "blog", `{"prefix":"service:"}`},
	} {
		cfg := &config.Config{Name: "live", Services: map[string]config.Service{}}
		names := []string{c.odd}
		for i := range c.size {
			names = append(names, fmt.Sprintf("payments-gateway-%03d", i))
		}
		for _, name := range slices.DeleteFunc(names, func(name string) bool { return name == "" }) {
			// A checked service of the ECS controller's is named in the most rules.
			s := service("", "platform/"+name, 0)
			s.CodeDeploy, s.ECS, s.Checks = nil, config.ECS{Cluster: "production", Service: name}, []config.Check{{Path: "/"}}
			cfg.Services[name] = s
		}
		rules := describe(cfg).Rules
		stops := slices.DeleteFunc(slices.Clone(rules), func(rule stack.Rule) bool { return !strings.HasPrefix(rule.Name, "live-ecs-stop") })
		if len(stops) != 1 || stops[0].Pattern != anyStop(c.groups) || len(rules) > 40 {
			t.Errorf("%d services have %d rules, and these for stops: %v", c.size, len(rules), stops)
		}
		t.Logf("%d services: %d rules", c.size, len(rules))
	}
}
