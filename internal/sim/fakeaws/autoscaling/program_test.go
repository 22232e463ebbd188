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

func (f *fixture) visit(listenerARN string) string {
	url, err := f.sim.ListenerURL(listenerARN)
	f.must(err)
	body, err := ecstest.Fetch(&http.Transport{}, url)
	f.must(err)
	return body
}

func TestAGroupServesASecondPortAndReportsItsGracePeriod(t *testing.T) {
	f := newFixture(t, cloud.Facts{}, fixtures.GroupSpec{SecondPort: 8081, GracePeriod: 5 * time.Minute})
	g := f.describe()
	ecstest.Equal(t, "target groups", g.TargetGroupARNs, []string{f.group.TargetGroup.ARN, f.group.SecondTargetGroup.ARN})
	ecstest.Equal(t, "grace period", *g.HealthCheckGracePeriod, 300)
	ecstest.Equal(t, "answer", f.visit(f.group.SecondListenerARN), "v1")
}

func TestEachInstanceStartsItsOwnHandlerOnTheLivePorts(t *testing.T) {
	f := newFixture(t, cloud.Facts{}, fixtures.GroupSpec{Desired: new(int32(0))})
	starts := 0
	ami, err := f.sim.RegisterAMI(simec2.AMI{Name: "counted", Program: cloud.Program{ClosedPorts: []int{8081}, Start: func() http.Handler {
		starts++
		return ecstest.Says(fmt.Sprint(starts)).Handler
	}}})
	f.must(err)
	g, err := fixtures.CreateGroup(t.Context(), f.sim.AWSConfig("user"), fixtures.GroupSpec{
		Name: "jobs", AMI: ami, Desired: new(int32(2)), SecondPort: 8081, GracePeriod: time.Hour,
	})
	f.must(err)
	f.sim.Advance(6 * time.Minute)
	ecstest.Equal(t, "answers", []string{f.visit(g.ListenerARN), f.visit(g.ListenerARN), f.visit(g.SecondListenerARN)}, []string{"1", "2", "502 Bad Gateway"})
	ecstest.Equal(t, "starts", starts, 2)
}
