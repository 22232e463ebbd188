package install

import (
	"time"

	"github.com/cutover/cutover/internal/config"
)

// DeployTimeout is the longest that the deploy function runs. The lifetime of a claim on a release is derived from it.
const DeployTimeout = time.Minute

// MaxFunctionTimeout is the longest timeout that Lambda allows.
const MaxFunctionTimeout = 15 * time.Minute

const (
	taskCheckTimeout = 2 * time.Minute
	// An instance gets longer than a task, because its checks begin while it is still booting.
	instanceCheckTimeout = 5 * time.Minute

	// finishTime lets a task that first passes at the end of its check timeout complete its consecutive passes.
	finishTime = 40 * time.Second
	// hookMargin is the hook's time to start, store its report and answer.
	hookMargin = 20 * time.Second
)

// CheckTimeout is how long a new task may fail its checks while it warms up. The grace period is the service's
// health check grace period.
func CheckTimeout(service config.Service, grace time.Duration) time.Duration {
	if service.CheckTimeout > 0 {
		return time.Duration(service.CheckTimeout)
	}
	minimum := taskCheckTimeout
	if service.ASG != nil {
		minimum = instanceCheckTimeout
	}
	return min(max(minimum, grace), time.Duration(config.MaxCheckTimeout))
}

// ListenerLag is how long a load balancer's nodes may go on using a rule's old action after DescribeRules shows the
// new one. For a Network Load Balancer it is the time that ECS allows, and CodeDeploy does not.
func ListenerLag(service config.Service, network bool) time.Duration {
	if network && service.Platform() == config.PlatformCodeDeploy {
		return 10 * time.Minute
	}
	return 35 * time.Second
}

// MaxCheckTime is the longest that the hook's checks can take. lag is the ListenerLag of the test listener, or zero.
func MaxCheckTime(service config.Service, grace, lag time.Duration) time.Duration {
	timeout := CheckTimeout(service, grace)
	if service.ASG != nil {
		// There is one instance to check, and it has started.
		return timeout + finishTime
	}
	// A task may start just as the wait for tasks times out, and then gets a check timeout of its own.
	return min(lag+2*timeout+finishTime+time.Duration(service.CheckPasses)*time.Second, MaxFunctionTimeout-hookMargin)
}

// The heartbeat timeout of the LaunchHook is how long an instance waits if the hook function doesn't respond. While the
// function checks an instance, it extends the wait with RecordLifecycleActionHeartbeat.
const (
	// HeartbeatTimeout is what the Terraform module sets. It leaves time for Lambda's first retry, which comes after a minute.
	HeartbeatTimeout = 2 * time.Minute
	// HeartbeatInterval is the time between heartbeats. Even with MinHeartbeatTimeout, one heartbeat can safely be lost.
	HeartbeatInterval   = 20 * time.Second
	MinHeartbeatTimeout = time.Minute
)
