package codedeploy

import (
	"cmp"
	"regexp"
	"slices"
	"time"
	"unicode/utf8"

	"github.com/cutover/cutover/internal/sim/fakeaws/wire"
)

const (
	maxDescription = 256
	// pageSize is small, so that a caller who ignores nextToken fails in the simulator. AWS promises no page size.
	pageSize = 5
	stopTime = 2 * time.Second
)

var validDeploymentID = regexp.MustCompile(`^d-[A-Z0-9]+$`)

func (s *Service) deployment(id string) (*deployment, error) {
	switch {
	case s.byID[id] != nil:
		return s.byID[id], nil
	case id == "":
		return nil, wire.Errorf("DeploymentIdRequiredException", "The deployment id is missing.")
	case !validDeploymentID.MatchString(id):
		return nil, wire.Errorf("InvalidDeploymentIdException", "%q is not in the format of a deployment id.", id)
	}
	return nil, wire.Errorf("DeploymentDoesNotExistException", "The deployment %s could not be found.", id)
}

func (s *Service) activeDeployment(id string) (*deployment, error) {
	d, err := s.deployment(id)
	if err == nil && d.ended() {
		return nil, wire.Errorf("DeploymentAlreadyCompletedException", "Deployment %s has already completed.", id)
	}
	return d, err
}

type createDeploymentInput struct {
	ApplicationName, DeploymentGroupName string
	DeploymentConfigName, Description    string
	Revision                             *revision
	AutoRollbackConfiguration            *autoRollback
}

type createDeploymentOutput struct {
	ID string `json:"deploymentId"`
}

func (s *Service) createDeployment(in createDeploymentInput) (out createDeploymentOutput, _ error) {
	g, err := s.group(in.ApplicationName, in.DeploymentGroupName)
	if err != nil {
		return out, err
	}
	if utf8.RuneCountInString(in.Description) > maxDescription {
		return out, wire.Errorf("DescriptionTooLongException", "The description is longer than %d characters.", maxDescription)
	}
	config, err := s.config(cmp.Or(in.DeploymentConfigName, g.ConfigName))
	if err = cmp.Or(err, in.AutoRollbackConfiguration.check()); err != nil {
		return out, err
	}
	c, err := s.useRevision(g.app, in.Revision)
	if err != nil {
		return out, err
	}
	if d := g.active(); d != nil {
		return out, wire.Errorf("DeploymentLimitExceededException", "The Deployment Group '%s' already has an active Deployment '%s'", g.Name, d.ID)
	}
	d := &deployment{
		Creator: "user", Description: in.Description, ConfigName: config.Name,
		Revision:     newRevision(in.Revision.Type, content{SHA256: c.SHA256}),
		AutoRollback: cmp.Or(in.AutoRollbackConfiguration, g.AutoRollback),
		Style:        g.Style, BlueGreen: g.BlueGreen, Balancer: g.Balancer,
		group: g, appSpecText: c.Text, routing: config.Routing, serviceRef: g.Services[0],
	}
	s.addDeployment(d)
	return createDeploymentOutput{d.ID}, nil
}

type deploymentInput struct {
	DeploymentID, DeploymentWaitType string
	DeploymentIDs                    []string
	AutoRollbackEnabled              *bool
}

type deploymentView struct {
	*deployment
	// Overview counts the deployment targets by status.
	Overview map[string]int `json:"deploymentOverview,omitempty"`
}

func (d *deployment) view() deploymentView {
	view := deploymentView{deployment: d}
	if d.target != nil {
		view.Overview = map[string]int{pending: 0, inProgress: 0, ready: 0, succeeded: 0, failed: 0, skipped: 0}
		view.Overview[d.target.Status] = 1
	}
	return view
}

type getDeploymentOutput struct {
	Deployment deploymentView `json:"deploymentInfo"`
}

func (s *Service) getDeployment(in deploymentInput) (getDeploymentOutput, error) {
	d, err := s.deployment(in.DeploymentID)
	if err != nil {
		return getDeploymentOutput{}, err
	}
	return getDeploymentOutput{d.view()}, nil
}

type batchGetDeploymentsOutput struct {
	Deployments []deploymentView `json:"deploymentsInfo"`
}

func (s *Service) batchGetDeployments(in deploymentInput) (batchGetDeploymentsOutput, error) {
	out := batchGetDeploymentsOutput{[]deploymentView{}}
	if len(in.DeploymentIDs) == 0 {
		return out, wire.Errorf("DeploymentIdRequiredException", "At least one deployment id must be given.")
	}
	for _, id := range in.DeploymentIDs {
		if d, err := s.deployment(id); err == nil {
			out.Deployments = append(out.Deployments, d.view())
		} else if !validDeploymentID.MatchString(id) {
			return out, err
		}
	}
	return out, checkBatch(len(in.DeploymentIDs), 25)
}

