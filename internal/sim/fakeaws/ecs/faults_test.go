package ecs_test

import (
	"fmt"
	"net/http"
	"testing"
	"time"

	"github.com/cutover/cutover/internal/sim/fakeaws"
	"github.com/cutover/cutover/internal/sim/fakeaws/cloud"
	"github.com/cutover/cutover/internal/sim/fakeaws/ecs/ecstest"
	"github.com/cutover/cutover/internal/sim/fakeaws/fixtures"
)

func TestATaskEndsInTheMiddleOfARequestAndIsReplaced(t *testing.T) {
	for want, end := range map[string]func(*fakeaws.Sim, string){
		"STOPPED SpotInterruption 143: Your Spot Task was interrupted.":          (*fakeaws.Sim).InterruptTask,
		"STOPPED EssentialContainerExited 1: Essential container in task exited": (*fakeaws.Sim).CrashTask,
	} {
		for _, strategy := range []string{"", "ROLLING"} {
			started := make(chan *fixture, 1)
			f := newFixtureRunning(t, cloud.Facts{}, cloud.Program{Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				if r.URL.Path == "/end" {
					f := <-started
					end(f.Sim, f.Tasks(f.Cluster, f.Service)[0])
				}
				_, _ = fmt.Fprint(w, "v1")
			})}, fixtures.Spec{Strategy: strategy, DesiredCount: new(int32(2))})
			started <- f
			ids := f.Tasks(f.Cluster, f.Service)
			url := "http://" + *f.describeTask(ids[0]).Containers[0].NetworkInterfaces[0].PrivateIpv4Address + ":8080"

			for _, path := range []string{"/end", "/"} {
				if body, err := ecstest.Fetch(&http.Transport{}, url+path); err == nil {
					t.Errorf("%s answered %q", path, body)
				}
			}
			task := f.describeTask(ids[0])
			ecstest.Equal(t, "task", fmt.Sprintf("%s %s %d: %s", *task.DesiredStatus, task.StopCode, *task.Containers[0].ExitCode, *task.StoppedReason), want)
			ecstest.Equal(t, "answers", f.visit(f.ListenerARN)+f.visit(f.ListenerARN), "v1v1")
			ecstest.Equal(t, "left", f.Tasks(f.Cluster, f.Service), ids[1:])
			f.Advance(30 * time.Second)
			if now := f.Tasks(f.Cluster, f.Service); len(now) != 2 || now[0] != ids[1] {
				t.Errorf("the tasks are %v, want %s and a new one", now, ids[1])
			}
		}
	}
}
