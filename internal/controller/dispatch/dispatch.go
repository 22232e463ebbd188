// Package dispatch finds the services that an event concerns, and works through many of them so that
// one's trouble never holds up another.
package dispatch

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/cutover/cutover/internal/config"
	"github.com/cutover/cutover/internal/controller/trigger"
	"github.com/cutover/cutover/internal/domain/reason"
	"github.com/cutover/cutover/internal/install"
	"github.com/cutover/cutover/internal/lib/fault"
	"github.com/cutover/cutover/internal/lib/parallel"
)

const (
	workers = 16
	// turn is the most that one service may take of a function's minute.
	turn = 30 * time.Second
)

// Work is what a function does for one service.
type Work func(context.Context, config.Service) error

// All returns every service, by name.
func All(cfg *config.Config) []config.Service {
	return slices.SortedFunc(maps.Values(cfg.Services), func(a, b config.Service) int { return strings.Compare(a.Name, b.Name) })
}

// find returns the service that matches, or else an unknown_service reason with the given text.
func find(cfg *config.Config, matches func(config.Service) bool, format string, args ...any) (config.Service, *reason.Reason) {
	for _, service := range cfg.Services {
		if matches(service) {
			return service, nil
		}
	}
	return config.Service{}, new(reason.New(reason.UnknownService, format, args...))
}

// ByGroup returns the service that a CodeDeploy deployment group deploys, or a reason that says that there is none.
func ByGroup(cfg *config.Config, group config.CodeDeploy) (config.Service, *reason.Reason) {
	return find(cfg, func(s config.Service) bool { return s.CodeDeploy != nil && *s.CodeDeploy == group },
		"no service in cutover.yaml has deployment group %.100q of application %.100q", group.DeploymentGroup, group.Application)
}

// ByECS returns the service of the ECS controller's that has a name, or says that there is none.
func ByECS(cfg *config.Config, name trigger.ServiceName) (config.Service, *reason.Reason) {
	switch found := namesakes(cfg, name); {
	case len(found) == 1:
		return found[0], nil
	case len(found) > 1:
		return config.Service{}, new(reason.New(reason.UnknownService, "several clusters in cutover.yaml have a service %.100q, and ECS did not say which it means; migrate that service to a long ARN", name.Service))
	}
	return config.Service{}, new(reason.New(reason.UnknownService, "cutover.yaml has no service %.100q of cluster %.100q without a codedeploy key", name.Service, name.Cluster))
}

// byTask returns the service that a task is of, whoever deploys it, or says that there is none.
func byTask(cfg *config.Config, name trigger.ServiceName) (config.Service, *reason.Reason) {
	return find(cfg, func(s config.Service) bool {
		return s.ASG == nil && s.ECS.Cluster == name.Cluster && s.ECS.Service == name.Service
	},
		"cutover.yaml has no service %.100q of cluster %.100q", name.Service, name.Cluster)
}

// namesakes returns the services that a name could mean, which are several only if it lacks the cluster.
func namesakes(cfg *config.Config, name trigger.ServiceName) []config.Service {
	return slices.DeleteFunc(cfg.ServicesOn(config.PlatformECS), func(s config.Service) bool {
		return s.ECS.Service != name.Service || name.Cluster != "" && s.ECS.Cluster != name.Cluster
	})
}

// ByASG returns the service that an Auto Scaling group is, or says that there is none.
func ByASG(cfg *config.Config, group string) (config.Service, *reason.Reason) {
	return find(cfg, func(s config.Service) bool { return s.ASG != nil && s.ASG.Name == group }, "no service in cutover.yaml has Auto Scaling group %.100q", group)
}

// ByName returns the service that one of cutover's own events names, or says that there is none.
func ByName(cfg *config.Config, named install.ChecksDetail) (config.Service, *reason.Reason) {
	if service, ok := cfg.Services[named.Service]; ok && named.Installation == cfg.Name {
		return service, nil
	}
	return config.Service{}, new(reason.New(reason.UnknownService, "cutover.yaml has no service %.100q of the installation %.100q", named.Service, named.Installation))
}

// Each does the work for every service, logs each failure, and returns them all.
func Each(ctx context.Context, log *slog.Logger, services []config.Service, work Work) error {
	return parallel.Each(services, workers, func(_ int, service config.Service) error { return one(ctx, log, service, work) })
}

func one(ctx context.Context, log *slog.Logger, service config.Service, work Work) error {
	ctx, cancel := context.WithTimeout(ctx, turn)
	defer cancel()
	err := fault.Catch(func() error { return work(ctx, service) })
	if err == nil {
		return nil
	}
	attrs := []slog.Attr{slog.String("service", service.Name)}
	if p, ok := errors.AsType[*fault.Panic](err); ok {
		attrs = append(attrs, slog.String("stack", p.Stack))
	}
	reason.New(reason.ServiceError, "%v", err).Log(ctx, log, attrs...)
	return fmt.Errorf("%s: %w", service.Name, err)
}

// Handle does the work for the service that a deployment's change concerns, and logs why any other
// event calls for nothing.
func Handle(ctx context.Context, log *slog.Logger, cfg *config.Config, event trigger.Trigger, work Work) error {
	if change, ok := event.(trigger.ServiceChange); ok {
		// An event only says where to look, so looking at one too many does no harm.
		if all := namesakes(cfg, change.ServiceName); len(all) > 1 {
			return Each(ctx, log, all, work)
		}
	}
	service, why := concerned(cfg, event)
	if why != nil {
		why.Log(ctx, log)
		return nil
	}
	return one(ctx, log, service, work)
}

func concerned(cfg *config.Config, event trigger.Trigger) (config.Service, *reason.Reason) {
	switch event := event.(type) {
	case trigger.DeploymentChange:
		return ByGroup(cfg, config.CodeDeploy{Application: event.Application, DeploymentGroup: event.DeploymentGroup})
	case trigger.ServiceChange:
		return ByECS(cfg, event.ServiceName)
	case trigger.TaskStart:
		return ByECS(cfg, event.ServiceName)
	case trigger.TaskStop:
		return byTask(cfg, event.ServiceName)
	case trigger.RefreshChange:
		return ByASG(cfg, event.Group)
	case trigger.ChecksEnded:
		return ByName(cfg, install.ChecksDetail(event))
	case trigger.ChecksDelayed:
		return ByName(cfg, install.ChecksDetail(event))
	case trigger.Ignored:
		return config.Service{}, &event.Reason
	}
	return config.Service{}, new(reason.New(reason.ForeignEvent, "the event is not for this function"))
}
