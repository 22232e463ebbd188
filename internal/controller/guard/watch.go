package guard

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/cutover/cutover/internal/config"
	"github.com/cutover/cutover/internal/domain/routing"
)

// serviceRoute stands for the ECS service among the routes, since the config doesn't have its ARN.
const serviceRoute = "the ECS service"

// mustWatch lists what an apply could change to undo a deployment.
func mustWatch(live routing.Snapshot) []string {
	routes := slices.Clone(live.Routes)
	if live.ByECS {
		routes = append(routes, serviceRoute)
	}
	return routes
}

// settle records that the plan has no change to a route pending, provided that the module watches all the service's routes.
// Otherwise it returns the unwatched routes, and the apply is guarded as one that changes them.
func (g *Guard) settle(ctx context.Context, service config.Service, request Request) (unwatched []string, err error) {
	unwatched, added := compare(service, request.Routes, request.Found)
	if len(unwatched) > 0 {
		// A route that the apply has replaced has another ARN than the plan found.
		if len(unwatched) > added || slices.Contains(unwatched, serviceRoute) {
			return unwatched, nil
		}
		if applying, err := g.holdsLease(ctx, service.Name, request.Plan); !applying || err != nil {
			return unwatched, err
		}
	}
	return nil, errors.Join(g.Store.MarkSettled(ctx, service.Name, request.Plan, g.Clock.Now()), g.endLease(ctx, service.Name, request.Plan))
}

// compare returns the routes that were found in AWS and that the module doesn't list. It also counts the listeners and rules
// that the module lists and that were not found.
func compare(service config.Service, routes, found []string) (unwatched []string, added int) {
	if len(routes) == 0 {
		return nil, 0
	}
	unwatched = slices.Clone(found)
	for _, arn := range routes {
		if _, path, isService := strings.Cut(arn, ":service/"); isService {
			// An old ARN leaves the cluster out.
			if path == service.ECS.Cluster+"/"+service.ECS.Service || path == service.ECS.Service {
				arn = serviceRoute
			}
		} else if !slices.Contains(found, arn) {
			added++
		}
		unwatched = slices.DeleteFunc(unwatched, func(route string) bool { return route == arn })
	}
	return unwatched, added
}
