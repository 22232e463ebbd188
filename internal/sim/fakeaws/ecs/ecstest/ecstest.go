// Package ecstest connects the simulated ECS, EC2, ELB and CodeDeploy for their tests. In place of ECR and Lambda, it
// has images and functions that a test controls.
package ecstest

import (
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials"
	awscodedeploy "github.com/aws/aws-sdk-go-v2/service/codedeploy"
	awsecs "github.com/aws/aws-sdk-go-v2/service/ecs"
	"github.com/aws/aws-sdk-go-v2/service/ecs/types"
	"github.com/aws/smithy-go"
	"github.com/google/go-cmp/cmp"

	"github.com/cutover/cutover/internal/sim/fakeaws/cloud"
	"github.com/cutover/cutover/internal/sim/fakeaws/codedeploy"
	"github.com/cutover/cutover/internal/sim/fakeaws/ec2"
	"github.com/cutover/cutover/internal/sim/fakeaws/ecs"
	"github.com/cutover/cutover/internal/sim/fakeaws/elb"
	"github.com/cutover/cutover/internal/sim/fakeaws/fixtures"
	"github.com/cutover/cutover/internal/sim/fakeaws/gateway"
	"github.com/cutover/cutover/internal/sim/fakeaws/sts"
	"github.com/cutover/cutover/internal/sim/fakeaws/wire"
)

// World is a simulated cloud behind one HTTP endpoint, with SDK clients for it.
type World struct {
	*cloud.Cloud
	Config     aws.Config
	ECS        *awsecs.Client
	CodeDeploy *awscodedeploy.Client
	Balancers  *elb.Service
	// Images is keyed by image reference. It starts with "v1" and "v2", which answer with their own names.
	Images map[string]cloud.Program
	// Functions holds the hook functions by name. They run without the lock.
	Functions map[string]func(payload []byte)
	Events    []cloud.Event
	Steps     []codedeploy.Step

	t *testing.T
}

// New starts a World, which is closed when the test ends.
func New(t *testing.T, facts cloud.Facts, network ecs.Network) *World {
	t.Helper()
	c := cloud.New(time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC), 1, facts)
	w := &World{
		Cloud: c, Balancers: elb.New(c), t: t, Functions: map[string]func([]byte){},
		Images: map[string]cloud.Program{"v1": Says("v1"), "v2": Says("v2")},
	}
	ec2Service := ec2.New(c)
	ecsService := ecs.New(c, w.Balancers, ec2Service, w, network)
	codeDeploy := codedeploy.New(c, ecsService, w.Balancers, w)
	c.Lock()
	c.Subscribe(func(e cloud.Event) { w.Events = append(w.Events, e) })
	codeDeploy.Watch(func(s codedeploy.Step) { w.Steps = append(w.Steps, s) })
	c.Unlock()
	server := httptest.NewServer(gateway.New(c, map[string]wire.API{
		"ecs": ecsService.API(), "ec2": ec2Service.API(), "codedeploy": codeDeploy.API(),
		"elasticloadbalancing": w.Balancers.API(), "sts": sts.New(c, nil).API(),
	}, gateway.Options{}))
	t.Cleanup(func() {
		server.Close()
		w.Balancers.Close()
		ecsService.Close()
	})
	w.Config = aws.Config{
		Region: c.Region, BaseEndpoint: &server.URL, HTTPClient: server.Client(), RetryMaxAttempts: 1,
		Credentials: credentials.NewStaticCredentialsProvider("test", "test", ""),
	}
	w.ECS, w.CodeDeploy = awsecs.NewFromConfig(w.Config), awscodedeploy.NewFromConfig(w.Config)
	return w
}

// Says returns a program that answers every request with the text.
func Says(text string) cloud.Program {
	return cloud.Program{Handler: http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, text) })}
}

// Pull implements ecs.Puller by looking the reference up in Images.
func (w *World) Pull(reference string) (cloud.PulledImage, error) {
	program, ok := w.Images[reference]
	if !ok {
		return cloud.PulledImage{}, errors.New("not found")
	}
	return cloud.PulledImage{Digest: "sha256:" + reference, ChildDigest: "sha256:child-of-" + reference, Program: program}, nil
}

// InvokeAsync implements codedeploy.Invoker by running the function from Functions in the background.
func (w *World) InvokeAsync(name string, payload []byte) error {
	function, ok := w.Functions[name]
	if !ok {
		return errors.New("no such function")
	}
	w.Go(func() { function(payload) })
	return nil
}

// Build creates a service, and gives its tasks a minute to start. The image is v1 unless the spec names another.
func (w *World) Build(spec fixtures.Spec) *fixtures.Infrastructure {
	w.t.Helper()
	if spec.Image == "" {
		spec.Image = "v1"
	}
	infra, err := fixtures.Create(w.t.Context(), w.Config, spec)
	Check(w.t, err)
	w.Advance(time.Minute)
	return infra
}

// Service returns the service as DescribeServices shows it.
func (w *World) Service(infra *fixtures.Infrastructure) types.Service {
	w.t.Helper()
	out, err := w.ECS.DescribeServices(w.t.Context(), &awsecs.DescribeServicesInput{Cluster: &infra.Cluster, Services: []string{infra.Service}})
	Check(w.t, err)
	return out.Services[0]
}

// Tasks returns the service's tasks that have the given desired status, as DescribeTasks shows them.
func (w *World) Tasks(infra *fixtures.Infrastructure, desired types.DesiredStatus) []types.Task {
	w.t.Helper()
	list, err := w.ECS.ListTasks(w.t.Context(), &awsecs.ListTasksInput{Cluster: &infra.Cluster, ServiceName: &infra.Service, DesiredStatus: desired})
	Check(w.t, err)
	if len(list.TaskArns) == 0 {
		return nil
	}
	out, err := w.ECS.DescribeTasks(w.t.Context(), &awsecs.DescribeTasksInput{Cluster: &infra.Cluster, Tasks: list.TaskArns})
	Check(w.t, err)
	return out.Tasks
}

// Visit sends a GET to a listener, and returns the response body.
func (w *World) Visit(listenerARN string) string {
	w.t.Helper()
	url, err := w.Balancers.ListenerURL(listenerARN)
	Check(w.t, err)
	body, err := Fetch(&http.Transport{}, url)
	Check(w.t, err)
	return body
}

// Fetch sends a GET over a connection that it doesn't keep, and returns the trimmed response body.
func Fetch(transport *http.Transport, url string) (string, error) {
	defer transport.CloseIdleConnections()
	response, err := (&http.Client{Transport: transport}).Get(url)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	return strings.TrimSpace(string(body)), err
}

// Check stops the test if err is not nil.
func Check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Equal fails the test, with a diff, unless got equals want.
func Equal[T any](t *testing.T, what string, got, want T, options ...cmp.Option) {
	t.Helper()
	if diff := cmp.Diff(want, got, options...); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

// Contains fails the test unless part is a substring of text.
func Contains(t *testing.T, text, part string) {
	t.Helper()
	if !strings.Contains(text, part) {
		t.Errorf("%q lacks %q", text, part)
	}
}

// Refused fails the test unless err is an AWS API error that has the code, and whose message contains part.
func Refused(t *testing.T, err error, code, part string) {
	t.Helper()
	if apiErr, ok := errors.AsType[smithy.APIError](err); !ok || apiErr.ErrorCode() != code || !strings.Contains(apiErr.ErrorMessage(), part) {
		t.Errorf("got %v, want %s with %q", err, code, part)
	}
}
