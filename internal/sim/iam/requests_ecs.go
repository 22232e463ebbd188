package iam

import (
	"cmp"
	"fmt"
	"strings"
)

type clusterInput struct {
	Cluster                             string
	Services, Tasks, ContainerInstances []string
}

func inCluster(a asking, in clusterInput) (all []Request) {
	cluster := a.arn("cluster/", cmp.Or(in.Cluster, "default"))
	_, name, _ := strings.Cut(cluster, "/")
	keys := map[string][]string{"ecs:cluster": {cluster}}
	add := func(kind string, ids []string) {
		for _, id := range ids {
			all = append(all, Request{a.action, a.arn(kind+"/"+name+"/", id), keys})
		}
	}
	add("service", in.Services)
	add("task", in.Tasks)
	add("container-instance", in.ContainerInstances)
	if len(all) == 0 {
		return []Request{{a.action, anything, keys}}
	}
	return all
}

func onCluster(a asking, in clusterInput) []Request {
	return a.on(a.arn("cluster/", cmp.Or(in.Cluster, "default")))
}

type taskDefinitionInput struct {
	Family, TaskRoleARN, ExecutionRoleARN string
	Tags                                  []struct{ Key string }
}

func registerTaskDefinition(a asking, in taskDefinitionInput) []Request {
	// The revision has no number yet.
	revision := a.arn("task-definition/", in.Family+":*")
	all := a.on(revision)
	if len(in.Tags) > 0 {
		keys := map[string][]string{"ecs:CreateAction": {a.Operation}}
		for _, tag := range in.Tags {
			keys["aws:TagKeys"] = append(keys["aws:TagKeys"], tag.Key)
		}
		all = append(all, Request{"ecs:TagResource", revision, keys})
	}
	for _, role := range []string{in.TaskRoleARN, in.ExecutionRoleARN} {
		if role == "" {
			continue
		}
		if !strings.HasPrefix(role, "arn:") {
			role = fmt.Sprintf("arn:%s:iam::%s:role/%s", a.iam.cloud.Partition, a.iam.cloud.Account, role)
		}
		all = append(all, Request{"iam:PassRole", role, map[string][]string{"iam:PassedToService": {"ecs-tasks.amazonaws.com"}}})
	}
	return all
}