type listDeploymentsInput struct {
	ApplicationName, DeploymentGroupName string
	IncludeOnlyStatuses                  []string
	CreateTimeRange                      struct{ Start, End wire.Epoch }
	NextToken                            string
}

type listDeploymentsOutput struct {
	IDs       []string `json:"deployments"`
	NextToken string   `json:"nextToken,omitempty"`
}

func (in listDeploymentsInput) check() error {
	for _, status := range in.IncludeOnlyStatuses {
		if !slices.Contains([]string{created, queued, inProgress, baking, ready, succeeded, failed, stopped}, status) {
			return wire.Errorf("InvalidDeploymentStatusException", "%q is not a deployment status.", status)
		}
	}
	if r := in.CreateTimeRange; !r.End.IsZero() && r.End.Before(r.Start.Time) {
		return wire.Errorf("InvalidTimeRangeException", "The time range ends before it starts.")
	}
	return nil
}

func (in listDeploymentsInput) matches(d *deployment) bool {
	r, at := in.CreateTimeRange, d.CreateTime.Truncate(time.Millisecond)
	return (len(in.IncludeOnlyStatuses) == 0 || slices.Contains(in.IncludeOnlyStatuses, d.Status)) &&
		!at.Before(r.Start.Time) && (r.End.IsZero() || !at.After(r.End.Time))
}

func (s *Service) listDeployments(in listDeploymentsInput) (out listDeploymentsOutput, err error) {
	var g *group
	if in.ApplicationName != "" || in.DeploymentGroupName != "" {
		g, err = s.group(in.ApplicationName, in.DeploymentGroupName)
	}
	if err = cmp.Or(err, in.check()); err != nil {
		return out, err
	}
	all := slices.Clone(s.deployments)
	if !s.cloud.Facts.OldestFirst {
		slices.Reverse(all)
	}
	// The token is the id of the first deployment on its page, so new deployments don't shift the pages.
	if in.NextToken != "" {
		i := slices.Index(all, s.byID[in.NextToken])
		if i < 0 {
			return out, wire.Errorf("InvalidNextTokenException", "The next token is not valid.")
		}
		all = all[i:]
	}
	out.IDs = []string{}
	for _, d := range all {
		if g != nil && d.group != g || !in.matches(d) {
			continue
		}
		if len(out.IDs) == pageSize {
			out.NextToken = d.ID
			break
		}
		out.IDs = append(out.IDs, d.ID)
	}
	return out, nil
}

type stopOutput struct {
	Status  string `json:"status"`
	Message string `json:"statusMessage"`
}

func (s *Service) stopDeployment(in deploymentInput) (stopOutput, error) {
	d, err := s.activeDeployment(in.DeploymentID)
	if err != nil {
		return stopOutput{}, err
	}
	if !d.stopping {
		rollBack := d.AutoRollback.covers(onStop)
		if in.AutoRollbackEnabled != nil {
			rollBack = *in.AutoRollbackEnabled
		}
		d.stopping = true
		d.next.Stop()
		d.next = s.cloud.After(stopTime, func() {
			d.abort(stopped, &errorInformation{"MANUAL_STOP", "The deployment was stopped on request."}, rollBack)
		})
	}
	return stopOutput{pending, "Stopping pending. No more lifecycle events will be scheduled."}, nil
}

func (s *Service) continueDeployment(in deploymentInput) (out struct{}, _ error) {
	d, err := s.activeDeployment(in.DeploymentID)
	if err != nil {
		return out, err
	}
	switch cmp.Or(in.DeploymentWaitType, "READY_WAIT") {
	case "READY_WAIT":
		if d.Status != ready || d.stopping {
			return out, wire.Errorf("DeploymentIsNotInReadyStateException", "Deployment %s does not have a status of Ready.", d.ID)
		}
		d.resume()
	case "TERMINATION_WAIT":
		if d.target == nil || d.target.Status != succeeded || d.stopping {
			return out, wire.Errorf("InvalidDeploymentStatusException", "Deployment %s is not waiting to terminate the original task set.", d.ID)
		}
		d.after(stepTime, d.succeed)
	default:
		return out, wire.Errorf("InvalidDeploymentWaitTypeException", "The wait type must be READY_WAIT or TERMINATION_WAIT, not %q.", in.DeploymentWaitType)
	}
	return out, nil
}
