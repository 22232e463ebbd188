package discover

import (
	"fmt"
	"slices"

	"github.com/cutover/cutover/internal/adopt"
	"github.com/cutover/cutover/internal/config"
	"github.com/cutover/cutover/internal/platform/ecs"
	"github.com/cutover/cutover/internal/routing"
)

// controllerServices needs no more than the services themselves, which name their target groups and rules.
func controllerServices(names []config.ECS, described map[config.ECS]*ecs.Service, targetGroups func() (map[string]targetGroup, error)) (found []adopt.Service, skipped []adopt.Skip, _ error) {
services:
	for _, name := range names {
		served := described[name].LoadBalancer
		s := adopt.Service{ECS: name, Rolling: described[name].Strategy.Rolling}
		for _, arn := range slices.DeleteFunc([]string{served.TargetGroupARN, served.AlternateARN}, func(arn string) bool { return arn == "" }) {
			all, err := targetGroups()
			if err != nil {
				return nil, nil, err
			}
			group := all[routing.GroupName(arn)]
			if group.ARN != arn {
				why := fmt.Sprintf("it names target group %s, which has been deleted or replaced; correct its load_balancer", routing.GroupName(arn))
				skipped = append(skipped, adopt.Skip{ECS: name, Code: adopt.Incomplete, Reason: why})
				continue services
			}
			s.TargetGroups, s.Placement.VPC = append(s.TargetGroups, group.TargetGroup), group.vpc
		}
		s.Routes = slices.DeleteFunc([]adopt.Route{{ARN: served.ProductionRule}, {ARN: served.TestRule, Test: true}}, func(r adopt.Route) bool { return r.ARN == "" })
		found = append(found, s)
	}
	return found, skipped, nil
}
