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
	if service.OwnDeploymentGroup() == nil && service.ShiftedByECS() == nil {
		return
	}
	policies, name := s.scalingPolicies(), service.Config.ECS
	service.ECS.ScalingPolicies = doctor.Fetched[[]doctor.MetricConsumer]{Value: policies.Value["service/"+name.Cluster+"/"+name.Service], Err: policies.Err}
	service.ECS.Alarms = s.alarms()
}

// addMetric adds a metric to the consumer if the dimension is TargetGroup.
func addMetric(consumer *doctor.MetricConsumer, metric, dimension, value *string) {
	if aws.ToString(dimension) == "TargetGroup" {
		consumer.Metrics = append(consumer.Metrics, doctor.Metric{Name: aws.ToString(metric), TargetGroup: aws.ToString(value)})
	}
}

// addLabelMetric adds the metric of a scaling policy's resource label. The label names a load balancer, followed by a target
// group.
func addLabelMetric(consumer *doctor.MetricConsumer, label *string) {
	if _, group, found := strings.Cut(aws.ToString(label), "/targetgroup/"); found {
		consumer.Metrics = append(consumer.Metrics, doctor.Metric{Name: requestsPerTarget, TargetGroup: "targetgroup/" + group})
	}
}

// scalingPolicies returns the region's ECS scaling policies, by the id of the resource that they scale.
func (s *scan) scalingPolicies() doctor.Fetched[map[string][]doctor.MetricConsumer] {
	const action = "application-autoscaling:DescribeScalingPolicies"
	return readOnce(s, action, wholeRegion{}, func() doctor.Fetched[map[string][]doctor.MetricConsumer] {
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

// scalingPolicy extracts a policy's target group metrics. It finds none in a step scaling policy, whose metric is in its alarm.
func scalingPolicy(p types.ScalingPolicy) doctor.MetricConsumer {
	consumer := doctor.MetricConsumer{Name: aws.ToString(p.PolicyName)}
	if prediction := p.PredictiveScalingPolicyConfiguration; prediction != nil {
		for _, spec := range prediction.MetricSpecifications {
			if pair := spec.PredefinedMetricPairSpecification; pair != nil {
				addLabelMetric(&consumer, pair.ResourceLabel)
			}
			if metric := spec.PredefinedScalingMetricSpecification; metric != nil {
				addLabelMetric(&consumer, metric.ResourceLabel)
			}
			if load := spec.PredefinedLoadMetricSpecification; load != nil {
				addLabelMetric(&consumer, load.ResourceLabel)
			}
		}
	}
	tracking := p.TargetTrackingScalingPolicyConfiguration
	if tracking == nil {
		return consumer
	}
	if predefined := tracking.PredefinedMetricSpecification; predefined != nil {
		addLabelMetric(&consumer, predefined.ResourceLabel)
	}
	if custom := tracking.CustomizedMetricSpecification; custom != nil {
		for _, d := range custom.Dimensions {
			addMetric(&consumer, custom.MetricName, d.Name, d.Value)
		}
		for _, query := range custom.Metrics {
			if query.MetricStat != nil && query.MetricStat.Metric != nil {
				for _, d := range query.MetricStat.Metric.Dimensions {
					addMetric(&consumer, query.MetricStat.Metric.MetricName, d.Name, d.Value)
				}
			}
		}
	}
	return consumer
}

func (s *scan) alarms() doctor.Fetched[[]doctor.MetricConsumer] {
	const action = "cloudwatch:DescribeAlarms"
	return readOnce(s, action, wholeRegion{}, func() doctor.Fetched[[]doctor.MetricConsumer] {
		var alarms []doctor.MetricConsumer
		pages := cloudwatch.NewDescribeAlarmsPaginator(cloudwatch.NewFromConfig(s.aws), &cloudwatch.DescribeAlarmsInput{MaxRecords: aws.Int32(100)})
		err := awsapi.EachPage(s.ctx, pages, func(page *cloudwatch.DescribeAlarmsOutput) {
			for _, described := range page.MetricAlarms {
				// A target tracking policy creates its own alarms. Skip them, because doctor reports the policy.
				if consumer := alarm(described); len(consumer.Metrics) > 0 && !strings.HasPrefix(consumer.Name, "TargetTracking-") {
					alarms = append(alarms, consumer)
				}
			}
		})
		return fetched(alarms, action, err)
	})
}

func alarm(a alarmtypes.MetricAlarm) doctor.MetricConsumer {
	consumer := doctor.MetricConsumer{Name: aws.ToString(a.AlarmName)}
	for _, d := range a.Dimensions {
		addMetric(&consumer, a.MetricName, d.Name, d.Value)
	}
	for _, query := range a.Metrics {
		if query.MetricStat != nil && query.MetricStat.Metric != nil {
			for _, d := range query.MetricStat.Metric.Dimensions {
				addMetric(&consumer, query.MetricStat.Metric.MetricName, d.Name, d.Value)
			}
		}
	}
	return consumer
}
