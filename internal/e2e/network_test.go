package e2e

import (
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/ecs"
	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/cutover/cutover/internal/release"
	"github.com/cutover/cutover/internal/rig"
	"github.com/cutover/cutover/internal/sim"
	"github.com/cutover/cutover/internal/sim/blueprint"
	"github.com/cutover/cutover/internal/trigger"
)

func TestAServiceWithNoSecurityGroupMovesToOtherSubnetsAndIsRolledBackToNone(t *testing.T) {
	for name, start := range map[string]func(*rig.Rig) *rig.Service{
		"CodeDeploy": func(r *rig.Rig) *rig.Service { return install(r, blueprint.Spec{NoSecurityGroup: true}, rig.Settings) },
		"rolling": func(r *rig.Rig) *rig.Service {
			spec := rolling
			spec.NoSecurityGroup = true
			return install(r, spec, rig.Controlled)
		},
		"ECS's blue-green": func(r *rig.Rig) *rig.Service {
			return installNative(r, blueprint.Spec{Strategy: "BLUE_GREEN", NoSecurityGroup: true}, rig.Controlled)
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := rig.New(t, sim.Options{})
			api := start(r)
			settlesIn := func(want release.Network) {
				t.Helper()
				r.Settle()
				r.Sweep()
				r.Settle()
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
