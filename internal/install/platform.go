package install

// The hook handles these lifecycle stages of ECS's own blue/green deployments.
const (
	PostScaleUp                = "POST_SCALE_UP"
	PostTestTrafficShift       = "POST_TEST_TRAFFIC_SHIFT"
	PreProductionTrafficShift  = "PRE_PRODUCTION_TRAFFIC_SHIFT"
	ProductionTrafficShift     = "PRODUCTION_TRAFFIC_SHIFT"
	PostProductionTrafficShift = "POST_PRODUCTION_TRAFFIC_SHIFT"
)

// HookStages returns the lifecycle stages that the Terraform module attaches the hook to.
func HookStages() []string {
	return []string{PostScaleUp, PostTestTrafficShift, ProductionTrafficShift, PostProductionTrafficShift}
}

// RefreshProcesses returns the Auto Scaling processes that an instance refresh needs, and that must not be suspended.
func RefreshProcesses() []string {
	return []string{"Launch", "Terminate", "InstanceRefresh", "AddToLoadBalancer"}
}

// ComputePlatformAdvice says what to do about a deployment group whose compute platform is EC2 or Lambda. It returns "" for
// ECS.
func ComputePlatformAdvice(computePlatform string) string {
	switch computePlatform {
	case "Server":
		return `deploys to EC2 instances, which cutover replaces by an instance refresh; bake the application into an AMI, and write "asg" and "ami" in place of "ecs" and "codedeploy"`
	case "Lambda":
		return "deploys a Lambda function, which cutover can't; remove the service from the config"
	}
	return ""
}
