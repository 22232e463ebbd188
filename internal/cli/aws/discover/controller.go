package discover

import (
	"fmt"
	"slices"

	"github.com/cutover/cutover/internal/aws/ecs"
	"github.com/cutover/cutover/internal/cli/scaffold"
	"github.com/cutover/cutover/internal/config"
	"github.com/cutover/cutover/internal/domain/routing"
)

// controllerServices converts services under the ECS controller. It reads no listener, because these services name their own
// target groups and rules.
func controllerServices(names []config.ECS, described map[config.ECS]*ecs.Service, targetGroups func() (targetGroupsByName, error)) (found []scaffold.Service, skipped []scaffold.Skip, _ error) {
services:
	for _, name := range names {
		attached := described[name].LoadBalancer
		s := scaffold.Service{ECS: name, Rolling: described[name].Strategy.Rolling}
		for _, arn := range slices.DeleteFunc([]string{attached.TargetGroupARN, attached.AlternateARN}, func(arn string) bool { return arn == "" }) {
			all, err := targetGroups()
			if err != nil {
				return nil, nil, err
			}
			group := all[routing.GroupName(arn)]
			if group.ARN != arn {
				why := fmt.Sprintf("it names target group %s, which has been deleted or replaced; correct its load_balancer", routing.GroupName(arn))
				skipped = append(skipped, scaffold.Skip{ECS: name, Code: scaffold.Incomplete, Reason: why})
				continue services
			}
			addTargetGroup(&s, group)
		}
		s.Routes = slices.DeleteFunc([]scaffold.Route{{ARN: attached.ProductionRule}, {ARN: attached.TestRule, Test: true}}, func(r scaffold.Route) bool { return r.ARN == "" })
		found = append(found, s)
	}
	return found, skipped, nil
}
