package ecs

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
)

const (
	defaultCallbackDelay = 30 * time.Second
	defaultHookTimeout   = 24 * time.Hour
)

// HookCaller invokes a Lambda function once, as the given role. It calls ended with the function's response, or with
// the reason that there is none. Both are called with the lock held.
type HookCaller func(roleARN, functionARN string, payload []byte, ended func(response []byte, err error))

type hook struct {
	TargetType, HookTargetARN, RoleARN string
	LifecycleStages                    []string
	HookDetails                        json.RawMessage
	TimeoutConfiguration               struct {
		Action           string
		TimeoutInMinutes int
	}
}

func (h hook) check() error {
	switch {
	case h.TargetType == pauseHook:
		if slices.Contains(h.LifecycleStages, testShift) || slices.Contains(h.LifecycleStages, productionShift) {
			return invalid("A PAUSE hook can't be at a stage that shifts traffic.")
		}
	case h.TargetType != "" && h.TargetType != "AWS_LAMBDA":
		return invalid("the simulator does not implement lifecycle hooks of type %s", h.TargetType)
	case !strings.HasPrefix(h.HookTargetARN, "arn:") || !strings.HasPrefix(h.RoleARN, "arn:"):
		return invalid("A lifecycle hook needs hookTargetArn and roleArn, both ARNs.")
	case len(h.LifecycleStages) == 0:
		return invalid("A lifecycle hook needs at least one lifecycle stage.")
	}
	hookable := []string{reconcileService, preScaleUp, postScaleUp, testShift, postTestShift, preProductionShift, productionShift, postProductionShift}
	for _, stage := range h.LifecycleStages {
		if !slices.Contains(hookable, stage) {
			return invalid("%s is not a lifecycle stage that takes a hook.", stage)
		}
	}
	return nil
}

type hookRequest struct {
	ExecutionID string `json:"executionId"`
	Stage       string `json:"lifecycleStage"`
	ResourceARN string `json:"resourceArn"`
	Execution   struct {
		ServiceARN  string             `json:"serviceArn"`
		RevisionARN string             `json:"targetServiceRevisionArn"`
		Test        map[string]float64 `json:"testTrafficWeights"`
		Production  map[string]float64 `json:"productionTrafficWeights"`
	} `json:"executionDetails"`
	Details json.RawMessage `json:"hookDetails,omitempty"`
}

type hookResponse struct {
	Status        string          `json:"hookStatus"`
	CallBackDelay *float64        `json:"callBackDelay"`
	Details       json.RawMessage `json:"hookDetails"`
}

// hookExecution is one Lambda hook at one lifecycle stage. It spans several invocations if the hook answers
// IN_PROGRESS.
type hookExecution struct {
	hook
	serviceDeployment *serviceDeployment
	stage             string
	percent           float64

	id       string
	timedOut operation
	// nextCallAt is the earliest time for the next invocation.
	nextCallAt      time.Time
	calling, passed bool
	err             error
}

// hooks returns the operations that run a stage's hooks in turn. percent is the new revision's traffic weight, for the
// stages whose payload has weights.
func (sd *serviceDeployment) hooks(stage string, percent float64) (operations []operation) {
	for _, h := range sd.config.LifecycleHooks {
		if slices.Contains(h.LifecycleStages, stage) {
			timeout := cmp.Or(time.Duration(h.TimeoutConfiguration.TimeoutInMinutes)*time.Minute, defaultHookTimeout)
			if h.TargetType == pauseHook {
				operations = append(operations, sd.pause(h, stage, timeout))
				continue
			}
			operations = append(operations, (&hookExecution{hook: h, serviceDeployment: sd, stage: stage, percent: percent, timedOut: sd.wait(timeout)}).advance)
		}
	}
	return operations
}

func (e *hookExecution) advance() bool {
	sd := e.serviceDeployment
	switch timedOut := e.timedOut(); {
	case e.passed, e.err == nil && timedOut && e.TimeoutConfiguration.Action == "CONTINUE":
		return true
	case e.err != nil || timedOut:
		sd.fail(fmt.Sprintf("%s lifecycle hook(s) failed. Lifecycle hook target %s %v", e.stage, e.HookTargetARN, cmp.Or(e.err, errors.New("timed out"))))
	case !e.calling && !sd.now().Before(e.nextCallAt):
		e.calling = true
		sd.service.ecs.CallHook(e.RoleARN, e.HookTargetARN, e.request(), e.ended)
	}
	return false
}

func (e *hookExecution) request() []byte {
	sd, svc := e.serviceDeployment, e.serviceDeployment.service
	if e.id == "" {
		e.id = svc.ecs.cloud.UUID()
	}
	in := hookRequest{ExecutionID: e.id, Stage: e.stage, ResourceARN: sd.arn, Details: e.HookDetails}
	in.Execution.ServiceARN, in.Execution.RevisionARN = svc.ARN, sd.target.revisionARN()
	in.Execution.Test, in.Execution.Production = map[string]float64{}, map[string]float64{}
	weighted := map[string]map[string]float64{
		testShift: in.Execution.Test, preProductionShift: in.Execution.Production, productionShift: in.Execution.Production,
	}
	if weights := weighted[e.stage]; weights != nil {
		weights[sd.target.revisionARN()] = e.percent
		if !sd.isFirst() {
			weights[svc.lastGood.revisionARN()] = 100 - e.percent
		}
	}
	return encode(in)
}

func (e *hookExecution) ended(response []byte, err error) {
	e.calling = false
	var out hookResponse
	switch {
	case err != nil:
		e.err = fmt.Errorf("could not be run: %w", err)
	case json.Unmarshal(response, &out) != nil || !slices.Contains([]string{"SUCCEEDED", failed, inProgress}, out.Status):
		e.err = errors.New("returned no valid hookStatus")
	case out.Status == failed:
		e.err = errors.New("returned FAILED status")
	case out.Status == inProgress:
		delay := defaultCallbackDelay
		if out.CallBackDelay != nil {
			delay = time.Duration(*out.CallBackDelay * float64(time.Second))
		}
		e.nextCallAt, e.HookDetails = e.serviceDeployment.now().Add(delay), mergeDetails(e.HookDetails, out.Details)
	default:
		e.passed = true
	}
}

// mergeDetails returns the hookDetails that a hook was given, overridden by the hookDetails that it returned.
func mergeDetails(given, returned json.RawMessage) json.RawMessage {
	var old, changes document
	if json.Unmarshal(returned, &changes) != nil || changes == nil {
		return given
	}
	if json.Unmarshal(given, &old) == nil {
		for name, value := range old {
			if _, changed := changes[name]; !changed {
				changes[name] = value
			}
		}
	}
	return encode(changes)
}
