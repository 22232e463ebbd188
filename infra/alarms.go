package infra

import (
	"strings"
	"time"

	"github.com/aws/aws-cdk-go/awscdk/v2"
	"github.com/aws/aws-cdk-go/awscdk/v2/awscloudwatch"
	"github.com/aws/aws-cdk-go/awscdk/v2/awssqs"
	"github.com/aws/constructs-go/constructs/v10"
	"github.com/aws/jsii-runtime-go"

	"github.com/cutover/cutover/internal/config"
	"github.com/cutover/cutover/internal/metrics"
)

// alarmPeriod spans several sweeps, so that a late one leaves no gap.
const alarmPeriod = 5 * time.Minute

func metric(installation string, name metrics.Name, statistic string, period time.Duration) awscloudwatch.Metric {
	return awscloudwatch.NewMetric(&awscloudwatch.MetricProps{
		Namespace: jsii.String(metrics.Namespace), MetricName: jsii.String(string(name)),
		DimensionsMap: &map[string]*string{metrics.Dimension: &installation},
		Statistic:     &statistic, Period: seconds(period),
	})
}

func newAlarms(scope constructs.Construct, cfg *config.Config, deadLetters awssqs.Queue) {
	count := func(name metrics.Name) awscloudwatch.Metric { return metric(cfg.Name, name, "Sum", alarmPeriod) }
	actions := alarmActions(scope, cfg.Notify)
	for _, a := range []struct {
		name, meaning string
		metric        awscloudwatch.Metric
		periods       int
		// onSilence turns the alarm round: it rings when the metric is missing.
		onSilence bool
	}{
		{"dead-letters", "An event could not be delivered or handled.", deadLetters.MetricApproximateNumberOfMessagesVisible(nil), 1, false},
		{"deploy-sweep-stopped", "The deploy function has stopped sweeping, so releases may not start.", count(metrics.DeploySweeps), 2, true},
		{"record-sweep-stopped", "The record function has stopped sweeping, so records may be stale.", count(metrics.RecordSweeps), 2, true},
		{"stuck-release", "A release is stuck.", count(metrics.Stuck), 1, false},
		{"mismatch", "A service's routes have kept disagreeing with it or with each other.", count(metrics.Mismatch), 3, false},
	} {
		props := &awscloudwatch.AlarmProps{
			AlarmName:        jsii.String(cfg.Name + "-" + a.name),
			AlarmDescription: jsii.String(a.meaning + " See Alarms in cutover's docs/operations.md."),
			Metric:           a.metric, Threshold: jsii.Number(1), EvaluationPeriods: jsii.Number(a.periods),
			ComparisonOperator: awscloudwatch.ComparisonOperator_GREATER_THAN_OR_EQUAL_TO_THRESHOLD,
			TreatMissingData:   awscloudwatch.TreatMissingData_NOT_BREACHING,
		}
		if a.onSilence {
			props.ComparisonOperator, props.TreatMissingData = awscloudwatch.ComparisonOperator_LESS_THAN_THRESHOLD, awscloudwatch.TreatMissingData_BREACHING
		}
		alarm := awscloudwatch.NewAlarm(scope, jsii.String(a.name+"-alarm"), props)
		if actions != nil {
			alarm.Node().DefaultChild().(awscloudwatch.CfnAlarm).AddPropertyOverride(jsii.String("AlarmActions"), actions)
		}
	}
}

// alarmActions is the topic if it is in the stack's account and region, which may be for
// CloudFormation to find out.
func alarmActions(scope constructs.Construct, notify *config.Notify) any {
	if notify == nil {
		return nil
	}
	stack, arn := awscdk.Stack_Of(scope), strings.Split(notify.SNSTopic, ":")
	region, account := arn[3], arn[4]
	ourRegion, ourAccount := known(stack.Region()), known(stack.Account())
	switch {
	case ourRegion == region && ourAccount == account:
		return []string{notify.SNSTopic}
	case ourRegion != "" && ourRegion != region, ourAccount != "" && ourAccount != account:
		awscdk.Annotations_Of(scope).AddWarningV2(jsii.String("cutover:alarmsNotSent"), jsii.String(
			"notify.sns_topic is in another account or region, so the alarms will not be sent to it. Route their state changes with an EventBridge rule."), nil)
		return nil
	}
	here := awscdk.NewCfnCondition(scope, jsii.String("TopicIsHere"), &awscdk.CfnConditionProps{
		Expression: awscdk.Fn_ConditionAnd(awscdk.Fn_ConditionEquals(awscdk.Aws_REGION(), region), awscdk.Fn_ConditionEquals(awscdk.Aws_ACCOUNT_ID(), account)),
	})
	return awscdk.Fn_ConditionIf(here.LogicalId(), []string{notify.SNSTopic}, awscdk.Aws_NO_VALUE())
}

func newDashboard(scope constructs.Construct, installation string, deadLetters awssqs.Queue) {
	hourly := func(name metrics.Name, statistic string) awscloudwatch.IMetric {
		return metric(installation, name, statistic, time.Hour)
	}
	count := func(name metrics.Name) awscloudwatch.IMetric { return metric(installation, name, "Sum", alarmPeriod) }
	graph := func(title string, lines ...awscloudwatch.IMetric) awscloudwatch.IWidget {
		return awscloudwatch.NewGraphWidget(&awscloudwatch.GraphWidgetProps{Title: &title, Left: &lines, Width: jsii.Number(8)})
	}
	failureRate := awscloudwatch.NewMathExpression(&awscloudwatch.MathExpressionProps{
		// An hour in which nothing ended divides by zero, which CloudWatch shows as a gap.
		Expression:   jsii.String("100 * FILL(failed, 0) / (FILL(failed, 0) + FILL(succeeded, 0))"),
		UsingMetrics: &map[string]awscloudwatch.IMetric{"failed": hourly(metrics.Failed, "Sum"), "succeeded": hourly(metrics.Succeeded, "Sum")},
		Label:        jsii.String("Failed, %"), Period: seconds(time.Hour),
	})
	awscloudwatch.NewDashboard(scope, jsii.String("Dashboard"), &awscloudwatch.DashboardProps{
		// An account's regions share one list of dashboards.
		DashboardName: jsii.String(installation + "-" + *awscdk.Stack_Of(scope).Region()),
		Start:         jsii.String("-P3D"),
		Widgets: &[]*[]awscloudwatch.IWidget{{
			graph("Deployments", hourly(metrics.Started, "Sum"), hourly(metrics.Succeeded, "Sum"), hourly(metrics.Failed, "Sum")),
			graph("Failure rate", failureRate),
			graph("Push to live", hourly(metrics.PushToLive, "p50"), hourly(metrics.PushToLive, "Maximum")),
		}, {
			graph("Sweeps", count(metrics.DeploySweeps), count(metrics.RecordSweeps)),
			graph("Stuck releases and mismatches", count(metrics.Stuck), count(metrics.Mismatch)),
			graph("Dead letters", deadLetters.MetricApproximateNumberOfMessagesVisible(nil)),
		}},
	})
}
