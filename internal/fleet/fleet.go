// Package fleet finds the services that an event concerns, and works through many of them so that
// one's trouble never holds up another.
package fleet

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/cutover/cutover/internal/fault"
	"github.com/cutover/cutover/internal/parallel"
	"github.com/cutover/cutover/internal/reason"
	"github.com/cutover/cutover/internal/trigger"
	"github.com/cutover/cutover/shared/config"
)

const (
	workers = 16
	// turn is the most that one service may take of a function's minute.
	turn = 30 * time.Second
)

// All returns every service, in an order that varies, so that none is always last in a sweep that
// runs out of time.
func All(cfg *config.Config) []config.Service {
	services := slices.Collect(maps.Values(cfg.Services))
	rand.Shuffle(len(services), func(i, j int) { services[i], services[j] = services[j], services[i] })
	return services
}

// ByGroup returns the service that a deployment group deploys, or says that there is none.
func ByGroup(cfg *config.Config, group config.CodeDeploy) (config.Service, *reason.Reason) {
	for _, service := range cfg.Services {
		if service.CodeDeploy != nil && *service.CodeDeploy == group {
			return service, nil
		}
	}
	return config.Service{}, new(reason.New(reason.UnknownService, "no service in cutover.yaml has deployment group %.100q of application %.100q", group.DeploymentGroup, group.Application))
}

// Each does the work for every service, logs each failure, and returns them all.
func Each(ctx context.Context, log *slog.Logger, services []config.Service, work func(context.Context, config.Service) error) error {
	return parallel.Each(services, workers, func(_ int, service config.Service) error {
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
	})
}

// Handle does the work for the services that a sweep or a deployment's change concerns, and logs
// why any other event calls for nothing.
func Handle(ctx context.Context, log *slog.Logger, cfg *config.Config, event trigger.Trigger, work func(context.Context, config.Service) error) error {
	switch event := event.(type) {
	case trigger.Sweep:
		// Failures are only logged. A retry would repeat the whole sweep for one service's sake,
		// and the next sweep comes as soon.
		_ = Each(ctx, log, All(cfg), work)
	case trigger.DeploymentChange:
		service, unknown := ByGroup(cfg, config.CodeDeploy{Application: event.Application, DeploymentGroup: event.DeploymentGroup})
		if unknown == nil {
			return Each(ctx, log, []config.Service{service}, work)
		}
		unknown.Log(ctx, log)
	case trigger.Ignored:
		event.Reason.Log(ctx, log)
	case trigger.Push:
		reason.New(reason.ForeignEvent, "pushes are not for this function").Log(ctx, log)
	}
	return nil
}
