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

func (s *scan) readMetricConsumers(service *doctor.Service) {
	if service.OwnGroup() == nil && service.ShiftedByECS() == nil {
		return
	}
	policies, name := s.scalingPolicies(), service.Config.ECS
	service.ECS.ScalingPolicies = doctor.Fetched[[]doctor.MetricConsumer]{Value: policies.Value["service/"+name.Cluster+"/"+name.Service], Err: policies.Err}
	service.ECS.Alarms = s.alarms()
}

// addMetric notes a metric, if this dimension of it is a target group.
func addMetric(w *doctor.MetricConsumer, metric, dimension, value *string) {
	if aws.ToString(dimension) == "TargetGroup" {
		w.Metrics = append(w.Metrics, doctor.Metric{Name: aws.ToString(metric), TargetGroup: aws.ToString(value)})
	}
}

// addLabelMetric notes the target group of a label, which follows its load balancer.
func addLabelMetric(w *doctor.MetricConsumer, label *string) {
	if _, group, found := strings.Cut(aws.ToString(label), "/targetgroup/"); found {
		w.Metrics = append(w.Metrics, doctor.Metric{Name: requestsPerTarget, TargetGroup: "targetgroup/" + group})
	}
}

// scalingPolicies are by the resource that they scale.
func (s *scan) scalingPolicies() doctor.Fetched[map[string][]doctor.MetricConsumer] {
	const action = "application-autoscaling:DescribeScalingPolicies"
	return once(s, action, wholeRegion{}, func() doctor.Fetched[map[string][]doctor.MetricConsumer] {
		policies := map[string][]doctor.MetricConsumer{}
		pages := scaling.NewDescribeScalingPoliciesPaginator(scaling.NewFromConfig(s.aws), &scaling.DescribeScalingPoliciesInput{ServiceNamespace: types.ServiceNamespaceEcs})
		err := awsapi.EachPage(s.ctx, pages, func(page *scaling.DescribeScalingPoliciesOutput) {
			for _, p := range page.ScalingPolicies {
				resource := aws.ToString(p.ResourceId)
				policies[resource] = append(policies[resource], scalingPolicy(p))
			}
		})
		return fetched(policies, action, err)
	})
}

// scalingPolicy finds no metric in a step policy, whose alarm has it.
func scalingPolicy(p types.ScalingPolicy) doctor.MetricConsumer {
	w := doctor.MetricConsumer{Name: aws.ToString(p.PolicyName)}
	if prediction := p.PredictiveScalingPolicyConfiguration; prediction != nil {
		for _, spec := range prediction.MetricSpecifications {
			if pair := spec.PredefinedMetricPairSpecification; pair != nil {
				addLabelMetric(&w, pair.ResourceLabel)
			}
			if metric := spec.PredefinedScalingMetricSpecification; metric != nil {
				addLabelMetric(&w, metric.ResourceLabel)
			}
			if load := spec.PredefinedLoadMetricSpecification; load != nil {
				addLabelMetric(&w, load.ResourceLabel)
			}
		}
	}
	tracking := p.TargetTrackingScalingPolicyConfiguration
	if tracking == nil {
		return w
	}
	if predefined := tracking.PredefinedMetricSpecification; predefined != nil {
		addLabelMetric(&w, predefined.ResourceLabel)
	}
	if custom := tracking.CustomizedMetricSpecification; custom != nil {
		for _, d := range custom.Dimensions {
			addMetric(&w, custom.MetricName, d.Name, d.Value)
		}
		for _, query := range custom.Metrics {
			if query.MetricStat != nil && query.MetricStat.Metric != nil {
				for _, d := range query.MetricStat.Metric.Dimensions {
					addMetric(&w, query.MetricStat.Metric.MetricName, d.Name, d.Value)
				}
			}
		}
	}
	return w
}

func (s *scan) alarms() doctor.Fetched[[]doctor.MetricConsumer] {
	const action = "cloudwatch:DescribeAlarms"
	return once(s, action, wholeRegion{}, func() doctor.Fetched[[]doctor.MetricConsumer] {
		var alarms []doctor.MetricConsumer
		pages := cloudwatch.NewDescribeAlarmsPaginator(cloudwatch.NewFromConfig(s.aws), &cloudwatch.DescribeAlarmsInput{MaxRecords: aws.Int32(100)})
		err := awsapi.EachPage(s.ctx, pages, func(page *cloudwatch.DescribeAlarmsOutput) {
			for _, described := range page.MetricAlarms {
				// A tracking policy makes its own alarms, and is reported in their place.
				if w := alarm(described); len(w.Metrics) > 0 && !strings.HasPrefix(w.Name, "TargetTracking-") {
					alarms = append(alarms, w)
				}
			}
		})
		return fetched(alarms, action, err)
	})
}

func alarm(a alarmtypes.MetricAlarm) doctor.MetricConsumer {
	w := doctor.MetricConsumer{Name: aws.ToString(a.AlarmName)}
	for _, d := range a.Dimensions {
		addMetric(&w, a.MetricName, d.Name, d.Value)
	}
	for _, query := range a.Metrics {
		if query.MetricStat != nil && query.MetricStat.Metric != nil {
			for _, d := range query.MetricStat.Metric.Dimensions {
				addMetric(&w, query.MetricStat.Metric.MetricName, d.Name, d.Value)
			}
		}
	}
	return w
}
