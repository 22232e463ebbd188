//go:build conformance

package conformance

import (
	"fmt"
	"maps"
	"net/http"
	"strings"

	"github.com/aws/aws-sdk-go-v2/service/codedeploy"
	cdtypes "github.com/aws/aws-sdk-go-v2/service/codedeploy/types"
	"github.com/aws/aws-sdk-go-v2/service/ecs"
	ecstypes "github.com/aws/aws-sdk-go-v2/service/ecs/types"

	"github.com/cutover/cutover/internal/config"
	"github.com/cutover/cutover/internal/domain/routing"
	"github.com/cutover/cutover/internal/sim/fakeaws/cloud"
	"github.com/cutover/cutover/internal/sim/fakeaws/ecr"
	"github.com/cutover/cutover/internal/sim/fakeaws/traffic"
	"github.com/cutover/cutover/internal/sim/sandbox"
	"github.com/cutover/cutover/shared/record"
)

// requestsPerSecond is low because each request is a TLS handshake, and a dozen streams of users share the machine with
// the tools.
const requestsPerSecond = 10

// service is one of a stack's services, with the simulated users who send it requests.
type service struct {
	*stack
	name     string
	settings config.Service
	// digests maps each pushed version to its image digest.
	digests map[string]string
	url     string
	users   *traffic.Users
}

func (s *stack) newService(name string) *service {
	return &service{stack: s, name: name, settings: s.Config.Services[name], digests: map[string]string{}}
}

func (s *service) push(version string) {
	s.T.Helper()
	s.pushProgram(version, sandbox.Shop(version))
}

// pushBroken pushes a version that passes the load balancer's health check and fails the examples' check.
func (s *service) pushBroken(version string) {
	s.T.Helper()
	s.pushProgram(version, cloud.Program{Handler: http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintln(w, version) })})
}

func (s *service) pushProgram(version string, program cloud.Program) {
	s.T.Helper()
	program.TLSPorts = s.example.tlsPorts
	digest, err := s.Push(ecr.Image{Repository: s.settings.Images[0].Repository.Name, Tags: []string{"latest"}, Program: program})
	s.Must(err)
	s.digests[version] = digest
}

// assertShips pushes a version, and ends the test unless it goes live on the target group, a or b.
func (s *service) assertShips(version, group string) {
	s.T.Helper()
	s.push(version)
	s.settle()
	s.assertLive(version, group)
}

func (s *service) awaitStatus(status record.Status) {
	s.T.Helper()
	s.until(s.name+" is "+string(status), func() bool { return s.Record(s.name).Status == status })
}

// deployByHand starts a CodeDeploy deployment with no hooks, as someone other than cutover would. properties is extra
// YAML for the AppSpec.
func (s *service) deployByHand(revision, properties string) {
	s.T.Helper()
	balancer := s.describe().LoadBalancers[0]
	spec := fmt.Sprintf(`version: 0.0
Resources:
  - TargetService:
      Type: AWS::ECS::Service
      Properties:
        TaskDefinition: %s
        LoadBalancerInfo: {ContainerName: %s, ContainerPort: %d}
        %s
`, revision, *balancer.ContainerName, *balancer.ContainerPort, properties)
	_, err := codedeploy.NewFromConfig(s.User).CreateDeployment(s.T.Context(), &codedeploy.CreateDeploymentInput{
		ApplicationName: &s.settings.CodeDeploy.Application, DeploymentGroupName: &s.settings.CodeDeploy.DeploymentGroup,
		Revision: &cdtypes.RevisionLocation{RevisionType: cdtypes.RevisionLocationTypeAppSpecContent, AppSpecContent: &cdtypes.AppSpecContent{Content: &spec}},
	})
	s.Must(err)
}

func (s *service) rollBack() {
	s.T.Helper()
	_, err := codedeploy.NewFromConfig(s.User).StopDeployment(s.T.Context(), &codedeploy.StopDeploymentInput{
		DeploymentId: new(s.Record(s.name).DeploymentID), AutoRollbackEnabled: new(true),
	})
	s.Must(err)
}

