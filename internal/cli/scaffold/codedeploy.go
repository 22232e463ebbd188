package scaffold

import (
	"fmt"

	"github.com/cutover/cutover/internal/config"
)

func (e *Entry) writeCodeDeploy(inDefaults bool) {
	if e.CodeDeploy == nil {
		if inDefaults {
			e.write(1, "codedeploy: none # ECS deploys it")
		}
		return
	}
	e.write(1, "codedeploy: {application: %s, deployment_group: %s}", scalar(e.CodeDeploy.Application), scalar(e.CodeDeploy.DeploymentGroup))
}

// deploymentGroupConflict returns the reason to skip a service whose deployment group the file gives to another service, or ""
// if there is no conflict.
func (f *File) deploymentGroupConflict(group *config.CodeDeploy) string {
	for name, s := range f.Config.Services {
		if group != nil && s.CodeDeploy != nil && *s.CodeDeploy == *group {
			return fmt.Sprintf("%s gives its deployment group to %s, which names the ECS service %s; correct that entry", f.name, name, Path(s.ECS))
		}
	}
	return ""
}
