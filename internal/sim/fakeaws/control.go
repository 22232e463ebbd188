package fakeaws

import (
	"github.com/cutover/cutover/internal/sim/fakeaws/cloud"
	"github.com/cutover/cutover/internal/sim/fakeaws/codedeploy"
	"github.com/cutover/cutover/internal/sim/fakeaws/ecr"
	"github.com/cutover/cutover/internal/sim/fakeaws/ecs"
	"github.com/cutover/cutover/internal/sim/fakeaws/elb"
	"github.com/cutover/cutover/internal/sim/fakeaws/eventbridge"
	"github.com/cutover/cutover/internal/sim/fakeaws/gateway"
	"github.com/cutover/cutover/internal/sim/fakeaws/iam"
	"github.com/cutover/cutover/internal/sim/fakeaws/lambda"
)

func (s *Sim) lock() (unlock func()) {
	s.Cloud.Lock()
	return s.Cloud.Unlock
}

// CreateRepository makes a repository and returns its URI. Given a URI, it makes one in that account.
func (s *Sim) CreateRepository(nameOrURI string) (string, error) {
	defer s.lock()()
	return s.ECR.CreateRepository(nameOrURI)
}

// Push uploads a new image to a repository that exists, and returns its digest.
func (s *Sim) Push(image ecr.Image) (string, error) {
	defer s.lock()()
	return s.ECR.Push(image)
}

// Retag moves a tag to a digest.
func (s *Sim) Retag(repository, digest, tag string) error {
	defer s.lock()()
	return s.ECR.Retag(repository, digest, tag)
}

// RegisterFunction adds a function, or replaces the one of that name.
func (s *Sim) RegisterFunction(function lambda.Function) error { return s.Lambda.Register(function) }

// Invoke runs a function once and waits for it. If the function itself fails, the error is a *lambda.Error.
func (s *Sim) Invoke(function string, payload []byte) ([]byte, error) {
	return s.Lambda.Invoke(function, payload)
}

// Logs returns the lines that a function has written.
func (s *Sim) Logs(function string) []string { return s.Lambda.Logs(function) }

// WatchLogs has the watcher called with each line that any function writes from now on.
func (s *Sim) WatchLogs(watcher func(lambda.Line)) { s.Lambda.WatchLogs(watcher) }

// Invocations returns every run of a function that has ended.
func (s *Sim) Invocations() []lambda.Invocation { return s.Lambda.Invocations() }

// DeadLetters returns the asynchronous invocations that failed three times.
func (s *Sim) DeadLetters() []lambda.Invocation { return s.Lambda.DeadLetters() }

// PutRule adds an EventBridge rule, or replaces the one of that name.
func (s *Sim) PutRule(rule eventbridge.Rule) error {
	defer s.lock()()
	return s.EventBridge.PutRule(rule)
}

// DeleteRule removes an EventBridge rule, if it exists.
func (s *Sim) DeleteRule(name string) {
	defer s.lock()()
	s.EventBridge.DeleteRule(name)
}

// SetDelivery drops, doubles or delays events from now on; nil ends that. It runs under the cloud's lock.
func (s *Sim) SetDelivery(delivery eventbridge.Delivery) {
	defer s.lock()()
	s.EventBridge.SetDelivery(delivery)
}

// Events returns every event so far, delivered or not.
func (s *Sim) Events() []cloud.Event {
	defer s.lock()()
	return s.EventBridge.Events()
}

// Replay sends an event, old or made up, to the rules that match it.
func (s *Sim) Replay(event cloud.Event) {
	defer s.lock()()
	s.EventBridge.Replay(event)
}

// FailedDeliveries returns the events that a rule's target refused.
func (s *Sim) FailedDeliveries() []eventbridge.Failure {
	defer s.lock()()
	return s.EventBridge.Failures()
}

// WatchSteps has the watcher called, under the cloud's lock, with each step of every CodeDeploy deployment.
func (s *Sim) WatchSteps(watcher func(codedeploy.Step)) {
	defer s.lock()()
	s.CodeDeploy.Watch(watcher)
}

// WatchECSSteps is WatchSteps for the deployments of the ECS controller.
func (s *Sim) WatchECSSteps(watcher func(ecs.Step)) {
	defer s.lock()()
	s.ECS.Watch(watcher)
}

// Deploying reports whether any deployment runs, by CodeDeploy, by the ECS controller or as an instance refresh.
func (s *Sim) Deploying() bool {
	defer s.lock()()
	return len(s.deploying) > 0 || s.ECS.Deploying() || s.AutoScaling.Refreshing()
}

func (s *Sim) noteStep(step codedeploy.Step) {
	switch {
	case step.Event != "":
	case step.Status == "Created":
		s.deploying[step.DeploymentID] = true
	case step.Status == "Succeeded", step.Status == "Failed", step.Status == "Stopped":
		delete(s.deploying, step.DeploymentID)
	}
}

// callHook is ECS's ecs.HookCaller. Only the invocation holds the clock, so a handler can use lambda.Sleep.
func (s *Sim) callHook(roleARN, functionARN string, payload []byte, ended func([]byte, error)) {
	// IAM must be asked without the cloud's lock.
	s.Cloud.Go(func() {
		err := s.IAM.AuthorizeService("ecs.amazonaws.com", roleARN, iam.Request{Action: "lambda:InvokeFunction", Resource: functionARN})
		defer s.lock()()
		if err != nil {
			ended(nil, err)
			return
		}
		s.Lambda.InvokeThen(functionARN, payload, ended)
	})
}

// ListenerURL is where users reach a load balancer's listener.
func (s *Sim) ListenerURL(listenerARN string) (string, error) { return s.ELB.ListenerURL(listenerARN) }

// ListenerCA is PEM that a client can trust in order to verify every secure listener, under the names
// 127.0.0.1, example.com and *.example.com.
func (s *Sim) ListenerCA() string { return elb.ListenerCA() }

// Calls returns every API call that has ended.
func (s *Sim) Calls() []gateway.Call { return s.Gateway.Calls() }

// Intercept lets a test fail, hold up or cut off API calls, until remove is called.
func (s *Sim) Intercept(interceptor gateway.Interceptor) (remove func()) {
	return s.Gateway.Intercept(interceptor)
}
