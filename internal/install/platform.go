package install

import (
	"slices"
	"time"

	"github.com/cutover/cutover/internal/config"
)

// Platform is what deploys a service.
type Platform string

// The platforms.
const (
	CodeDeploy Platform = "codedeploy"
	// ECSController is ECS itself: by rolling updates, or by its own blue/green, canary and linear strategies.
	ECSController Platform = "ecs"
	// AutoScaling replaces a group's instances by an instance refresh.
	AutoScaling Platform = "asg"
)

// PlatformOf is the one place where a config's keys are read for that.
func PlatformOf(service config.Service) Platform {
	switch {
	case service.ASG != nil:
		return AutoScaling
	case service.CodeDeploy != nil:
		return CodeDeploy
	}
	return ECSController
}

// On returns the config's services that any of the platforms deploys, in no order.
func On(cfg *config.Config, platforms ...Platform) []config.Service {
	var services []config.Service
	for _, service := range cfg.Services {
		if slices.Contains(platforms, PlatformOf(service)) {
			services = append(services, service)
		}
	}
	return services
}

// The stages of ECS's own blue/green deployments that the hook has a part in.
const (
	PostScaleUp                = "POST_SCALE_UP"
	PostTestTrafficShift       = "POST_TEST_TRAFFIC_SHIFT"
	PreProductionTrafficShift  = "PRE_PRODUCTION_TRAFFIC_SHIFT"
	ProductionTrafficShift     = "PRODUCTION_TRAFFIC_SHIFT"
	PostProductionTrafficShift = "POST_PRODUCTION_TRAFFIC_SHIFT"
)

// HookStages are those that the Terraform module attaches the hook to.
func HookStages() []string {
	return []string{PostScaleUp, PostTestTrafficShift, ProductionTrafficShift, PostProductionTrafficShift}
}

// Deploy names the function that starts deployments.
func Deploy(name string) string { return name + "-deploy" }

// LaunchHook names the lifecycle hook by which an Auto Scaling group has its instances checked.
func LaunchHook(name string) string { return name + "-checks" }

// LeastHeartbeat is how long that hook must hold an instance.
func LeastHeartbeat(service config.Service) time.Duration {
	return time.Duration(service.CheckTimeout) + hookMargin
}

// Hook names the function that runs the checks for every platform but CodeDeploy.
func Hook(name string) string { return name + "-hook" }

// ECSHookRole names the role by which ECS invokes Hook. The Terraform module works it out the same way.
func ECSHookRole(name, region string) string { return name + "-" + region + "-ecs-hook" }

// Where the platform calls no hook, deploy asks for the checks, and hears of their end, by these events.
// They are cutover's own, and only say where to look.
const (
	ChecksSource = "cutover.checks"
	ChecksWanted = "Checks Wanted"
	ChecksEnded  = "Checks Ended"
)

// Checks is the detail of those events.
type Checks struct {
	Installation string `json:"installation"`
	Service      string `json:"service"`
}

// NotForECS says what to do about a deployment group of another of CodeDeploy's compute platforms, or is empty.
func NotForECS(computePlatform string) string {
	switch computePlatform {
	case "Server":
		return `deploys to EC2 instances, which cutover replaces by an instance refresh; bake the application into an AMI, and write "asg" and "ami" in place of "ecs" and "codedeploy"`
	case "Lambda":
		return "deploys a Lambda function, which cutover can't; remove the service from cutover.yaml"
	}
	return ""
}
