package guard

import (
	"cmp"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"time"

	"github.com/cutover/cutover/internal/config"
	"github.com/cutover/cutover/internal/install"
	"github.com/cutover/cutover/internal/reason"
	"github.com/cutover/cutover/shared/record"
)

// Users upgrade the module and the stack at different times, so these forms may only be added to.

// The module's requests, in the order that it makes them.
const (
	opRefresh = "refresh"
	opPlan    = "plan"
	// opSettled says that the plan has no route left to change: either it never had, or they are applied.
	opSettled = "settled"
	opApply   = "apply"
)

const (
	defaultLeaseMinutes = 10
	longestLeaseMinutes = 60
)

// Request is what the module sends.
type Request struct {
	Op      string `json:"op"`
	Service string `json:"service"`
	// Plan is the name that the refresh gave the plan.
	Plan         string  `json:"plan"`
	LeaseMinutes int     `json:"lease_minutes"`
	Planned      Planned `json:"planned"`
}

// Planned is the part of the record that a plan's routes were made from.
type Planned struct {
	Status                record.Status `json:"status"`
	ProductionForward     string        `json:"production_forward"`
	TestForward           string        `json:"test_forward"`
	ServiceTargetGroupARN string        `json:"service_target_group_arn"`
	// The rest may be left out.
	TasksTargetGroupARN   string `json:"tasks_target_group_arn"`
	TaskDefinitionARN     string `json:"task_definition_arn"`
	LaunchTemplateVersion string `json:"launch_template_version"`
}

// Answer is what the module gets back.
type Answer struct {
	OK      bool        `json:"ok"`
	Code    reason.Code `json:"code"`
	Message string      `json:"message"`
	Service string      `json:"service"`
	Plan    string      `json:"plan"`
}

var plainName = regexp.MustCompile(`^[\w-]{1,64}$`)

// ParseRequest reads and checks a payload.
func ParseRequest(payload []byte) (Request, error) {
	var r Request
	err := json.Unmarshal(payload, &r)
	switch {
	case err != nil:
		return r, fmt.Errorf("the request is not one from cutover's Terraform module: %w", err)
	case !slices.Contains([]string{opRefresh, opPlan, opSettled, opApply}, r.Op):
		return r, fmt.Errorf("the guard has no op %.40q: if the module is newer than the stack, deploy the stack", r.Op)
	case !plainName.MatchString(r.Service):
		return r, fmt.Errorf("%.80q is not a service's name", r.Service)
	case r.Op != opRefresh && !plainName.MatchString(r.Plan):
		return r, fmt.Errorf("%.80q is not a plan's name", r.Plan)
	case r.Op == opApply && r.Planned.Status == "":
		return r, fmt.Errorf("the request for %s does not say what was planned", r.Service)
	}
	return r, nil
}

func (r Request) lease() time.Duration {
	if r.LeaseMinutes <= 0 {
		return defaultLeaseMinutes * time.Minute
	}
	return time.Duration(min(r.LeaseMinutes, longestLeaseMinutes)) * time.Minute
}

// holds reports whether a plan made now would give the same routes. The version can't tell: a
// failed deployment raises it and leaves the routes as they were.
func (p Planned) holds(live record.Record) bool {
	// The module takes the forwards from elsewhere under these two.
	for _, status := range []record.Status{record.Absent, record.Mismatch} {
		if (p.Status == status) != (live.Status == status) {
			return false
		}
	}
	return p.ProductionForward == live.ProductionForward && p.TestForward == live.TestForward &&
		(p.Status != record.Mismatch || cmp.Or(p.TasksTargetGroupARN, p.ServiceTargetGroupARN) == live.TasksTargetGroupARN)
}

// reverts reports whether the plan could put the service back as it was before a deployment. ECS refuses
// that for a service of CodeDeploy's, and does it for any other.
func (p Planned) reverts(service config.Service, live record.Record) bool {
	if p.LaunchTemplateVersion != live.LaunchTemplateVersion && live.Status != record.Absent {
		return true
	}
	return install.PlatformOf(service) != install.CodeDeploy && p.TaskDefinitionARN != "" && live.Status != record.Absent &&
		(p.TaskDefinitionARN != live.TaskDefinitionARN || p.ServiceTargetGroupARN != live.ServiceTargetGroupARN)
}
