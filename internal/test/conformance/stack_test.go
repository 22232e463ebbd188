//go:build conformance

package conformance

import (
	"context"
	"encoding/json"
	"fmt"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ecs"
	elb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"

	"github.com/cutover/cutover/internal/sim/fakeaws/cloud"
	simec2 "github.com/cutover/cutover/internal/sim/fakeaws/ec2"
	"github.com/cutover/cutover/internal/sim/sandbox"
)

// example is what a test must know of a folder under examples/.
type example struct {
	name      string
	variables []string
	tlsPorts  []int
	// hosts gives the host name of each service that needs one.
	hosts map[string]string
	// cluster, if set, needs a container instance.
	cluster string
	// byECS is set where the ECS controller deploys, which chooses the first tasks' group itself.
	byECS bool
	// ami, if set, names the AMI that an Auto Scaling group starts on.
	ami string
}

const firstAMI = "ami-0aa11bb22cc33dd44"

var (
	// Only root may listen on the example's own ports.
	fargate   = example{name: "fargate", variables: []string{"container_port = 8443", "health_check_port = 8080"}, tlsPorts: []int{8443}}
	ec2Bridge = example{name: "ec2-bridge", ami: "ecs-optimized", cluster: "reports"}
	sharedALB = example{name: "shared-alb", hosts: map[string]string{"api": "api.example.com", "web": "www.example.com"}}
	rolling   = example{name: "rolling", byECS: true}
	native    = example{name: "native-blue-green", byECS: true}
	asg       = example{name: "asg", ami: "web-v1"}
	asgSingle = example{name: "asg-single", ami: "web-v1"}

	likely = cloud.Facts{}
)

// stack is an example in an account of its own, with cutover installed. The clock stands still while
// the tool runs.
type stack struct {
	*workspace
	example  example
	vpc      string
	services map[string]*service
}

// newStack applies nothing yet.
func newStack(t *testing.T, tool tool, e example, facts cloud.Facts) *stack {
	t.Helper()
	r := newRigWithMoto(t, facts)
	s := &stack{workspace: newWorkspace(r, tool, filepath.Join(root, "examples", e.name)), example: e, services: map[string]*service{}}
	s.keepProviderRunning()
	variables := append(s.network(), e.variables...)
	if e.ami != "" {
		_, err := s.RegisterAMI(simec2.AMI{ID: firstAMI, Name: e.ami, Program: sandbox.Shop("v1")})
		s.Must(err)
		variables = append(variables, fmt.Sprintf("ami_id = %q", firstAMI))
	}
	s.write("terraform.tfvars", strings.Join(variables, "\n")+"\n")
	// A failing check is retried in real time.
	s.write("cutover.yaml", regexp.MustCompile(`(?m)^( +)checks:`).ReplaceAllString(s.read("cutover.yaml"), "${1}check_timeout: 10s\n$0"))
	// The broken versions answer 200, to get past the load balancer, so the check must read the body.
	s.write("cutover.yaml", regexp.MustCompile(`(?m)^( +)status: 200\n( +body_contains: .*\n)?`).ReplaceAllString(s.read("cutover.yaml"), "${1}status: 200\n${1}body_contains: ok\n"))
	s.Install(s.read("cutover.yaml"))
	s.Sweep()
	return s
}

// network makes what the examples take as given, and returns it as variables.
func (s *stack) network() []string {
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
	return []string{
		fmt.Sprintf("vpc_id = %q", s.vpc),
		fmt.Sprintf("public_subnet_ids = %s", subnets),
		fmt.Sprintf("private_subnet_ids = %s", subnets),
		fmt.Sprintf("hook_security_group_id = %q", s.securityGroup("hook")),
		fmt.Sprintf("certificate_arn = %q", s.Cloud.ARN("acm", "certificate/0aa11bb2-2cc3-4dd4-8ee5-5ff66aa77bb8")),
	}
}

