package adopt

import (
	"fmt"

	"github.com/cutover/cutover/shared/config"
)

func (e *Entry) writeCodeDeploy() {
	if e.CodeDeploy == nil {
		return
	}
	e.write(1, "codedeploy: {application: %s, deployment_group: %s}", scalar(e.CodeDeploy.Application), scalar(e.CodeDeploy.DeploymentGroup))
}

// groupTaken objects to a deployment group that the file gives to another service.
func (f *File) groupTaken(group *config.CodeDeploy) string {
	for name, s := range f.Config.Services {
		if group != nil && s.CodeDeploy != nil && *s.CodeDeploy == *group {
			return fmt.Sprintf("%s gives its deployment group to %s, which names the ECS service %s; correct that entry", f.name, name, Path(s.ECS))
		}
	}
	return ""
}

// codeDeployEdits takes a module's label. It stays true to docs/terraform.md, by a test.
const codeDeployEdits = `In the listener's default_action, or the rule's action, in place of
target_group_arn. A test listener takes test_forward for production_forward.

    type = "forward"
    forward {
      dynamic "target_group" {
        for_each = module.%[1]s.production_forward.target_groups
        content {
          arn    = target_group.value.arn
          weight = target_group.value.weight
        }
      }
      dynamic "stickiness" {
        for_each = module.%[1]s.production_forward.stickiness[*]
        content {
          enabled  = stickiness.value.enabled
          duration = stickiness.value.duration
        }
      }
    }

In aws_ecs_service:

    task_definition = module.%[1]s.task_definition_arn
    load_balancer {
      target_group_arn = module.%[1]s.service_target_group_arn
      # ...
    }

In aws_ecs_task_definition:

    skip_destroy = true
    tags         = { "cutover:template" = "true" }

Take default_action, action, task_definition and load_balancer out of
ignore_changes. The plan should then only update the task definition's settings
and the routes in place, and each route should keep its target group.
`
