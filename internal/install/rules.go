package install

import (
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/cutover/cutover/internal/config"
)

// maxPattern is EventBridge's default quota for the characters of an event pattern.
const maxPattern = 2048

// Rule is one EventBridge rule on the default bus. It has either a Pattern or a period.
type Rule struct {
	Name string
	// Pattern is an event pattern in JSON.
	Pattern string
	Every   time.Duration
	// Targets are the names of the functions that the rule invokes.
	Targets []string
	// WakeUp is set where the invocation itself is all that matters, so that nobody need hear of one that fails.
	WakeUp bool
}

// rules leaves out a rule that no service needs: EventBridge refuses an empty list of names.
func rules(cfg *config.Config, deploy, record string) []Rule {
	return slices.Concat(pushRules(cfg, deploy), codeDeployRules(cfg, deploy, record), ecsRules(cfg, deploy, record), asgRules(cfg, deploy, record), checkRules(cfg, deploy),
		stopRules(cfg, deploy), []Rule{{Name: cfg.Name + "-sweep", Every: time.Minute, Targets: []string{deploy, record}}})
}

func pushRules(cfg *config.Config, deploy string) []Rule {
	var repositories []string
	for _, service := range cfg.Services {
		for _, image := range service.Images {
			repositories = append(repositories, image.Repository.Name)
		}
	}
	return split(cfg.Name+"-push", repositories, []string{deploy}, func(names []string) pattern {
		return pattern{
			Source:     []string{"aws.ecr"},
			DetailType: []string{"ECR Image Action", "ECR Replication Action"},
			Detail:     detail{ActionType: []string{"PUSH", "REPLICATE"}, Result: []string{"SUCCESS"}, Repositories: names},
		}
	})
}

func codeDeployRules(cfg *config.Config, deploy, record string) []Rule {
	var applications []string
	for _, service := range cfg.ServicesOn(config.PlatformCodeDeploy) {
		applications = append(applications, service.CodeDeploy.Application)
	}
	return split(cfg.Name+"-deployment", applications, []string{deploy, record}, func(names []string) pattern {
		return pattern{
			Source:     []string{"aws.codedeploy"},
			DetailType: []string{"CodeDeploy Deployment State-change Notification"},
			Detail:     detail{Applications: names},
		}
	})
}

func ecsRules(cfg *config.Config, deploy, record string) []Rule {
	var services, checked []string
	for _, service := range cfg.ServicesOn(config.PlatformECS) {
		// The ARN of a service from before 2021 has no cluster.
		services = append(services, "/"+service.ECS.Service)
		if service.MayRequestChecks() {
			checked = append(checked, "service:"+service.ECS.Service)
		}
	}
	changes := split(cfg.Name+"-ecs-deployment", services, []string{deploy, record}, func(names []string) pattern {
		p := pattern{Source: []string{"aws.ecs"}, DetailType: []string{"ECS Deployment State Change"}}
		for _, name := range names {
			p.Resources = append(p.Resources, suffix{name})
		}
		return p
	})
	// A rolling update gives its tasks traffic by itself, so their checks can't wait for a sweep.
	starts := split(cfg.Name+"-ecs-task", checked, []string{deploy}, func(names []string) pattern {
		running := []string{"RUNNING"}
		return pattern{Source: []string{"aws.ecs"}, DetailType: []string{"ECS Task State Change"}, Detail: detail{Groups: names, LastStatus: running, DesiredStatus: running}}
	})
	return append(changes, starts...)
}

func asgRules(cfg *config.Config, deploy, record string) []Rule {
	var (
		groups, detailTypes []string
		amis                []Rule
	)
	for _, service := range cfg.ServicesOn(config.PlatformASG) {
		groups = append(groups, service.ASG.Name)
		if service.AMI != nil {
			// The event says nothing by which to tell whose AMI it is.
			p := pattern{Source: []string{"aws.ec2"}, DetailType: []string{"EC2 AMI State Change"}, Detail: detail{State: []string{"available"}}}
			amis = []Rule{{Name: cfg.Name + "-ami", Pattern: p.text(), Targets: []string{deploy}}}
		}
	}
	for _, step := range []string{"Started", "Succeeded", "Failed", "Cancelled", "Rollback Started", "Rollback Succeeded", "Rollback Failed"} {
		detailTypes = append(detailTypes, "EC2 Auto Scaling Instance Refresh "+step)
	}
	source := []string{"aws.autoscaling"}
	refreshes := split(cfg.Name+"-refresh", groups, []string{deploy, record}, func(names []string) pattern {
		return pattern{Source: source, DetailType: detailTypes, Detail: detail{ASGs: names}}
	})
	launches := split(cfg.Name+"-launch", groups, []string{SharedHookFunction(cfg.Name)}, func(names []string) pattern {
		return pattern{Source: source, DetailType: []string{"EC2 Instance-launch Lifecycle Action"}, Detail: detail{ASGs: names, Hooks: []string{LaunchHook(cfg.Name)}}}
	})
	return slices.Concat(amis, refreshes, launches)
}

func checkRules(cfg *config.Config, deploy string) []Rule {
	rule := func(name, target string, detailTypes ...string) Rule {
		p := pattern{Source: []string{ChecksSource}, DetailType: detailTypes, Detail: detail{Installations: []string{cfg.Name}}}
		return Rule{Name: cfg.Name + name, Pattern: p.text(), Targets: []string{target}}
	}
	switch ended := rule("-checks-ended", deploy, ChecksEnded, ChecksDelayed); {
	case slices.ContainsFunc(cfg.ServicesOn(config.PlatformECS, config.PlatformASG), config.Service.MayRequestChecks):
		return []Rule{rule("-checks-wanted", SharedHookFunction(cfg.Name), ChecksRequested), ended}
	case len(cfg.ServicesOn(config.PlatformASG)) > 0:
		return []Rule{ended}
	}
	return nil
}

type pattern struct {
	Source     []string `json:"source"`
	DetailType []string `json:"detail-type"`
	Resources  []suffix `json:"resources,omitempty"`
	Detail     detail   `json:"detail,omitzero"`
}

// suffix matches an ARN in whichever account and region the stack goes to.
type suffix struct {
	Suffix string `json:"suffix"`
}

type detail struct {
	ActionType    []string `json:"action-type,omitempty"`
	Result        []string `json:"result,omitempty"`
	Repositories  []string `json:"repository-name,omitempty"`
	Applications  []string `json:"application,omitempty"`
	Groups        []string `json:"group,omitempty"`
	LastStatus    []string `json:"lastStatus,omitempty"`
	DesiredStatus []string `json:"desiredStatus,omitempty"`
	State         []string `json:"State,omitempty"`
	ASGs          []string `json:"AutoScalingGroupName,omitempty"`
	Hooks         []string `json:"LifecycleHookName,omitempty"`
	Installations []string `json:"installation,omitempty"`
}

// split shares the names out between as many rules as the quota calls for. Any one name fits.
func split(name string, names, targets []string, matching func([]string) pattern) []Rule {
	var all []Rule
	for names = slices.Compact(slices.Sorted(slices.Values(names))); len(names) > 0; {
		n := 1
		for n < len(names) && len(matching(names[:n+1]).text()) <= maxPattern {
			n++
		}
		rule := Rule{Name: name, Pattern: matching(names[:n]).text(), Targets: targets}
		if len(all) > 0 {
			rule.Name = fmt.Sprintf("%s-%d", name, len(all)+1)
		}
		all, names = append(all, rule), names[n:]
	}
	return all
}

func (p pattern) text() string {
	text, _ := json.Marshal(p) // Lists of strings always marshal.
	return string(text)
}
