// Package event is the format of the events that cutover puts on the default EventBridge bus.
package event

import "time"

// The envelope's source and detail-type, for rules to match.
const (
	Source     = "cutover"
	DetailType = "Release State Change"
)

// Format is the version of Release.
const Format = 1

// State is what has happened to a release. Readers must tolerate values that they don't know.
type State string

// The states.
const (
	AwaitingApproval State = "awaiting_approval"
	Started          State = "started"
	Succeeded        State = "succeeded"
	Failed           State = "failed"
	// RolledBack follows Failed once the old tasks have the traffic again, and ends a person's rollback.
	RolledBack State = "rolled_back"
	// Stuck says that a release will not get on without a person.
	Stuck State = "stuck"
)

// Release is an event's detail. What doesn't apply is empty, never missing.
type Release struct {
	Format int `json:"format"`
	// ID is the same in each copy of an event that is sent more than once.
	ID           string    `json:"id"`
	Time         time.Time `json:"time"`
	Installation string    `json:"installation"`
	Service      string    `json:"service"`
	State        State     `json:"state"`

	// Release is zero for one that has not started.
	Release int `json:"release"`
	// Kind is push, template, deploy or rollback.
	Kind   string  `json:"kind"`
	Images []Image `json:"images"`
	// Template is the task definition or launch template version that is copied, as name:number, where that isn't the live one.
	Template string `json:"template"`
	// By is who the person behind a deploy or a rollback says they are, and Note why they did it.
	By        string `json:"by"`
	Note      string `json:"note"`
	Emergency bool   `json:"emergency"`

	DeploymentID string `json:"deployment_id"`
	ConsoleURL   string `json:"console_url"`
	// Code is a stable reason code, Reason says it in words, and Next is what a person can do.
	Code   string `json:"code"`
	Reason string `json:"reason"`
	Next   string `json:"next"`
}

// Image is one of a release's new images.
type Image struct {
	Repository string `json:"repository"`
	Tag        string `json:"tag"`
	Digest     string `json:"digest"`
}
