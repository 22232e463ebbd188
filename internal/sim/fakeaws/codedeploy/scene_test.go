package codedeploy_test

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/codedeploy"
	"github.com/aws/aws-sdk-go-v2/service/codedeploy/types"
	"github.com/aws/aws-sdk-go-v2/service/ecs"

	"github.com/cutover/cutover/internal/sim/fakeaws/cloud"
	simecs "github.com/cutover/cutover/internal/sim/fakeaws/ecs"
	"github.com/cutover/cutover/internal/sim/fakeaws/ecs/ecstest"
	"github.com/cutover/cutover/internal/sim/fakeaws/fixtures"
)

// fixture is an ECS service that runs image v1. Its field v2 is the ARN of a task definition revision for image v2.
type scene struct {
	*ecstest.World
	b  *fixtures.Infrastructure
	t  *testing.T
	v2 string
}

func newScene(t *testing.T, facts cloud.Facts, spec fixtures.Spec) *scene {
	return newSceneOn(t, simecs.NoSockets(), facts, spec)
}

func newSceneOn(t *testing.T, network simecs.Network, facts cloud.Facts, spec fixtures.Spec) *scene {
	s := &scene{World: ecstest.New(t, facts, network), t: t}
	s.b = s.Build(spec)
	s.v2 = s.register("v2")
	return s
}

func (s *scene) register(image string) string {
	old, err := s.ECS.DescribeTaskDefinition(s.t.Context(), &ecs.DescribeTaskDefinitionInput{TaskDefinition: &s.b.TaskDefinitionARN})
	ecstest.Check(s.t, err)
	d := old.TaskDefinition
	d.ContainerDefinitions[0].Image = &image
	out, err := s.ECS.RegisterTaskDefinition(s.t.Context(), &ecs.RegisterTaskDefinitionInput{
		Family: d.Family, ContainerDefinitions: d.ContainerDefinitions, Cpu: d.Cpu, Memory: d.Memory, NetworkMode: d.NetworkMode,
	})
	ecstest.Check(s.t, err)
	return *out.TaskDefinition.TaskDefinitionArn
}

// appSpec returns a YAML AppSpec that ends inside Properties, so a test can append more properties. Each hook's
// function is named after its lifecycle event.
func appSpec(taskDefinition string, hooks ...string) string {
	text := "version: 0.0\nHooks:\n"
	for _, event := range hooks {
		text += fmt.Sprintf("  - %s: %[1]s\n", event)
	}
	return text + `Resources:
  - TargetService:
      Type: AWS::ECS::Service
      Properties:
        TaskDefinition: "` + taskDefinition + `"
        LoadBalancerInfo: {ContainerName: app, ContainerPort: 8080}
`
}

func (s *scene) request(text string) *codedeploy.CreateDeploymentInput {
	return &codedeploy.CreateDeploymentInput{
		ApplicationName: &s.b.Application, DeploymentGroupName: &s.b.DeploymentGroup,
		Revision: &types.RevisionLocation{RevisionType: "AppSpecContent", AppSpecContent: &types.AppSpecContent{Content: &text}},
	}
}

func (s *scene) create(in *codedeploy.CreateDeploymentInput) string {
	s.t.Helper()
	out, err := s.CodeDeploy.CreateDeployment(s.t.Context(), in)
	ecstest.Check(s.t, err)
	return *out.DeploymentId
}

func (s *scene) deploy(text string) string { return s.create(s.request(text)) }

// runTo advances the clock until the deployment has taken the step, such as "Install Succeeded" or "Failed".
func (s *scene) runTo(id, step string) {
	s.t.Helper()
	const tick = 500 * time.Millisecond
	for range 3 * time.Hour / tick {
		if slices.Contains(s.steps(id), step) {
			return
		}
		s.Advance(tick)
	}
	s.t.Fatalf("never reached %q: %q", step, s.steps(id))
}

func (s *scene) steps(id string) (steps []string) {
	for _, step := range s.Steps {
		if step.DeploymentID == id {
			steps = append(steps, strings.TrimSpace(step.Event+" "+step.Status))
		}
	}
	return steps
}

// states returns the state from each of the deployment's state-change notifications.
func (s *scene) states(id string) (states []string) {
	for _, e := range s.Events {
		var detail struct{ DeploymentID, State string }
		ecstest.Check(s.t, json.Unmarshal(e.Detail, &detail))
		if detail.DeploymentID == id {
			states = append(states, detail.State)
		}
	}
	return states
}

func (s *scene) info(id string) *types.DeploymentInfo {
	s.t.Helper()
	out, err := s.CodeDeploy.GetDeployment(s.t.Context(), &codedeploy.GetDeploymentInput{DeploymentId: &id})
	ecstest.Check(s.t, err)
	return out.DeploymentInfo
}

func (s *scene) problem(id string) string {
	e := s.info(id).ErrorInformation
	return string(e.Code) + ": " + *e.Message
}

func (s *scene) target(id string) *types.ECSTarget {
	s.t.Helper()
	out, err := s.CodeDeploy.GetDeploymentTarget(s.t.Context(), &codedeploy.GetDeploymentTargetInput{DeploymentId: &id, TargetId: new("shop:api")})
	ecstest.Check(s.t, err)
	return out.DeploymentTarget.EcsTarget
}

// routes summarizes each of a listener's rules: "a" for a plain forward, or "a=90 b=10" for a weighted forward.
func (s *scene) routes(listenerARN string) string {
	s.Lock()
	defer s.Unlock()
	routes, _ := s.Balancers.Routes(listenerARN)
	var words []string
	for _, r := range routes {
		a, hasA := r.Weights[s.b.A.ARN]
		b, hasB := r.Weights[s.b.B.ARN]
		switch {
		case hasA && hasB:
			words = append(words, fmt.Sprintf("a=%d b=%d", a, b))
		case hasA:
			words = append(words, "a")
		case hasB:
			words = append(words, "b")
		default:
			words = append(words, "other")
		}
	}
	return strings.Join(words, ", ")
}

// revisions summarizes the service's own task definition revision and then its task sets, such as "1: ACTIVE 2, PRIMARY
// 1".
func (s *scene) revisions() string {
	revision := func(arn string) string { return arn[strings.LastIndex(arn, ":")+1:] }
	service := s.Service(s.b)
	var sets []string
	for _, set := range service.TaskSets {
		sets = append(sets, *set.Status+" "+revision(*set.TaskDefinition))
	}
	return revision(*service.TaskDefinition) + ": " + strings.Join(sets, ", ")
}

type hookCall = codedeploy.PutLifecycleEventHookExecutionStatusInput

// hook installs a function that reports the status to CodeDeploy, or reports nothing if the status is empty. It returns
// the list in which the function records its calls.
func (s *scene) hook(event string, status types.LifecycleEventStatus) *[]hookCall {
	var calls []hookCall
	s.Functions[event] = func(payload []byte) {
		call := hookCall{Status: status}
		err := json.Unmarshal(payload, &call)
		if calls = append(calls, call); err == nil && status != "" {
			_, err = s.CodeDeploy.PutLifecycleEventHookExecutionStatus(s.t.Context(), &call)
		}
		if err != nil {
			s.t.Error(err)
		}
	}
	return &calls
}
