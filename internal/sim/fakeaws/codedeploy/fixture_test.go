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
type fixture struct {
	*ecstest.World
	infra *fixtures.Infrastructure
	t     *testing.T
	v2    string
}

func newFixture(t *testing.T, facts cloud.Facts, spec fixtures.Spec) *fixture {
	return newFixtureOn(t, simecs.NoSockets(), facts, spec)
}

func newFixtureOn(t *testing.T, network simecs.Network, facts cloud.Facts, spec fixtures.Spec) *fixture {
	f := &fixture{World: ecstest.New(t, facts, network), t: t}
	f.infra = f.Build(spec)
	f.v2 = f.register("v2")
	return f
}

func (f *fixture) register(image string) string {
	old, err := f.ECS.DescribeTaskDefinition(f.t.Context(), &ecs.DescribeTaskDefinitionInput{TaskDefinition: &f.infra.TaskDefinitionARN})
	ecstest.Check(f.t, err)
	d := old.TaskDefinition
	d.ContainerDefinitions[0].Image = &image
	out, err := f.ECS.RegisterTaskDefinition(f.t.Context(), &ecs.RegisterTaskDefinitionInput{
		Family: d.Family, ContainerDefinitions: d.ContainerDefinitions, Cpu: d.Cpu, Memory: d.Memory, NetworkMode: d.NetworkMode,
	})
	ecstest.Check(f.t, err)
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

func (f *fixture) request(text string) *codedeploy.CreateDeploymentInput {
	return &codedeploy.CreateDeploymentInput{
		ApplicationName: &f.infra.Application, DeploymentGroupName: &f.infra.DeploymentGroup,
		Revision: &types.RevisionLocation{RevisionType: "AppSpecContent", AppSpecContent: &types.AppSpecContent{Content: &text}},
	}
}

func (f *fixture) create(in *codedeploy.CreateDeploymentInput) string {
	f.t.Helper()
	out, err := f.CodeDeploy.CreateDeployment(f.t.Context(), in)
	ecstest.Check(f.t, err)
	return *out.DeploymentId
}

func (f *fixture) deploy(text string) string { return f.create(f.request(text)) }

// runTo advances the clock until the deployment has taken the step, such as "Install Succeeded" or "Failed".
func (f *fixture) runTo(id, step string) {
	f.t.Helper()
	const tick = 500 * time.Millisecond
	for range 3 * time.Hour / tick {
		if slices.Contains(f.steps(id), step) {
			return
		}
		f.Advance(tick)
	}
	f.t.Fatalf("never reached %q: %q", step, f.steps(id))
}

func (f *fixture) steps(id string) (steps []string) {
	for _, step := range f.Steps {
		if step.DeploymentID == id {
			steps = append(steps, strings.TrimSpace(step.Event+" "+step.Status))
		}
	}
	return steps
}

// states returns the state from each of the deployment's state-change notifications.
func (f *fixture) states(id string) (states []string) {
	for _, e := range f.Events {
		var detail struct{ DeploymentID, State string }
		ecstest.Check(f.t, json.Unmarshal(e.Detail, &detail))
		if detail.DeploymentID == id {
			states = append(states, detail.State)
		}
	}
	return states
}

func (f *fixture) info(id string) *types.DeploymentInfo {
	f.t.Helper()
	out, err := f.CodeDeploy.GetDeployment(f.t.Context(), &codedeploy.GetDeploymentInput{DeploymentId: &id})
	ecstest.Check(f.t, err)
	return out.DeploymentInfo
}

func (f *fixture) errorInformation(id string) string {
	e := f.info(id).ErrorInformation
	return string(e.Code) + ": " + *e.Message
}

func (f *fixture) target(id string) *types.ECSTarget {
	f.t.Helper()
	out, err := f.CodeDeploy.GetDeploymentTarget(f.t.Context(), &codedeploy.GetDeploymentTargetInput{DeploymentId: &id, TargetId: new("shop:api")})
	ecstest.Check(f.t, err)
	return out.DeploymentTarget.EcsTarget
}

// routes summarizes each of a listener's rules: "a" for a plain forward, or "a=90 b=10" for a weighted forward.
func (f *fixture) routes(listenerARN string) string {
	f.Lock()
	defer f.Unlock()
	routes, _ := f.Balancers.Routes(listenerARN)
	var summaries []string
	for _, r := range routes {
		a, hasA := r.Weights[f.infra.A.ARN]
		b, hasB := r.Weights[f.infra.B.ARN]
		switch {
		case hasA && hasB:
			summaries = append(summaries, fmt.Sprintf("a=%d b=%d", a, b))
		case hasA:
			summaries = append(summaries, "a")
		case hasB:
			summaries = append(summaries, "b")
		default:
			summaries = append(summaries, "other")
		}
	}
	return strings.Join(summaries, ", ")
}

// revisions summarizes the service's own task definition revision and then its task sets, such as "1: ACTIVE 2, PRIMARY
// 1".
func (f *fixture) revisions() string {
	revision := func(arn string) string { return arn[strings.LastIndex(arn, ":")+1:] }
	service := f.Service(f.infra)
	var sets []string
	for _, set := range service.TaskSets {
		sets = append(sets, *set.Status+" "+revision(*set.TaskDefinition))
	}
	return revision(*service.TaskDefinition) + ": " + strings.Join(sets, ", ")
}

type hookCall = codedeploy.PutLifecycleEventHookExecutionStatusInput

// hook installs a function that reports the status to CodeDeploy, or reports nothing if the status is empty. It returns
// the list in which the function records its calls.
func (f *fixture) hook(event string, status types.LifecycleEventStatus) *[]hookCall {
	var calls []hookCall
	f.Functions[event] = func(payload []byte) {
		call := hookCall{Status: status}
		err := json.Unmarshal(payload, &call)
		if calls = append(calls, call); err == nil && status != "" {
			_, err = f.CodeDeploy.PutLifecycleEventHookExecutionStatus(f.t.Context(), &call)
		}
		if err != nil {
			f.t.Error(err)
		}
	}
	return &calls
}
