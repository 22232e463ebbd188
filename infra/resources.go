package infra

import (
	"cmp"
	"slices"
	"strings"

	"github.com/cutover/cutover/internal/config"
	"github.com/cutover/cutover/internal/domain/reachability"
	"github.com/cutover/cutover/internal/install"
)

// target is where a stack goes. A part that only CloudFormation will know is a variable of Fn::Sub.
type target struct{ partition, region, account string }

func (t target) arn(service, resource string) string {
	return strings.Join([]string{"arn", t.partition, service, t.region, t.account, resource}, ":")
}

func (t target) everywhere(service, resource string) string {
	return target{t.partition, "*", "*"}.arn(service, resource)
}

// launchExtras are what a launch template may ask for, and IAM can't tie to one. Another account may share most of them.
func (t target) launchExtras() []string {
	shared := target{t.partition, t.region, "*"}
	return []string{
		t.arn("ec2", "spot-instances-request/*"), t.arn("ec2", "secondary-interface/*"), shared.arn("ec2", "secondary-subnet/*"),
		shared.arn("license-manager", "license-configuration:*"), shared.arn("resource-groups", "group/*"),
	}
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
	table, clusters, services, tasks, containerInstances, deploymentGroups, repositories []string
	secrets, parameters, secretServices, checkFunctions, bus, topics, topicServices      []string
	// controlled are the services that ECS deploys itself. rollouts and revisions are those of their whole clusters:
	// naming each service three times would not fit for 100.
	controlled, rollouts, revisions []string
	// longServices matches every service whose ARN names its cluster.
	longServices []string
	// These are for doctor, which looks at observed services too.
	dependencies        dependencies
	anyRole, anyProfile []string
	// asgs are the Auto Scaling groups.
	asgs []string
	// signals are the sources of the events that deploy and the hook put for each other.
	signals               []string
	deploy, guard, probes []string
	latestGuard           []string
	// deployed holds only the services in deploy mode: nothing can change an observed one.
	deployed struct {
		taskDefinitions, anyTaskDefinition, roles, applications, deploymentGroups, deploymentConfigs, controlled, rollouts []string
		asgs, launchTemplates, launchExtras, instanceRoles                                                                 []string
		// shortServices has the controlled services as they were named before 2021, by cluster.
		shortServices                        map[string][]string
		controlledClusters, notShortRollouts []string
		dependencies                         dependencies
	}
}

// dependencies are what the checks depend on.
type dependencies struct {
	// A function's ARN has no alias or version.
	secrets, parameters, functions, aliasedFunctions []string
	// These hold the tasks and instances that the probe connects to.
	calledClusters, calledHosts, calledASGs []string
}

// cover gives the first of the prefixes that covers the name, or else the name. An ARN stays exact.
func cover(name string, prefixes []string) string {
	for _, prefix := range prefixes {
		// SSM takes a parameter's name with or without the first slash. No other name starts with one.
		if !strings.HasPrefix(name, "arn:") && strings.HasPrefix(strings.TrimPrefix(name, "/"), strings.TrimPrefix(strings.TrimSuffix(prefix, "*"), "/")) {
			return prefix
		}
	}
	return name
}

// parent is what comes before the slash. A prefix that stops short of one covers parents as well.
func parent(path string) string {
	before, _, _ := strings.Cut(path, "/")
	return before
}

func resourcesOf(cfg *config.Config, plan install.Installation, t target) resources {
	prefixes := cmp.Or(cfg.IAMPrefixes, &config.IAMPrefixes{})
	r := resources{
		table:  []string{t.arn("dynamodb", "table/"+plan.Table)},
		bus:    []string{t.arn("events", "event-bus/default")},
		deploy: []string{t.arn("lambda", "function:"+plan.Function(install.BinaryDeploy).Name)},
		guard:  []string{t.arn("lambda", "function:"+plan.Function(install.BinaryGuard).Name)},
	}
	r.latestGuard = []string{r.guard[0] + ":$LATEST"}
	r.longServices = []string{t.everywhere("ecs", "service/*/*")}
	r.anyRole, r.anyProfile = []string{t.role("*")}, []string{target{partition: t.partition, account: t.account}.arn("iam", "instance-profile/*")}
	r.deployed.shortServices = map[string][]string{}
	r.deployed.notShortRollouts = []string{t.everywhere("ecs", "service/*"), t.everywhere("ecs", "service-deployment/*/*/*")}
	for _, f := range plan.Functions {
		if f.Binary == install.BinaryProbe {
			r.probes = append(r.probes, t.arn("lambda", "function:"+f.Name))
		}
	}
	if cfg.Notify != nil {
		r.topics, r.topicServices = []string{cfg.Notify.SNSTopic}, []string{"sns.*.amazonaws.com*"}
	}
	for _, s := range cfg.Services {
		r.addChecks(s, prefixes, t)
		r.dependencies.add(s, cfg.NetworkOf(s) != nil, prefixes, t)
		if s.Mode != config.ModeObserve {
			r.deployed.dependencies.add(s, cfg.NetworkOf(s) != nil, prefixes, t)
		}
		if s.Platform() == config.PlatformASG {
			r.addASG(s, prefixes, t)
		} else {
			r.addService(s, prefixes, t)
		}
	}
	return r
}

