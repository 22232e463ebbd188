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

// Kind is a dependency's type, worded for use in a sentence.
type Kind string

// These are the kinds of dependency.
const (
	Secret    Kind = "secret"
	Parameter Kind = "SSM parameter"
	Function  Kind = "function"
)

// Presence says whether a dependency exists in AWS.
type Presence int

// Unknown means that the lookup failed, so the dependency may or may not exist.
const (
	Unknown Presence = iota
	Present
	Absent
	ScheduledForDeletion
)

// Dependencies returns the dependencies of a service's checks, each once. A secret that no check uses is left out.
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

// Problem returns nil unless the checks are certain to fail because the dependency is missing.
func (d Dependency) Problem(presence Presence) *Problem {
	var p *Problem
	switch presence {
	case Absent:
		p = problem("create it, or correct its name and apply the config", "the %s %s, which the checks use, does not exist", d.Kind, d.Name)
	case ScheduledForDeletion:
		p = problem("restore it, or name another and apply the config", "the %s %s, which the checks use, is scheduled for deletion", d.Kind, d.Name)
	default:
		return nil
	}
	if p.Code = reason.NoSecret; d.Kind == Function {
		p.Code = reason.NoFunction
	}
	return p
}
