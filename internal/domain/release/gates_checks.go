package release

import (
	"fmt"
	"slices"

	"github.com/cutover/cutover/internal/domain/reachability"
	"github.com/cutover/cutover/internal/domain/reason"
)

// Placement is where new tasks or instances would run: on the network of a cluster's hosts, or else in their own.
type Placement struct {
	OnHosts bool
	Network
}

// Key is the same for equal placements.
func (p Placement) Key() string { return fmt.Sprint(p.OnHosts, p.Subnets, p.SecurityGroups) }

// Placement is that of an ECS service's live tasks. A glance is enough to tell.
func (l Live) Placement() Placement {
	return Placement{OnHosts: len(l.Network.Subnets) == 0, Network: l.Network}
}

// AlwaysCallsTasks reports whether the config alone shows that the probe connects to the service's tasks.
func (s Service) AlwaysCallsTasks() bool {
	return s.MayCallTasks(s.HasNetwork) && (s.CodeDeploy != nil || len(s.Checks) > 0)
}

func (d *decider) placement(plan Plan) Placement {
	at := Placement{Network: d.observed.Live.Network}
	switch {
	case d.service.ASG != nil:
		at.SecurityGroups = plan.Base.SecurityGroups
	case plan.Base.NetworkMode != "awsvpc":
		return Placement{OnHosts: true}
	}
	if len(plan.Network.Subnets) > 0 {
		at.Subnets = plan.Network.Subnets
	}
	if len(plan.Network.SecurityGroups) > 0 {
		at.SecurityGroups = plan.Network.SecurityGroups
	}
	return at
}

// risk says why the plan could not be checked or rolled back, and notes what must be read to tell. A rollback or an
// emergency takes the risk, so not even a read that fails holds it up.
func (d *decider) risk(plan Plan) *reason.Reason {
	preflight := d.observed.Preflight
	if plan.Release.SkipsChecks() || d.service.ObserveOnly() {
		return nil
	}
	if preflight.Checks == nil {
		return preflight.Unsafe
	}
	setup := plan.Base.CompleteSetup(*preflight.Checks)
	if problems := setup.Problems(); len(problems) > 0 {
		return new(problems[0].Reason())
	}
	if preflight.Unsafe != nil {
		return preflight.Unsafe
	}
	d.lacks.Dependencies = len(reachability.Dependencies(d.service.Service)) > 0
	if missing := d.observed.Missing; len(missing) > 0 {
		return new(missing[0].Reason())
	}
	if len(setup.DialedPorts()) == 0 {
		return nil
	}
	at := d.placement(plan)
	if !at.among(d.lacks.Firewalls) {
		d.lacks.Firewalls = append(d.lacks.Firewalls, at)
	}
	for _, block := range setup.Blocks(d.observed.Firewalls[at.Key()]) {
		if block.Extent == reachability.Total {
			return new(block.Reason())
		}
	}
	return nil
}

func (p Placement) among(others []Placement) bool {
	return slices.ContainsFunc(others, func(other Placement) bool { return other.Key() == p.Key() })
}
