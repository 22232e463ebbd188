package scaffold

import (
	"fmt"
	"strings"
)

// edits returns a comment with the changes that connect the user's own resources to the module.
func (c *call) edits() string {
	var steps []string
	step := func(text string, code ...line) {
		var prose strings.Builder
		for _, l := range comment(0, text) {
			prose.WriteString(strings.TrimPrefix(l.text, "# ") + "\n")
		}
		if steps = append(steps, prose.String()); len(code) > 0 {
			steps = append(steps, renderHCL(indent(indent(code))))
		}
	}
	from := func(key, output string) line { return set(key, c.output(output)) }
	guarded, tag := set("provider", "aws.guarded"), set("tags", `{ "cutover:template" = "true" }`)

	step("Change these in your own code for " + c.Name + ".")
	for _, r := range c.routes {
		if r.address == c.addressInModule(r.Route) && r.moves() {
			continue
		}
		if r.moves() {
			step(fmt.Sprintf("Delete %s, which the module takes over, and take it out of any depends_on. In place of its arn, write:", r.address), line{0, c.output(r.role() + "_route_arn")})
			continue
		}
		step(fmt.Sprintf("%s stays yours, as %s. Take its action out of ignore_changes, and write this in the action that forwards:", r.address, r.Obstacle))
		steps = append(steps, strings.ReplaceAll(fmt.Sprintf(forwardBlock, c.Module()), ".production_forward.", "."+r.role()+"_forward."))
	}
	switch guide := c.editGuide(); guide {
	case asgGuide:
		step("In "+c.template+", take image_id out of ignore_changes, and write:", from("image_id", "template_image_id"), tag)
		step("In "+c.workload+", take launch_template out of ignore_changes, remove any instance_refresh block, and write:", guarded)
		step("In its launch_template:", from("version", "launch_template_version"))
	case rollingGuide:
		step("In "+c.workload+", take task_definition out of ignore_changes, and write:", guarded, from("task_definition", "task_definition_arn"))
	default:
		step("In "+c.workload+", take task_definition and load_balancer out of ignore_changes, and write:", guarded, from("task_definition", "task_definition_arn"))
		step("In its load_balancer:", from("target_group_arn", "service_target_group_arn"))
		if guide == ecsBlueGreenGuide {
			step("In that block's advanced_configuration:", from("alternate_target_group_arn", "alternate_target_group_arn"))
		}
		if guide == ecsBlueGreenGuide && !c.Rolling {
			step("In its deployment_configuration:", block("lifecycle_hook",
				from("hook_target_arn", "lifecycle_hook.hook_target_arn"), from("role_arn", "lifecycle_hook.role_arn"), from("lifecycle_stages", "lifecycle_hook.lifecycle_stages"))...)
		}
	}
	if c.ASG == nil {
		step("In "+c.template+":", set("skip_destroy", "true"), tag)
	}
	step("The plan should then destroy nothing, and leave the traffic where it is.")
	// An address may have */ in a quoted key, which would end the comment.
	return "/*\n" + strings.ReplaceAll(strings.Join(steps, "\n"), "*/", `*\u002f`) + "*/\n"
}
