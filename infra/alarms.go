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
	"github.com/cutover/cutover/internal/lib/metrics"
)

func metric(installation string, name metrics.Name, statistic string, period time.Duration) awscloudwatch.Metric {
	return awscloudwatch.NewMetric(&awscloudwatch.MetricProps{
		Namespace: jsii.String(metrics.Namespace), MetricName: jsii.String(string(name)),
		DimensionsMap: &map[string]*string{metrics.Dimension: &installation},
		Statistic:     &statistic, Period: seconds(period),
	})
}

// newAlarms takes what must exist first, so that the alarms on silence find a value when they are created.
func newAlarms(scope constructs.Construct, cfg *config.Config, deadLetters awssqs.Queue, after []constructs.IDependable) {
	actions := alarmActions(scope, cfg.Notify)
	for _, a := range metrics.Alarms {
		props := &awscloudwatch.AlarmProps{
			AlarmName:        jsii.String(cfg.Name + "-" + a.Name),
			AlarmDescription: jsii.String(a.Meaning + " See Alarms in cutover's docs/operations.md."),
			Threshold:        jsii.Number(1), EvaluationPeriods: jsii.Number(a.Periods),
			ComparisonOperator: awscloudwatch.ComparisonOperator_GREATER_THAN_OR_EQUAL_TO_THRESHOLD,
			TreatMissingData:   awscloudwatch.TreatMissingData_NOT_BREACHING,
		}
		switch {
		case a.Metric == "":
			props.Metric = deadLetters.MetricApproximateNumberOfMessagesVisible(nil)
		case a.OnMissingData:
			props.Metric = metric(cfg.Name, a.Metric, "SampleCount", metrics.AlarmPeriod)
			props.ComparisonOperator, props.TreatMissingData = awscloudwatch.ComparisonOperator_LESS_THAN_THRESHOLD, awscloudwatch.TreatMissingData_BREACHING
		default:
			props.Metric = metric(cfg.Name, a.Metric, "Sum", metrics.AlarmPeriod)
		}
		alarm := awscloudwatch.NewAlarm(scope, jsii.String(a.Name+"-alarm"), props)
		alarm.Node().AddDependency(after...)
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
	count := func(name metrics.Name) awscloudwatch.IMetric {
		return metric(installation, name, "Sum", metrics.AlarmPeriod)
	}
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
			graph("Sweeps", count(metrics.DeploySweeps), count(metrics.RecordSweeps), count(metrics.SweepErrors), count(metrics.SweepThrottles)),
			graph("Stuck releases and mismatches", count(metrics.Stuck), count(metrics.Mismatch)),
			graph("Dead letters", deadLetters.MetricApproximateNumberOfMessagesVisible(nil)),
		}},
	})
}
