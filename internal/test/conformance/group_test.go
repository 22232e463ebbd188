//go:build conformance

package conformance

import (
	"encoding/base64"
	"fmt"
	"net/http"
	"strings"

	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	"github.com/aws/aws-sdk-go-v2/service/autoscaling/types"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/cutover/cutover/internal/sim/fakeaws/cloud"
	simec2 "github.com/cutover/cutover/internal/sim/fakeaws/ec2"
	"github.com/cutover/cutover/internal/sim/sandbox"
	"github.com/cutover/cutover/shared/record"
)

// group is a service that is an Auto Scaling group. Its digests map holds AMI ids.
type group struct {
	*service
	api *autoscaling.Client
}

// group returns the named Auto Scaling group, starts its users' traffic and checks that they get v1.
func (s *stack) group(name string) *group {
	s.T.Helper()
	g := &group{s.services[name], autoscaling.NewFromConfig(s.User)}
	g.digests["v1"] = firstAMI
	g.startUsers()
	g.Serves(g.users, "v1")
	return g
}

func (g *group) buildAMI(version string) {
	g.T.Helper()
	g.registerAMI(version, sandbox.Shop(version))
}

// buildFaultyAMI registers an AMI that passes the load balancer's health check and fails the examples' check.
func (g *group) buildFaultyAMI() {
	g.T.Helper()
	g.registerAMI("faulty", cloud.Program{Handler: http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintln(w, "faulty") })})
}

func (g *group) registerAMI(version string, program cloud.Program) {
	g.T.Helper()
	id, err := g.RegisterAMI(simec2.AMI{Name: g.name + "-" + version, Program: program})
	g.Must(err)
	g.digests[version] = id
}

func (g *group) startsRefresh(version string) {
	g.T.Helper()
	g.buildAMI(version)
	g.awaitStatus(record.Deploying)
}

func (g *group) describe() types.AutoScalingGroup {
	g.T.Helper()
	out, err := g.api.DescribeAutoScalingGroups(g.T.Context(), &autoscaling.DescribeAutoScalingGroupsInput{AutoScalingGroupNames: []string{g.name}})
	g.Must(err)
	return out.AutoScalingGroups[0]
}

func (g *group) version(number string) ec2types.LaunchTemplateVersion {
	g.T.Helper()
	out, err := ec2.NewFromConfig(g.User).DescribeLaunchTemplateVersions(g.T.Context(), &ec2.DescribeLaunchTemplateVersionsInput{
		LaunchTemplateName: &g.name, Versions: []string{number},
	})
	g.Must(err)
	return out.LaunchTemplateVersions[0]
}

// assertRuns lets every waiting release deploy. It ends the test unless the group, every instance and the record then
// have the version's AMI and the log level, and no request was lost.
func (g *group) assertRuns(version, logLevel string) {
	g.T.Helper()
	g.settle()
	g.Sweep()
	g.settle()
	g.until("the old instances have drained", func() bool { now := g.describe(); return len(now.Instances) == int(*now.DesiredCapacity) })

	now := g.describe()
	number := *now.LaunchTemplate.Version
	if got := g.Record(g.name); got.Status != record.Steady || got.ImageID != g.digests[version] || got.LaunchTemplateVersion != number {
		g.T.Fatalf("the record is %+v, want %s, %s, steady on version %s", got, version, g.digests[version], number)
	}
	for _, instance := range now.Instances {
		if instance.LaunchTemplate == nil || *instance.LaunchTemplate.Version != number {
			g.T.Fatalf("%s is not of version %s", *instance.InstanceId, number)
		}
	}
	script, err := base64.StdEncoding.DecodeString(*g.version(number).LaunchTemplateData.UserData)
	g.Must(err)
	if !strings.Contains(string(script), "LOG_LEVEL="+logLevel) {
		g.T.Fatalf("version %s has the user data %q, want LOG_LEVEL=%s", number, script, logLevel)
	}
	g.Serves(g.users, version)
	g.AssertUsersUnaffected(g.users, "faulty")
}
