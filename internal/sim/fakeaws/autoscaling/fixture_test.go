package autoscaling_test

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	"github.com/aws/aws-sdk-go-v2/service/autoscaling/types"
	"github.com/aws/aws-sdk-go-v2/service/ec2"

	"github.com/cutover/cutover/internal/sim/fakeaws"
	"github.com/cutover/cutover/internal/sim/fakeaws/cloud"
	simec2 "github.com/cutover/cutover/internal/sim/fakeaws/ec2"
	"github.com/cutover/cutover/internal/sim/fakeaws/ecs/ecstest"
	"github.com/cutover/cutover/internal/sim/fakeaws/fixtures"
	"github.com/cutover/cutover/internal/sim/fakeaws/traffic"
)

// fixture is the Auto Scaling group "web", in a steady state on an AMI that answers "v1".
type fixture struct {
	*testing.T
	sim   *fakeaws.Sim
	api   *autoscaling.Client
	ec2   *ec2.Client
	group *fixtures.Group
	name  *string
	users *traffic.Users
}

func newFixture(t *testing.T, facts cloud.Facts, spec fixtures.GroupSpec) *fixture {
	account, err := fakeaws.Start(fakeaws.Options{Facts: facts})
	ecstest.Check(t, err)
	t.Cleanup(account.Close)
	cfg := account.AWSConfig("user")
	f := &fixture{T: t, sim: account, api: autoscaling.NewFromConfig(cfg), ec2: ec2.NewFromConfig(cfg), name: new("web")}
	spec.AMI = f.ami("v1", http.StatusOK)
	f.group, err = fixtures.CreateGroup(t.Context(), cfg, spec)
	f.must(err)
	account.Advance(6 * time.Minute)
	return f
}

func underBothFacts(t *testing.T, test func(*testing.T, cloud.Facts)) {
	t.Run("likely", func(t *testing.T) { test(t, cloud.Facts{}) })
	t.Run("unlikely", func(t *testing.T) { test(t, cloud.UnlikelyFacts) })
}

func (f *fixture) must(err error) {
	f.Helper()
	ecstest.Check(f.T, err)
}

func (f *fixture) ami(name string, status int) string {
	id, err := f.sim.RegisterAMI(simec2.AMI{Name: name, Program: cloud.Program{Handler: http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(status)
		_, _ = fmt.Fprint(w, name)
	})}})
	f.must(err)
	return id
}

// version creates a launch template version whose instances answer with the name and the HTTP status.
func (f *fixture) version(name string, status int) *types.DesiredConfiguration {
	f.group.AMI = f.ami(name, status)
	number, err := f.group.CreateTemplateVersion(f.Context(), name)
	f.must(err)
	return &types.DesiredConfiguration{LaunchTemplate: &types.LaunchTemplateSpecification{LaunchTemplateName: f.name, Version: new(fmt.Sprint(number))}}
}

func launchFirst() *types.RefreshPreferences {
	return &types.RefreshPreferences{MinHealthyPercentage: new(int32(100)), MaxHealthyPercentage: new(int32(110)), AutoRollback: new(true)}
}

func (f *fixture) startRefresh(desired *types.DesiredConfiguration, preferences *types.RefreshPreferences) error {
	_, err := f.api.StartInstanceRefresh(f.Context(), &autoscaling.StartInstanceRefreshInput{AutoScalingGroupName: f.name, DesiredConfiguration: desired, Preferences: preferences})
	return err
}

func (f *fixture) rollBack() error {
	_, err := f.api.RollbackInstanceRefresh(f.Context(), &autoscaling.RollbackInstanceRefreshInput{AutoScalingGroupName: f.name})
	return err
}

func (f *fixture) cancel() error {
	_, err := f.api.CancelInstanceRefresh(f.Context(), &autoscaling.CancelInstanceRefreshInput{AutoScalingGroupName: f.name})
	return err
}

func (f *fixture) scale(desired int32) {
	_, err := f.api.SetDesiredCapacity(f.Context(), &autoscaling.SetDesiredCapacityInput{AutoScalingGroupName: f.name, DesiredCapacity: &desired})
	f.must(err)
}

func (f *fixture) startUsers() {
	url, err := f.sim.ListenerURL(f.group.ListenerARN)
	f.must(err)
	f.users, err = traffic.Start(url, traffic.Options{Rate: 2000})
	f.must(err)
	f.Cleanup(func() { f.users.Stop() })
}

// advanceUntil advances the clock until done returns true. If users have been started, they send requests at every
// second.
func (f *fixture) advanceUntil(done func() bool) {
	f.Helper()
	f.must(f.sim.AdvanceUntil(3*time.Hour, func() bool {
		if f.users != nil {
			f.users.Await(2)
		}
		return done()
	}))
}

func (f *fixture) finish(want types.InstanceRefreshStatus) types.InstanceRefresh {
	f.Helper()
	f.advanceUntil(func() bool { return !f.sim.Deploying() })
	r := f.refresh()
	ecstest.Equal(f.T, "status", r.Status, want)
	return r
}

func (f *fixture) refresh() types.InstanceRefresh {
	out, err := f.api.DescribeInstanceRefreshes(f.Context(), &autoscaling.DescribeInstanceRefreshesInput{AutoScalingGroupName: f.name})
	f.must(err)
	return out.InstanceRefreshes[0]
}

func (f *fixture) describe() types.AutoScalingGroup {
	out, err := f.api.DescribeAutoScalingGroups(f.Context(), &autoscaling.DescribeAutoScalingGroupsInput{AutoScalingGroupNames: []string{*f.name}})
	f.must(err)
	return out.AutoScalingGroups[0]
}

// instances summarizes each instance's launch template version and lifecycle state, oldest first.
func (f *fixture) instances() string {
	var all []string
	for _, i := range f.describe().Instances {
		all = append(all, *i.LaunchTemplate.Version+" "+string(i.LifecycleState))
	}
	return strings.Join(all, ", ")
}

func (f *fixture) awaitInstances(want string) {
	f.Helper()
	f.advanceUntil(func() bool { return f.instances() == want })
}

func (f *fixture) events(prefix string) (found []cloud.Event) {
	return slices.DeleteFunc(f.sim.Events(), func(e cloud.Event) bool { return !strings.HasPrefix(e.DetailType, prefix) })
}

func (f *fixture) assertRefreshEvents(want ...string) {
	f.Helper()
	const prefix = "EC2 Auto Scaling Instance Refresh "
	var got []string
	for _, e := range f.events(prefix) {
		got = append(got, strings.TrimPrefix(e.DetailType, prefix))
	}
	ecstest.Equal(f.T, "events", got, want)
}
