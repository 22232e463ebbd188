package e2e

import (
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/ecs"
	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/cutover/cutover/internal/controller/trigger"
	"github.com/cutover/cutover/internal/domain/release"
	"github.com/cutover/cutover/internal/sim/fakeaws"
	"github.com/cutover/cutover/internal/sim/fakeaws/fixtures"
	"github.com/cutover/cutover/internal/test/harness"
)

func TestAServiceWithNoSecurityGroupMovesToOtherSubnetsAndIsRolledBackToNone(t *testing.T) {
	for name, start := range map[string]func(*harness.Harness) *harness.Service{
		"CodeDeploy": func(h *harness.Harness) *harness.Service {
			return install(h, fixtures.Spec{NoSecurityGroup: true}, harness.Settings)
		},
		"rolling": func(h *harness.Harness) *harness.Service {
			spec := rollingSpec
			spec.NoSecurityGroup = true
			return install(h, spec, harness.ECSControllerSettings)
		},
		"ECS's blue-green": func(h *harness.Harness) *harness.Service {
			return installWithECSHook(h, fixtures.Spec{Strategy: "BLUE_GREEN", NoSecurityGroup: true}, harness.ECSControllerSettings)
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			h := harness.New(t, fakeaws.Options{})
			api := start(h)
			settlesIn := func(want release.Network) {
				t.Helper()
				h.AdvanceUntilIdle()
				h.Sweep()
				h.AdvanceUntilIdle()
				out, err := ecs.NewFromConfig(h.User).DescribeServices(t.Context(), &ecs.DescribeServicesInput{Cluster: &api.Cluster, Services: []string{"api"}})
				h.Must(err)
				vpc := out.Services[0].NetworkConfiguration.AwsvpcConfiguration
				if diff := cmp.Diff(want, release.Network{Subnets: vpc.Subnets, SecurityGroups: vpc.SecurityGroups}, cmpopts.EquateEmpty()); diff != "" {
					t.Fatalf("the service's network (-want +got):\n%s", diff)
				}
			}
			subnets, groups := []string{"subnet-0123456789abcdef0"}, []string{"sg-0123456789abcdef0"}
			sendCommand(h, trigger.Command{Op: "deploy", Subnets: subnets}, true)
			settlesIn(release.Network{Subnets: subnets})
			api.Push("v2")
			settlesIn(release.Network{Subnets: subnets})
			sendCommand(h, trigger.Command{Op: "deploy", SecurityGroups: groups}, true)
			settlesIn(release.Network{Subnets: subnets, SecurityGroups: groups})
			sendCommand(h, trigger.Command{Op: "rollback"}, true)
			settlesIn(release.Network{Subnets: subnets})
		})
	}
}
