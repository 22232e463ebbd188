package ecs

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ecs/types"

	"github.com/cutover/cutover/internal/config"
	"github.com/cutover/cutover/internal/release"
)

// Launch says how a task set's tasks are coming up.
func (c *Client) Launch(ctx context.Context, name config.ECS, service *Service, set TaskSet) (*release.Launch, error) {
	all, err := c.describeWithStopped(ctx, name)
	if err != nil {
		return nil, err
	}
	launch := &release.Launch{Wanted: set.Desired, Elastic: service.Elastic}
	tasks := members(all, set)
	slices.SortFunc(tasks, func(a, b types.Task) int { return aws.ToTime(a.CreatedAt).Compare(aws.ToTime(b.CreatedAt)) })
	for _, t := range tasks {
		switch {
		case aws.ToString(t.DesiredStatus) != string(types.DesiredStatusStopped):
			launch.Placed++
			launch.LastPlaced = aws.ToTime(t.CreatedAt)
			if aws.ToString(t.LastStatus) == "RUNNING" {
				launch.RunningSince = append(launch.RunningSince, aws.ToTime(t.StartedAt))
			}
		case failed(t):
			launch.LastPlaced = aws.ToTime(t.CreatedAt)
			launch.Failures++
			launch.LastFailure = explain(t)
			if end := cmp.Or(t.StoppingAt, t.StoppedAt); t.StartedAt != nil && end != nil {
				launch.LongestLife = max(launch.LongestLife, end.Sub(*t.StartedAt))
			}
		}
	}
	// Events come newest first, and ECS has no code for this one.
	for _, event := range service.Events {
		if !event.At.Before(set.Created) && strings.Contains(event.Message, "unable to place a task") {
			launch.NoRoomSince, launch.NoRoom = event.At, cmp.Or(launch.NoRoom, event.Message)
		}
	}
	return launch, nil
}

// failed leaves out tasks that a person, scaling or a Spot interruption stopped.
func failed(t types.Task) bool {
	return t.StopCode == types.TaskStopCodeTaskFailedToStart || t.StopCode == types.TaskStopCodeEssentialContainerExited ||
		strings.Contains(aws.ToString(t.StoppedReason), "health check")
}

func explain(t types.Task) string {
	text := aws.ToString(t.StoppedReason)
	for _, container := range t.Containers {
		if code := aws.ToInt32(container.ExitCode); code != 0 {
			text += fmt.Sprintf("; %s exited with code %d", aws.ToString(container.Name), code)
		}
		if why := aws.ToString(container.Reason); !strings.Contains(text, why) {
			text += "; " + why
		}
	}
	return text
}
