package codedeploy

import (
	"context"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/service/codedeploy/types"

	"github.com/cutover/cutover/internal/domain/reason"
	"github.com/cutover/cutover/internal/domain/release"
	"github.com/cutover/cutover/internal/domain/routing"
)

// CodeDeploy is known to start a deployment whose test listener is on the idle target group, though its guide says
// that it refuses. So such a release is tried, and only a refusal makes it wait for the listener.

func refusedForRoutes(d release.Deployment) bool {
	return strings.HasPrefix(d.Error, string(types.ErrorCodeElasticLoadBalancingInvalid)+":")
}

// idleTestListener says how to fix a test listener that forwards to the idle target group. It is nil for any other listener.
func (w *workload) idleTestListener(found routes) *reason.Reason {
	snapshot := found.snapshot(w.config.ECS, w.Service, w.group, nil)
	if !snapshot.TestIsIdle() {
		return nil
	}
	return new(reason.New(reason.RoutesMismatch, "CodeDeploy refuses to deploy while the test listener %s forwards to the idle target group; point it at %s, in the console or with the AWS CLI",
		w.group.TestListener, routing.GroupName(snapshot.LiveTargetGroup())))
}

// attributeRefusals keeps the blame off a release that CodeDeploy has just refused for its test listener.
func (w *workload) attributeRefusals(ctx context.Context) error {
	if !slices.ContainsFunc(w.Observed.Deployments, refusedForRoutes) || !w.Observed.Exists || w.Observed.Blocker != nil {
		return nil
	}
	found, err := w.ownRoutes(ctx)
	if err != nil {
		return err
	}
	for i, d := range w.Observed.Deployments {
		if refusedForRoutes(d) {
			w.Observed.Deployments[i].ExternalCause = w.idleTestListener(found)
		}
	}
	return nil
}

// knownRefusal returns a blocker while the test listener is on the idle group, if CodeDeploy has refused a deployment since
// the live tasks were created.
func (w *workload) knownRefusal(ctx context.Context, found routes) (*reason.Reason, error) {
	why := w.idleTestListener(found)
	if why == nil {
		return nil, nil
	}
	since, err := w.History(ctx, w.Service.Primary().Created)
	if err != nil || !slices.ContainsFunc(slices.Concat(w.Observed.Deployments, since), refusedForRoutes) {
		return nil, err
	}
	return why, nil
}
