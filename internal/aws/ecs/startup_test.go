package ecs

import (
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/ecs/types"
)

func TestOnlyAStopThatTheReleaseMayHaveCausedIsAFailure(t *testing.T) {
	for _, c := range []struct {
		code types.TaskStopCode
		why  string
		want bool
	}{
		{"EssentialContainerExited", "Essential container in task exited", true},
		{"TaskFailedToStart", "CannotPullContainerError: pull image manifest has been retried 5 time(s)", true},
		{"TaskFailedToStart", "ResourceInitializationError: unable to pull secrets", true},
		{"ServiceSchedulerInitiated", "Task failed container health checks", true},

		{"TaskFailedToStart", "InternalError: failed to create container model", false},
		{"TaskFailedToStart", "Timeout waiting for network interface provisioning to complete.", false},
		{"SpotInterruption", "Your Spot Task was interrupted.", false},
		{"TerminationNotice", "Host EC2 (instance i-0aa11bb22cc33dd44) terminated.", false},
		{"ServiceSchedulerInitiated", "ECS is performing maintenance on the underlying infrastructure hosting the task", false},
		{"ServiceSchedulerInitiated", "Scaling activity initiated by (deployment ecs-svc/1)", false},
		{"UserInitiated", "trying out the health check", false},
	} {
		if got := failed(types.Task{StopCode: c.code, StoppedReason: &c.why}); got != c.want {
			t.Errorf("%s, %q: failed = %t", c.code, c.why, got)
		}
	}
}

func TestALongReasonLeavesRoomForTheContainerAndItsExitCode(t *testing.T) {
	text := explain(types.Task{
		StopCode: types.TaskStopCodeEssentialContainerExited, StoppedReason: new(strings.Repeat("x", 1000)),
		Containers: []types.Container{
			{Name: new("proxy"), ExitCode: new(int32(0))},
			{Name: new("app"), ExitCode: new(int32(137)), Reason: new("OutOfMemoryError")},
		},
	})
	if want := "x; app exited with code 137; OutOfMemoryError; proxy exited with code 0"; !strings.HasSuffix(text, want) || len(text) > 500 {
		t.Errorf("got %q, want at most 500 bytes that end in %q", text, want)
	}
}
