// Package autoscaling simulates EC2 Auto Scaling: groups whose instances are real servers, with health
// checks, lifecycle hooks and instance refresh. It has no scaling policies, warm pools or standby.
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

// How long things take, in virtual time.
const (
	// Tick is how often a group launches and terminates instances and moves its refresh on.
	Tick = 5 * time.Second
	// BootTime is how long an instance is Pending, besides its program's StartDelay.
	BootTime = 10 * time.Second
	// ShutdownTime is how long an instance takes to go once it has drained.
	ShutdownTime = 5 * time.Second
	// RetryDelay is how long a group launches nothing after a launch has failed or been abandoned.
	RetryDelay = time.Minute
	// Patience is how long a refresh in trouble may go without progress.
	Patience = time.Hour
)

// Service is the simulated EC2 Auto Scaling.
type Service struct {
	cloud          *cloud.Cloud
	machines       *ec2.Service
	balancers      *elb.Service
	network        ecs.Network
	groups         map[string]*group
	configurations map[string]wire.Document
	watchers       []func(Step)
}

// Step is something that happened during an instance refresh.
type Step struct {
	At               time.Time
	Group, RefreshID string
	// Status is the refresh's, and Reason says why if it has just failed or begun to roll back.
	Status, Reason string
	// InstanceID is empty if the status has changed. Otherwise that instance has reached the lifecycle State.
	InstanceID, ImageID, State string
}

// New returns a service with no groups. Whoever made the network closes it.
func New(c *cloud.Cloud, machines *ec2.Service, balancers *elb.Service, network ecs.Network) *Service {
	return &Service{
		cloud: c, machines: machines, balancers: balancers, network: network,
		groups: map[string]*group{}, configurations: map[string]wire.Document{},
	}
}

// API is the service as the endpoint sees it.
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

// Watch has the watcher called, with the lock held, for each step. The caller holds the lock.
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

// GroupARN is empty if there is no such group. The caller holds the lock.
func (s *Service) GroupARN(name string) string {
	if g := s.groups[name]; g != nil {
		return g.ARN
	}
	return ""
}

func (s *Service) tell(g *group, step Step) {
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

func message(err error) string {
	if e, ok := errors.AsType[*wire.Error](err); ok {
		return e.Message
	}
	return err.Error()
}

// named is the part of a request that names its group.
type named struct {
	Name string `xml:"AutoScalingGroupName"`
}

func (n named) groupName() string { return n.Name }

// handle adds an operation on a group that must exist.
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

// newestFirst pages through a history. A token is the id of the first item of its page.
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
		if !among(ids, id(item)) {
			continue
		}
		if len(page) == size {
			return page, id(item), nil
		}
		page = append(page, item)
	}
	return page, "", nil
}

// among treats an empty list as everything.
func among(wanted []string, name string) bool {
	return len(wanted) == 0 || slices.Contains(wanted, name)
}
