package autoscaling_test

import (
	"fmt"
	"net/http"
	"testing"
	"time"

	"github.com/cutover/cutover/internal/sim/fakeaws/cloud"
	simec2 "github.com/cutover/cutover/internal/sim/fakeaws/ec2"
	"github.com/cutover/cutover/internal/sim/fakeaws/ecs/ecstest"
	"github.com/cutover/cutover/internal/sim/fakeaws/fixtures"
)

func (s *scene) visit(listenerARN string) string {
	url, err := s.sim.ListenerURL(listenerARN)
	s.must(err)
	body, err := ecstest.Fetch(&http.Transport{}, url)
	s.must(err)
	return body
}

func TestAGroupServesASecondPortAndTellsItsGracePeriod(t *testing.T) {
	s := newScene(t, cloud.Facts{}, fixtures.GroupSpec{SecondPort: 8081, GracePeriod: 5 * time.Minute})
	g := s.describe()
	ecstest.Equal(t, "target groups", g.TargetGroupARNs, []string{s.group.TargetGroup.ARN, s.group.SecondTargetGroup.ARN})
	ecstest.Equal(t, "grace period", *g.HealthCheckGracePeriod, 300)
	ecstest.Equal(t, "answer", s.visit(s.group.SecondListenerARN), "v1")
}

func TestEachInstanceStartsItsOwnHandlerOnTheLivePorts(t *testing.T) {
	s := newScene(t, cloud.Facts{}, fixtures.GroupSpec{Desired: new(int32(0))})
	starts := 0
	ami, err := s.sim.RegisterAMI(simec2.AMI{Name: "counted", Program: cloud.Program{DeadPorts: []int{8081}, Start: func() http.Handler {
		starts++
		return ecstest.Says(fmt.Sprint(starts)).Handler
	}}})
	s.must(err)
	g, err := fixtures.CreateGroup(t.Context(), s.sim.AWSConfig("user"), fixtures.GroupSpec{
		Name: "jobs", AMI: ami, Desired: new(int32(2)), SecondPort: 8081, GracePeriod: time.Hour,
	})
	s.must(err)
	s.sim.Advance(6 * time.Minute)
	ecstest.Equal(t, "answers", []string{s.visit(g.ListenerARN), s.visit(g.ListenerARN), s.visit(g.SecondListenerARN)}, []string{"1", "2", "502 Bad Gateway"})
	ecstest.Equal(t, "starts", starts, 2)
}
