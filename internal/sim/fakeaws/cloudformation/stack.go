// Package cloudformation deploys a template into the simulator: its tables, roles, policies, functions,
// rules and custom resources. Other resources get a name and do nothing. Unlike CloudFormation it works
// on one resource at a time, and reports a deletion that fails in the clean-up.
package cloudformation

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/cutover/cutover/internal/sim/fakeaws"
)

// Code is a function's package, unpacked.
type Code struct {
	// Folder stands in for /var/task.
	Folder string
	// Command runs in place of the package's bootstrap.
	Command []string
	// Handler runs where there is no Command.
	Handler func(ctx context.Context, payload []byte) ([]byte, error)
}

// Deployment is what Deploy takes.
type Deployment struct {
	// Template is JSON.
	Template []byte
	// Code finds a function's package by its S3 key.
	Code func(key string) (Code, error)
	// ImportExisting takes up a retained table of the same name, which otherwise fails the deployment.
	ImportExisting bool
	// Before, if set, is called as each resource's turn comes. An error cancels the deployment.
	Before func(logicalID string) error
}

// Stack is one stack, which is not safe for concurrent use.
type Stack struct {
	sim  *fakeaws.Sim
	name string
	// live has each resource after all that it depends on.
	live []*resource
	// Undelivered names the schedules whose first tick, which comes as a rule is created, a function had not yet permitted.
	Undelivered []string
}

type resource struct {
	id, kind string
	retained bool
	// from is the deployment that gave it its properties.
	from Deployment
	// properties is JSON, with the intrinsic functions applied.
	properties []byte
	// physical is what Ref gives.
	physical   string
	attributes map[string]string
	// remove is nil if deleting the resource changes nothing in the simulator.
	remove func(context.Context) error
	attachment
}

// New returns a stack with no resources.
func New(s *fakeaws.Sim, name string) *Stack { return &Stack{sim: s, name: name} }

// Deploy creates or updates the resources, and only then deletes those that were dropped or replaced.
// If one fails, it rolls back.
func (s *Stack) Deploy(ctx context.Context, d Deployment) error {
	declared, order, err := readTemplate(d.Template)
	if err != nil {
		return err
	}
	before := slices.Clone(s.live)
	var after, touched []*resource
	for _, id := range order {
		r, err := s.put(ctx, d, id, declared[id])
		if r != nil && !slices.Contains(before, r) {
			touched = append(touched, r)
		}
		if err != nil {
			return errors.Join(fmt.Errorf("stack %s: deploy %s: %w", s.name, id, err), s.rollBack(ctx, before, touched))
		}
		after = append(after, r)
	}
	obsolete := slices.DeleteFunc(before, func(old *resource) bool { return slices.ContainsFunc(after, old.same) })
	s.live = slices.Concat(obsolete, after)
	return s.remove(ctx, slices.Clone(obsolete))
}

// Delete deletes every resource that is not to be retained, each before those that it depends on.
func (s *Stack) Delete(ctx context.Context) error { return s.remove(ctx, slices.Clone(s.live)) }

func (r *resource) same(other *resource) bool {
	return r.id == other.id && r.physical == other.physical
}

func (s *Stack) remove(ctx context.Context, resources []*resource) error {
	for _, r := range slices.Backward(resources) {
		if r.remove != nil && !r.retained {
			if err := r.remove(ctx); err != nil {
				return fmt.Errorf("stack %s: delete %s: %w", s.name, r.id, err)
			}
		}
		s.live = slices.DeleteFunc(s.live, r.same)
		s.attachPolicies(r)
	}
	return nil
}

// newest skips a resource that has been replaced and awaits the clean-up.
func (s *Stack) newest(id string) *resource {
	for _, r := range slices.Backward(s.live) {
		if r.id == id {
			return r
		}
	}
	return nil
}

func (s *Stack) declare(d Deployment, id, kind string) *resource {
	return &resource{id: id, kind: kind, from: d, physical: s.name + "-" + id}
}

// put returns a resource with its error if it is a custom one, whose handler may have begun the change.
func (s *Stack) put(ctx context.Context, d Deployment, id string, declared declaration) (*resource, error) {
	if d.Before != nil {
		if err := d.Before(id); err != nil {
			return nil, err
		}
	}
	r := s.declare(d, id, declared.Type)
	r.retained = strings.HasPrefix(declared.DeletionPolicy, "Retain")
	old, provide := s.newest(id), providerOf(r.kind)
	if provide != nil {
		if declared.Condition != "" {
			return nil, fmt.Errorf("the simulator does not implement the condition %s", declared.Condition)
		}
		properties, err := lookup(s.find).resolve(declared.Properties)
		if err != nil {
			return nil, err
		}
		if r.properties, err = json.Marshal(properties); err != nil {
			return nil, err
		}
		if old != nil && bytes.Equal(old.properties, r.properties) {
			old.retained = r.retained
			return old, nil
		}
		if err := provide(ctx, change{Stack: s, Deployment: d, old: old, next: r}); err != nil {
			if isCustom(r.kind) && r.remove != nil {
				return r, err
			}
			return nil, err
		}
	}
	s.keep(r)
	return r, nil
}

// keep makes a resource the newest of its logical id.
func (s *Stack) keep(r *resource) {
	s.live = append(slices.DeleteFunc(s.live, r.same), r)
	s.attachPolicies(r)
}

func (s *Stack) arn() string { return s.sim.Cloud.ARN("cloudformation", "stack/"+s.name+"/simulated") }

func (s *Stack) find(id, attribute string) (string, error) {
	c := s.sim.Cloud
	pseudo := map[string]string{
		"AWS::Partition": c.Partition, "AWS::Region": c.Region, "AWS::AccountId": c.Account,
		"AWS::URLSuffix": "amazonaws.com", "AWS::StackName": s.name, "AWS::StackId": s.arn(),
	}
	r := s.newest(id)
	switch {
	case pseudo[id] != "":
		return pseudo[id], nil
	case r == nil:
		return "", fmt.Errorf("the simulator does not implement %s", id)
	case attribute == "":
		return r.physical, nil
	case r.attributes[attribute] != "":
		return r.attributes[attribute], nil
	case providerOf(r.kind) != nil:
		return "", fmt.Errorf("%s has no attribute %s", id, attribute)
	}
	if attribute != "Arn" {
		return r.physical, nil
	}
	service, _, _ := strings.Cut(strings.TrimPrefix(r.kind, "AWS::"), "::")
	return c.ARN(strings.ToLower(service), r.physical), nil
}
