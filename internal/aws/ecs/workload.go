package ecs

import (
	"context"
	"slices"

	"github.com/cutover/cutover/internal/config"
	"github.com/cutover/cutover/internal/controller/reconcile"
	"github.com/cutover/cutover/internal/domain/reason"
	"github.com/cutover/cutover/internal/domain/release"
	"github.com/cutover/cutover/internal/lib/diff"
	"github.com/cutover/cutover/internal/lib/parallel"
)

// Workload is a service as it was read. It is the part of a reconcile.Target that is the same under every controller.
type Workload struct {
	Client *Client
	Name   config.ECS
	// Service is nil for one that doesn't exist.
	Service *Service
	// Tasks are the live ones.
	Tasks    TaskSet
	Observed release.Live
	// StoppedTasks are the cue's.
	StoppedTasks []string

	// newest and lastLive were read before the service, or are the zero value.
	newest, lastLive release.Revision
}

// ReadAhead reads the family's newest revision and the one that is probably live, which otherwise wait
// for the service to be read. What fails here is read again then. It reports whether it read them.
func (s *Workload) ReadAhead(ctx context.Context, ahead *reconcile.Prefetch) bool {
	if ahead == nil {
		return false
	}
	err := parallel.Do(
		func() (err error) { s.newest, err = s.Client.RevisionIfAny(ctx, s.Name.Family); return err },
		func() (err error) {
			if ahead.Revision != "" {
				s.lastLive, err = s.Client.RevisionIfAny(ctx, ahead.Revision)
			}
			return err
		},
	)
	return err == nil
}

// ReadLiveRevision fills in the revision that Take only named. A revision never changes, so an early reading will do.
func (s *Workload) ReadLiveRevision(ctx context.Context) (err error) {
	for _, early := range []release.Revision{s.lastLive, s.newest} {
		if early.ID != "" && early.ID == s.Observed.Revision.ID {
			s.Observed.Revision = early
			return nil
		}
	}
	s.Observed.Revision, err = s.Client.Revision(ctx, s.Observed.Revision.ID)
	return err
}

// SetService fills in what a service and its live tasks alone tell.
func (s *Workload) SetService(service *Service, live TaskSet) {
	s.Service, s.Tasks = service, live
	s.Observed.Exists, s.Observed.Desired, s.Observed.Created, s.Observed.Generation = true, service.Desired, service.Created, live.ID
	s.Observed.Revision, s.Observed.GracePeriod, s.Observed.TargetGroup = RevisionFromARN(live.TaskDefinition), service.GracePeriod, live.LoadBalancer.TargetGroupARN
	s.Observed.Network = release.Network{Subnets: service.Placement.Subnets, SecurityGroups: service.Placement.SecurityGroups}
}

// WrongFamily is the obstacle of a service that runs another family than the config says, or nil.
func (s *Workload) WrongFamily() *reason.Reason {
	if s.Observed.Revision.Family == s.Name.Family {
		return nil
	}
	return new(reason.New(reason.WrongFamily, "service %s runs the task definition family %s, not %s", s.Name.Service, s.Observed.Revision.Family, s.Name.Family))
}

// Live implements reconcile.Glance.
func (s *Workload) Live() release.Live { return s.Observed }

// Family implements reconcile.Glance.
func (s *Workload) Family(ctx context.Context, above int) (release.Family, error) {
	live := s.Observed.Revision
	// An early reading that the service has overtaken is out of date.
	if s.newest.ID != "" && s.newest.Family == live.Family && s.newest.Number >= live.Number {
		return s.Client.familyFrom(ctx, live.Family, s.newest, above)
	}
	return s.Client.Family(ctx, live.Family, above)
}

// RunningDigests implements reconcile.Target.
func (s *Workload) RunningDigests(ctx context.Context) (map[string]string, error) {
	tasks, err := s.Client.Tasks(ctx, s.Name, s.Tasks)
	digests := map[string]string{}
	for _, task := range tasks {
		for _, container := range task.Containers {
			if container.Digest != "" {
				digests[container.Name] = container.Digest
			}
		}
	}
	return digests, err
}

// Revision implements reconcile.Target.
func (s *Workload) Revision(ctx context.Context, name string) (release.Revision, error) {
	return s.Client.RevisionIfAny(ctx, name)
}

// Changes implements reconcile.Target.
func (s *Workload) Changes(plan release.Plan) ([]diff.Change, error) {
	return changes(s.Observed.Revision, s.Service.Placement, plan)
}

// Names returns those of the services.
func Names(services []config.Service) []config.ECS {
	names := make([]config.ECS, len(services))
	for i, service := range services {
		names[i] = service.ECS
	}
	return names
}

// Images maps task definition to container name to image.
func (c *Client) Images(ctx context.Context, taskDefinitions []string) (map[string]map[string]string, error) {
	return parallel.Gather(slices.DeleteFunc(distinct(taskDefinitions), func(arn string) bool { return arn == "" }), func(arn string) (map[string]map[string]string, error) {
		revision, err := c.Revision(ctx, arn)
		images := map[string]string{}
		for _, container := range revision.Containers {
			images[container.Name] = container.Image
		}
		return map[string]map[string]string{arn: images}, err
	})
}
