package install

import (
	"encoding/json"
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

	var all []Rule
	if len(repositories) > 0 {
		pushes := pattern{
			Source:     []string{"aws.ecr"},
			DetailType: []string{"ECR Image Action", "ECR Replication Action"},
			Detail: detail{
				ActionType:   []string{"PUSH", "REPLICATE"},
				Result:       []string{"SUCCESS"},
				Repositories: sortedSet(repositories),
			},
		}
		all = append(all, Rule{Name: cfg.Name + "-push", Pattern: pushes.fitted(), Targets: []string{deploy}})
	}
	if len(applications) > 0 {
		changes := pattern{
			Source:     []string{"aws.codedeploy"},
			DetailType: []string{"CodeDeploy Deployment State-change Notification"},
			Detail:     detail{Applications: sortedSet(applications)},
		}
		all = append(all, Rule{Name: cfg.Name + "-deployment", Pattern: changes.fitted(), Targets: []string{deploy, record}})
	}
	return append(all, Rule{Name: cfg.Name + "-sweep", Every: time.Minute, Targets: []string{deploy, record}})
}

type pattern struct {
	Source     []string `json:"source"`
	DetailType []string `json:"detail-type"`
	Detail     detail   `json:"detail,omitzero"`
}

type detail struct {
	ActionType   []string `json:"action-type,omitempty"`
	Result       []string `json:"result,omitempty"`
	Repositories []string `json:"repository-name,omitempty"`
	Applications []string `json:"application,omitempty"`
}

// fitted drops the names if they would pass the quota. They only save invocations: the functions
// ignore events that no service watches.
func (p pattern) fitted() string {
	if text := p.text(); len(text) <= maxPattern {
		return text
	}
	p.Detail.Repositories, p.Detail.Applications = nil, nil
	return p.text()
}

func (p pattern) text() string {
	text, _ := json.Marshal(p) // Lists of strings always marshal.
	return string(text)
}

func sortedSet(names []string) []string {
	slices.Sort(names)
	return slices.Compact(names)
}
