package doctor

import (
	"testing"

	"github.com/cutover/cutover/internal/cli/installed"

	"github.com/cutover/cutover/internal/config"
	"github.com/cutover/cutover/internal/install"
)

func (s fixture) rolling() {
	s.Config.CodeDeploy, s.CodeDeploy, s.Controller = nil, nil, &Controller{}
	s.running.Controller, s.running.Strategy = "ECS", Strategy{MinimumHealthy: 100, Maximum: 200}
}

func (s fixture) native() {
	s.running.Live.AlternateARN, s.running.Live.ProductionRule = groupB, "rule"
	s.running.Attached, s.Controller.LiveTargetGroups = []Attachment{s.running.Live}, fetched([]string{groupA})
	hook := LifecycleHook{Function: "arn:aws:lambda:us-east-1:111122223333:function:cutover-hook", Role: "caller", Stages: install.HookStages()}
	s.running.Strategy.Native, s.running.Strategy.Hooks = true, []LifecycleHook{hook}
	s.setHookPermission(Permission{Allowed: true})
}

func (s fixture) setHookPermission(a Permission) {
	s.ECS.Permissions[s.running.Strategy.Hooks[0].invokeQuery()] = fetched(a)
}

func (s fixture) limits(desired, minimum, maximum int) {
	s.running.Desired, s.running.Strategy.MinimumHealthy, s.running.Strategy.Maximum = desired, minimum, maximum
}

func (s fixture) worker() {
	s.running.Attached, s.running.Live, s.ECS.TargetGroups = nil, Attachment{}, Fetched[[]TargetGroup]{}
}

func (s fixture) noNetwork() {
	s.facts.Config.Network, s.ECS.Probe = nil, nil
	s.facts.Installed = fetched(installed.Installation{Manifest: install.ManifestOf(s.facts.Config)})
}

func TestEachMistakeUnderTheECSControllerIsFoundAndNothingElse(t *testing.T) {
	request, function := []config.Check{{Path: "/"}}, []config.Check{{Lambda: "smoke"}}
	for _, c := range []struct {
		name, want string
		change     func(fixture)
	}{
		{"a healthy rolling service", "", func(fixture) {}},
		{"a healthy native service", "", fixture.native},
		{"an external controller", "fault:controller", func(s fixture) { s.running.Controller = "EXTERNAL" }},
		{"alarms that don't roll back", "fault:rollback", func(s fixture) { s.running.Strategy.Alarms.Enabled = true }},
		{"a spare revision of cutover's is not reported as undeployed", "", func(s fixture) {
			s.register(false, "awsvpc")
			s.ECS.Revisions.Value.Newer[0].RegisteredByCutover = true
		}},

		{"percentages that round to no room", "warning:rolling_limits", func(s fixture) { s.limits(1, 50, 150) }},
		{"the same percentages leave room with two tasks", "", func(s fixture) { s.limits(2, 50, 150) }},
		{"stopping one task at a time", "", func(s fixture) { s.limits(4, 75, 100) }},
		{"stopping every task first", "warning:rolling_limits", func(s fixture) { s.limits(2, 0, 100) }},
		{"a worker may stop first", "", func(s fixture) { s.worker(); s.limits(1, 0, 100) }},
		{"a daemon", "", func(s fixture) { s.limits(2, 0, 100); s.running.Strategy.Daemon = true }},

		{"fixed ports and no spare host", "fault:host_ports", func(s fixture) { s.onHosts("", 80); s.limits(2, 100, 200); s.ECS.HostCount = fetched(2) }},
		{"fixed ports and one spare host", "", func(s fixture) { s.onHosts("", 80); s.limits(2, 100, 200); s.ECS.HostCount = fetched(3) }},
		{"fixed ports and limits that allow stopping a task", "", func(s fixture) { s.onHosts("", 80); s.limits(2, 50, 200); s.ECS.HostCount = fetched(2) }},
		{"one spare host is too few for blue/green", "fault:host_ports", func(s fixture) { s.native(); s.onHosts("", 80); s.limits(2, 50, 200); s.ECS.HostCount = fetched(3) }},

		{"no checks need no network", "", fixture.noNetwork},
		{"a function check needs no network", "", func(s fixture) { s.noNetwork(); s.Config.Checks = function }},
		{"a worker is checked on its first port", "fault:security_groups", func(s fixture) { s.worker(); s.Config.Checks = request; s.allowIngress() }},
		{"a worker with no port", "fault:checks_reach", func(s fixture) { s.worker(); s.Config.Checks, s.live.Containers[0].Ports = request, nil }},
		{"a native service's health check needs a way in", "fault:checks_reach", func(s fixture) { s.native(); s.noNetwork() }},
		{"an internal test listener", "fault:checks_reach", func(s fixture) {
			s.native()
			s.noNetwork()
			s.running.Attached[0].TestRule, s.ECS.TestListeners = "rule", testListeners("rule", true, forwardTo(map[string]int{groupA: 1}))
		}},

		{"another installation's hook", "fault:lifecycle_hook", func(s fixture) { s.native(); s.running.Strategy.Hooks[0].Function += "-hook" }},
		{"checks after the shift need that stage", "fault:lifecycle_hook", func(s fixture) {
			s.native()
			s.Config.Checks, s.running.Strategy.Hooks[0].Stages = []config.Check{{Path: "/", When: config.BeforeAndAfter}}, []string{install.PostScaleUp}
		}},
		{"a role with a condition", "warning:hook_role", func(s fixture) { s.native(); s.setHookPermission(Permission{Conditions: []string{"aws:SourceArn"}}) }},
		{"a missing role before the stack exists", "warning:installed_config warning:hook_role", func(s fixture) {
			s.native()
			s.setHookPermission(Permission{NoSuchRole: true})
			s.facts.Installed.Value = installed.Installation{}
		}},

		{"tasks in the alternate group", "fault:listeners", func(s fixture) { s.native(); s.Controller.LiveTargetGroups = fetched([]string{groupB}) }},
		{"the production rule decides if ECS reports no target group", "", func(s fixture) {
			s.native()
			s.Controller.LiveTargetGroups, s.ECS.Listeners.Value[0].Rules = fetched[[]string](nil), forwardTo(map[string]int{groupA: 0, groupB: 100})
		}},
		{"a missing rule", "fault:listeners", func(s fixture) { s.native(); s.ECS.Listeners.Value = nil }},
		{"a missing alternate group", "fault:target_groups", func(s fixture) { s.native(); s.ECS.TargetGroups.Value = s.ECS.TargetGroups.Value[:1] }},
		{"a second load balancer", "warning:target_groups", func(s fixture) { s.native(); s.running.Attached = append(s.running.Attached, s.running.Live) }},
		{"a rolling service's alarm has only one group to watch", "", func(s fixture) {
			s.ECS.Alarms = fetched([]MetricConsumer{{"a", []Metric{{"Errors", "targetgroup/a/1"}}}})
		}},
	} {
		t.Run(c.name, func(t *testing.T) {
			s := newFixture(t)
			s.rolling()
			c.change(s)
			s.assertFindings(t, c.want)
		})
	}
}