func (s *service) describe() ecstypes.Service {
	s.T.Helper()
	out, err := ecs.NewFromConfig(s.User).DescribeServices(s.T.Context(), &ecs.DescribeServicesInput{Cluster: &s.settings.ECS.Cluster, Services: []string{s.settings.ECS.Service}})
	s.Must(err)
	return out.Services[0]
}

func (s *service) revision() string { return *s.describe().TaskDefinition }

// weights returns the production listener's weight for each of the service's target groups, a and b. It omits a group
// whose weight is 0.
func (s *service) weights() map[string]int {
	s.T.Helper()
	listener := s.listener()
	s.Cloud.Lock()
	defer s.Cloud.Unlock()
	routes, _ := s.ELB.Routes(listener)
	weights := map[string]int{}
	for _, route := range routes {
		for arn, weight := range route.Weights {
			if group, ours := strings.CutPrefix(routing.GroupName(arn), s.name+"-"); ours && weight > 0 {
				weights[group] += weight
			}
		}
	}
	return weights
}

func (s *service) assertWeights(want map[string]int) {
	s.T.Helper()
	if got := s.weights(); !maps.Equal(got, want) {
		s.T.Fatalf("the weights of %s are %v, want %v", s.name, got, want)
	}
}

// assertOn ends the test unless the load balancer and the record agree that this target group has all the traffic.
func (s *service) assertOn(group string) {
	s.T.Helper()
	if got := s.weights(); len(got) != 1 || got[group] == 0 {
		s.T.Fatalf("the weights of %s are %v, want all on %s", s.name, got, group)
	}
	if got := s.Record(s.name); got.ActiveTargetGroupName != s.name+"-"+group {
		s.T.Fatalf("the record is %+v, want it on %s", got, group)
	}
}

// assertLive is like assertOn, and also requires that the record and the users have the version and that no request has
// been lost.
func (s *service) assertLive(version, group string) {
	s.T.Helper()
	s.assertOn(group)
	if got := s.Record(s.name); !strings.HasSuffix(got.Images["app"], "@"+s.digests[version]) {
		s.T.Fatalf("the record is %+v, want %s, %s", got, version, s.digests[version])
	}
	s.Serves(s.users, version)
	s.AssertUsersUnaffected(s.users, "faulty")
}

func (s *service) assertLogLevel(level string) {
	s.T.Helper()
	if got := *s.TaskDefinition(s.revision()).TaskDefinition.ContainerDefinitions[0].Environment[0].Value; got != level {
		s.T.Fatalf("%s runs with LOG_LEVEL=%s, want %s", s.name, got, level)
	}
}

// startUsers starts traffic that must lose no request until stopUsers is called or the test ends.
func (s *service) startUsers() {
	s.T.Helper()
	url, err := s.ListenerURL(s.listener())
	s.Must(err)
	s.url = url + "/checkout"
	s.users, err = traffic.Start(s.url, traffic.Options{Host: s.example.hosts[s.name], Rate: requestsPerSecond})
	s.Must(err)
	s.T.Cleanup(s.stopUsers)
}

func (s *service) stopUsers() {
	s.T.Helper()
	if s.users != nil {
		s.users.Stop()
		s.AssertUsersUnaffected(s.users, "faulty")
		s.users = nil
	}
}

// request sends one extra user's request immediately, and returns the result.
func (s *service) request() traffic.Counts {
	s.T.Helper()
	user, err := traffic.Start(s.url, traffic.Options{Host: s.example.hosts[s.name]})
	s.Must(err)
	return user.Stop()
}

func (s *service) assertRequestSucceeds() {
	s.T.Helper()
	if got := s.request(); got.Failed > 0 || got.Saw("faulty") > 0 {
		s.T.Fatalf("a user of %s got %+v", s.name, got)
	}
}

// stopBaking ends the termination wait with ContinueDeployment, as the button in the CodeDeploy console does.
func (s *service) stopBaking() {
	s.T.Helper()
	_, err := codedeploy.NewFromConfig(s.User).ContinueDeployment(s.T.Context(), &codedeploy.ContinueDeploymentInput{
		DeploymentId: new(s.Record(s.name).DeploymentID), DeploymentWaitType: cdtypes.DeploymentWaitTypeTerminationWait,
	})
	s.Must(err)
	s.settle()
}
