package sandbox

import (
	"fmt"
	"path"

	"github.com/aws/aws-sdk-go-v2/aws/arn"

	"github.com/cutover/cutover/internal/config"
	"github.com/cutover/cutover/internal/install"
	"github.com/cutover/cutover/internal/sim/fakeaws/ecs"
	"github.com/cutover/cutover/internal/sim/fakeaws/fixtures"
)

// ECS is the Speaker of the steps of the ECS controller's deployments.
const ECS = "ECS"

// ECSHook is the installation's lifecycle hook, as the Terraform module would attach it.
func (s *Sandbox) ECSHook() *fixtures.Hook {
	role := arn.ARN{Partition: s.Cloud.Partition, Service: "iam", AccountID: s.Cloud.Account, Resource: "role/" + install.ECSHookRole(s.Config.Name, s.Cloud.Region)}
	return &fixtures.Hook{FunctionARN: s.Cloud.ARN("lambda", "function:"+install.SharedHookFunction(s.Config.Name)), RoleARN: role.String(), Stages: install.HookStages()}
}

func (s *Sandbox) putECSHookRole() error {
	if len(s.Config.ServicesOn(config.PlatformECS)) == 0 {
		return nil
	}
	hook := s.ECSHook()
	return s.PutRole(path.Base(hook.RoleARN), fmt.Sprintf(`{"Statement": {"Effect": "Allow", "Action": "lambda:InvokeFunction", "Resource": %q}}`, hook.FunctionARN))
}

func (s *Sandbox) narrateECS(listener func(Activity)) {
	services := map[[2]string]string{}
	for name, service := range s.Config.Services {
		services[[2]string{service.ECS.Cluster, service.ECS.Service}] = name
	}
	s.WatchECSSteps(func(step ecs.Step) {
		if words := ecsWords(step); words != "" {
			listener(Activity{ECS, LogLine{Service: services[[2]string{step.Cluster, step.Service}], Message: path.Base(step.TaskDefinition) + ": " + words}})
		}
	})
}

func ecsWords(step ecs.Step) string {
	switch {
	case step.Stage == "" && step.Status == "ROLLBACK_IN_PROGRESS":
		return "rolling back"
	case step.Stage == "" && step.Status == "ROLLBACK_SUCCESSFUL":
		return "its rollback is done; the old revision has all the traffic"
	case step.Stage == "" && (step.Status == "ROLLBACK_FAILED" || step.Status == "STOPPED"):
		return "stopped. " + step.Reason
	case step.Status != "IN_PROGRESS":
	case step.Strategy == "ROLLING":
		return "replacing the tasks; each new one gets traffic once it is healthy"
	case step.Stage == install.PostScaleUp:
		return "the new tasks run, with no traffic yet"
	case step.Stage == install.ProductionTrafficShift && step.Percent < 100:
		return fmt.Sprintf("moving %v%% of production traffic", step.Percent)
	case step.Stage == install.PostProductionTrafficShift:
		return "production traffic has moved"
	}
	return ""
}
