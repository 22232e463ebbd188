package ecs_test

import (
	"testing"

	elb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"

	"github.com/cutover/cutover/internal/sim/fakeaws/cloud"
	"github.com/cutover/cutover/internal/sim/fakeaws/ecs/ecstest"
	"github.com/cutover/cutover/internal/sim/fakeaws/fixtures"
)

func TestAUDPPortIsBoundAndRegistered(t *testing.T) {
	// The same container port is mapped for TCP too, so only the protocol tells the two bindings apart.
	f := newFixture(t, cloud.Facts{}, fixtures.Spec{
		Strategy: "ROLLING", NLB: true, Internal: true, UDP: true, Bridge: true, Port: 5353, HealthCheck: fixtures.HealthCheck{Port: 5353},
	})
	f.deploy(ecstest.Says("v2"))
	f.finish()
	ecstest.Equal(t, "status", f.currentDeployment().Status, "SUCCESSFUL")

	client := elb.NewFromConfig(f.AWSConfig("user"))
	targets, err := client.DescribeTargetHealth(t.Context(), &elb.DescribeTargetHealthInput{TargetGroupArn: &f.A.ARN})
	ecstest.Check(t, err)
	port := *targets.TargetHealthDescriptions[0].Target.Port
	binding := f.describeTask(f.Tasks(f.Cluster, f.Service)[0]).Containers[0].NetworkBindings[0]
	ecstest.Equal(t, "binding", []any{string(binding.Protocol), *binding.HostPort, port > 32767}, []any{"udp", port, true})

	listeners, err := client.DescribeListeners(t.Context(), &elb.DescribeListenersInput{ListenerArns: []string{f.ListenerARN}})
	ecstest.Check(t, err)
	ecstest.Equal(t, "listener", listeners.Listeners[0].Protocol, "UDP")
	balancers, err := client.DescribeLoadBalancers(t.Context(), nil)
	ecstest.Check(t, err)
	ecstest.Equal(t, "scheme", balancers.LoadBalancers[0].Scheme, "internal")
}

func TestASecondPortMovesWithTheFirst(t *testing.T) {
	for _, strategy := range []string{"ROLLING", "BLUE_GREEN"} {
		f := newFixture(t, cloud.Facts{}, fixtures.Spec{Strategy: strategy, SecondPort: 8081, TestListener: true})
		f.deploy(ecstest.Says("v2"))
		f.finish()
		ecstest.Equal(t, "answers", f.visit(f.ListenerARN)+f.visit(f.Second.ListenerARN)+f.visit(f.Second.TestListenerARN), "v2v2v2")
		ecstest.Equal(t, "names", f.Second.A.Name+" "+f.Second.B.Name, "api-c api-d")

		second, err := f.Second.LiveTargetGroup(t.Context())
		ecstest.Check(t, err)
		var resolved []string
		for _, balancer := range f.revision(f.currentDeployment().TargetServiceRevision.Arn).ResolvedConfiguration.LoadBalancers {
			resolved = append(resolved, *balancer.TargetGroupArn)
		}
		ecstest.Equal(t, "resolved", resolved, []string{f.liveGroup(), second.ARN})
	}
}
