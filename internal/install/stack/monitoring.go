package stack

import (
	"time"

	"github.com/cutover/cutover/internal/config"
	"github.com/cutover/cutover/internal/install/iam"
	"github.com/cutover/cutover/internal/lib/metrics"
)

// Alarm is a CloudWatch alarm. It fires when its metric is 1 or more in each of Periods periods in a row.
type Alarm struct {
	// ID is the name without the installation's.
	ID          string `json:"id"`
	Name        string `json:"name"`
	Description string `json:"description"`
	Metric      Metric `json:"metric"`
	Periods     int    `json:"periods"`
	// OnMissingData inverts the alarm: it fires when the metric is below 1, or missing, in each of those periods.
	OnMissingData bool  `json:"on_missing_data"`
	DependsOn     []Ref `json:"depends_on,omitempty"`
}

// Metric is one statistic of a CloudWatch metric that has one dimension.
type Metric struct {
	Namespace      string  `json:"namespace"`
	Name           string  `json:"name"`
	Dimension      string  `json:"dimension"`
	DimensionValue string  `json:"dimension_value"`
	Statistic      string  `json:"statistic"`
	Period         Seconds `json:"period"`
}

// QueueDimension is the dimension of a metric about the dead-letter queue. The functions write every other metric.
const QueueDimension = "QueueName"

// Dashboard is the installation's CloudWatch dashboard.
type Dashboard struct {
	Name string `json:"name"`
	// Start is where the time range begins, as an ISO 8601 duration before now.
	Start string    `json:"start"`
	Rows  [][]Graph `json:"rows"`
}

// Graph is a widget that plots either Metrics or one Expression.
type Graph struct {
	Title      string      `json:"title"`
	Metrics    []Metric    `json:"metrics,omitempty"`
	Expression *Expression `json:"expression,omitempty"`
}

// Expression is a formula in CloudWatch's metric math, with the metrics that it names.
type Expression struct {
	Label   string            `json:"label"`
	Formula string            `json:"formula"`
	Metrics map[string]Metric `json:"metrics"`
	Period  Seconds           `json:"period"`
}

func (s *Stack) addMonitoring(cfg *config.Config, at iam.Location) {
	metric := func(name metrics.Name, statistic string, period time.Duration) Metric {
		return Metric{metrics.Namespace, string(name), metrics.Dimension, cfg.Name, statistic, seconds(period)}
	}
	sum := func(name metrics.Name) Metric { return metric(name, "Sum", metrics.AlarmPeriod) }
	deadLetters := Metric{"AWS/SQS", "ApproximateNumberOfMessagesVisible", QueueDimension, s.DeadLetterQueue.Name, "Maximum", seconds(metrics.AlarmPeriod)}

	for _, a := range metrics.Alarms {
		alarm := Alarm{
			ID: a.Name, Name: cfg.Name + "-" + a.Name, Description: a.Meaning + " See Alarms in cutover's docs/operations.md.",
			Metric: sum(a.Metric), Periods: a.Periods, OnMissingData: a.OnMissingData,
			// An alarm on missing data would fire if it existed before the sweep does.
			DependsOn: []Ref{{Rule: sweepRule(cfg.Name)}},
		}
		if a.Metric == "" {
			alarm.Metric = deadLetters
		} else if a.OnMissingData {
			alarm.Metric.Statistic = "SampleCount"
		}
		s.Alarms = append(s.Alarms, alarm)
	}
	if cfg.Notify != nil {
		s.AlarmTopic = cfg.Notify.SNSTopic
	}

	graph := func(title string, lines ...Metric) Graph { return Graph{Title: title, Metrics: lines} }
	succeeded, failed := metric(metrics.Succeeded, "Sum", time.Hour), metric(metrics.Failed, "Sum", time.Hour)
	// The name has the region in it because all of an account's regions share one list of dashboards.
	s.Dashboard = Dashboard{Name: cfg.Name + "-" + at.Region, Start: "-P3D", Rows: [][]Graph{{
		graph("Deployments", metric(metrics.Started, "Sum", time.Hour), succeeded, failed),
		{Title: "Failure rate", Expression: &Expression{
			// In an hour in which no deployment ended this divides by zero, which CloudWatch shows as a gap.
			Formula: "100 * FILL(failed, 0) / (FILL(failed, 0) + FILL(succeeded, 0))",
			Label:   "Failed, %", Metrics: map[string]Metric{"failed": failed, "succeeded": succeeded}, Period: failed.Period,
		}},
		graph("Push to live", metric(metrics.PushToLive, "p50", time.Hour), metric(metrics.PushToLive, "Maximum", time.Hour)),
	}, {
		graph("Sweeps", sum(metrics.DeploySweeps), sum(metrics.RecordSweeps), sum(metrics.SweepErrors), sum(metrics.SweepThrottles)),
		graph("Stuck releases and mismatches", sum(metrics.Stuck), sum(metrics.Mismatch)),
		graph("Dead letters", deadLetters),
	}}}
}