func (r *resources) addService(s config.Service, prefixes *config.IAMPrefixes, t target) {
	service := cover(s.ECS.Cluster+"/"+s.ECS.Service, prefixes.ECSServices)
	cluster := parent(service)
	r.clusters = append(r.clusters, t.arn("ecs", "cluster/"+cluster))
	r.services = append(r.services, t.arn("ecs", "service/"+service))
	// ECS makes up the ids of tasks and container instances.
	r.tasks = append(r.tasks, t.arn("ecs", "task/"+cluster+"/*"))
	r.containerInstances = append(r.containerInstances, t.arn("ecs", "container-instance/"+cluster+"/*"))
	for _, image := range s.Images {
		image.Repository.Name = cover(image.Repository.Name, prefixes.Repositories)
		r.repositories = append(r.repositories, t.repository(image.Repository))
	}
	if s.CodeDeploy != nil {
		r.deploymentGroups = append(r.deploymentGroups, t.arn("codedeploy", "deploymentgroup:"+groupPath(s.CodeDeploy, prefixes)))
	} else {
		r.controlled = append(r.controlled, t.arn("ecs", "service/"+service))
		r.rollouts = append(r.rollouts, t.arn("ecs", "service-deployment/"+cluster+"/*"))
		r.revisions = append(r.revisions, t.arn("ecs", "service-revision/"+cluster+"/*"))
	}
	if s.MayRequestChecks() {
		r.signals = []string{install.ChecksSource}
	}
	if s.Mode != config.ModeObserve {
		r.addDeployed(s, prefixes, t)
	}
}

func (r *resources) addASG(s config.Service, prefixes *config.IAMPrefixes, t target) {
	// Auto Scaling makes up the id in a group's ARN, and EC2 that of a launch template.
	arn := t.arn("autoscaling", "autoScalingGroup:*:autoScalingGroupName/"+cover(s.ASG.Name, prefixes.ASGs))
	r.asgs, r.signals = append(r.asgs, arn), []string{install.ChecksSource}
	if d := &r.deployed; s.Mode != config.ModeObserve {
		d.asgs, d.launchTemplates, d.launchExtras = append(d.asgs, arn), []string{t.arn("ec2", "launch-template/*")}, t.launchExtras()
		for _, role := range s.Roles {
			d.instanceRoles = append(d.instanceRoles, t.role(role))
		}
	}
}

// named is the ARN itself, or the one that a name stands for.
func (t target) named(nameOrARN, service, kind string) string {
	if strings.HasPrefix(nameOrARN, "arn:") {
		return nameOrARN
	}
	return t.arn(service, kind+strings.TrimPrefix(nameOrARN, "/"))
}

func (t target) parameter(name string, prefixes *config.IAMPrefixes) string {
	return t.named(cover(name, prefixes.Parameters), "ssm", "parameter/")
}

func (t target) function(name string, prefixes *config.IAMPrefixes) string {
	return t.named(cover(name, prefixes.Functions), "lambda", "function:")
}

func (t target) secret(name string, prefixes *config.IAMPrefixes) []string {
	arn := t.named(cover(name, prefixes.Secrets), "secretsmanager", "secret:")
	if strings.HasSuffix(arn, "*") {
		return []string{arn}
	}
	// A secret's full ARN ends in six characters that Secrets Manager makes up.
	return []string{arn, arn + "-??????"}
}

