package sandbox

import (
	"fmt"
	"strings"

	"github.com/cutover/cutover/internal/config"
	"github.com/cutover/cutover/internal/sim/fakeaws/autoscaling"
)

// ASG is the Activity.Source of the steps of an instance refresh.
const ASG = "ASG"

var (
	refreshWords = map[string]string{
		"InProgress":         "replacing the instances, new ones first",
		"Successful":         "every instance has been replaced",
		"RollbackInProgress": "rolling back",
		"RollbackSuccessful": "its rollback is done; the old version has all the traffic",
		"RollbackFailed":     "its rollback failed.",
		"Failed":             "failed.",
		"Cancelled":          "cancelled",
	}
	instanceWords = map[string]string{
		"Pending:Wait": "runs, with no traffic yet",
		"InService":    "has joined the load balancer",
		"Terminating":  "is being taken away",
	}
)

func (s *Sandbox) narrateRefreshes(listener func(Activity)) {
	services := map[string]string{}
	for _, service := range s.Config.ServicesOn(config.PlatformASG) {
		services[service.ASG.Name] = service.Name
	}
	s.WatchRefreshSteps(func(step autoscaling.Step) {
		if words := stepOfRefresh(step); words != "" {
			listener(Activity{ASG, LogLine{Service: services[step.Group], Message: words}})
		}
	})
}

func stepOfRefresh(step autoscaling.Step) string {
	if words := instanceWords[step.State]; words != "" {
		return fmt.Sprintf("%s (%s) %s", step.InstanceID, step.ImageID, words)
	}
	words := refreshWords[step.Status]
	if step.InstanceID != "" || words == "" {
		return ""
	}
	if strings.HasSuffix(words, ".") {
		words += " " + step.Reason
	}
	return fmt.Sprintf("refresh %.8s: %s", step.RefreshID, words)
}
