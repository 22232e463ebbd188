// Package cloudformation deploys a template's tables, roles, policies, functions, rules and custom resources into the
// simulator. Other resources get a name and do nothing. Unlike CloudFormation, it works on one resource at a time, and
// returns an error if a deletion fails in the cleanup phase.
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

// Code is a Lambda function's deployment package, unpacked.
type Code struct {
	// Folder replaces /var/task at the start of the function's environment values.
	Folder string
	// Command runs in place of the package's bootstrap.
	Command []string
	// Handler runs in this process, for a function that has no Command.
	Handler func(ctx context.Context, payload []byte) ([]byte, error)
}

// Deployment is the input of one stack creation or update.
type Deployment struct {
	// Template is the CloudFormation template, in JSON.
	Template []byte
	// Code finds a function's package by its S3 key.
	Code func(key string) (Code, error)
	// ImportExisting imports a retained table of the same name. Otherwise such a table fails the deployment.
	ImportExisting bool
	// Before, if set, is called before each resource is deployed. An error from it cancels the deployment.
	Before func(logicalID string) error
}

// Stack is one CloudFormation stack. It is not safe for concurrent use.
type Stack struct {
	sim  *fakeaws.Sim
	name string
	// resources is in dependency order: each resource comes after those it depends on.
	resources []*resource
	// LostFirstEvents names the schedule rules that were created before the Lambda permission for their target. On AWS a
	// schedule first fires as its rule is created, so that event would be lost.
	LostFirstEvents []string
}

type resource struct {
	logicalID, resourceType string
	retained                bool
	// deployment is the deployment that last set the resource's properties.
	deployment Deployment
	// properties is JSON, with the intrinsic functions resolved.
	properties []byte
	// physicalID is the value that Ref returns.
	physicalID string
	attributes map[string]string
	// remove is nil if deleting the resource changes nothing in the simulator.
	remove func(context.Context) error
	attachment
}

// New returns a stack with no resources.
func New(s *fakeaws.Sim, name string) *Stack { return &Stack{sim: s, name: name} }

// Deploy creates or updates the template's resources, and only then deletes the resources that were dropped or
// replaced. If a creation or update fails, it rolls the stack back.
func (s *Stack) Deploy(ctx context.Context, d Deployment) error {
	declared, order, err := readTemplate(d.Template)
	if err != nil {
		return err
	}
	before := slices.Clone(s.resources)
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
	s.resources = slices.Concat(obsolete, after)
	return s.remove(ctx, slices.Clone(obsolete))
}

// Properties returns the properties of each resource of a type, with the intrinsic functions resolved.
func (s *Stack) Properties(resourceType string) (all []json.RawMessage, err error) {
	for _, r := range s.resources {
		if r.resourceType != resourceType {
			continue
		}
		declared, _, readErr := readTemplate(r.deployment.Template)
		properties, resolveErr := lookup(s.refOrAttribute).resolve(declared[r.logicalID].Properties)
		text, marshalErr := json.Marshal(properties)
		all, err = append(all, text), errors.Join(err, readErr, resolveErr, marshalErr)
	}
	return all, err
}

// Delete deletes the stack's resources in reverse dependency order, except those whose DeletionPolicy retains them.
func (s *Stack) Delete(ctx context.Context) error { return s.remove(ctx, slices.Clone(s.resources)) }

func (r *resource) same(other *resource) bool {
	return r.logicalID == other.logicalID && r.physicalID == other.physicalID
}

func (s *Stack) remove(ctx context.Context, resources []*resource) error {
	for _, r := range slices.Backward(resources) {
		if r.remove != nil && !r.retained {
			if err := r.remove(ctx); err != nil {
				return fmt.Errorf("stack %s: delete %s: %w", s.name, r.logicalID, err)
			}
		}
		s.resources = slices.DeleteFunc(s.resources, r.same)
		s.attachPolicies(r)
	}
	return nil
}

// newest returns the latest resource with the logical id, and so skips a replaced resource that awaits the cleanup.
func (s *Stack) newest(id string) *resource {
	for _, r := range slices.Backward(s.resources) {
		if r.logicalID == id {
			return r
		}
	}
	return nil
}

func (s *Stack) newResource(d Deployment, id, kind string) *resource {
	return &resource{logicalID: id, resourceType: kind, deployment: d, physicalID: s.name + "-" + id}
}

// put creates or updates one resource. If a custom resource fails, put returns it along with the error, because its
// handler may have begun the change and the rollback must undo that.
func (s *Stack) put(ctx context.Context, d Deployment, id string, declared declaration) (*resource, error) {
	if d.Before != nil {
		if err := d.Before(id); err != nil {
			return nil, err
		}
	}
	r := s.newResource(d, id, declared.Type)
	r.retained = strings.HasPrefix(declared.DeletionPolicy, "Retain")
	old, provide := s.newest(id), providerOf(r.resourceType)
	if provide != nil {
		if declared.Condition != "" {
			return nil, fmt.Errorf("the simulator does not implement the condition %s", declared.Condition)
		}
		properties, err := lookup(s.refOrAttribute).resolve(declared.Properties)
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
			if isCustom(r.resourceType) && r.remove != nil {
				return r, err
			}
			return nil, err
		}
	}
	s.setNewest(r)
	return r, nil
}

// setNewest stores a resource as the latest with its logical id.
func (s *Stack) setNewest(r *resource) {
	s.resources = append(slices.DeleteFunc(s.resources, r.same), r)
	s.attachPolicies(r)
}

func (s *Stack) arn() string { return s.sim.Cloud.ARN("cloudformation", "stack/"+s.name+"/simulated") }

func (s *Stack) refOrAttribute(id, attribute string) (string, error) {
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
		return r.physicalID, nil
	case r.attributes[attribute] != "":
		return r.attributes[attribute], nil
	case providerOf(r.resourceType) != nil:
		return "", fmt.Errorf("%s has no attribute %s", id, attribute)
	}
	if attribute != "Arn" {
		return r.physicalID, nil
	}
	service, _, _ := strings.Cut(strings.TrimPrefix(r.resourceType, "AWS::"), "::")
	return c.ARN(strings.ToLower(service), r.physicalID), nil
}
