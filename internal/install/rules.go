package install

import (
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/cutover/cutover/shared/config"
)

// maxPattern is EventBridge's default quota for the characters of an event pattern.
const maxPattern = 2048

// Rule is one EventBridge rule on the default bus. It has either a Pattern or a period.
type Rule struct {
	Name string
	// Pattern is an event pattern in JSON, made only of exact matches.
	Pattern string
	Every   time.Duration
	// Targets are the names of the functions that the rule invokes.
	Targets []string
}

// rules leaves out a rule that no service needs: EventBridge refuses an empty list of names.
func rules(cfg *config.Config, deploy, record string) []Rule {
	var repositories, applications []string
	for _, service := range cfg.Services {
		for _, image := range service.Images {
			repositories = append(repositories, image.Repository.Name)
		}
		if service.CodeDeploy != nil {
			applications = append(applications, service.CodeDeploy.Application)
		}
	}

	pushes := split(cfg.Name+"-push", repositories, []string{deploy}, func(names []string) pattern {
		return pattern{
			Source:     []string{"aws.ecr"},
			DetailType: []string{"ECR Image Action", "ECR Replication Action"},
			Detail:     detail{ActionType: []string{"PUSH", "REPLICATE"}, Result: []string{"SUCCESS"}, Repositories: names},
		}
	})
	changes := split(cfg.Name+"-deployment", applications, []string{deploy, record}, func(names []string) pattern {
		return pattern{
			Source:     []string{"aws.codedeploy"},
			DetailType: []string{"CodeDeploy Deployment State-change Notification"},
			Detail:     detail{Applications: names},
		}
	})
	all := slices.Concat(pushes, changes)
	return append(all, Rule{Name: cfg.Name + "-sweep", Every: time.Minute, Targets: []string{deploy, record}})
}

type pattern struct {
	Source     []string `json:"source"`
	DetailType []string `json:"detail-type"`
	Detail     detail   `json:"detail"`
}

type detail struct {
	ActionType   []string `json:"action-type,omitempty"`
	Result       []string `json:"result,omitempty"`
	Repositories []string `json:"repository-name,omitempty"`
	Applications []string `json:"application,omitempty"`
}

// split shares the names out between as many rules as the quota calls for. Any one name fits.
func split(name string, names, targets []string, matching func([]string) pattern) []Rule {
	var all []Rule
	for names = sortedSet(names); len(names) > 0; {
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

func sortedSet(names []string) []string {
	slices.Sort(names)
	return slices.Compact(names)
}
