package reachability

import (
	"slices"

	"github.com/cutover/cutover/internal/config"
	"github.com/cutover/cutover/internal/domain/reason"
)

// Dependency is something that the checks can't run without. Name is a name or an ARN, as the config has it.
type Dependency struct {
	Kind Kind
	Name string
}

// Kind is what a dependency is, in a sentence.
type Kind string

// The kinds.
const (
	Secret    Kind = "secret"
	Parameter Kind = "SSM parameter"
	Function  Kind = "function"
)

// Presence is what AWS says of a dependency.
type Presence int

// Unknown is for one that could not be asked about, which proves nothing.
const (
	Unknown Presence = iota
	Present
	Absent
	ScheduledForDeletion
)

// Dependencies returns those of a service's checks, each once. A secret that no check uses is not among them.
func Dependencies(service config.Service) (all []Dependency) {
	add := func(d Dependency) {
		if d.Name != "" && !slices.Contains(all, d) {
			all = append(all, d)
		}
	}
	for _, name := range slices.Concat(service.SecretsOn(config.BeforeShift), service.SecretsOn(config.AfterShift)) {
		add(Dependency{Secret, service.Secrets[name].SecretsManager})
		add(Dependency{Parameter, service.Secrets[name].SSM})
	}
	for _, check := range service.Checks {
		add(Dependency{Function, check.Lambda})
	}
	return all
}

// Problem is nil unless the checks are certain to fail for want of the dependency.
func (d Dependency) Problem(presence Presence) *Problem {
	var p *Problem
	switch presence {
	case Absent:
		p = problem("create it, or correct its name in cutover.yaml and deploy the stack", "the %s %s, which the checks use, does not exist", d.Kind, d.Name)
	case ScheduledForDeletion:
		p = problem("restore it, or name another in cutover.yaml and deploy the stack", "the %s %s, which the checks use, is scheduled for deletion", d.Kind, d.Name)
	default:
		return nil
	}
	if p.Code = reason.NoSecret; d.Kind == Function {
		p.Code = reason.NoFunction
	}
	return p
}
