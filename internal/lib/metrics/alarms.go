package metrics

import "time"

// AlarmPeriod spans several sweeps, so that a late sweep leaves no gap in the data.
const AlarmPeriod = 5 * time.Minute

// Alarm is a CloudWatch alarm that fires when its metric has a value in Periods consecutive periods.
type Alarm struct {
	Name, Meaning string
	// Metric is empty for the alarm on the dead-letter queue's messages.
	Metric  Name
	Periods int
	// OnMissingData inverts the alarm: it fires when those periods have no value, not even 0.
	OnMissingData bool
}

// Alarms lists the alarms of every installation. In CloudWatch, each name is prefixed with the installation's name.
var Alarms = []Alarm{
	{"dead-letters", "An event could not be delivered or handled.", "", 1, false},
	{"deploy-sweep-stopped", "The deploy function has stopped sweeping, so releases may not start.", DeploySweeps, 2, true},
	{"record-sweep-stopped", "The record function has stopped sweeping, so records may be stale.", RecordSweeps, 2, true},
	{"sweep-failing", "Sweeps keep failing on a service, so its releases may not start or its record may be stale.", SweepErrors, 3, false},
	// Six periods outlast the throttling caused by a push to every service of the largest installation.
	{"sweep-throttled", "AWS has kept throttling the sweeps, so releases are late and records may be stale.", SweepThrottles, 6, false},
	{"stuck-release", "A release is stuck.", Stuck, 1, false},
	{"mismatch", "A service's routes have kept disagreeing with it or with each other.", Mismatch, 3, false},
}