func (r *resources) addChecks(s config.Service, prefixes *config.IAMPrefixes, t target) {
	for _, secret := range s.Secrets {
		if secret.SSM != "" {
			r.parameters = append(r.parameters, t.parameter(secret.SSM, prefixes))
			r.secretServices = append(r.secretServices, "ssm.*.amazonaws.com*")
			continue
		}
		r.secrets = append(r.secrets, t.secret(secret.SecretsManager, prefixes)...)
		r.secretServices = append(r.secretServices, "secretsmanager.*.amazonaws.com*")
	}
	for _, check := range s.Checks {
		if check.Lambda != "" {
			r.checkFunctions = append(r.checkFunctions, t.function(check.Lambda, prefixes))
		}
	}
}

func (d *dependencies) add(s config.Service, hasNetwork bool, prefixes *config.IAMPrefixes, t target) {
	for _, dependency := range reachability.Dependencies(s) {
		switch dependency.Kind {
		case reachability.Secret:
			d.secrets = append(d.secrets, t.secret(dependency.Name, prefixes)...)
		case reachability.Parameter:
			d.parameters = append(d.parameters, t.parameter(dependency.Name, prefixes))
		case reachability.Function:
			if name, alias := install.SplitFunction(dependency.Name); alias == "" {
				d.functions = append(d.functions, t.function(name, prefixes))
			} else {
				d.aliasedFunctions = append(d.aliasedFunctions, t.function(name, prefixes))
			}
		}
	}
	switch {
	case !s.MayCallTasks(hasNetwork):
	case s.ASG != nil:
		d.calledASGs = append(d.calledASGs, s.ASG.Name)
	default:
		cluster := parent(cover(s.ECS.Cluster+"/"+s.ECS.Service, prefixes.ECSServices))
		d.calledClusters = append(d.calledClusters, t.arn("ecs", "cluster/"+cluster))
		d.calledHosts = append(d.calledHosts, t.arn("ecs", "container-instance/"+cluster+"/*"))
	}
}

func (r *resources) addDeployed(s config.Service, prefixes *config.IAMPrefixes, t target) {
	d := &r.deployed
	// Each release is a new revision.
	d.taskDefinitions = append(d.taskDefinitions, t.arn("ecs", "task-definition/"+cover(s.ECS.Family, prefixes.Families)+":*"))
	d.anyTaskDefinition = []string{t.arn("ecs", "task-definition/*:*")}
	for _, role := range s.Roles {
		d.roles = append(d.roles, t.role(role))
	}
	if s.CodeDeploy != nil {
		path := groupPath(s.CodeDeploy, prefixes)
		d.applications = append(d.applications, t.arn("codedeploy", "application:"+parent(path)))
		d.deploymentGroups = append(d.deploymentGroups, t.arn("codedeploy", "deploymentgroup:"+path))
		// The deployment group chooses its configuration, and may change it without telling us.
		d.deploymentConfigs = append(d.deploymentConfigs, t.arn("codedeploy", "deploymentconfig:*"))
	} else {
		service := cover(s.ECS.Cluster+"/"+s.ECS.Service, prefixes.ECSServices)
		cluster := t.arn("ecs", "cluster/"+parent(service))
		d.controlled, d.controlledClusters = append(d.controlled, t.arn("ecs", "service/"+service)), append(d.controlledClusters, cluster)
		// ECS makes up the ids of deployments.
		d.rollouts = append(d.rollouts, t.arn("ecs", "service-deployment/"+service+"/*"))
		d.shortServices[cluster] = append(d.shortServices[cluster], t.arn("ecs", "service/"+shortName(s, service)))
	}
}

// shortName is what stands for a service, or the prefix that covers it, in an ARN without the cluster.
func shortName(s config.Service, covering string) string {
	_, name, ok := strings.Cut(covering, "/")
	if !ok || name == "*" {
		return "*"
	}
	// A prefix of the cluster's own name would match the long ARN of every service in it.
	if cover(s.ECS.Cluster, []string{name}) == name {
		return s.ECS.Service
	}
	return name
}

func groupPath(c *config.CodeDeploy, prefixes *config.IAMPrefixes) string {
	return cover(c.Application+"/"+c.DeploymentGroup, prefixes.DeploymentGroups)
}

// sortedSet keeps the template the same from run to run, whatever order a map gave.
func sortedSet(values []string) []string {
	return slices.Compact(slices.Sorted(slices.Values(values)))
}
