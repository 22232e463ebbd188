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
type scene struct {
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

func newScene(t *testing.T, facts cloud.Facts, spec fixtures.Spec) *scene {
	t.Helper()
	s := newSceneOf(t, facts, ecstest.Says("v1"), spec)
	s.finish()
	return s
}

// newFixtureRunning creates a service that runs the program. It gives the tasks a minute, and doesn't need them to
// become healthy.
func newSceneOf(t *testing.T, facts cloud.Facts, program cloud.Program, spec fixtures.Spec) *scene {
	t.Helper()
	account, err := fakeaws.Start(fakeaws.Options{Facts: facts})
	ecstest.Check(t, err)
	t.Cleanup(account.Close)
	s := &scene{Sim: account, t: t, client: ecs.NewFromConfig(account.AWSConfig("user"))}
	s.answer = func(hookCall) (string, error) { return `{"hookStatus":"SUCCEEDED"}`, nil }
	s.WatchECSSteps(func(step simecs.Step) { s.steps = append(s.steps, step) })
	ecstest.Check(t, s.RegisterFunction(lambda.Function{Name: "hook", Handler: func(_ context.Context, payload []byte) ([]byte, error) {
		call := hookCall{at: s.Now()}
		if err := json.Unmarshal(payload, &call); err != nil {
			return nil, err
		}
		s.calls = append(s.calls, call)
		response, err := s.answer(call)
		return []byte(response), err
	}}))
	s.repository, err = s.CreateRepository("api")
	ecstest.Check(t, err)
	spec.Image = s.push(program)
	s.Infrastructure, err = fixtures.Create(t.Context(), s.AWSConfig("user"), spec)
	ecstest.Check(t, err)
	s.Advance(time.Minute)
	return s
}

func (s *scene) push(program cloud.Program) string {
	digest, err := s.Push(ecr.Image{Repository: "api", Program: program})
	ecstest.Check(s.t, err)
	return s.repository + "@" + digest
}

// deploy updates the service to a new task definition revision that runs the program, and returns the revision's ARN.
func (s *scene) release(program cloud.Program) string {
	s.t.Helper()
	out, err := s.client.DescribeTaskDefinition(s.t.Context(), &ecs.DescribeTaskDefinitionInput{TaskDefinition: &s.TaskDefinitionARN})
	ecstest.Check(s.t, err)
	d := out.TaskDefinition
	d.ContainerDefinitions[0].Image = new(s.push(program))
	next, err := s.client.RegisterTaskDefinition(s.t.Context(), &ecs.RegisterTaskDefinitionInput{
		Family: d.Family, ContainerDefinitions: d.ContainerDefinitions, Cpu: d.Cpu, Memory: d.Memory, NetworkMode: d.NetworkMode, ExecutionRoleArn: d.ExecutionRoleArn,
	})
	ecstest.Check(s.t, err)
	s.steps, s.calls = nil, nil
	ecstest.Check(s.t, s.update(ecs.UpdateServiceInput{TaskDefinition: next.TaskDefinition.TaskDefinitionArn}))
	return *next.TaskDefinition.TaskDefinitionArn
}

func (s *scene) update(in ecs.UpdateServiceInput) error {
	in.Cluster, in.Service = &s.Cluster, &s.Service
	_, err := s.client.UpdateService(s.t.Context(), &in)
	return err
}

func (s *scene) url(listenerARN string) string {
	url, err := s.ListenerURL(listenerARN)
	ecstest.Check(s.t, err)
	return url
}

func (s *scene) visit(listenerARN string) string {
	body, err := ecstest.Fetch(&http.Transport{}, s.url(listenerARN))
	ecstest.Check(s.t, err)
	return body
}

// startUsers sends user requests at every second of the waits that follow. When the test ends, it checks that no
// request failed.
func (s *scene) startUsers() {
	users, err := traffic.Start(s.url(s.ListenerARN), traffic.Options{Rate: 2000})
	ecstest.Check(s.t, err)
	s.users = users
	s.t.Cleanup(func() {
		if counts := users.Stop(); counts.Failed > 0 {
			s.t.Errorf("%d of %d requests failed, the first with %s", counts.Failed, counts.Total, counts.FirstFailure)
		}
	})
}

func (s *scene) until(done func() bool) {
	s.t.Helper()
	ecstest.Check(s.t, s.AdvanceUntil(30*time.Minute, func() bool {
		if s.users != nil {
			s.users.Await(2)
		}
		return done()
	}))
}

func (s *scene) finish() {
	s.t.Helper()
	s.until(func() bool { return !s.Deploying() })
}

func (s *scene) reach(stage string) {
	s.t.Helper()
	s.until(func() bool { return slices.Contains(s.story(), stage) })
}

// history returns the lifecycle stages and statuses since the last call of deploy.
func (s *scene) story() (story []string) {
	for _, step := range s.steps {
		switch step.Stage {
		case "":
			story = append(story, step.Status)
		case "PRODUCTION_TRAFFIC_SHIFT":
			story = append(story, fmt.Sprint("SHIFT ", step.Percent))
		default:
			story = append(story, step.Stage)
		}
	}
	return story
}

func (s *scene) service() types.Service {
	out, err := s.client.DescribeServices(s.t.Context(), &ecs.DescribeServicesInput{Cluster: &s.Cluster, Services: []string{s.Service}})
	ecstest.Check(s.t, err)
	return out.Services[0]
}

func (s *scene) current() types.ServiceDeployment {
	out, err := s.client.DescribeServiceDeployments(s.t.Context(), &ecs.DescribeServiceDeploymentsInput{
		ServiceDeploymentArns: []string{*s.service().CurrentServiceDeployment},
	})
	ecstest.Check(s.t, err)
	return out.ServiceDeployments[0]
}

func (s *scene) revision(arn *string) types.ServiceRevision {
	out, err := s.client.DescribeServiceRevisions(s.t.Context(), &ecs.DescribeServiceRevisionsInput{ServiceRevisionArns: []string{*arn}})
	ecstest.Check(s.t, err)
	return out.ServiceRevisions[0]
}

func (s *scene) list(in ecs.ListServiceDeploymentsInput) (statuses []string) {
	in.Cluster, in.Service = &s.Cluster, &s.Service
	for {
		out, err := s.client.ListServiceDeployments(s.t.Context(), &in)
		ecstest.Check(s.t, err)
		for _, brief := range out.ServiceDeployments {
			statuses = append(statuses, string(brief.Status))
		}
		if in.NextToken = out.NextToken; in.NextToken == nil {
			return statuses
		}
	}
}

func (s *scene) stop() error {
	_, err := s.client.StopServiceDeployment(s.t.Context(), &ecs.StopServiceDeploymentInput{
		ServiceDeploymentArn: s.service().CurrentServiceDeployment, StopType: types.StopServiceDeploymentStopTypeRollback,
	})
	return err
}

func (s *scene) live() string {
	group, err := s.Live(s.t.Context())
	ecstest.Check(s.t, err)
	return group.ARN
}

// assertSettledOn checks the service deployment's status, and that only one deployment is left, which runs the task
// definition at the desired count.
func (s *scene) settledOn(definition string, status types.ServiceDeploymentStatus) {
	s.t.Helper()
	service := s.service()
	ecstest.Equal(s.t, "status", s.current().Status, status)
	ecstest.Equal(s.t, "task definition", *service.TaskDefinition, definition)
	ecstest.Equal(s.t, "deployments", len(service.Deployments), 1)
	ecstest.Equal(s.t, "rollout state", service.Deployments[0].RolloutState, types.DeploymentRolloutStateCompleted)
	ecstest.Equal(s.t, "running", service.RunningCount, service.DesiredCount)
}

// deploymentEvents returns the eventName of each ECS Deployment State Change event so far, without the
// SERVICE_DEPLOYMENT_ prefix.
func (s *scene) announced() (names []string) {
	for _, e := range s.Events() {
		var detail struct{ EventName string }
		ecstest.Check(s.t, json.Unmarshal(e.Detail, &detail))
		if e.DetailType == "ECS Deployment State Change" && slices.Equal(e.Resources, []string{s.ServiceARN}) {
			names = append(names, strings.TrimPrefix(detail.EventName, "SERVICE_DEPLOYMENT_"))
		}
	}
	return names
}
