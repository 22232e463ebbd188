package reconcile

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/cutover/cutover/internal/controller/trigger"
	"github.com/cutover/cutover/internal/domain/reason"
	"github.com/cutover/cutover/internal/domain/release"
)

// refusal is the error for a command that names something which doesn't exist.
type refusal struct{ error }

func refuse(format string, args ...any) error { return refusal{fmt.Errorf(format, args...)} }

// HandleCommand applies a person's command in the same reconcile as a push would get, so that the two can't race.
func (r *Reconciler) HandleCommand(ctx context.Context, command trigger.Command) (trigger.Reply, error) {
	ctx, wait := withNotifications(ctx)
	defer wait()
	service, err := r.serviceOf(command.Service)
	var decision release.Decision
	if err == nil {
		decision, err = r.reconcile(ctx, service, request{command: &command})
	}
	if err == nil && decision.State.Status.Code == "" {
		err = refuse("%s has just been removed from the installation", command.Service)
	}
	if decision.CommandResult != nil && decision.CommandResult.Accepted {
		// The command is stored, so a later reconcile retries whatever failed in acting on it.
		err = nil
	}
	answer, err := reply(decision, err)
	answer.Held, answer.SkipsTasks = answer.Accepted && command.Hold, answer.Accepted && command.SkipTasks
	return answer, err
}

func (r *Reconciler) serviceOf(name string) (release.Service, error) {
	service, ok := r.Config.Services[name]
	if !ok {
		return release.Service{}, refuse("the installation has no service %q", name)
	}
	return release.NewService(r.Config, service), nil
}

func reply(decision release.Decision, err error) (trigger.Reply, error) {
	if refused, ok := errors.AsType[refusal](err); ok {
		return trigger.Reply{Reason: reason.New(reason.CommandRefused, "%v", refused)}, nil
	}
	status := decision.State.Status
	if answer := decision.CommandResult; answer != nil {
		return trigger.Reply{Accepted: answer.Accepted, Release: answer.Release, Reason: answer.Reason, Status: status}, err
	}
	return trigger.Reply{Accepted: err == nil, Reason: status, Status: status}, err
}

// resolve looks up what a command names.
func (r *Reconciler) resolve(ctx context.Context, service release.Service, workload Workload, c trigger.Command) (*release.Command, error) {
	command := &release.Command{ID: c.ID, Op: release.Op(c.Op), By: c.By, Caller: c.Caller, Note: c.Note, Subject: c.Subject, All: c.All}
	var err error
	switch command.Op {
	case release.OpDeploy:
		command.SkipsTasks = c.SkipTasks
		command.Preempts, command.Emergency, command.Network = c.Now, c.Emergency, release.Network{Subnets: c.Subnets, SecurityGroups: c.SecurityGroups}
		if live := workload.Live(); live.Exists && live.Revision.NetworkMode != "awsvpc" && len(c.Subnets)+len(c.SecurityGroups) > 0 {
			return nil, refuse("%s", release.WordsFor(service.Service).NoNetwork)
		}
		if c.Image != "" {
			err = r.resolveImage(ctx, service, c, command)
		}
		if err == nil && c.TaskDefinition != 0 {
			command.Base, err = resolveRevision(ctx, workload, fmt.Sprintf("%s:%d", workload.Live().Revision.Family, c.TaskDefinition))
		}
	case release.OpPromote:
		command.SkipsTasks, command.SkipsSoak = c.SkipTasks, c.SkipSoak
	case release.OpRollback:
		if command.Holds = c.Hold; c.To != 0 {
			command.Base, err = r.resolveRelease(ctx, service, workload, c.To)
		} else if c.TaskDefinition != 0 {
			// The decision finds the revision in the state, if it has served.
			command.Base = &release.ServedRevision{Ref: release.RevisionRef{Family: workload.Live().Revision.Family, Number: c.TaskDefinition}}
		}
	}
	return command, err
}

func (r *Reconciler) resolveImage(ctx context.Context, service release.Service, c trigger.Command, into *release.Command) error {
	rule, err := service.RuleFor(c.Repository)
	if err != nil {
		return refusal{err}
	}
	_, found, err := r.Registry.Lookup(ctx, rule, c.Image)
	switch {
	case err != nil:
		return err
	case found == nil:
		return refuse("%s has no image %s", rule.Source(), c.Image)
	case found.NotRunnable != "" || strings.HasPrefix(c.Image, "sha256-"):
		return refuse("%s %s", found.Image, cmp.Or(found.NotRunnable, "is a signature or an attestation"))
	}
	into.Images, into.Tags = []release.Image{found.Image}, map[string][]string{found.Image.Digest: found.Tags}
	if into.Containers, err = service.ContainersFor(*found, c.Container); err != nil {
		return refusal{err}
	}
	return nil
}

func (r *Reconciler) resolveRelease(ctx context.Context, service release.Service, workload Workload, number int) (*release.ServedRevision, error) {
	past, err := r.Store.Release(ctx, service.Name, number)
	switch {
	case err != nil:
		return nil, err
	case past == nil:
		return nil, refuse("the history has no release %d", number)
	case past.Outcome != release.Succeeded || past.Revision == "":
		return nil, refuse("release %d did not succeed: %s", number, past.Reason.Text)
	}
	served, err := resolveRevision(ctx, workload, past.Revision)
	served.Release = past
	return served, err
}

func resolveRevision(ctx context.Context, workload Workload, name string) (*release.ServedRevision, error) {
	revision, err := workload.Revision(ctx, name)
	if err == nil && revision.ID == "" {
		err = refuse("there is no revision %s", name)
	}
	return &release.ServedRevision{Revision: revision.ID, Ref: release.RevisionRef{Family: revision.Family, Number: revision.Number}}, err
}
