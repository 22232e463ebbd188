package scaffold

import "github.com/cutover/cutover/internal/config"

// Skip is a service that is not added to the config, and the reason.
type Skip struct {
	ECS config.ECS
	// ASG or DeploymentGroup is set in place of ECS if the skipped resource is not an ECS service.
	ASG, DeploymentGroup string
	Code                 SkipCode
	Reason               string
}

// SkipCode is a stable code for the reason that a service is skipped.
type SkipCode string

// These are the reasons to skip a service.
const (
	AlreadyConfigured SkipCode = "already_configured"
	Unsupported       SkipCode = "unsupported"
	// Incomplete means that the service lacks a part that deployments need.
	Incomplete SkipCode = "incomplete"
	// Inexpressible means that no valid config can describe the service.
	Inexpressible SkipCode = "inexpressible"
	// NotInState means that the root module which init writes for doesn't have the service.
	NotInState SkipCode = "not_in_state"
)

// Skip returns a Skip for the service.
func (s Service) Skip(code SkipCode, reason string) Skip {
	return Skip{ECS: s.ECS, ASG: s.ASGName(), Code: code, Reason: reason}
}

// Label returns the same text as Service.Label, or codedeploy:APPLICATION/GROUP for a deployment group.
func (s Skip) Label() string {
	switch {
	case s.ASG != "":
		return "asg:" + s.ASG
	case s.DeploymentGroup != "":
		return "codedeploy:" + s.DeploymentGroup
	}
	return Path(s.ECS)
}
