// Package reason is the catalogue of why cutover skips, waits or refuses. Codes are stable: people
// search logs and write alarms by them.
package reason

import (
	"context"
	"fmt"
	"log/slog"
	"maps"
	"slices"
)

// Code names one kind of reason.
type Code string

// Events.
const (
	MalformedEvent Code = "malformed_event"
	ForeignEvent   Code = "foreign_event"
	UnknownService Code = "unknown_service"
	TagNotWatched  Code = "tag_not_watched"
	NotRunnable    Code = "not_runnable"
)

// Where a service stands.
const (
	UpToDate  Code = "up_to_date"
	FirstSeen Code = "first_seen"
	Starting  Code = "starting"
	Deploying Code = "deploying"
)

// Why a release waits.
const (
	GroupBusy            Code = "group_busy"
	TerraformLease       Code = "terraform_lease"
	ServiceAbsent        Code = "service_absent"
	ScaledToZero         Code = "scaled_to_zero"
	ObserveOnly          Code = "observe_only"
	NoDeploymentGroup    Code = "no_deployment_group"
	WrongDeploymentGroup Code = "wrong_deployment_group"
	WrongController      Code = "wrong_controller"
	WrongFamily          Code = "wrong_family"
	NoRepository         Code = "no_repository"
	NoContainer          Code = "no_container"
	ChecksCannotReach    Code = "checks_cannot_reach"
	StartRefused         Code = "start_refused"
)

// Why cutover stops a deployment.
const (
	TasksFailing Code = "tasks_failing"
	NoCapacity   Code = "no_capacity"
	HookSilent   Code = "hook_silent"
)

// How a release ends.
const (
	Deployed         Code = "deployed"
	DeploymentFailed Code = "deployment_failed"
	Superseded       Code = "superseded"
	AlreadyLive      Code = "already_live"
	TagRemoved       Code = "tag_removed"
)

// The hook's verdicts.
const (
	ChecksPassed  Code = "checks_passed"
	CheckFailed   Code = "check_failed"
	NoTasks       Code = "no_tasks"
	WrongImage    Code = "wrong_image"
	NoSecret      Code = "no_secret"
	RollbackLetBy Code = "rollback_not_checked"
	ShiftNoted    Code = "shift_noted"
	HookError     Code = "hook_error"
)

// Why the guard refuses an apply.
const (
	ApplyDuringDeployment Code = "apply_during_deployment"
	StalePlan             Code = "stale_plan"
)

// Trouble anywhere.
const (
	RoutesMismatch Code = "routes_mismatch"
	ServiceError   Code = "service_error"
)

const nothing = "Nothing to do."

// A warning is something that only a person can mend; a failure is trouble of cutover's own.
const (
	info    = slog.LevelInfo
	warn    = slog.LevelWarn
	failure = slog.LevelError
)

var catalogue = map[Code]struct {
	level slog.Level
	next  string
}{
	MalformedEvent: {warn, "Check what sends events to this function."},
	ForeignEvent:   {info, nothing},
	UnknownService: {info, "If cutover should handle it, add it to cutover.yaml and deploy the stack."},
	TagNotWatched:  {info, "To deploy this image, give it a tag that the service watches."},
	NotRunnable:    {warn, "Point the tag at a container image that is not archived."},

	UpToDate:  {info, nothing},
	FirstSeen: {info, "Push an image to deploy it."},
	Starting:  {info, "Nothing to do: the start is confirmed, or tried again, within minutes."},
	Deploying: {info, nothing},

	GroupBusy:            {info, "Nothing to do: it starts when the running deployment ends."},
	TerraformLease:       {info, "Nothing to do: it starts within a minute of the lease's end."},
	ServiceAbsent:        {warn, "Create the service, or correct ecs in cutover.yaml."},
	ScaledToZero:         {info, "Scale the service up; with no task there is nothing to check."},
	ObserveOnly:          {info, "Set mode: deploy to let cutover start it."},
	NoDeploymentGroup:    {warn, "Create the deployment group, or correct codedeploy in cutover.yaml."},
	WrongDeploymentGroup: {warn, "Make the deployment group and cutover.yaml name the same cluster and service."},
	WrongController:      {warn, "Give the service the CODE_DEPLOY deployment controller and a load balancer."},
	WrongFamily:          {warn, "Set ecs.family in cutover.yaml and deploy the stack."},
	NoRepository:         {warn, "Create the repository, or correct images in cutover.yaml."},
	NoContainer:          {warn, "Name the containers that get the image under containers, or correct the repository."},
	ChecksCannotReach:    {warn, "Add network to cutover.yaml, or give the deployment group a test listener that the hook can reach and the service its own checks."},
	StartRefused:         {warn, "Mend what AWS names (for iam:PassRole, add the role to roles); it is then tried again by itself."},

	TasksFailing: {warn, "Fix what ECS names, then push a new image or apply a new template."},
	NoCapacity:   {warn, "Make room for a second set of tasks, or raise capacity_wait if room was on its way."},
	HookSilent:   {warn, "Read the hook's log. In a VPC it needs a NAT gateway or endpoints to reach AWS."},

	Deployed:         {info, nothing},
	DeploymentFailed: {warn, "Fix the cause, then push a new image or apply a new template. This one is not tried again."},
	Superseded:       {info, "If this one should be live, move the tag away and, a minute later, back; or apply the template again."},
	AlreadyLive:      {info, nothing},
	TagRemoved:       {info, "Push the tag again to deploy it."},

	ChecksPassed:  {info, nothing},
	CheckFailed:   {warn, "Push a fixed image. To try this one with a fixed check, move the tag away and, a minute later, back."},
	NoTasks:       {warn, "Look at the service's events and stopped tasks in ECS."},
	WrongImage:    {warn, "Find out what else starts tasks in the service, then push a new image."},
	NoSecret:      {warn, "Create the secret, or correct secrets in cutover.yaml and deploy the stack."},
	RollbackLetBy: {info, nothing},
	ShiftNoted:    {info, nothing},
	HookError:     {failure, "Read the hook's log, mend the cause, then push a new image."},

	ApplyDuringDeployment: {warn, "Wait until the traffic has moved, or stop the deployment, then plan and apply again."},
	StalePlan:             {warn, "Plan again."},

	RoutesMismatch: {warn, "Point the production and test routes at the service's target group. With the module, terraform apply does."},
	ServiceError:   {failure, "The next sweep tries again. If it lasts, mend what the error names."},
}

// Codes lists the catalogue.
func Codes() []Code { return slices.Sorted(maps.Keys(catalogue)) }

// Reason is a code, with what it means in this case.
type Reason struct {
	Code Code   `json:"code"`
	Text string `json:"text"`
}

// New words a reason.
func New(code Code, format string, args ...any) Reason {
	return Reason{Code: code, Text: fmt.Sprintf(format, args...)}
}

// Next is what a person can do about it.
func (r Reason) Next() string { return catalogue[r.Code].next }

// Log writes the reason as one line, with its code and next step.
func (r Reason) Log(ctx context.Context, log *slog.Logger, attrs ...slog.Attr) {
	log.LogAttrs(ctx, catalogue[r.Code].level, r.Text, append(attrs, slog.String("code", string(r.Code)), slog.String("next", r.Next()))...)
}
