package doctor

import (
	"fmt"

	"github.com/cutover/cutover/internal/install"
)

// CodeDeploy is what was read of a service that CodeDeploy deploys.
type CodeDeploy struct {
	Group     Reading[*DeploymentGroup]
	Deploying Reading[bool]
}

// DeploymentGroup is one that exists.
type DeploymentGroup struct {
	// ComputePlatform is ECS, Server or Lambda.
	ComputePlatform  string
	Cluster, Service string
	// Pair has the target groups' names.
	Pair []string
	// Role and the listeners are ARNs.
	Role, ProductionListener, TestListener string
	RollsBackOnFailure                     bool
}

// groupQuestions are what a deployment would need of the group's role.
func (f *Facts) groupQuestions(s Service) (questions []Question) {
	group := s.OwnGroup()
	if group == nil {
		return nil
	}
	role := group.Role
	for _, event := range []string{install.BeforeAllowTraffic, install.AfterAllowTraffic} {
		hook := fmt.Sprintf("arn:%s:lambda:%s:%s:function:%s", f.Account.Partition, f.Account.Region, f.Account.ID, install.HookFunction(f.Config.Name, event))
		questions = append(questions, Question{role, InvokeFunction, hook})
	}
	for _, passed := range s.ECS.Roles() {
		questions = append(questions, Question{role, PassRole, passed})
	}
	return questions
}
