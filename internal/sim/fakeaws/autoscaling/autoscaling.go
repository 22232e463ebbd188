// Package autoscaling simulates EC2 Auto Scaling: groups whose instances are real servers, with health checks,
// lifecycle hooks, standby and instance refresh. It has no scaling policies or warm pools.
package autoscaling

import (
	"cmp"
	"errors"
	"slices"
	"time"

	"github.com/cutover/cutover/internal/sim/fakeaws/cloud"
	"github.com/cutover/cutover/internal/sim/fakeaws/ec2"
	"github.com/cutover/cutover/internal/sim/fakeaws/ecs"
	"github.com/cutover/cutover/internal/sim/fakeaws/elb"
	"github.com/cutover/cutover/internal/sim/fakeaws/wire"
)

// These durations are in virtual time.
const (
	// Tick is how often a group launches and terminates instances, and advances its instance refresh.
	Tick = 5 * time.Second
	// BootTime is how long an instance is Pending, on top of its program's StartDelay.
	BootTime = 10 * time.Second
	// ShutdownTime is how long an instance is shutting-down, once it has drained and passed its hooks.
	ShutdownTime = 5 * time.Second
	// RetryDelay is how long a group waits to launch again after a launch has failed or been abandoned.
	RetryDelay = time.Minute
	// StallTimeout is how long an instance refresh that has a blocker may go without progress before it fails.
	StallTimeout = time.Hour
)

// Service is the simulated EC2 Auto Scaling.
type Service struct {
	cloud         *cloud.Cloud
	ec2           *ec2.Service
	balancers     *elb.Service
	network       ecs.Network
	groups        map[string]*group
	launchConfigs map[string]wire.Document
	watchers      []func(Step)
}

// Step reports a change of status in an instance refresh, or of an instance's lifecycle state during the refresh.
type Step struct {
	At               time.Time
	Group, RefreshID string
	// Status is the refresh's status. Reason says why, if the refresh has just failed or begun to roll back.
	Status, Reason string
	// InstanceID is empty if the step is a change of status. Otherwise that instance has just reached the lifecycle
	// state in State.
	InstanceID, ImageID, State string
}

// New returns a simulated Auto Scaling with no groups. The caller remains responsible for closing the network.
func New(c *cloud.Cloud, ec2Service *ec2.Service, balancers *elb.Service, network ecs.Network) *Service {
	return &Service{
		cloud: c, ec2: ec2Service, balancers: balancers, network: network,
		groups: map[string]*group{}, launchConfigs: map[string]wire.Document{},
	}
}

// API returns the Auto Scaling operations, for the gateway to serve.
func (s *Service) API() wire.API {
	api := wire.NewQuery(s.cloud, "http://autoscaling.amazonaws.com/doc/2011-01-01/")
	s.handleGroups(api)
	s.handleAttachments(api)
	s.handleInstances(api)
	s.handleConfigurations(api)
	s.handleHooks(api)
	s.handleRefreshes(api)
	return api
}

// Watch registers a function that is called, with the lock held, at every step. The caller holds the lock.
func (s *Service) Watch(watcher func(Step)) { s.watchers = append(s.watchers, watcher) }

// Refreshing reports whether any instance refresh has yet to end. The caller holds the lock.
func (s *Service) Refreshing() bool {
	for _, g := range s.groups {
		if g.refresh != nil {
			return true
		}
	}
	return false
}

// GroupARN returns the ARN of the named group, or "" if there is no such group. The caller holds the lock.
func (s *Service) GroupARN(name string) string {
	if g := s.groups[name]; g != nil {
		return g.ARN
	}
	return ""
}

func (s *Service) notifyWatchers(g *group, step Step) {
	if g.refresh == nil {
		return
	}
	step.At, step.Group, step.RefreshID, step.Status = s.cloud.Now(), g.Name, g.refresh.ID, g.refresh.Status
	for _, watcher := range s.watchers {
		watcher(step)
	}
}

func (s *Service) now() time.Time { return s.cloud.Now().Truncate(time.Second) }

func seconds(n int) time.Duration { return time.Duration(n) * time.Second }

type none struct{}

func invalid(format string, args ...any) error {
	return wire.Errorf("ValidationError", format, args...)
}

func errorMessage(err error) string {
	if e, ok := errors.AsType[*wire.Error](err); ok {
		return e.Message
	}
	return err.Error()
}

// groupRef is the AutoScalingGroupName field of a request or a response.
type groupRef struct {
	Name string `xml:"AutoScalingGroupName"`
}

func (n groupRef) groupName() string { return n.Name }

// handle adds an operation that takes a group's name, and that fails with a ValidationError if there is no such group.
func handle[In interface{ groupName() string }, Out any](s *Service, api *wire.Query, name string, operation func(*group, In) (Out, error)) {
	wire.HandleQuery(api, name, func(in In) (out Out, _ error) {
		g := s.groups[in.groupName()]
		if g == nil {
			return out, invalid("AutoScalingGroup name not found - AutoScalingGroup %s not found", in.groupName())
		}
		return operation(g, in)
	})
}

type paging struct {
	MaxRecords int
	NextToken  string
}

func (p paging) size() (int, error) {
	if p.MaxRecords < 0 || p.MaxRecords > 100 {
		return 0, invalid("MaxRecords must be from 1 to 100.")
	}
	return cmp.Or(p.MaxRecords, 50), nil
}

// newestFirst returns one page of a history that is stored oldest first. A token is the id of the first item on its
// page.
func newestFirst[T any](history []T, id func(T) string, ids []string, p paging) (page []T, next string, _ error) {
	size, err := p.size()
	if err != nil {
		return nil, "", err
	}
	if p.NextToken != "" {
		at := slices.IndexFunc(history, func(item T) bool { return id(item) == p.NextToken })
		if at < 0 {
			return nil, "", wire.Errorf("InvalidNextToken", "The token '%s' is invalid.", p.NextToken)
		}
		history = history[:at+1]
	}
	for _, item := range slices.Backward(history) {
		if !inFilter(ids, id(item)) {
			continue
		}
		if len(page) == size {
			return page, id(item), nil
		}
		page = append(page, item)
	}
	return page, "", nil
}

// inFilter reports whether the name is in the list. An empty list matches every name.
func inFilter(wanted []string, name string) bool {
	return len(wanted) == 0 || slices.Contains(wanted, name)
}
