//go:build conformance

package conformance

import (
	"context"
	"encoding/json"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ecs"
	elb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	elbtypes "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2/types"

	"github.com/cutover/cutover/internal/sim/fakeaws/cloud"
	simec2 "github.com/cutover/cutover/internal/sim/fakeaws/ec2"
	"github.com/cutover/cutover/internal/sim/sandbox"
)

// example is what a test must know about a folder under examples/.
type example struct {
	name      string
	variables []string
	tlsPorts  []int
	// hosts gives the host name of each service that needs one.
	hosts map[string]string
	// cluster, if set, names an ECS cluster that needs a container instance.
	cluster string
	// byECS is set where the ECS controller deploys. ECS then chooses the target group of the first tasks itself.
	byECS bool
	// ami, if set, names the AMI that an Auto Scaling group starts on.
	ami string
}

const firstAMI = "ami-0aa11bb22cc33dd44"

var (
	// The variables replace the Fargate example's ports, on which only root may listen.
	fargate   = example{name: "fargate", variables: []string{"container_port = 8443", "health_check_port = 8080"}, tlsPorts: []int{8443}}
	ec2Bridge = example{name: "ec2-bridge", ami: "ecs-optimized", cluster: "reports"}
	sharedALB = example{name: "shared-alb", hosts: map[string]string{"api": "api.example.com", "web": "www.example.com"}}
	rolling   = example{name: "rolling", byECS: true}
	native    = example{name: "native-blue-green", byECS: true}
	asg       = example{name: "asg", ami: "web-v1"}
	asgSingle = example{name: "asg-single", ami: "web-v1"}

	likelyFacts = cloud.Facts{}
)

// stack is an example in its own simulated account, with cutover installed. The simulator's clock stands still while
// Terraform or OpenTofu runs.
type stack struct {
	*workspace
	example  example
	vpc      string
	services map[string]*service
}

// newStack copies the example and installs cutover. It doesn't apply the Terraform: create does that.
func newStack(t *testing.T, tool tool, e example, facts cloud.Facts) *stack {
	t.Helper()
	h := newHarnessWithMoto(t, facts)
	s := &stack{workspace: newWorkspace(h, tool, filepath.Join(root, "examples", e.name)), example: e, services: map[string]*service{}}
	s.keepProviderRunning()
	variables := append(s.network().variables(), e.variables...)
	if e.ami != "" {
		_, err := s.RegisterAMI(simec2.AMI{ID: firstAMI, Name: e.ami, Program: sandbox.Shop("v1")})
		s.Must(err)
		variables = append(variables, fmt.Sprintf("ami_id = %q", firstAMI))
	}
	s.write("terraform.tfvars", strings.Join(variables, "\n")+"\n")
	// A failing check is retried in real time, so the timeout is shortened.
	s.write("cutover.yaml", regexp.MustCompile(`(?m)^( +)checks:`).ReplaceAllString(s.read("cutover.yaml"), "${1}check_timeout: 10s\n$0"))
	// The broken versions answer 200 to pass the load balancer's health check, so the check must read the body.
	s.write("cutover.yaml", regexp.MustCompile(`(?m)^( +)status: 200\n( +body_contains: .*\n)?`).ReplaceAllString(s.read("cutover.yaml"), "${1}status: 200\n${1}body_contains: ok\n"))
	s.Install(s.read("cutover.yaml"))
	s.Sweep()
	return s
}

// network is what the examples expect to exist. Its subnets are a JSON list.
type network struct{ vpc, subnets, securityGroup, certificate string }

// network creates a VPC, with subnets and a security group.
func (s *stack) network() network {
	s.T.Helper()
	client := ec2.NewFromConfig(s.User)
	vpc, err := client.CreateVpc(s.T.Context(), &ec2.CreateVpcInput{CidrBlock: new("10.0.0.0/16")})
	s.Must(err)
	s.vpc = *vpc.Vpc.VpcId
	var ids []string
	for i, zone := range []string{"a", "b"} {
		subnet, err := client.CreateSubnet(s.T.Context(), &ec2.CreateSubnetInput{
			VpcId: &s.vpc, CidrBlock: new(fmt.Sprintf("10.0.%d.0/24", i)), AvailabilityZone: new(s.Cloud.Region + zone),
		})
		s.Must(err)
		ids = append(ids, *subnet.Subnet.SubnetId)
	}
	subnets, err := json.Marshal(ids)
	s.Must(err)
	return network{s.vpc, string(subnets), s.securityGroup("hook"), s.Cloud.ARN("acm", "certificate/0aa11bb2-2cc3-4dd4-8ee5-5ff66aa77bb8")}
}

