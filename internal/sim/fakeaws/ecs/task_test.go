package ecs_test

import (
	"crypto/tls"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/ecs"
	"github.com/aws/aws-sdk-go-v2/service/ecs/types"

	"github.com/cutover/cutover/internal/sim/fakeaws/cloud"
	simecs "github.com/cutover/cutover/internal/sim/fakeaws/ecs"
	"github.com/cutover/cutover/internal/sim/fakeaws/ecs/ecstest"
	"github.com/cutover/cutover/internal/sim/fakeaws/fixtures"
)

func scale(t *testing.T, w *ecstest.World, b *fixtures.Infrastructure, count int32) {
	t.Helper()
	_, err := w.ECS.UpdateService(t.Context(), &ecs.UpdateServiceInput{Cluster: &b.Cluster, Service: &b.Service, DesiredCount: &count})
	ecstest.Check(t, err)
}

func serviceEvents(w *ecstest.World, b *fixtures.Infrastructure) string {
	var lines []string
	for _, e := range w.Service(b).Events {
		lines = append(lines, *e.Message)
	}
	return strings.Join(lines, "\n")
}

func TestEachAwsvpcTaskServesAtItsOwnAddress(t *testing.T) {
	seen := map[string]bool{}
	for range 2 { // Two simulators with the same seed, running at once, must not share addresses.
		w := ecstest.New(t, cloud.Facts{}, simecs.Loopback())
		w.Images["secure"] = cloud.Program{Handler: ecstest.Says("hello").Handler, TLSPorts: []int{8443}}
		b := w.Build(fixtures.Spec{
			Image: "secure", DesiredCount: new(int32(2)), Port: 8443, Protocol: "HTTPS",
			HealthCheck: fixtures.HealthCheck{Protocol: "HTTP", Port: 8080},
		})
		ecstest.Equal(t, "through the listener", w.Visit(b.ListenerARN), "hello")
		for _, task := range w.Tasks(b, "RUNNING") {
			ip := *task.Containers[0].NetworkInterfaces[0].PrivateIpv4Address
			seen[ip] = true
			for _, url := range []string{"http://" + ip + ":8080", "https://" + ip + ":8443"} {
				body, err := ecstest.Fetch(&http.Transport{TLSClientConfig: &tls.Config{InsecureSkipVerify: true}}, url)
				ecstest.Check(t, err)
				ecstest.Equal(t, url, body, "hello")
			}
			_, err := ecstest.Fetch(&http.Transport{}, "https://"+ip+":8443")
			ecstest.Contains(t, fmt.Sprint(err), "certificate")
		}
	}
	ecstest.Equal(t, "addresses", len(seen), 4)
}

func TestBridgeTasksServeOnDynamicPortsOfTheirHost(t *testing.T) {
	w := ecstest.New(t, cloud.Facts{}, simecs.Loopback())
	b := w.Build(fixtures.Spec{Bridge: true, DesiredCount: new(int32(2))})
	ecstest.Equal(t, "through the listener", w.Visit(b.ListenerARN), "v1")
	ports := map[int32]bool{}
	for _, task := range w.Tasks(b, "RUNNING") {
		instances, err := w.ECS.DescribeContainerInstances(t.Context(), &ecs.DescribeContainerInstancesInput{Cluster: &b.Cluster, ContainerInstances: []string{*task.ContainerInstanceArn}})
		ecstest.Check(t, err)
		ecstest.Equal(t, "host", *instances.ContainerInstances[0].Ec2InstanceId, b.InstanceID)
		port := *task.Containers[0].NetworkBindings[0].HostPort
		ports[port] = true
		body, err := ecstest.Fetch(&http.Transport{}, fmt.Sprintf("http://127.0.0.1:%d", port))
		ecstest.Check(t, err)
		ecstest.Equal(t, "body", body, "v1")
	}
	ecstest.Equal(t, "ports", len(ports), 2)
}

func TestAStoppingTaskLeavesItsGroupAndFinishesItsRequests(t *testing.T) {
	w := ecstest.New(t, cloud.Facts{}, simecs.Loopback())
	entered, release := make(chan bool), make(chan bool)
	w.Images["slow"] = cloud.Program{Handler: http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		close(entered)
		<-release
		fmt.Fprint(w, "finished")
	})}
	b := w.Build(fixtures.Spec{Image: "slow", Bridge: true})
	url, err := w.Balancers.ListenerURL(b.ListenerARN)
	ecstest.Check(t, err)
	answer := make(chan string)
	go func() {
		body, err := ecstest.Fetch(&http.Transport{}, url)
		answer <- fmt.Sprint(body, " ", err)
	}()
	<-entered

	scale(t, w, b, 0)
	ecstest.Equal(t, "a new request", w.Visit(b.ListenerARN), "503 Service Unavailable")
	w.Advance(time.Minute)
	task := w.Tasks(b, "STOPPED")[0]
	ecstest.Equal(t, "task", *task.LastStatus+" "+string(task.StopCode), "STOPPED ServiceSchedulerInitiated")
	close(release)
	ecstest.Equal(t, "the request in flight", <-answer, "finished <nil>")
}

