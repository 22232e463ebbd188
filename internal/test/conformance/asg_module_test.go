//go:build conformance

package conformance

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/ec2"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"
	"github.com/google/go-cmp/cmp"

	"github.com/cutover/cutover/internal/install"
	"github.com/cutover/cutover/internal/sim/fakeaws"
	simec2 "github.com/cutover/cutover/internal/sim/fakeaws/ec2"
	"github.com/cutover/cutover/internal/sim/fakeaws/fixtures"
	"github.com/cutover/cutover/internal/sim/sandbox"
	"github.com/cutover/cutover/internal/test/harness"
)

type groupOutputs struct {
	Version  string `json:"launch_template_version"`
	Template string `json:"template_image_id"`
	Live     string `json:"live_image_id"`
	Status   string
	Hook     launchHook `json:"lifecycle_hook"`
}

type launchHook struct {
	Name       string
	Transition string `json:"lifecycle_transition"`
	Default    string `json:"default_result"`
	Heartbeat  int    `json:"heartbeat_timeout"`
}

func TestTheGroupModuleExplainsBadInputAndOutputsWhatIsLive(t *testing.T) {
	t.Parallel()
	h := harness.New(t, fakeaws.Options{})
	h.ExpectErrors()
	h.Service(fixtures.Spec{})
	live, err := h.RegisterAMI(simec2.AMI{Name: "base", Program: sandbox.Shop("v1")})
	h.Must(err)
	const later, parameter = "ami-0bb22cc33dd44ee55", "resolve:ssm:/web/ami"
	yaml := "name: shop-prod\n" + harness.Settings + "  new: {asg: {name: new}, ami: {name: new-*}}\n"
	for name, c := range map[string]struct{ version, latestImage string }{
		"pinned": {"1", later}, "follows": {"$Latest", live}, "ssm": {"$Latest", parameter},
	} {
		g, err := fixtures.CreateGroup(t.Context(), h.User, fixtures.GroupSpec{Name: name, AMI: live, Version: c.version, NoLoadBalancer: true, Desired: new(int32(0))})
		h.Must(err)
		_, err = ec2.NewFromConfig(h.User).CreateLaunchTemplateVersion(t.Context(), &ec2.CreateLaunchTemplateVersionInput{
			LaunchTemplateId: &g.LaunchTemplateID, SourceVersion: new("1"), LaunchTemplateData: &ec2types.RequestLaunchTemplateData{ImageId: &c.latestImage},
		})
		h.Must(err)
		yaml += fmt.Sprintf("  %s: {asg: {name: %[1]s}, ami: {name: %[1]s-*}}\n", name)
	}
	h.Install(yaml)

	w := newWorkspace(h, tofu, "testdata/caller")
	w.keepProviderRunning()
	good := inputs{"name": `"shop-prod"`, "initial_image_id": fmt.Sprintf("%q", firstAMI), "initial_version": "7"}
	call := func(name, service string, changed inputs) string {
		changed["service"] = fmt.Sprintf("%q", service)
		return strings.Replace(good.call(name, changed), "../../terraform", "../../terraform/asg", 1)
	}
	w.write("calls.tf", call("new", "new", inputs{})+call("pinned", "pinned", inputs{"guard": "false"})+call("follows", "follows", inputs{})+call("ssm", "ssm", inputs{})+
		`output "all" { value = { new = module.new, pinned = module.pinned, follows = module.follows, ssm = module.ssm } }`+"\n")
	w.must("init")
	w.applies(0, 0, 0)
	var got map[string]groupOutputs
	h.Must(json.Unmarshal([]byte(w.must("output", "-json", "all")), &got))

	hook := launchHook{install.LaunchHook(h.Config.Name), "autoscaling:EC2_INSTANCE_LAUNCHING", "CONTINUE", int(install.HeartbeatTimeout / time.Second)}
	want := map[string]groupOutputs{
		"new":     {"7", firstAMI, firstAMI, "absent", hook},
		"pinned":  {"1", later, live, "steady", hook},
		"follows": {"2", live, live, "steady", hook},
		"ssm":     {"7", firstAMI, firstAMI, "steady", hook},
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("the outputs (-want +got):\n%s", diff)
	}

	w.write("calls.tf", call("new", "new", inputs{"initial_version": `"$Latest"`})+
		call("ssm", "ssm", inputs{"initial_image_id": fmt.Sprintf("%q", parameter)}))
	w.expect(1, plan(), "initial_version must be a number", "initial_image_id must be an AMI's id")

	w.write("calls.tf", call("new", "api", inputs{}))
	w.expect(1, plan(), "service api is not an Auto Scaling group")
}
