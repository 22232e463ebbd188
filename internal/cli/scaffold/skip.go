package scaffold

import "github.com/cutover/cutover/internal/config"

// Skip is a service that is not added.
type Skip struct {
	ECS config.ECS
	// ASG or DeploymentGroup names it, where it is no ECS service.
	ASG, DeploymentGroup string
	Code                 SkipCode
	Reason               string
}

// SkipCode is a stable word for why.
type SkipCode string

// The codes.
const (
	AlreadyConfigured SkipCode = "already_configured"
	Unsupported       SkipCode = "unsupported"
	// Incomplete is a service that lacks a part which deployments need.
	Incomplete SkipCode = "incomplete"
	// Inexpressible is a service that a config cannot hold.
	Inexpressible SkipCode = "inexpressible"
)

// Skip leaves the service out.
func (s Service) Skip(code SkipCode, reason string) Skip {
	return Skip{ECS: s.ECS, ASG: s.GroupName(), Code: code, Reason: reason}
}

// Label is a service's, or codedeploy:APPLICATION/GROUP.
func (s Skip) Label() string {
	switch {
	case s.ASG != "":
		return "asg:" + s.ASG
	case s.DeploymentGroup != "":
		return "codedeploy:" + s.DeploymentGroup
	}
	return Path(s.ECS)
}
