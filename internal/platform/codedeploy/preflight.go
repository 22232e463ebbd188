package codedeploy

import (
	"context"
	"slices"
	"strings"

	"github.com/cutover/cutover/internal/domain/reachability"
	"github.com/cutover/cutover/internal/domain/reason"
	"github.com/cutover/cutover/internal/domain/release"
	"github.com/cutover/cutover/internal/domain/routing"
)

// Preflight implements reconcile.Workload.
func (w *workload) Preflight(ctx context.Context) (release.Preflight, error) {
	found, err := w.ownRoutes(ctx)
	if err != nil {
		return release.Preflight{}, err
	}
	preflight := release.Preflight{Container: w.container().Container, Port: w.container().Port, Blocker: w.misrouted(found)}
	if preflight.Blocker == nil {
		if preflight.Blocker, err = w.knownRefusal(ctx, found); err != nil {
			return release.Preflight{}, err
		}
	}
	attachment := reachability.Attachment{Container: preflight.Container, Port: preflight.Port}
	var pair []string
	for _, name := range w.group.TargetGroups {
		if group, ok := found.targetGroups[name]; ok {
			attachment.Groups, pair = append(attachment.Groups, group), append(pair, group.ARN)
			if group.ARN != w.container().TargetGroupARN {
				preflight.TargetType = group.TargetType
			}
		}
	}
	if test := w.group.TestListener; test != "" && w.config.ThroughListener() {
		attachment.Test, err = w.finder.PlannedRoute(ctx, test, found.rules[test], reachability.RulesTo(found.rules[test], pair...))
	}
	preflight.Checks = w.config.Setup(w.Observed)
	preflight.Checks.Attachments = []reachability.Attachment{attachment}
	return preflight, err
}

// misrouted says why CodeDeploy would not find the live tasks behind the listeners.
func (w *workload) misrouted(found routes) *reason.Reason {
	snapshot := found.snapshot(w.config.ECS, w.Service, w.group, nil)
	liveGroup := w.container().TargetGroupARN
	if len(snapshot.Pair) != 2 || !slices.Contains(snapshot.Pair, liveGroup) {
		return new(reason.New(reason.WrongDeploymentGroup, "the service's tasks are in target group %s, but the deployment group names %s, of which %d exist",
			routing.GroupName(liveGroup), strings.Join(w.group.TargetGroups, " and "), len(snapshot.Pair)))
	}
	for _, listener := range []struct{ role, arn string }{{"production", w.group.ProductionListener}, {"test", w.group.TestListener}} {
		if listener.arn == "" || listener.arn == w.group.TestListener && snapshot.TestIsIdle() {
			continue
		}
		if where := snapshot.Misrouted(routing.Forwards(found.rules[listener.arn]), liveGroup); where != "" {
			return new(reason.New(reason.RoutesMismatch, "the %s listener %s forwards to %s, but the service's tasks are in %s", listener.role, listener.arn, where, routing.GroupName(liveGroup)))
		}
	}
	return nil
}
