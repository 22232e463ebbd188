package infra

import (
	"cmp"
	"slices"
	"strings"

	"github.com/cutover/cutover/shared/config"
)

// target is where a stack goes. Each part may be a CDK token.
type target struct{ partition, region, account string }

func (t target) arn(service, resource string) string {
	return strings.Join([]string{"arn", t.partition, service, t.region, t.account, resource}, ":")
}

func (t target) repository(r config.Repository) string {
	return target{t.partition, cmp.Or(r.Region, t.region), cmp.Or(r.Account, t.account)}.arn("ecr", "repository/"+r.Name)
}

func (t target) role(role string) string {
	if strings.HasPrefix(role, "arn:") {
		return role
	}
	return target{partition: t.partition, account: t.account}.arn("iam", "role/"+role)
}

// resources are the ARNs of what a config names.
type resources struct {
	table, clusters, services, tasks, containerInstances, groups, repositories      []string
	secrets, parameters, secretServices, checkFunctions, bus, topics, topicServices []string
	// deployed holds only the services in deploy mode: nothing can change an observed one.
	deployed struct {
		taskDefinitions, roles, applications, groups, deploymentConfigs []string
	}
}

func resourcesOf(cfg *config.Config, t target, table string) resources {
	r := resources{table: []string{table}, bus: []string{t.arn("events", "event-bus/default")}}
	if cfg.Notify != nil {
		r.topics, r.topicServices = []string{cfg.Notify.SNSTopic}, []string{"sns.*.amazonaws.com*"}
	}
	for _, s := range cfg.Services {
		r.clusters = append(r.clusters, t.arn("ecs", "cluster/"+s.ECS.Cluster))
		r.services = append(r.services, t.arn("ecs", "service/"+s.ECS.Cluster+"/"+s.ECS.Service))
		// ECS makes up the ids of tasks and container instances.
		r.tasks = append(r.tasks, t.arn("ecs", "task/"+s.ECS.Cluster+"/*"))
		r.containerInstances = append(r.containerInstances, t.arn("ecs", "container-instance/"+s.ECS.Cluster+"/*"))
		for _, image := range s.Images {
			r.repositories = append(r.repositories, t.repository(image.Repository))
		}
		if s.CodeDeploy != nil {
			r.groups = append(r.groups, t.group(s.CodeDeploy))
		}
		r.addChecks(s, t)
		if s.Mode != config.ModeObserve {
			r.addDeployed(s, t)
		}
	}
	return r
}

// named is the ARN itself, or the one that a name stands for.
func (t target) named(nameOrARN, service, kind string) string {
	if strings.HasPrefix(nameOrARN, "arn:") {
		return nameOrARN
	}
	return t.arn(service, kind+strings.TrimPrefix(nameOrARN, "/"))
}

func (r *resources) addChecks(s config.Service, t target) {
	for _, secret := range s.Secrets {
		if secret.SSM != "" {
			r.parameters = append(r.parameters, t.named(secret.SSM, "ssm", "parameter/"))
			r.secretServices = append(r.secretServices, "ssm.*.amazonaws.com*")
			continue
		}
		// A secret's full ARN ends in six characters that Secrets Manager makes up.
		arn := t.named(secret.SecretsManager, "secretsmanager", "secret:")
		r.secrets = append(r.secrets, arn, arn+"-??????")
		r.secretServices = append(r.secretServices, "secretsmanager.*.amazonaws.com*")
	}
	for _, check := range s.Checks {
		if check.Lambda != "" {
			r.checkFunctions = append(r.checkFunctions, t.named(check.Lambda, "lambda", "function:"))
		}
	}
}

func (r *resources) addDeployed(s config.Service, t target) {
	d := &r.deployed
	// Each release is a new revision.
	d.taskDefinitions = append(d.taskDefinitions, t.arn("ecs", "task-definition/"+s.ECS.Family+":*"))
	for _, role := range s.Roles {
		d.roles = append(d.roles, t.role(role))
	}
	if s.CodeDeploy != nil {
		d.applications = append(d.applications, t.arn("codedeploy", "application:"+s.CodeDeploy.Application))
		d.groups = append(d.groups, t.group(s.CodeDeploy))
		// The deployment group chooses its configuration, and may change it without telling us.
		d.deploymentConfigs = append(d.deploymentConfigs, t.arn("codedeploy", "deploymentconfig:*"))
	}
}

func (t target) group(c *config.CodeDeploy) string {
	return t.arn("codedeploy", "deploymentgroup:"+c.Application+"/"+c.DeploymentGroup)
}

// sortedSet keeps the template the same from run to run, whatever order a map gave.
func sortedSet(values []string) []string {
	return slices.Compact(slices.Sorted(slices.Values(values)))
}
