package ecs

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ecs"
	"github.com/aws/aws-sdk-go-v2/service/ecs/types"

	"github.com/cutover/cutover/internal/aws/awsapi"
	"github.com/cutover/cutover/internal/domain/release"
)

// Startup describes how a task set's tasks are coming up.
func (s *Workload) Startup(ctx context.Context, set TaskSet) (*release.TaskStartup, error) {
	all, err := s.describeWithStoppedTasks(ctx)
	if err != nil {
		return nil, err
	}
	startup := &release.TaskStartup{Desired: set.Desired, CanAddCapacity: s.Service.CanAddCapacity, StopUnconfirmed: len(s.unconfirmed(all)) > 0}
	for _, t := range byStop(members(all, set)) {
		switch {
		case !stopping(t):
			startup.Placed++
			if aws.ToString(t.LastStatus) == "RUNNING" {
				startup.RunningSince = append(startup.RunningSince, aws.ToTime(t.StartedAt))
			}
		case !failed(t):
			startup.Interrupted = true
			continue
		default:
			startup.Failures++
			startup.Failed, startup.LastFailure, startup.Interrupted = append(startup.Failed, taskID(t)), explain(t), false
			if t.StopCode == types.TaskStopCodeTaskFailedToStart {
				startup.FailedToStart++
			} else if t.StartedAt != nil {
				startup.LongestLife = max(startup.LongestLife, stoppedAt(t).Sub(*t.StartedAt))
			}
		}
		if created := aws.ToTime(t.CreatedAt); created.After(startup.LastPlaced) {
			startup.LastPlaced = created
		}
	}
	// Events come newest first, and ECS has no code for this one.
	for _, event := range s.Service.Events {
		if !event.At.Before(set.Created) && strings.Contains(event.Message, "unable to place a task") {
			startup.PlacementErrorSince, startup.PlacementError = event.At, cmp.Or(startup.PlacementError, event.Message)
		}
	}
	return startup, nil
}

// FailuresAfterStartup is Startup for tasks that have all come up once. While there is no sign of trouble, it makes no call
// and returns nil.
func (s *Workload) FailuresAfterStartup(ctx context.Context, set TaskSet) (*release.TaskStartup, error) {
	if len(s.StoppedTasks) == 0 && set.Running >= set.Desired {
		return nil, nil
	}
	startup, err := s.Startup(ctx, set)
	if err == nil {
		startup.Complete = true
	}
	return startup, err
}

// LastCrash implements reconcile.TaskReader. It goes by the revision, since a deployment's task set is gone once it has failed.
func (s *Workload) LastCrash(ctx context.Context, revision string, since time.Time) (last string, err error) {
	if s.Service == nil {
		return "", nil
	}
	all, err := s.describeWithStoppedTasks(ctx)
	for _, t := range byStop(all) {
		runs := aws.ToString(t.TaskDefinitionArn)
		if failed(t) && !aws.ToTime(t.CreatedAt).Before(since) && (runs == revision || revision == "" && runs != s.Tasks.TaskDefinition) {
			last = explain(t)
		}
	}
	return last, err
}

// describeWithStoppedTasks describes the service's tasks. It asks by id for those in StoppedTasks that ListTasks doesn't yet
// show as stopped.
func (s *Workload) describeWithStoppedTasks(ctx context.Context) ([]types.Task, error) {
	all, err := s.Client.describeWithStopped(ctx, s.Name)
	if err != nil {
		return nil, err
	}
	for ids := range slices.Chunk(s.unconfirmed(all), tasksPerCall) {
		out, err := s.Client.api.DescribeTasks(ctx, &ecs.DescribeTasksInput{Cluster: &s.Name.Cluster, Tasks: ids})
		if err != nil {
			return nil, awsapi.Wrap(err, "describe the stopped tasks of service %s", s.Name.Service)
		}
		for _, t := range out.Tasks {
			if aws.ToString(t.Group) == "service:"+s.Name.Service {
				all = append(slices.DeleteFunc(all, func(listed types.Task) bool { return taskID(listed) == taskID(t) }), t)
			}
		}
	}
	return all, nil
}

// unconfirmed returns the ids in StoppedTasks that the tasks don't show as stopped.
func (s *Workload) unconfirmed(tasks []types.Task) []string {
	return slices.DeleteFunc(distinct(s.StoppedTasks), func(id string) bool {
		return slices.ContainsFunc(tasks, func(t types.Task) bool { return stopping(t) && taskID(t) == id })
	})
}

func taskID(t types.Task) string { return path.Base(aws.ToString(t.TaskArn)) }

func stopping(t types.Task) bool {
	return aws.ToString(t.DesiredStatus) == string(types.DesiredStatusStopped)
}

// stoppedAt returns the earliest sign of a task's end. A task that is still draining has no StoppedAt.
func stoppedAt(t types.Task) time.Time {
	return aws.ToTime(cmp.Or(t.StoppingAt, t.ExecutionStoppedAt, t.StoppedAt, t.CreatedAt))
}

func byStop(tasks []types.Task) []types.Task {
	slices.SortFunc(tasks, func(a, b types.Task) int {
		return cmp.Or(stoppedAt(a).Compare(stoppedAt(b)), strings.Compare(taskID(a), taskID(b)))
	})
	return tasks
}

// awsFaults are the prefixes of the reasons for a failed start that neither the image nor its owner's setup can have caused.
var awsFaults = []string{"InternalError", "Timeout waiting for network interface provisioning"}

// failed reports whether a task stopped through its own fault, and not because of a person, scaling, Spot or a fault in AWS.
func failed(t types.Task) bool {
	why := aws.ToString(t.StoppedReason)
	switch t.StopCode {
	case types.TaskStopCodeEssentialContainerExited:
		return true
	case types.TaskStopCodeTaskFailedToStart:
		return !slices.ContainsFunc(awsFaults, func(start string) bool { return strings.HasPrefix(why, start) })
	default:
		// A person's reason may say anything.
		return t.StopCode != types.TaskStopCodeUserInitiated && strings.Contains(why, "health check")
	}
}

// explain says why a task stopped. It shortens ECS's text, so that the containers' names and exit codes survive any later
// cut.
func explain(t types.Task) string {
	stopped := aws.ToString(t.StoppedReason)
	text, clean := fmt.Sprintf("%.300s", stopped), ""
	for _, container := range t.Containers {
		name, why := aws.ToString(container.Name), aws.ToString(container.Reason)
		switch code := container.ExitCode; {
		case code != nil && *code != 0:
			text += fmt.Sprintf("; %s exited with code %d", name, *code)
		case code != nil && t.StopCode == types.TaskStopCodeEssentialContainerExited:
			// A program that just ends stops its task too.
			clean += fmt.Sprintf("; %s exited with code 0", name)
		case code == nil && why != "":
			text += fmt.Sprintf("; %s did not start", name)
		}
		if !strings.Contains(stopped+text, why) {
			text += fmt.Sprintf("; %.200s", why)
		}
	}
	return text + clean
}
