// Package iam holds callers to the identity policies of their roles. A caller with no role, such as
// the account's owner, may do anything. Resource policies, boundaries and KMS are not simulated.
package iam

import (
	"fmt"
	"maps"
	"net/http"
	"path"
	"slices"
	"strings"
	"sync"

	"github.com/cutover/cutover/internal/sim/fakeaws/cloud"
	"github.com/cutover/cutover/internal/sim/fakeaws/ec2"
	"github.com/cutover/cutover/internal/sim/fakeaws/wire"
)

// Directory finds what a call means but doesn't name. It is asked with the cloud's lock held, and
// answers "" for what doesn't exist.
type Directory struct {
	// GroupOfDeployment gives the ARN of a deployment's group.
	GroupOfDeployment func(id string) string
	// ConfigOfGroup gives the name of a group's deployment configuration.
	ConfigOfGroup func(application, group string) string
	// SecretARN gives a secret's full ARN.
	SecretARN func(id string) string
	// RolesOfDefinition gives a task definition's task role and execution role.
	RolesOfDefinition func(taskDefinition string) (task, execution string)
	// ScalingGroupARN gives an Auto Scaling group's ARN.
	ScalingGroupARN func(name string) string
	// LaunchTemplate gives a version of the launch template with that id or name.
	LaunchTemplate func(id, name, version string) (ec2.TemplateVersion, error)
}

// Usage is what a role has been given and has needed, over its whole life. Each list is sorted.
type Usage struct {
	Callers, Granted, Used []string
}

// Denial is a call that was refused.
type Denial struct {
	Caller string
	Request
}

type role struct {
	policies               []Policy
	callers, granted, used map[string]bool
}

// Service is the account's roles. Its methods are called without the cloud's lock.
type Service struct {
	cloud     *cloud.Cloud
	directory Directory

	mu      sync.Mutex
	roles   map[string]*role
	assumed map[string]string
	// partitionKeys has each table's, noted when it is created because DynamoDB may be another process.
	partitionKeys map[string]string
	denials       []Denial
	// only has the services in which a caller is held to its role, if that is not all of them.
	only    map[string][]string
	witness func(Question)
}

// New returns an account with no roles.
func New(c *cloud.Cloud, directory Directory) *Service {
	return &Service{cloud: c, directory: directory, roles: map[string]*role{}, assumed: map[string]string{}, partitionKeys: map[string]string{}, only: map[string][]string{}}
}

func (s *Service) role(name string) *role {
	if s.roles[name] == nil {
		s.roles[name] = &role{callers: map[string]bool{}, granted: map[string]bool{}, used: map[string]bool{}}
	}
	return s.roles[name]
}

// SetPolicies replaces all of a role's policies.
func (s *Service) SetPolicies(roleName string, policies []Policy) {
	s.mu.Lock()
	defer s.mu.Unlock()
	r := s.role(roleName)
	r.policies = slices.Clone(policies)
	for i, policy := range policies {
		if s.cloud.Facts.LiteralResourceTypes {
			r.policies[i] = policy.withLiteralTypes()
		}
		for _, action := range policy.granted() {
			r.granted[action] = true
		}
	}
}

// Assume holds a caller to a role from now on.
func (s *Service) Assume(caller, roleName string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.assumed[caller] = roleName
	s.role(roleName).callers[caller] = true
}

// HoldOnlyIn lets a caller do anything outside these services, as if it had other policies for that.
func (s *Service) HoldOnlyIn(caller string, services ...string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.only[caller] = services
}

// RoleOf is the name of the role that a caller is held to, or empty.
func (s *Service) RoleOf(caller string) string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.assumed[caller]
}

// Usages describes each role that was ever assumed.
func (s *Service) Usages() []Usage {
	s.mu.Lock()
	defer s.mu.Unlock()
	sorted := func(set map[string]bool) []string { return slices.Sorted(maps.Keys(set)) }
	var all []Usage
	for _, name := range slices.Sorted(maps.Keys(s.roles)) {
		if r := s.roles[name]; len(r.callers) > 0 {
			all = append(all, Usage{sorted(r.callers), sorted(r.granted), sorted(r.used)})
		}
	}
	return all
}

// Denials returns every refusal so far.
func (s *Service) Denials() []Denial {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.denials)
}

// AuthorizeService says why a service that acts as a role may not make a request. A role that the
// simulator doesn't know may do anything.
func (s *Service) AuthorizeService(service, roleARN string, request Request) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	r := s.roles[path.Base(roleARN)]
	if r == nil {
		return nil
	}
	if s.decide(service, r, request) != Allow {
		s.denials = append(s.denials, Denial{service, request})
		return fmt.Errorf("%s is not authorized to perform: %s on resource: %s", roleARN, request.Action, request.Resource)
	}
	r.used[request.Action] = true
	return nil
}

// Authorize returns nil, or the error with which the call's service refuses it.
func (s *Service) Authorize(call *wire.Call) *wire.Error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if call.Service == "dynamodb" && call.Operation == "CreateTable" {
		s.notePartitionKey(call.Body)
	}
	name, bound := s.assumed[call.Caller]
	if only := s.only[call.Caller]; !bound || only != nil && !slices.Contains(only, call.Service) {
		return nil
	}
	requests, err := s.requests(call)
	if err != nil {
		return s.deny(call, Request{Action: call.Service + ":" + call.Operation, Resource: anything}, "because "+err.Error())
	}
	r := s.roles[name]
	for _, request := range requests {
		switch s.decide(call.Caller, r, request) {
		case ImplicitDeny:
			return s.deny(call, request, "because no identity-based policy allows the "+request.Action+" action")
		case ExplicitDeny:
			return s.deny(call, request, "with an explicit deny in an identity-based policy")
		case Allow:
		}
	}
	for _, request := range requests {
		r.used[request.Action] = true
	}
	return nil
}

func (s *Service) deny(call *wire.Call, r Request, why string) *wire.Error {
	s.denials = append(s.denials, Denial{call.Caller, r})
	user := fmt.Sprintf("arn:%s:sts::%s:assumed-role/%s/%s", s.cloud.Partition, s.cloud.Account, s.assumed[call.Caller], call.Caller)
	e := &wire.Error{
		Status: http.StatusForbidden, Code: "AccessDeniedException",
		Message: strings.Join([]string{"User:", user, "is not authorized to perform:", r.Action, "on resource:", r.Resource, why}, " "),
	}
	switch call.Service {
	case "ec2":
		e.Code, e.Message = "UnauthorizedOperation", "You are not authorized to perform this operation. "+e.Message
	case "autoscaling", "elasticloadbalancing", "iam", "monitoring", "sts":
		e.Code = "AccessDenied"
	case "sns":
		e.Code = "AuthorizationError"
	case "lambda":
	default:
		e.Status = http.StatusBadRequest
	}
	return e
}
