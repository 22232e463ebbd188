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
func (t *workload) Preflight(ctx context.Context) (release.Preflight, error) {
	found, err := t.ownRoutes(ctx)
	if err != nil {
		return release.Preflight{}, err
	}
	preflight := release.Preflight{Container: t.container().Container, Port: t.container().Port, Blocker: t.misrouted(found)}
	if preflight.Blocker == nil {
		if preflight.Blocker, err = t.knownRefusal(ctx, found); err != nil {
			return release.Preflight{}, err
		}
	}
	attachment := reachability.Attachment{Container: preflight.Container, Port: preflight.Port}
	var pair []string
	for _, name := range t.group.TargetGroups {
		if group, ok := found.targetGroups[name]; ok {
			attachment.Groups, pair = append(attachment.Groups, group), append(pair, group.ARN)
			if group.ARN != t.container().TargetGroupARN {
				preflight.TargetType = group.TargetType
			}
		}
	}
	if test := t.group.TestListener; test != "" && t.config.ThroughListener() {
		attachment.Test, err = t.finder.PlannedRoute(ctx, test, found.rules[test], reachability.RulesTo(found.rules[test], pair...))
	}
	preflight.Checks = t.config.Setup(t.Observed)
	preflight.Checks.Attachments = []reachability.Attachment{attachment}
	return preflight, err
}

// misrouted says why CodeDeploy would not find the live tasks behind the listeners.
func (t *workload) misrouted(found routes) *reason.Reason {
	snapshot := found.snapshot(t.config.ECS, t.Service, t.group, nil)
	liveGroup := t.container().TargetGroupARN
	if len(snapshot.Pair) != 2 || !slices.Contains(snapshot.Pair, liveGroup) {
		return new(reason.New(reason.WrongDeploymentGroup, "the service's tasks are in target group %s, but the deployment group names %s, of which %d exist",
			routing.GroupName(liveGroup), strings.Join(t.group.TargetGroups, " and "), len(snapshot.Pair)))
	}
	for _, listener := range []struct{ role, arn string }{{"production", t.group.ProductionListener}, {"test", t.group.TestListener}} {
		if listener.arn == "" || listener.arn == t.group.TestListener && snapshot.TestIsIdle() {
			continue
		}
		if where := snapshot.Misrouted(routing.Forwards(found.rules[listener.arn]), liveGroup); where != "" {
			return new(reason.New(reason.RoutesMismatch, "the %s listener %s forwards to %s, but the service's tasks are in %s", listener.role, listener.arn, where, routing.GroupName(liveGroup)))
		}
	}
	return nil
}
