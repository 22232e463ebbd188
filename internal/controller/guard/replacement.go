package guard

import (
	"context"
	"time"

	"github.com/cutover/cutover/internal/config"
	"github.com/cutover/cutover/internal/domain/reason"
	"github.com/cutover/cutover/shared/record"
)

// intent is what a plan does with an ECS service that CodeDeploy deploys. The first two values are also stored, as suffixes
// of the plan's name.
type intent string

const (
	keepsService  intent = "#kept"
	unknownIntent intent = "#unknown"
	// A targeted plan sends no opKept, and so counts as one that replaces.
	replacesService intent = "replaces"
)

func (g *Guard) markKept(ctx context.Context, request Request) error {
	suffix := keepsService
	if request.ServiceARN == "" {
		suffix = unknownIntent
	}
	return g.Store.MarkSettled(ctx, request.Service, request.Plan+string(suffix), g.Clock.Now())
}

func (g *Guard) intentOf(ctx context.Context, service config.Service, request Request) (intent, error) {
	if !request.ReportsKept || service.Platform() != config.PlatformCodeDeploy {
		// On the other platforms any change to the service counts as one to a route.
		return keepsService, nil
	}
	for _, suffix := range []intent{keepsService, unknownIntent} {
		if marked, err := g.Store.IsSettled(ctx, service.Name, request.Plan+string(suffix)); marked || err != nil {
			return suffix, err
		}
	}
	return replacesService, nil
}

// Terraform starts to delete what it replaces as it asks the guard, which takes it a second or two.
const (
	deletionPolls = 4
	deletionPause = 1500 * time.Millisecond
)

// watchForDeletion guards a plan that may or may not replace the service. If the plan is stale and the service is deleted,
// Terraform is about to create it in a target group that gets no traffic, and to retry that for many minutes.
func (g *Guard) watchForDeletion(ctx context.Context, service subject, planned Planned) (*reason.Reason, error) {
	if planned.Status == record.Absent || planned.TaskDefinitionARN == "" {
		return nil, nil
	}
	for poll := 1; ; poll++ {
		live, _, err := g.inspect(ctx, service)
		switch {
		case err != nil || planned.onlyDeleted(live):
			return nil, err
		case live.Status == record.Absent:
			return new(reason.New(reason.StalePlan, "%s has been deployed since the plan was made, and then deleted", service.Name)), nil
		case poll == deletionPolls || !planned.wouldRevert(live, true) && !serviceNamesOldGroup(live):
			return nil, nil
		}
		if err := g.Clock.Sleep(ctx, deletionPause); err != nil {
			return nil, err
		}
	}
}
