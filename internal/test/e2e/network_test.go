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
		"CodeDeploy": func(r *harness.Harness) *harness.Service {
			return install(r, fixtures.Spec{NoSecurityGroup: true}, harness.Settings)
		},
		"rolling": func(r *harness.Harness) *harness.Service {
			spec := rolling
			spec.NoSecurityGroup = true
			return install(r, spec, harness.ECSControllerSettings)
		},
		"ECS's blue-green": func(r *harness.Harness) *harness.Service {
			return installNative(r, fixtures.Spec{Strategy: "BLUE_GREEN", NoSecurityGroup: true}, harness.ECSControllerSettings)
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := harness.New(t, fakeaws.Options{})
			api := start(r)
			settlesIn := func(want release.Network) {
				t.Helper()
				r.AdvanceUntilIdle()
				r.Sweep()
				r.AdvanceUntilIdle()
				out, err := ecs.NewFromConfig(r.User).DescribeServices(t.Context(), &ecs.DescribeServicesInput{Cluster: &api.Cluster, Services: []string{"api"}})
				r.Must(err)
				vpc := out.Services[0].NetworkConfiguration.AwsvpcConfiguration
				if diff := cmp.Diff(want, release.Network{Subnets: vpc.Subnets, SecurityGroups: vpc.SecurityGroups}, cmpopts.EquateEmpty()); diff != "" {
					t.Fatalf("the service's network (-want +got):\n%s", diff)
				}
			}
			subnets, groups := []string{"subnet-0123456789abcdef0"}, []string{"sg-0123456789abcdef0"}
			order(r, trigger.Command{Op: "deploy", Subnets: subnets}, true)
			settlesIn(release.Network{Subnets: subnets})
			api.Push("v2")
			settlesIn(release.Network{Subnets: subnets})
			order(r, trigger.Command{Op: "deploy", SecurityGroups: groups}, true)
			settlesIn(release.Network{Subnets: subnets, SecurityGroups: groups})
			order(r, trigger.Command{Op: "rollback"}, true)
			settlesIn(release.Network{Subnets: subnets})
		})
	}
}
