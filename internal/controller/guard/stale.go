package guard

import (
	"cmp"

	"github.com/cutover/cutover/shared/record"
)

// matches reports whether a plan made now would give the same routes. The version can't tell: a
// failed deployment raises it and leaves the routes as they were.
func (p Planned) matches(live record.Record) bool {
	if p.Status == record.Steady && live.Status == record.Incomplete && p.TaskDefinitionARN != "" {
		// The apply may have deleted the deployment group already, which hides the routes. The tasks tell instead.
		return p.TaskDefinitionARN == live.TaskDefinitionARN && p.ServiceTargetGroupARN == live.ServiceTargetGroupARN
	}
	// With either of these statuses, the module doesn't take the forward actions from the record.
	for _, status := range []record.Status{record.Absent, record.Mismatch} {
		if (p.Status == status) != (live.Status == status) {
			return false
		}
	}
	return p.ProductionForward == live.ProductionForward && p.TestForward == live.TestForward &&
		(p.Status != record.Mismatch || cmp.Or(p.TasksTargetGroupARN, p.ServiceTargetGroupARN) == live.TasksTargetGroupARN)
}

// wouldRevert reports whether the plan could put the service back as it was before a deployment. That takes a plan
// that sets the service: ECS lets Terraform do so for a service of CodeDeploy's only by creating it anew.
func (p Planned) wouldRevert(live record.Record, setsService bool) bool {
	if live.Status == record.Absent {
		return false
	}
	return p.LaunchTemplateVersion != live.LaunchTemplateVersion || setsService && p.TaskDefinitionARN != "" &&
		(p.TaskDefinitionARN != live.TaskDefinitionARN || p.ServiceTargetGroupARN != live.ServiceTargetGroupARN)
}

// onlyDeleted reports whether the service's deletion is all that has happened since the plan. Terraform
// deletes what it replaces while it asks the guard, and either may come first.
func (p Planned) onlyDeleted(live record.Record) bool {
	atRest := p.Status == record.Steady || p.Status == record.Mismatch || p.Status == record.Incomplete
	return atRest && live.Status == record.Absent && p.Version > 0 && live.Version == p.Version+1
}

// serviceNamesOldGroup reports whether the service's own settings still name the group that the traffic has left.
func serviceNamesOldGroup(live record.Record) bool {
	return live.Status == record.Baking && live.ServiceTargetGroupARN != live.ActiveTargetGroupARN
}
