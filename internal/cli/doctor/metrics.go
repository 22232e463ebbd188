package doctor

import (
	"fmt"
	"slices"
	"strings"

	"github.com/cutover/cutover/internal/lib/phrase"
)

func scalingPolicies(pair func(*evaluation) []TargetGroup) func(*evaluation) {
	return func(e *evaluation) {
		e.warnOfSingleGroupMetrics(pair(e), e.ECS.ScalingPolicies, "scaling policy", "Track the sum of both groups' metrics with a customized_metric_specification, or scale on CPU.")
	}
}

func alarms(pair func(*evaluation) []TargetGroup) func(*evaluation) {
	return func(e *evaluation) {
		e.warnOfSingleGroupMetrics(pair(e), e.ECS.Alarms, "alarm", "Add the same alarm for the other group, or watch both with metric_query blocks.")
	}
}

// warnOfSingleGroupMetrics warns of each alarm or scaling policy that watches a metric of one target group, if none watches the
// same metric of the other group.
func (e *evaluation) warnOfSingleGroupMetrics(pair []TargetGroup, fetched Fetched[[]MetricConsumer], kind, fix string) {
	if pair == nil {
		return
	}
	consumers, _ := need(e, fetched)
	for i, group := range pair {
		other := pair[1-i]
		covered := map[string]bool{}
		for _, consumer := range consumers {
			for _, name := range consumer.metricsOf(other) {
				covered[name] = true
			}
		}
		for _, consumer := range consumers {
			if alone := slices.DeleteFunc(consumer.metricsOf(group), func(name string) bool { return covered[name] }); len(alone) > 0 {
				e.report(Warning, fmt.Sprintf("The %s %s watches %s of %s only. It is blind whenever a deployment has moved the traffic to %s.",
					kind, consumer.Name, phrase.List(alone), group.Name, other.Name), fix)
			}
		}
	}
	e.pass("No %s watches one target group only.", kind)
}

func (c MetricConsumer) metricsOf(group TargetGroup) (names []string) {
	for _, m := range c.Metrics {
		if strings.HasSuffix(group.ARN, ":"+m.TargetGroup) && !slices.Contains(names, m.Name) {
			names = append(names, m.Name)
		}
	}
	return names
}