func (s *stack) securityGroup(name string) string {
	s.T.Helper()
	group, err := ec2.NewFromConfig(s.User).CreateSecurityGroup(s.T.Context(), &ec2.CreateSecurityGroupInput{VpcId: &s.vpc, GroupName: &name, Description: &name})
	s.Must(err)
	return *group.GroupId
}

// create is the first apply, which must be enough.
func (s *stack) create() {
	s.T.Helper()
	s.must("init")
	s.must("validate")
	if s.example.ami == "" {
		s.expect(0, apply(), "0 changed, 0 destroyed.")
	} else {
		// The provider waits for the group's instances, which boot only as the clock moves.
		s.check(s.applyAround("DescribeScalingActivities", s.Sweep), 0, "0 changed, 0 destroyed.")
	}
	if s.example.cluster != "" {
		s.joinHost()
	}
	s.Sweep()
	for name, settings := range s.Config.Services {
		s.services[name] = s.newService(name)
		if !s.example.byECS && settings.ASG == nil {
			s.services[name].isOn("a")
		}
	}
}

// open pushes v1 of every service, and lets the users in.
func (s *stack) open() {
	s.T.Helper()
	for _, service := range s.services {
		service.push("v1")
	}
	s.settle()
	for _, service := range s.services {
		service.admitUsers()
		service.isLive("v1", "b")
	}
}

// joinHost does what the ECS agent would on the Auto Scaling group's instance.
func (s *stack) joinHost() {
	s.T.Helper()
	groups, err := autoscaling.NewFromConfig(s.User).DescribeAutoScalingGroups(s.T.Context(), &autoscaling.DescribeAutoScalingGroupsInput{})
	s.Must(err)
	_, err = ecs.NewFromConfig(s.User).RegisterContainerInstance(s.T.Context(), &ecs.RegisterContainerInstanceInput{
		Cluster: &s.example.cluster, InstanceIdentityDocument: new(fmt.Sprintf(`{"instanceId": %q}`, *groups.AutoScalingGroups[0].Instances[0].InstanceId)),
	})
	s.Must(err)
}

// listener is the ARN of the production listener.
func (s *stack) listener() string {
	s.T.Helper()
	client := elb.NewFromConfig(s.User)
	balancers, err := client.DescribeLoadBalancers(s.T.Context(), &elb.DescribeLoadBalancersInput{})
	s.Must(err)
	listeners, err := client.DescribeListeners(s.T.Context(), &elb.DescribeListenersInput{LoadBalancerArn: balancers.LoadBalancers[0].LoadBalancerArn})
	s.Must(err)
	for _, listener := range listeners.Listeners {
		if *listener.Port == 443 {
			return *listener.ListenerArn
		}
	}
	s.T.Fatal("nothing listens on port 443")
	return ""
}

// serveUsers lets a request of every service through, so that no virtual second passes unwatched.
func (s *stack) serveUsers() {
	for _, service := range s.services {
		if service.users != nil {
			service.probe()
		}
	}
}

func (s *stack) settle() {
	s.T.Helper()
	s.Must(s.Sandbox.AdvanceUntilIdle(s.T.Context(), s.serveUsers))
}

func (s *stack) until(what string, done func() bool) {
	s.T.Helper()
	if err := s.AdvanceUntil(30*time.Minute, func() bool { s.serveUsers(); return done() }); err != nil {
		s.T.Fatalf("waiting until %s: %v", what, err)
	}
}

func (s *stack) destroy(args ...string) {
	s.T.Helper()
	s.whileTimeFlows(func() { s.must(append([]string{"destroy", "-auto-approve"}, args...)...) })
}

// whileTimeFlows is for an apply that deletes a service, since the provider waits for its tasks to drain.
func (s *stack) whileTimeFlows(apply func()) {
	s.T.Helper()
	for _, service := range s.services {
		service.dismissUsers()
	}
	ctx, cancel := context.WithCancel(s.T.Context())
	stopped := make(chan struct{})
	go func() { s.Run(ctx, 20); close(stopped) }()
	defer func() { cancel(); <-stopped }()
	apply()
}
