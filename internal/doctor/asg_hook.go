package doctor

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/cutover/cutover/internal/config"
	"github.com/cutover/cutover/internal/install"
)

func launchHook(e *exam) {
	if e.scalingGroup() == nil || !e.checksInstances() {
		return
	}
	hook, ok := need(e, e.ASG.LaunchHook)
	if !ok {
		return
	}
	name, least := install.LaunchHook(e.all.Config.Name), install.LeastHeartbeat(e.Config)
	if hook == nil {
		fix := fmt.Sprintf("give the group an aws_autoscaling_lifecycle_hook named %s for autoscaling:EC2_INSTANCE_LAUNCHING, with default_result CONTINUE and a heartbeat_timeout of at least %.0f.", name, least.Seconds())
		switch knows, ok := e.installed(); {
		case !ok:
		case !knows:
			e.report(Warning, fmt.Sprintf("The group has no launch lifecycle hook named %s yet. cutover will refuse to deploy until it does.", name), "Deploy the stack, then "+fix)
		default:
			e.report(Fault, fmt.Sprintf("The group has no launch lifecycle hook named %s, so the checks would not run, and cutover refuses to deploy.", name), "In Terraform, "+fix)
		}
		return
	}
	if hook.Heartbeat < least {
		e.report(Fault, fmt.Sprintf("The lifecycle hook %s waits %s, and the checks may take %s, so cutover refuses to deploy.", name, config.Duration(hook.Heartbeat), config.Duration(least)),
			fmt.Sprintf("Set its heartbeat_timeout to at least %.0f, or shorten check_timeout.", least.Seconds()))
	}
	if hook.DefaultResult != "CONTINUE" {
		e.report(Warning, fmt.Sprintf("The lifecycle hook %s defaults to %s, so the group could launch no instance while cutover doesn't answer.", name, hook.DefaultResult),
			`Set its default_result to "CONTINUE". cutover still rolls back a refresh that has an unchecked instance.`)
	}
	e.pass("The lifecycle hook %s holds each new instance for the checks.", name)
}

func instancesReached(e *exam) {
	group := e.scalingGroup()
	if !e.CallsInstances() {
		return
	}
	if e.all.Config.Network == nil {
		e.report(Fault, "An instance is checked directly, and the config has no network, so cutover refuses to deploy.", "Add network, with subnets of the group's VPC, and deploy the stack.")
	}
	if group.TargetGroup == "" && e.Config.ASG.Port == 0 {
		e.report(Fault, "The group has no target group to tell which port to check, so cutover refuses to deploy.", "Set asg.port in the config.")
	}
	e.pass("The hook has a network and a port for the checks.")
}

func instanceSecurityGroups(e *exam) {
	hook := e.ASG.Hook
	if e.versions().Latest == nil || hook == nil || !e.hookGroupsExist(hook) {
		return
	}
	served, ok := need(e, e.ASG.Ports)
	traffic := cmp.Or(e.Config.ASG.Port, served.Traffic)
	if !ok || traffic == 0 {
		return
	}
	var ports []Ports
	if slices.ContainsFunc(e.Config.Checks, func(c config.Check) bool { return c.Lambda == "" }) {
		ports = append(ports, Ports{traffic, traffic})
	}
	// An instance gets every check before it serves, so the health check stands in only where there is none.
	if health := cmp.Or(served.Health, traffic); len(e.Config.Checks) == 0 {
		ports = append(ports, Ports{health, health})
	}
	if e.reach(hook, ports, e.ASG.Instances, "Name the security groups in the launch template."); len(ports) > 0 {
		e.pass("The security groups let the hook reach the instances.")
	}
}
