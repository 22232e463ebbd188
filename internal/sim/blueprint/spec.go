package blueprint

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/ecs"
	ecstypes "github.com/aws/aws-sdk-go-v2/service/ecs/types"
)

// Spec describes a service. The zero value is "api" in the cluster "shop": one Fargate task on
// port 8080, behind an HTTP listener whose default action forwards, deployed all at once.
type Spec struct {
	// Service is "api" and Cluster "shop" by default. Application defaults to Cluster.
	Service, Cluster, Application string
	// DeploymentGroup, Family and Repository default to Service.
	DeploymentGroup, Family, Repository string
	// LoadBalancer names the load balancer and, with -a and -b, the target groups. It defaults to Service.
	LoadBalancer string

	// Image is the starting image reference, by default the repository's latest tag. The caller
	// creates the repository and pushes it.
	Image string
	// Containers is one named "app" by default. The first gets the traffic.
	Containers []Container
	// DesiredCount is 1 by default.
	DesiredCount *int32
	// Bridge runs the tasks on an EC2 host with dynamic ports, in place of awsvpc on Fargate.
	Bridge bool
	// NoSecurityGroup leaves an awsvpc service to the default group of its VPC.
	NoSecurityGroup bool
	// Port is the container's, 8080 by default. Protocol is what it speaks: HTTP, the default, or HTTPS.
	Port        int32
	Protocol    string
	HealthCheck HealthCheck
	// ProtocolVersion, if HTTP2 or GRPC, is that of the target groups. It implies HTTPS, as AWS demands.
	ProtocolVersion string
	// SecondPort is another port of the container, with target groups -c and -d, a listener on port
	// 8000 and, with TestListener, one on port 9001. It needs a Strategy. See Built.Second.
	SecondPort int32
	// GracePeriod is how long ECS ignores a new task's failed health checks, in whole seconds.
	GracePeriod time.Duration
	// CapacityProviders replaces the launch type.
	CapacityProviders []ecstypes.CapacityProviderStrategyItem
	PlatformVersion   string
	// Exec turns ECS Exec on.
	Exec bool
	// Tags go on the task definition.
	Tags map[string]string
	// EditTaskDefinition has the last word on what is registered.
	EditTaskDefinition func(*ecs.RegisterTaskDefinitionInput)

	// Network makes it a Network Load Balancer, which forwards TCP by its default action.
	Network bool
	// UDP, with Network, is the protocol of the target groups, the listeners and Port. The health check
	// is TCP on HealthCheck.Port. With Bridge that port is fixed, so there are two hosts for each task.
	UDP bool
	// Internal is the load balancer's scheme, in place of internet-facing.
	Internal bool
	// Rule makes the default action a fixed 404, and forwards from a rule at priority 100.
	Rule bool
	// HTTPS puts production on port 443, with a listener on port 80 that redirects to it.
	HTTPS bool
	// Weighted starts the forward at 100 and 0 across both groups, in place of a plain one.
	Weighted bool
	// TestListener adds a listener on port 9000, shaped like production's.
	TestListener bool
	// Share adds host rules to another service's listeners in place of making a load balancer, so
	// Rule and HTTPS don't apply. The rules take the lowest free priority.
	Share *Built
	// Host is what a forwarding rule matches. By default a shared listener's rule matches
	// <LoadBalancer>.example.com, and any other every request.
	Host string

	// Strategy, if ROLLING, BLUE_GREEN, CANARY or LINEAR, has the ECS controller deploy, with no CodeDeploy
	// resources. All but the first are native: they imply Weighted and, but for Network, Rule.
	Strategy string
	// Worker is a ROLLING service with no load balancer.
	Worker bool
	// CircuitBreaker turns ECS's on. RollbackOnFailure says whether it rolls back.
	CircuitBreaker bool
	// Hook is a native service's lifecycle hook.
	Hook *Hook

	// DeploymentConfig is CodeDeployDefault.ECSAllAtOnce by default.
	DeploymentConfig  string
	RollbackOnFailure bool
	// TerminationWait is how long the old tasks are kept, in whole minutes: a native service's bake time.
	TerminationWait time.Duration
}

// Container is one of a task's containers.
type Container struct {
	Name string
	// Image is the Spec's by default, so that the container shares its repository.
	Image string
}

// HealthCheck is the target groups' health check. What is empty is left to AWS: HTTP, the traffic
// port, / and 200. For the GRPC protocol version, Matcher holds gRPC codes.
type HealthCheck struct {
	Protocol      string
	Port          int32
	Path, Matcher string
}

func (s Spec) withDefaults() Spec {
	s.Service = cmp.Or(s.Service, "api")
	s.Cluster = cmp.Or(s.Cluster, "shop")
	s.Application = cmp.Or(s.Application, s.Cluster)
	s.DeploymentGroup = cmp.Or(s.DeploymentGroup, s.Service)
	s.Family = cmp.Or(s.Family, s.Service)
	s.Repository = cmp.Or(s.Repository, s.Service)
	s.LoadBalancer = cmp.Or(s.LoadBalancer, s.Service)
	s.DesiredCount = cmp.Or(s.DesiredCount, new(int32(1)))
	s.Port = cmp.Or(s.Port, 8080)
	s.Protocol = cmp.Or(s.Protocol, "HTTP")
	s.DeploymentConfig = cmp.Or(s.DeploymentConfig, "CodeDeployDefault.ECSAllAtOnce")
	if len(s.Containers) == 0 {
		s.Containers = []Container{{Name: "app"}}
	}
	if s.Worker {
		s.Strategy = cmp.Or(s.Strategy, "ROLLING")
	}
	if s.native() {
		s.Weighted, s.Rule = true, s.Rule || !s.Network
	}
	if s.ProtocolVersion == "HTTP2" || s.ProtocolVersion == "GRPC" {
		s.HTTPS = true
	}
	if s.Share != nil {
		s.Host = cmp.Or(s.Host, s.LoadBalancer+".example.com")
	}
	return s
}

// check catches what AWS would not, because the blueprint would drop it before asking.
func (s Spec) check() error {
	switch {
	case s.TerminationWait%time.Minute != 0:
		return fmt.Errorf("the termination wait must be whole minutes, not %s", s.TerminationWait)
	case s.Worker && (s.native() || s.Network || s.Rule || s.HTTPS || s.TestListener || s.Share != nil):
		return errors.New("a worker has no load balancer, and takes only the ROLLING strategy")
	case s.Hook != nil && !s.native():
		return errNeedsNative
	case s.CircuitBreaker && s.Strategy == "":
		return errors.New("the circuit breaker needs a Strategy")
	case s.Share != nil && s.TestListener && s.Share.TestListenerARN == "":
		return errors.New("the shared load balancer has no test listener")
	case s.Network && (s.Rule || s.HTTPS || s.Share != nil):
		return errors.New("a Network Load Balancer takes none of Rule, HTTPS and Share")
	case s.UDP && (!s.Network || s.HealthCheck.Port == 0):
		return errors.New("UDP needs Network, and a HealthCheck.Port to check by TCP")
	case s.SecondPort != 0 && (s.Strategy == "" || s.Worker || s.Share != nil):
		return errors.New("a second port needs a Strategy, and a load balancer of the service's own")
	case s.Host != "" && s.Share == nil && !s.Rule:
		return errors.New("a host needs a rule to match it: set Rule or Share")
	}
	return nil
}
