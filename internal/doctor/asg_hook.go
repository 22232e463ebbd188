package doctor

import (
	"fmt"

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
	name, least := install.LaunchHook(e.all.Config.Name), install.LeastHeartbeat(e.Config, e.scalingGroup().Grace)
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
			fmt.Sprintf("Set its heartbeat_timeout to at least %.0f, or set a shorter check_timeout.", least.Seconds()))
	}
	if hook.DefaultResult != "CONTINUE" {
		e.report(Warning, fmt.Sprintf("The lifecycle hook %s defaults to %s, so the group could launch no instance while cutover doesn't answer.", name, hook.DefaultResult),
			`Set its default_result to "CONTINUE". cutover still checks an instance that got in unchecked.`)
	}
	e.pass("The lifecycle hook %s holds each new instance for the checks.", name)
}
