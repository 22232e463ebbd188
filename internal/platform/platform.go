// Package platform hands each service to the platform that deploys it, so that nothing above knows which.
package platform

import (
	"context"
	"maps"
	"slices"

	"github.com/aws/aws-sdk-go-v2/aws"

	"github.com/cutover/cutover/internal/aws/ecr"
	"github.com/cutover/cutover/internal/config"
	"github.com/cutover/cutover/internal/controller/hook"
	"github.com/cutover/cutover/internal/controller/reconcile"
	"github.com/cutover/cutover/internal/domain/release"
	"github.com/cutover/cutover/internal/domain/routing"
	"github.com/cutover/cutover/internal/lib/parallel"
	"github.com/cutover/cutover/internal/platform/autoscaling"
	"github.com/cutover/cutover/internal/platform/codedeploy"
	"github.com/cutover/cutover/internal/platform/ecscontroller"
	"github.com/cutover/cutover/internal/platform/ecstasks"
)

// Platform is what every platform provides.
type Platform interface {
	reconcile.Platform
	// Snapshots leaves out the services that don't exist.
	Snapshots(ctx context.Context, services []config.Service, withImages bool) (map[string]routing.Snapshot, error)
	hook.TaskFinder
}

// All is every platform. It implements reconcile.Platform, recorder.Platform and hook.TaskFinder.
type All struct {
	CodeDeploy  *codedeploy.Platform
	ECS         *ecscontroller.Platform
	AutoScaling *autoscaling.Platform
	Images      Images
	Routes      reconcile.Routes
}

// New returns all the platforms, which share their clients.
func New(cfg aws.Config) All {
	finder := ecstasks.New(cfg)
	return All{codedeploy.New(cfg, finder), &ecscontroller.Platform{Finder: finder}, autoscaling.New(cfg, finder.EC2, finder.ELB), Images{ecr.New(cfg), finder.EC2}, finder.ELB}
}

func (a All) of(service config.Service) Platform {
	switch service.Platform() {
	case config.PlatformCodeDeploy:
		return a.CodeDeploy
	case config.PlatformASG:
		return a.AutoScaling
	default:
		return a.ECS
	}
}

// each has every platform read its own services, in parallel.
func each[S, T any](a All, services []S, configOf func(S) config.Service, read func(Platform, []S) (map[string]T, error)) (map[string]T, error) {
	parts := parallel.Batches(services, len(services), func(s S) string { return string(configOf(s).Platform()) })
	return parallel.Gather(parts, func(part []S) (map[string]T, error) { return read(a.of(configOf(part[0])), part) })
}

// Observe implements reconcile.Platform.
func (a All) Observe(ctx context.Context, service release.Service, options reconcile.ObserveOptions) (reconcile.Workload, error) {
	return a.of(service.Service).Observe(ctx, service, options)
}

// Summaries implements reconcile.Platform.
func (a All) Summaries(ctx context.Context, services []release.Service) (map[string]reconcile.WorkloadSummary, error) {
	return each(a, services, func(s release.Service) config.Service { return s.Service }, func(p Platform, part []release.Service) (map[string]reconcile.WorkloadSummary, error) {
		return p.Summaries(ctx, part)
	})
}

// Snapshot implements recorder.Platform.
func (a All) Snapshot(ctx context.Context, service config.Service) (routing.Snapshot, error) {
	snapshots, err := a.snapshots(ctx, []config.Service{service}, true)
	return snapshots[service.Name], err
}

// SnapshotAll implements recorder.Platform.
func (a All) SnapshotAll(ctx context.Context, services []config.Service) (map[string]routing.Snapshot, error) {
	return a.snapshots(ctx, services, false)
}

func (a All) snapshots(ctx context.Context, services []config.Service, withImages bool) (map[string]routing.Snapshot, error) {
	all, err := each(a, services, func(s config.Service) config.Service { return s }, func(p Platform, part []config.Service) (map[string]routing.Snapshot, error) {
		return p.Snapshots(ctx, part, withImages)
	})
	// Terraform may move a service to the ECS controller before the config follows, and still needs a correct record
	// meanwhile.
	moved := slices.DeleteFunc(slices.Clone(services), func(s config.Service) bool { return !all[s.Name].MovedToECS })
	if err != nil || len(moved) == 0 {
		return all, err
	}
	again, err := a.ECS.Snapshots(ctx, moved, withImages)
	maps.Copy(all, again)
	return all, err
}

// NewTasks implements hook.TaskFinder.
func (a All) NewTasks(ctx context.Context, service config.Service, via config.CheckVia, id string) (hook.Tasks, error) {
	return a.of(service).NewTasks(ctx, service, via, id)
}
