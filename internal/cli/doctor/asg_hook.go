package doctor

import (
	"fmt"
	"time"

	"github.com/cutover/cutover/internal/config"
	"github.com/cutover/cutover/internal/install"
)

const longHeartbeat = 5 * time.Minute

func launchHook(e *evaluation) {
	if e.scalingGroup() == nil || !e.checksInstances() {
		return
	}
	hook, ok := need(e, e.ASG.LaunchHook)
	if !ok {
		return
	}
	name := install.LaunchHook(e.facts.Config.Name)
	if hook == nil {
		fix := fmt.Sprintf("give the group an aws_autoscaling_lifecycle_hook named %s for autoscaling:EC2_INSTANCE_LAUNCHING, with default_result CONTINUE and a heartbeat_timeout of %.0f.", name, install.HeartbeatTimeout.Seconds())
		switch installed, ok := e.serviceInstalled(); {
		case !ok:
		case !installed:
			e.report(Warning, fmt.Sprintf("The group has no launch lifecycle hook named %s yet. cutover will refuse to deploy until it does.", name), "Install cutover with this service, then "+fix)
		default:
			e.report(Failed, fmt.Sprintf("The group has no launch lifecycle hook named %s, so the checks would not run, and cutover refuses to deploy.", name), "In Terraform, "+fix)
		}
		return
	}
	fix := fmt.Sprintf("Set its heartbeat_timeout to %.0f, as the Terraform module does. cutover extends it while it checks an instance.", install.HeartbeatTimeout.Seconds())
	if hook.Heartbeat < install.MinHeartbeatTimeout {
		e.report(Failed, fmt.Sprintf("The lifecycle hook %s waits %s, and needs %s to be sure of holding an instance, so cutover refuses to deploy.", name, config.Duration(hook.Heartbeat), config.Duration(install.MinHeartbeatTimeout)), fix)
	} else if hook.Heartbeat > longHeartbeat {
		e.report(Warning, fmt.Sprintf("The lifecycle hook %s would hold up a scale-out for %s if cutover didn't answer.", name, config.Duration(hook.Heartbeat)), fix)
	}
	if hook.DefaultResult != "CONTINUE" {
		e.report(Warning, fmt.Sprintf("The lifecycle hook %s defaults to %s, so the group could launch no instance while cutover doesn't answer.", name, hook.DefaultResult),
			`Set its default_result to "CONTINUE". cutover still checks an instance that got in unchecked.`)
	}
	e.pass("The lifecycle hook %s holds each new instance for the checks.", name)
}
