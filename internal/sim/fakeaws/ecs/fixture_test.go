package ecs_test

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/ecs"
	"github.com/aws/aws-sdk-go-v2/service/ecs/types"

	"github.com/cutover/cutover/internal/sim/fakeaws"
	"github.com/cutover/cutover/internal/sim/fakeaws/cloud"
	"github.com/cutover/cutover/internal/sim/fakeaws/ecr"
	simecs "github.com/cutover/cutover/internal/sim/fakeaws/ecs"
	"github.com/cutover/cutover/internal/sim/fakeaws/ecs/ecstest"
	"github.com/cutover/cutover/internal/sim/fakeaws/fixtures"
	"github.com/cutover/cutover/internal/sim/fakeaws/lambda"
	"github.com/cutover/cutover/internal/sim/fakeaws/traffic"
)

const hookARN = "arn:aws:lambda:us-east-1:111122223333:function:hook"

var (
	sick = cloud.Program{Handler: http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(http.StatusInternalServerError)
		_, _ = io.WriteString(w, "sick")
	})}
	crashing = cloud.Program{ExitCode: 1}
)

// fixture is a whole simulated account with one ECS service, which runs v1.
type fixture struct {
	*fakeaws.Sim
	*fixtures.Infrastructure
	t          *testing.T
	client     *ecs.Client
	repository string
	steps      []simecs.Step
	users      *traffic.Users
	// calls records the payloads that the lifecycle hook was sent, and answer produces the hook's response.
	calls  []hookCall
	answer func(hookCall) (string, error)
}

type hookCall struct {
	ExecutionID, LifecycleStage, ResourceARN string
	ExecutionDetails                         struct {
		ServiceARN, TargetServiceRevisionARN         string
		TestTrafficWeights, ProductionTrafficWeights map[string]float64
	}
	HookDetails map[string]int
	at          time.Time
}

func newFixture(t *testing.T, facts cloud.Facts, spec fixtures.Spec) *fixture {
	t.Helper()
	f := newFixtureRunning(t, facts, ecstest.Says("v1"), spec)
	f.finish()
	return f
}

// newFixtureRunning creates a service that runs the program. It gives the tasks a minute, and doesn't need them to
// become healthy.
func newFixtureRunning(t *testing.T, facts cloud.Facts, program cloud.Program, spec fixtures.Spec) *fixture {
	t.Helper()
	account, err := fakeaws.Start(fakeaws.Options{Facts: facts})
	ecstest.Check(t, err)
	t.Cleanup(account.Close)
	f := &fixture{Sim: account, t: t, client: ecs.NewFromConfig(account.AWSConfig("user"))}
	f.answer = func(hookCall) (string, error) { return `{"hookStatus":"SUCCEEDED"}`, nil }
	f.WatchECSSteps(func(step simecs.Step) { f.steps = append(f.steps, step) })
	ecstest.Check(t, f.RegisterFunction(lambda.Function{Name: "hook", Handler: func(_ context.Context, payload []byte) ([]byte, error) {
		call := hookCall{at: f.Now()}
		if err := json.Unmarshal(payload, &call); err != nil {
			return nil, err
		}
		f.calls = append(f.calls, call)
		response, err := f.answer(call)
		return []byte(response), err
	}}))
	f.repository, err = f.CreateRepository("api")
	ecstest.Check(t, err)
	spec.Image = f.push(program)
	f.Infrastructure, err = fixtures.Create(t.Context(), f.AWSConfig("user"), spec)
	ecstest.Check(t, err)
	f.Advance(time.Minute)
	return f
}

func (f *fixture) push(program cloud.Program) string {
	digest, err := f.Push(ecr.Image{Repository: "api", Program: program})
	ecstest.Check(f.t, err)
	return f.repository + "@" + digest
}

// deploy updates the service to a new task definition revision that runs the program, and returns the revision's ARN.
func (f *fixture) deploy(program cloud.Program) string {
	f.t.Helper()
	out, err := f.client.DescribeTaskDefinition(f.t.Context(), &ecs.DescribeTaskDefinitionInput{TaskDefinition: &f.TaskDefinitionARN})
	ecstest.Check(f.t, err)
	d := out.TaskDefinition
	d.ContainerDefinitions[0].Image = new(f.push(program))
	next, err := f.client.RegisterTaskDefinition(f.t.Context(), &ecs.RegisterTaskDefinitionInput{
		Family: d.Family, ContainerDefinitions: d.ContainerDefinitions, Cpu: d.Cpu, Memory: d.Memory, NetworkMode: d.NetworkMode, ExecutionRoleArn: d.ExecutionRoleArn,
	})
	ecstest.Check(f.t, err)
	f.steps, f.calls = nil, nil
	ecstest.Check(f.t, f.update(ecs.UpdateServiceInput{TaskDefinition: next.TaskDefinition.TaskDefinitionArn}))
	return *next.TaskDefinition.TaskDefinitionArn
}

func (f *fixture) update(in ecs.UpdateServiceInput) error {
	in.Cluster, in.Service = &f.Cluster, &f.Service
	_, err := f.client.UpdateService(f.t.Context(), &in)
	return err
}

