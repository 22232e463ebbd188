package collect

import (
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	scaling "github.com/aws/aws-sdk-go-v2/service/applicationautoscaling"
	"github.com/aws/aws-sdk-go-v2/service/applicationautoscaling/types"
	"github.com/aws/aws-sdk-go-v2/service/cloudwatch"
	alarmtypes "github.com/aws/aws-sdk-go-v2/service/cloudwatch/types"

	"github.com/cutover/cutover/internal/aws/awsapi"
	"github.com/cutover/cutover/internal/cli/doctor"
)

const requestsPerTarget = "RequestCountPerTarget"

func (s *survey) readWatchers(service *doctor.Service) {
	if service.OwnGroup() == nil && service.Shifting() == nil {
		return
	}
	policies, name := s.scalingPolicies(), service.Config.ECS
	service.ECS.ScalingPolicies = doctor.Fetched[[]doctor.Watcher]{Value: policies.Value["service/"+name.Cluster+"/"+name.Service], Err: policies.Err}
	service.ECS.Alarms = s.alarms()
}

// watch notes a metric, if this dimension of it is a target group.
func watch(w *doctor.Watcher, metric, dimension, value *string) {
	if aws.ToString(dimension) == "TargetGroup" {
		w.Metrics = append(w.Metrics, doctor.Metric{Name: aws.ToString(metric), TargetGroup: aws.ToString(value)})
	}
}

// watchLabel notes the target group of a label, which follows its load balancer.
func watchLabel(w *doctor.Watcher, label *string) {
	if _, group, found := strings.Cut(aws.ToString(label), "/targetgroup/"); found {
		w.Metrics = append(w.Metrics, doctor.Metric{Name: requestsPerTarget, TargetGroup: "targetgroup/" + group})
	}
}

// scalingPolicies are by the resource that they scale.
func (s *survey) scalingPolicies() doctor.Fetched[map[string][]doctor.Watcher] {
	const action = "application-autoscaling:DescribeScalingPolicies"
	return once(s, action, region{}, func() doctor.Fetched[map[string][]doctor.Watcher] {
		policies := map[string][]doctor.Watcher{}
		pages := scaling.NewDescribeScalingPoliciesPaginator(scaling.NewFromConfig(s.aws), &scaling.DescribeScalingPoliciesInput{ServiceNamespace: types.ServiceNamespaceEcs})
		err := awsapi.EachPage(s.ctx, pages, func(page *scaling.DescribeScalingPoliciesOutput) {
			for _, p := range page.ScalingPolicies {
				resource := aws.ToString(p.ResourceId)
				policies[resource] = append(policies[resource], scalingPolicy(p))
			}
		})
		return reading(policies, action, err)
	})
}

// scalingPolicy finds no metric in a step policy, whose alarm has it.
func scalingPolicy(p types.ScalingPolicy) doctor.Watcher {
	w := doctor.Watcher{Name: aws.ToString(p.PolicyName)}
	if prediction := p.PredictiveScalingPolicyConfiguration; prediction != nil {
		for _, spec := range prediction.MetricSpecifications {
			if pair := spec.PredefinedMetricPairSpecification; pair != nil {
				watchLabel(&w, pair.ResourceLabel)
			}
			if metric := spec.PredefinedScalingMetricSpecification; metric != nil {
				watchLabel(&w, metric.ResourceLabel)
			}
			if load := spec.PredefinedLoadMetricSpecification; load != nil {
				watchLabel(&w, load.ResourceLabel)
			}
		}
	}
	tracking := p.TargetTrackingScalingPolicyConfiguration
	if tracking == nil {
		return w
	}
	if predefined := tracking.PredefinedMetricSpecification; predefined != nil {
		watchLabel(&w, predefined.ResourceLabel)
	}
	if custom := tracking.CustomizedMetricSpecification; custom != nil {
		for _, d := range custom.Dimensions {
			watch(&w, custom.MetricName, d.Name, d.Value)
		}
		for _, query := range custom.Metrics {
			if query.MetricStat != nil && query.MetricStat.Metric != nil {
				for _, d := range query.MetricStat.Metric.Dimensions {
					watch(&w, query.MetricStat.Metric.MetricName, d.Name, d.Value)
				}
			}
		}
	}
	return w
}

func (s *survey) alarms() doctor.Fetched[[]doctor.Watcher] {
	const action = "cloudwatch:DescribeAlarms"
	return once(s, action, region{}, func() doctor.Fetched[[]doctor.Watcher] {
		var alarms []doctor.Watcher
		pages := cloudwatch.NewDescribeAlarmsPaginator(cloudwatch.NewFromConfig(s.aws), &cloudwatch.DescribeAlarmsInput{MaxRecords: aws.Int32(100)})
		err := awsapi.EachPage(s.ctx, pages, func(page *cloudwatch.DescribeAlarmsOutput) {
			for _, described := range page.MetricAlarms {
				// A tracking policy makes its own alarms, and is reported in their place.
				if w := alarm(described); len(w.Metrics) > 0 && !strings.HasPrefix(w.Name, "TargetTracking-") {
					alarms = append(alarms, w)
				}
			}
		})
		return reading(alarms, action, err)
	})
}

func alarm(a alarmtypes.MetricAlarm) doctor.Watcher {
	w := doctor.Watcher{Name: aws.ToString(a.AlarmName)}
	for _, d := range a.Dimensions {
		watch(&w, a.MetricName, d.Name, d.Value)
	}
	for _, query := range a.Metrics {
		if query.MetricStat != nil && query.MetricStat.Metric != nil {
			for _, d := range query.MetricStat.Metric.Dimensions {
				watch(&w, query.MetricStat.Metric.MetricName, d.Name, d.Value)
			}
		}
	}
	return w
}
