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
type scene struct {
	*testing.T
	sim   *fakeaws.Sim
	api   *autoscaling.Client
	ec2   *ec2.Client
	group *fixtures.Group
	name  *string
	users *traffic.Users
}

func newScene(t *testing.T, facts cloud.Facts, spec fixtures.GroupSpec) *scene {
	account, err := fakeaws.Start(fakeaws.Options{Facts: facts})
	ecstest.Check(t, err)
	t.Cleanup(account.Close)
	cfg := account.AWSConfig("user")
	s := &scene{T: t, sim: account, api: autoscaling.NewFromConfig(cfg), ec2: ec2.NewFromConfig(cfg), name: new("web")}
	spec.AMI = s.ami("v1", http.StatusOK)
	s.group, err = fixtures.CreateGroup(t.Context(), cfg, spec)
	s.must(err)
	account.Advance(6 * time.Minute)
	return s
}

func eitherWay(t *testing.T, test func(*testing.T, cloud.Facts)) {
	t.Run("likely", func(t *testing.T) { test(t, cloud.Facts{}) })
	t.Run("contrary", func(t *testing.T) { test(t, cloud.UnlikelyFacts) })
}

func (s *scene) must(err error) {
	s.Helper()
	ecstest.Check(s.T, err)
}

func (s *scene) ami(name string, status int) string {
	id, err := s.sim.RegisterAMI(simec2.AMI{Name: name, Program: cloud.Program{Handler: http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(status)
		_, _ = fmt.Fprint(w, name)
	})}})
	s.must(err)
	return id
}

// version creates a launch template version whose instances answer with the name and the HTTP status.
func (s *scene) version(name string, status int) *types.DesiredConfiguration {
	s.group.AMI = s.ami(name, status)
	number, err := s.group.Edit(s.Context(), name)
	s.must(err)
	return &types.DesiredConfiguration{LaunchTemplate: &types.LaunchTemplateSpecification{LaunchTemplateName: s.name, Version: new(fmt.Sprint(number))}}
}

func launchFirst() *types.RefreshPreferences {
	return &types.RefreshPreferences{MinHealthyPercentage: new(int32(100)), MaxHealthyPercentage: new(int32(110)), AutoRollback: new(true)}
}

func (s *scene) start(desired *types.DesiredConfiguration, preferences *types.RefreshPreferences) error {
	_, err := s.api.StartInstanceRefresh(s.Context(), &autoscaling.StartInstanceRefreshInput{AutoScalingGroupName: s.name, DesiredConfiguration: desired, Preferences: preferences})
	return err
}

func (s *scene) rollBack() error {
	_, err := s.api.RollbackInstanceRefresh(s.Context(), &autoscaling.RollbackInstanceRefreshInput{AutoScalingGroupName: s.name})
	return err
}

func (s *scene) cancel() error {
	_, err := s.api.CancelInstanceRefresh(s.Context(), &autoscaling.CancelInstanceRefreshInput{AutoScalingGroupName: s.name})
	return err
}

func (s *scene) scale(desired int32) {
	_, err := s.api.SetDesiredCapacity(s.Context(), &autoscaling.SetDesiredCapacityInput{AutoScalingGroupName: s.name, DesiredCapacity: &desired})
	s.must(err)
}

func (s *scene) admitUsers() {
	url, err := s.sim.ListenerURL(s.group.ListenerARN)
	s.must(err)
	s.users, err = traffic.Start(url, traffic.Options{Rate: 2000})
	s.must(err)
	s.Cleanup(func() { s.users.Stop() })
}

// advanceUntil advances the clock until done returns true. If users have been started, they send requests at every
// second.
func (s *scene) until(done func() bool) {
	s.Helper()
	s.must(s.sim.AdvanceUntil(3*time.Hour, func() bool {
		if s.users != nil {
			s.users.Await(2)
		}
		return done()
	}))
}

func (s *scene) finish(want types.InstanceRefreshStatus) types.InstanceRefresh {
	s.Helper()
	s.until(func() bool { return !s.sim.Deploying() })
	r := s.refresh()
	ecstest.Equal(s.T, "status", r.Status, want)
	return r
}

func (s *scene) refresh() types.InstanceRefresh {
	out, err := s.api.DescribeInstanceRefreshes(s.Context(), &autoscaling.DescribeInstanceRefreshesInput{AutoScalingGroupName: s.name})
	s.must(err)
	return out.InstanceRefreshes[0]
}

func (s *scene) describe() types.AutoScalingGroup {
	out, err := s.api.DescribeAutoScalingGroups(s.Context(), &autoscaling.DescribeAutoScalingGroupsInput{AutoScalingGroupNames: []string{*s.name}})
	s.must(err)
	return out.AutoScalingGroups[0]
}

// instances summarizes each instance's launch template version and lifecycle state, oldest first.
func (s *scene) fleet() string {
	var all []string
	for _, i := range s.describe().Instances {
		all = append(all, *i.LaunchTemplate.Version+" "+string(i.LifecycleState))
	}
	return strings.Join(all, ", ")
}

func (s *scene) becomes(fleet string) {
	s.Helper()
	s.until(func() bool { return s.fleet() == fleet })
}

func (s *scene) events(prefix string) (found []cloud.Event) {
	return slices.DeleteFunc(s.sim.Events(), func(e cloud.Event) bool { return !strings.HasPrefix(e.DetailType, prefix) })
}

func (s *scene) refreshEvents(want ...string) {
	s.Helper()
	const prefix = "EC2 Auto Scaling Instance Refresh "
	var got []string
	for _, e := range s.events(prefix) {
		got = append(got, strings.TrimPrefix(e.DetailType, prefix))
	}
	ecstest.Equal(s.T, "events", got, want)
}
