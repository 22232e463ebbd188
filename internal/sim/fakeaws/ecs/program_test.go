package ecs_test

import (
	"fmt"
	"net/http"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/ecs"
	"github.com/aws/aws-sdk-go-v2/service/ecs/types"

	"github.com/cutover/cutover/internal/sim/fakeaws/cloud"
	"github.com/cutover/cutover/internal/sim/fakeaws/ecs/ecstest"
	"github.com/cutover/cutover/internal/sim/fakeaws/fixtures"
)

func (f *fixture) describeTask(id string) types.Task {
	out, err := f.client.DescribeTasks(f.t.Context(), &ecs.DescribeTasksInput{Cluster: &f.Cluster, Tasks: []string{id}})
	ecstest.Check(f.t, err)
	return out.Tasks[0]
}

func TestEachTaskStartsItsOwnHandler(t *testing.T) {
	starts := 0
	f := newFixtureRunning(t, cloud.Facts{}, cloud.Program{Start: func() http.Handler {
		starts++
		return ecstest.Says(fmt.Sprint(starts)).Handler
	}}, fixtures.Spec{
		Strategy: "ROLLING", DesiredCount: new(int32(2)), SecondPort: 8081, Containers: []fixtures.Container{{Name: "app"}, {Name: "worker"}},
	})
	ecstest.Equal(t, "answers", f.visit(f.ListenerARN)+f.visit(f.ListenerARN)+f.visit(f.Second.ListenerARN), "121")
	ecstest.Equal(t, "starts", starts, 2)
}

func TestNothingListensOnADeadPort(t *testing.T) {
	for _, bridge := range []bool{false, true} {
		f := newFixtureRunning(t, cloud.Facts{}, cloud.Program{Handler: ecstest.Says("v1").Handler, ClosedPorts: []int{8081}},
			fixtures.Spec{Strategy: "ROLLING", Bridge: bridge, SecondPort: 8081, GracePeriod: time.Hour})
		ecstest.Equal(t, "answers", f.visit(f.ListenerARN)+", "+f.visit(f.Second.ListenerARN), "v1, 502 Bad Gateway")
		ecstest.Contains(t, f.targetHealth(f.Second.A.ARN), "unhealthy")
	}
}

func TestAnUnhealthyProgramIsReportedSo(t *testing.T) {
	f := newFixtureRunning(t, cloud.Facts{}, cloud.Program{Handler: ecstest.Says("v1").Handler, Unhealthy: true}, fixtures.Spec{})
	task := f.describeTask(f.Tasks(f.Cluster, f.Service)[0])
	ecstest.Equal(t, "health", []types.HealthStatus{task.HealthStatus, task.Containers[0].HealthStatus}, []types.HealthStatus{"UNHEALTHY", "UNHEALTHY"})
}
