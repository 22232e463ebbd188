package iam

import "cmp"

type groupInput struct {
	ApplicationName, DeploymentGroupName, DeploymentConfigName string
	DeploymentGroupNames                                       []string
}

func onGroups(a apiCall, in groupInput) (all []Request) {
	names := in.DeploymentGroupNames
	if len(names) == 0 {
		names = []string{cmp.Or(in.DeploymentGroupName, "*")}
	}
	for _, name := range names {
		all = append(all, a.on(a.arn("deploymentgroup:", cmp.Or(in.ApplicationName, "*")+"/"+name))...)
	}
	return all
}

// createDeployment requires both RegisterApplicationRevision and GetApplicationRevision. AWS requires only one,
// depending on whether it has seen the revision before, and a caller can't predict which.
func createDeployment(a apiCall, in groupInput) []Request {
	all := onGroups(a, in)
	if config := cmp.Or(in.DeploymentConfigName, a.iam.directory.ConfigOfGroup(in.ApplicationName, in.DeploymentGroupName)); config != "" {
		all = append(all, Request{Action: "codedeploy:GetDeploymentConfig", Resource: a.arn("deploymentconfig:", config)})
	}
	application := a.arn("application:", in.ApplicationName)
	return append(all,
		Request{Action: "codedeploy:RegisterApplicationRevision", Resource: application},
		Request{Action: "codedeploy:GetApplicationRevision", Resource: application})
}

type deploymentInput struct {
	DeploymentID  string
	DeploymentIDs []string
}

func onGroupOrNothing(a apiCall, in deploymentInput) []Request {
	if a.iam.cloud.Facts.DeploymentActionsOnGroup {
		return onDeployments(a, in)
	}
	return a.on(anyResource)
}

// onDeployments needs no permission for an id that has no deployment group, so that CodeDeploy returns its own error.
func onDeployments(a apiCall, in deploymentInput) (all []Request) {
	for _, id := range append(in.DeploymentIDs, in.DeploymentID) {
		if group := a.iam.directory.GroupOfDeployment(id); group != "" {
			all = append(all, a.on(group)...)
		}
	}
	return all
}