func (f *fixture) url(listenerARN string) string {
	url, err := f.ListenerURL(listenerARN)
	ecstest.Check(f.t, err)
	return url
}

func (f *fixture) visit(listenerARN string) string {
	body, err := ecstest.Fetch(&http.Transport{}, f.url(listenerARN))
	ecstest.Check(f.t, err)
	return body
}

// startUsers sends user requests at every second of the waits that follow. When the test ends, it checks that no
// request failed.
func (f *fixture) startUsers() {
	users, err := traffic.Start(f.url(f.ListenerARN), traffic.Options{Rate: 2000})
	ecstest.Check(f.t, err)
	f.users = users
	f.t.Cleanup(func() {
		if counts := users.Stop(); counts.Failed > 0 {
			f.t.Errorf("%d of %d requests failed, the first with %s", counts.Failed, counts.Total, counts.FirstFailure)
		}
	})
}

func (f *fixture) advanceUntil(done func() bool) {
	f.t.Helper()
	ecstest.Check(f.t, f.AdvanceUntil(30*time.Minute, func() bool {
		if f.users != nil {
			f.users.Await(2)
		}
		return done()
	}))
}

func (f *fixture) finish() {
	f.t.Helper()
	f.advanceUntil(func() bool { return !f.Deploying() })
}

func (f *fixture) advanceTo(stage string) {
	f.t.Helper()
	f.advanceUntil(func() bool { return slices.Contains(f.history(), stage) })
}

// history returns the lifecycle stages and statuses since the last call of deploy.
func (f *fixture) history() (history []string) {
	for _, step := range f.steps {
		switch step.Stage {
		case "":
			history = append(history, step.Status)
		case "PRODUCTION_TRAFFIC_SHIFT":
			history = append(history, fmt.Sprint("SHIFT ", step.Percent))
		default:
			history = append(history, step.Stage)
		}
	}
	return history
}

func (f *fixture) service() types.Service {
	out, err := f.client.DescribeServices(f.t.Context(), &ecs.DescribeServicesInput{Cluster: &f.Cluster, Services: []string{f.Service}})
	ecstest.Check(f.t, err)
	return out.Services[0]
}

func (f *fixture) currentDeployment() types.ServiceDeployment {
	out, err := f.client.DescribeServiceDeployments(f.t.Context(), &ecs.DescribeServiceDeploymentsInput{
		ServiceDeploymentArns: []string{*f.service().CurrentServiceDeployment},
	})
	ecstest.Check(f.t, err)
	return out.ServiceDeployments[0]
}

func (f *fixture) revision(arn *string) types.ServiceRevision {
	out, err := f.client.DescribeServiceRevisions(f.t.Context(), &ecs.DescribeServiceRevisionsInput{ServiceRevisionArns: []string{*arn}})
	ecstest.Check(f.t, err)
	return out.ServiceRevisions[0]
}

func (f *fixture) listStatuses(in ecs.ListServiceDeploymentsInput) (statuses []string) {
	in.Cluster, in.Service = &f.Cluster, &f.Service
	for {
		out, err := f.client.ListServiceDeployments(f.t.Context(), &in)
		ecstest.Check(f.t, err)
		for _, brief := range out.ServiceDeployments {
			statuses = append(statuses, string(brief.Status))
		}
		if in.NextToken = out.NextToken; in.NextToken == nil {
			return statuses
		}
	}
}

func (f *fixture) stop() error {
	_, err := f.client.StopServiceDeployment(f.t.Context(), &ecs.StopServiceDeploymentInput{
		ServiceDeploymentArn: f.service().CurrentServiceDeployment, StopType: types.StopServiceDeploymentStopTypeRollback,
	})
	return err
}

func (f *fixture) liveGroup() string {
	group, err := f.LiveTargetGroup(f.t.Context())
	ecstest.Check(f.t, err)
	return group.ARN
}

// assertSettledOn checks the service deployment's status, and that only one deployment is left, which runs the task
// definition at the desired count.
func (f *fixture) assertSettledOn(definition string, status types.ServiceDeploymentStatus) {
	f.t.Helper()
	service := f.service()
	ecstest.Equal(f.t, "status", f.currentDeployment().Status, status)
	ecstest.Equal(f.t, "task definition", *service.TaskDefinition, definition)
	ecstest.Equal(f.t, "deployments", len(service.Deployments), 1)
	ecstest.Equal(f.t, "rollout state", service.Deployments[0].RolloutState, types.DeploymentRolloutStateCompleted)
	ecstest.Equal(f.t, "running", service.RunningCount, service.DesiredCount)
}

// deploymentEvents returns the eventName of each ECS Deployment State Change event so far, without the
// SERVICE_DEPLOYMENT_ prefix.
func (f *fixture) deploymentEvents() (names []string) {
	for _, e := range f.Events() {
		var detail struct{ EventName string }
		ecstest.Check(f.t, json.Unmarshal(e.Detail, &detail))
		if e.DetailType == "ECS Deployment State Change" && slices.Equal(e.Resources, []string{f.ServiceARN}) {
			names = append(names, strings.TrimPrefix(detail.EventName, "SERVICE_DEPLOYMENT_"))
		}
	}
	return names
}
