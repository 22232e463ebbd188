package install

import "strings"

// Deploy names the function that starts deployments.
func Deploy(name string) string { return name + "-deploy" }

// Guard names the function that Terraform calls.
func Guard(name string) string { return name + "-guard" }

// Hook names the function that runs the checks for every platform but CodeDeploy.
func Hook(name string) string { return name + "-hook" }

// HookFunction names the function that the installation called name runs at a lifecycle event.
// The prefix is the only one that AWS's limited CodeDeploy policies may invoke.
func HookFunction(name, event string) string {
	return "CodeDeployHook_" + name + "-" + event
}

// IsHook reports whether a function's ARN, which may have a qualifier, is that of Hook.
func IsHook(name, arn string) bool { return strings.Contains(arn+":", ":function:"+Hook(name)+":") }

// ECSHookRole names the role by which ECS invokes Hook. The Terraform module works it out the same way.
func ECSHookRole(name, region string) string { return name + "-" + region + "-ecs-hook" }

// LaunchHook names the lifecycle hook by which an Auto Scaling group has its instances checked.
func LaunchHook(name string) string { return name + "-checks" }

// The tags that cutover goes by.
const (
	// TemplateTag marks a task definition that Terraform wants released, and a launch template that cutover may add to.
	TemplateTag = "cutover:template"
	// MarkTag holds the mark of the release that a task definition was registered for.
	MarkTag = "cutover:release"
)