func (n network) variables() []string {
	return []string{
		fmt.Sprintf("vpc_id = %q", n.vpc),
		"public_subnet_ids = " + n.subnets,
		"private_subnet_ids = " + n.subnets,
		fmt.Sprintf("hook_security_group_id = %q", n.securityGroup),
		fmt.Sprintf("certificate_arn = %q", n.certificate),
	}
}

func (s *stack) securityGroup(name string) string {
	s.T.Helper()
	group, err := ec2.NewFromConfig(s.User).CreateSecurityGroup(s.T.Context(), &ec2.CreateSecurityGroupInput{VpcId: &s.vpc, GroupName: &name, Description: &name})
	s.Must(err)
	return *group.GroupId
}

// create runs the first apply, which must create everything without a second apply.
func (s *stack) create() {
	s.T.Helper()
	s.must("init")
	s.must("validate")
	if s.example.ami == "" {
		s.expect(0, apply(), "0 changed, 0 destroyed.")
	} else {
		// The provider waits for the group's instances, which boot only while the simulator's clock advances.
		s.check(s.applyAround("DescribeScalingActivities", s.Sweep), 0, "0 changed, 0 destroyed.")
	}
	if s.example.cluster != "" {
		s.joinHost()
	}
	s.Sweep()
	for name, settings := range s.Config.Services {
		s.services[name] = s.newService(name)
		if !s.example.byECS && settings.ASG == nil {
			s.services[name].assertOn("a")
		}
	}
}

// shipFirstVersion pushes v1 of every service, and starts the users' traffic once it is live.
func (s *stack) shipFirstVersion() {
	s.T.Helper()
	for _, service := range s.services {
		service.push("v1")
	}
	s.settle()
	for _, service := range s.services {
		service.startUsers()
		service.assertLive("v1", "b")
	}
}

// joinHost registers the Auto Scaling group's instance with the cluster, as the ECS agent would.
func (s *stack) joinHost() {
	s.T.Helper()
	groups, err := autoscaling.NewFromConfig(s.User).DescribeAutoScalingGroups(s.T.Context(), &autoscaling.DescribeAutoScalingGroupsInput{})
	s.Must(err)
	_, err = ecs.NewFromConfig(s.User).RegisterContainerInstance(s.T.Context(), &ecs.RegisterContainerInstanceInput{
		Cluster: &s.example.cluster, InstanceIdentityDocument: new(fmt.Sprintf(`{"instanceId": %q}`, *groups.AutoScalingGroups[0].Instances[0].InstanceId)),
	})
	s.Must(err)
}

// listener returns the ARN of the production listener, on the load balancer that has the service's name or else on the
// first.
func (s *service) listener() string {
	s.T.Helper()
	client := elb.NewFromConfig(s.User)
	balancers, err := client.DescribeLoadBalancers(s.T.Context(), &elb.DescribeLoadBalancersInput{})
	s.Must(err)
	own := max(0, slices.IndexFunc(balancers.LoadBalancers, func(b elbtypes.LoadBalancer) bool { return *b.LoadBalancerName == s.name }))
	listeners, err := client.DescribeListeners(s.T.Context(), &elb.DescribeListenersInput{LoadBalancerArn: balancers.LoadBalancers[own].LoadBalancerArn})
	s.Must(err)
	for _, listener := range listeners.Listeners {
		if *listener.Port == 443 {
			return *listener.ListenerArn
		}
	}
	s.T.Fatal("nothing listens on port 443")
	return ""
}

// requestAll sends one request to every service that has users. It is called as the clock advances, so that an outage
// of one virtual second is noticed.
func (s *stack) requestAll() {
	for _, service := range s.services {
		if service.users != nil {
			service.assertRequestSucceeds()
		}
	}
}

func (s *stack) settle() {
	s.T.Helper()
	s.Must(s.Sandbox.AdvanceUntilIdle(s.T.Context(), s.requestAll))
}

func (s *stack) until(what string, done func() bool) {
	s.T.Helper()
	if err := s.AdvanceUntil(30*time.Minute, func() bool { s.requestAll(); return done() }); err != nil {
		s.T.Fatalf("waiting until %s: %v", what, err)
	}
}

func (s *stack) destroy(args ...string) {
	s.T.Helper()
	s.whileClockRuns(func() { s.must(append([]string{"destroy", "-auto-approve"}, args...)...) })
}

// whileClockRuns keeps the simulator's clock running during an apply that deletes a service, because the provider waits
// for its tasks to drain.
func (s *stack) whileClockRuns(apply func()) {
	s.T.Helper()
	for _, service := range s.services {
		service.stopUsers()
	}
	ctx, cancel := context.WithCancel(s.T.Context())
	stopped := make(chan struct{})
	go func() { s.Run(ctx, 20); close(stopped) }()
	defer func() { cancel(); <-stopped }()
	apply()
}
