package install

import (
	"encoding/json"
	"slices"

	"github.com/cutover/cutover/internal/config"
)

// stopRules is one rule at most, however many services there are. Where their names don't fit in it, it takes every
// service whose name starts as theirs do, and deploy drops the events of strangers without a call to AWS.
func stopRules(cfg *config.Config, deploy string) []Rule {
	var groups []string
	for _, service := range cfg.ServicesOn(config.PlatformCodeDeploy, config.PlatformECS) {
		groups = append(groups, "service:"+service.ECS.Service)
	}
	if groups = slices.Compact(slices.Sorted(slices.Values(groups))); len(groups) == 0 {
		return nil
	}
	text := stopPattern(groups)
	if len(text) > maxPattern {
		text = stopPattern([]prefix{{sharedStart(groups[0], groups[len(groups)-1])}})
	}
	return []Rule{{Name: cfg.Name + "-ecs-stop", Pattern: text, Targets: []string{deploy}}}
}

type prefix struct {
	Prefix string `json:"prefix"`
}

type anythingBut struct {
	AnythingBut prefix `json:"anything-but"`
}

// stopPattern goes by the desired status, as a task that has crashed drains for minutes before it reads STOPPED. It
// leaves out the stops of scaling and of every deployment's old tasks, which are nearly all that there are.
func stopPattern[Group string | prefix](groups []Group) string {
	type stop struct {
		Groups        []Group       `json:"group"`
		DesiredStatus []string      `json:"desiredStatus"`
		Reasons       []anythingBut `json:"stoppedReason"`
	}
	text, _ := json.Marshal(struct { // Lists of strings always marshal.
		Source     []string `json:"source"`
		DetailType []string `json:"detail-type"`
		Detail     stop     `json:"detail"`
	}{[]string{"aws.ecs"}, []string{"ECS Task State Change"}, stop{groups, []string{"STOPPED"}, []anythingBut{{prefix{"Scaling activity"}}}}})
	return string(text)
}

func sharedStart(a, b string) string {
	n := 0
	for n < min(len(a), len(b)) && a[n] == b[n] {
		n++
	}
	return a[:n]
}