func TestTasksFollowTheDesiredCount(t *testing.T) {
	w := newWorldWithoutSockets(t)
	b := w.Build(fixtures.Spec{DesiredCount: new(int32(0))})
	ecstest.Equal(t, "at zero", w.Service(b).TaskSets[0].StabilityStatus, "STEADY_STATE")
	scale(t, w, b, 130)
	w.Advance(5 * time.Second)
	ecstest.Equal(t, "pending", w.Service(b).PendingCount, 130)
	ecstest.Equal(t, "while pending", w.Service(b).TaskSets[0].StabilityStatus, "STABILIZING")
	w.Advance(time.Minute)

	var sizes []int
	var all []string
	for p := ecs.NewListTasksPaginator(w.ECS, &ecs.ListTasksInput{Cluster: &b.Cluster, ServiceName: &b.Service}); p.HasMorePages(); {
		page, err := p.NextPage(t.Context())
		ecstest.Check(t, err)
		sizes, all = append(sizes, len(page.TaskArns)), append(all, page.TaskArns...)
	}
	ecstest.Equal(t, "pages", sizes, []int{100, 30})
	_, err := w.ECS.DescribeTasks(t.Context(), &ecs.DescribeTasksInput{Cluster: &b.Cluster, Tasks: all})
	ecstest.Refused(t, err, "InvalidParameterException", "at most 100")

	scale(t, w, b, 2)
	_, err = w.ECS.StopTask(t.Context(), &ecs.StopTaskInput{Cluster: &b.Cluster, Task: &all[0]})
	ecstest.Check(t, err)
	ecstest.Equal(t, "after a stop", w.Service(b).RunningCount, 1)
	w.Advance(2 * time.Hour)
	ecstest.Equal(t, "once replaced", w.Service(b).RunningCount, 2)
	ecstest.Equal(t, "stopped tasks remembered", len(w.Tasks(b, "STOPPED")), 0)
}

func TestTasksThatCannotStartAreRetriedEverMoreSlowly(t *testing.T) {
	for image, want := range map[string]string{
		"absent":  "TaskFailedToStart CannotPullContainerError",
		"crashes": "EssentialContainerExited Essential container in task exited",
	} {
		t.Run(image, func(t *testing.T) {
			w := newWorldWithoutSockets(t)
			w.Images["crashes"] = cloud.Program{ExitCode: 3}
			b := w.Build(fixtures.Spec{Image: image})
			w.Advance(10 * time.Minute)
			tasks := w.Tasks(b, "STOPPED")
			ecstest.Contains(t, string(tasks[0].StopCode)+" "+*tasks[0].StoppedReason, want)
			var waits []time.Duration
			for i := range 4 {
				waits = append(waits, tasks[i+1].CreatedAt.Sub(*tasks[i].StoppedAt)/time.Second)
			}
			ecstest.Equal(t, "seconds between tries", waits, []time.Duration{10, 20, 40, 80})
			ecstest.Contains(t, serviceEvents(w, b), "unable to consistently start tasks")

			w.Images[image] = ecstest.Says("fixed")
			w.Advance(20 * time.Minute)
			ecstest.Equal(t, "running", w.Service(b).RunningCount, 1)
		})
	}
}

func TestAFixedHostPortFitsOneTaskOnAHost(t *testing.T) {
	w := newWorldWithoutSockets(t)
	b := w.Build(fixtures.Spec{Bridge: true, DesiredCount: new(int32(2)), EditTaskDefinition: func(in *ecs.RegisterTaskDefinitionInput) {
		in.ContainerDefinitions[0].PortMappings[0].HostPort = new(int32(8081))
	}})
	tasks := w.Tasks(b, "RUNNING")
	ecstest.Equal(t, "tasks", len(tasks), 1)
	ecstest.Equal(t, "port", *tasks[0].Containers[0].NetworkBindings[0].HostPort, 8081)
	ecstest.Contains(t, serviceEvents(w, b), "is already using a port required by your task")
}

func TestAClusterWithNoHostPlacesNothing(t *testing.T) {
	w := newWorldWithoutSockets(t)
	b, err := fixtures.CreateLoadBalancer(t.Context(), w.Config, fixtures.Spec{Bridge: true, Image: "v1"})
	ecstest.Check(t, err)
	b.InstanceID = "i-never-joined"
	ecstest.Check(t, b.CreateService(t.Context()))
	w.Advance(time.Minute)
	ecstest.Equal(t, "tasks", len(w.Tasks(b, "RUNNING")), 0)
	ecstest.Contains(t, serviceEvents(w, b), "No Container Instances were found")
}

func TestTasksAreSharedOutByBaseThenWeight(t *testing.T) {
	w := newWorldWithoutSockets(t)
	b := w.Build(fixtures.Spec{DesiredCount: new(int32(6)), CapacityProviders: []types.CapacityProviderStrategyItem{
		{CapacityProvider: new("FARGATE"), Base: 2, Weight: 1}, {CapacityProvider: new("FARGATE_SPOT"), Weight: 3},
	}})
	counts := map[string]int{}
	for _, task := range w.Tasks(b, "RUNNING") {
		counts[*task.CapacityProviderName]++
	}
	ecstest.Equal(t, "tasks", counts, map[string]int{"FARGATE": 3, "FARGATE_SPOT": 3})
}

func TestFactsDecideStartedByAndTheDigest(t *testing.T) {
	for facts, want := range map[cloud.Facts]string{{}: "1 sha256:v1", cloud.UnlikelyFacts: "0 sha256:child-of-v1"} {
		w := ecstest.New(t, facts, simecs.NoSockets())
		b := w.Build(fixtures.Spec{})
		in := &ecs.ListTasksInput{Cluster: &b.Cluster, StartedBy: w.Service(b).TaskSets[0].Id}
		list, err := w.ECS.ListTasks(t.Context(), in)
		ecstest.Check(t, err)
		ecstest.Equal(t, "tasks started by the set, and digest", fmt.Sprint(len(list.TaskArns), " ", *w.Tasks(b, "RUNNING")[0].Containers[0].ImageDigest), want)

		in.ServiceName = &b.Service
		_, err = w.ECS.ListTasks(t.Context(), in)
		ecstest.Refused(t, err, "InvalidParameterException", "startedBy")
	}
}
