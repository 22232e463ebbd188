// Package metrics writes CloudWatch metrics as log lines in the embedded metric format, which costs
// no call. The stack's alarms and dashboard use the same names.
package metrics

import (
	"context"
	"log/slog"
	"time"
)

// Every metric is in this namespace, with the installation's name as its one dimension.
const (
	Namespace = "cutover"
	Dimension = "Installation"
)

// Name is a metric's.
type Name string

// Counts of one, but for PushToLive.
const (
	// DeploySweeps and RecordSweeps count the sweeps that ran, even if short. A new stack begins them with a 0.
	DeploySweeps Name = "DeploySweeps"
	RecordSweeps Name = "RecordSweeps"

	Started   Name = "ReleasesStarted"
	Succeeded Name = "ReleasesSucceeded"
	Failed    Name = "ReleasesFailed"
	// PushToLive is the seconds from a release being asked for to its having the traffic.
	PushToLive Name = "PushToLiveSeconds"

	// Stuck and Mismatch are written for a service at each sweep that finds it so.
	Stuck    Name = "StuckReleases"
	Mismatch Name = "Mismatches"
	// SweepThrottles is written for a service at each sweep that fails on it for throttling or lack of time, and
	// SweepErrors for any other cause.
	SweepThrottles Name = "SweepThrottles"
	SweepErrors    Name = "SweepErrors"
)

type directive struct {
	Namespace  string
	Dimensions [][]string
	Metrics    []definition
}

type definition struct {
	Name Name
	Unit string
}

// Put writes one value. The service, if any, is in the line for searching but is no dimension, as
// each would be billed.
func Put(ctx context.Context, log *slog.Logger, installation, service string, name Name, value float64) {
	unit := "Count"
	if name == PushToLive {
		unit = "Seconds"
	}
	log.LogAttrs(ctx, slog.LevelInfo, "metric",
		slog.Group("_aws", slog.Int64("Timestamp", time.Now().UnixMilli()),
			slog.Any("CloudWatchMetrics", []directive{{Namespace, [][]string{{Dimension}}, []definition{{name, unit}}}})),
		slog.String(Dimension, installation), slog.String("service", service), slog.Float64(string(name), value))
}
