package blueprint_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/service/codedeploy"
	codedeploytypes "github.com/aws/aws-sdk-go-v2/service/codedeploy/types"
	"github.com/aws/aws-sdk-go-v2/service/ecs"
	"github.com/aws/aws-sdk-go-v2/service/ecs/types"
	"github.com/google/go-cmp/cmp"

	"github.com/cutover/cutover/internal/sim/blueprint"
	"github.com/cutover/cutover/internal/sim/cloud"
	simcodedeploy "github.com/cutover/cutover/internal/sim/codedeploy"
	"github.com/cutover/cutover/internal/sim/ec2"
	simecs "github.com/cutover/cutover/internal/sim/ecs"
	"github.com/cutover/cutover/internal/sim/elb"
	"github.com/cutover/cutover/internal/sim/gateway"
	"github.com/cutover/cutover/internal/sim/sts"
	"github.com/cutover/cutover/internal/sim/traffic"
	"github.com/cutover/cutover/internal/sim/wire"
)

const (
	registry = "111122223333.dkr.ecr.us-east-1.amazonaws.com/"
	tlsPort  = 8443
)

// echoImages has every image, and each answers with its own reference.
type echoImages struct{}

func (echoImages) Pull(reference string) (cloud.Pulled, error) {
	return cloud.Pulled{Digest: "sha256:" + strings.Repeat("0", 64), Program: cloud.Program{
		TLSPorts: []int{tlsPort},
		Handler:  http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = fmt.Fprint(w, reference) }),
	}}, nil
}

type account struct {
	*testing.T
	cloud     *cloud.Cloud
	balancers *elb.Service
	cfg       aws.Config
}

func newAccount(t *testing.T) *account {
	c := cloud.New(time.Unix(1767323045, 0), 1, cloud.Facts{})
	balancers, hosts := elb.New(c), ec2.New(c)
	containers := simecs.New(c, balancers, hosts, echoImages{}, simecs.Loopback())
	t.Cleanup(balancers.Close)
	t.Cleanup(containers.Close)
	endpoint := gateway.New(c, map[string]wire.API{
		"elasticloadbalancing": balancers.API(), "ec2": hosts.API(), "ecs": containers.API(), "sts": sts.New(c).API(),
		"codedeploy": simcodedeploy.New(c, containers, balancers, nil).API(),
	}, gateway.Options{})
	return &account{T: t, cloud: c, balancers: balancers, cfg: aws.Config{
		Region: c.Region, Credentials: credentials.NewStaticCredentialsProvider("test", "test", ""),
		BaseEndpoint: new("http://127.0.0.1"), HTTPClient: &http.Client{Transport: endpoint},
	}}
}

func (a *account) must(err error) {
	a.Helper()
	if err != nil {
		a.Fatal(err)
	}
}

func (a *account) create(spec blueprint.Spec) *blueprint.Built {
	a.Helper()
	b, err := blueprint.Create(a.Context(), a.cfg, spec)
	a.must(err)
	a.cloud.Advance(5 * time.Minute)
	return b
}

func (a *account) users(listenerARN, host string) *traffic.Users {
	a.Helper()
	url, err := a.balancers.ListenerURL(listenerARN)
	a.must(err)
	users, err := traffic.Start(url, traffic.Options{Host: host, Rate: 2000})
	a.must(err)
	a.Cleanup(func() { users.Stop() })
	return users
}

func (a *account) serves(listenerARN, host, want string) {
	a.Helper()
	if got := a.users(listenerARN, host).Stop(); got.Saw(want) != got.Total || got.Total == 0 {
		a.Errorf("users saw %+v, want only %q", got, want)
	}
}

// deploy ships the tag under traffic and checks that it ends on group B with no request lost.
func (a *account) deploy(b *blueprint.Built, tag string) {
	a.Helper()
	client := ecs.NewFromConfig(a.cfg)
	old, err := client.DescribeTaskDefinition(a.Context(), &ecs.DescribeTaskDefinitionInput{TaskDefinition: &b.TaskDefinitionARN})
	a.must(err)
	d := old.TaskDefinition
	d.ContainerDefinitions[0].Image = new(registry + b.Repository + ":" + tag)
	next, err := client.RegisterTaskDefinition(a.Context(), &ecs.RegisterTaskDefinitionInput{
		Family: d.Family, ContainerDefinitions: d.ContainerDefinitions, Cpu: d.Cpu, Memory: d.Memory, NetworkMode: d.NetworkMode,
		RequiresCompatibilities: d.RequiresCompatibilities, TaskRoleArn: d.TaskRoleArn, ExecutionRoleArn: d.ExecutionRoleArn,
	})
	a.must(err)
	appSpec := fmt.Sprintf(`{"version": 0.0, "Resources": [{"TargetService": {"Type": "AWS::ECS::Service", "Properties": {
		"TaskDefinition": %q, "LoadBalancerInfo": {"ContainerName": %q, "ContainerPort": %d}}}}]}`,
		*next.TaskDefinition.TaskDefinitionArn, b.Containers[0].Name, b.Port)

	users := a.users(b.ListenerARN, b.Host)
	_, err = codedeploy.NewFromConfig(a.cfg).CreateDeployment(a.Context(), &codedeploy.CreateDeploymentInput{
		ApplicationName: &b.Application, DeploymentGroupName: &b.DeploymentGroup,
		Revision: &codedeploytypes.RevisionLocation{RevisionType: "AppSpecContent", AppSpecContent: &codedeploytypes.AppSpecContent{Content: &appSpec}},
	})
	a.must(err)
	for range 20 {
		users.Await(1)
		a.cloud.Advance(time.Minute)
	}
	if got := users.Stop(); got.Failed > 0 || got.Saw(b.Image) == 0 {
		a.Errorf("users saw %+v, want the old image and no failure", got)
	}
	a.serves(b.ListenerARN, b.Host, ":"+tag)
	if live, err := b.Live(a.Context()); err != nil || live != b.B {
		a.Errorf("%v is live (%v), want %v", live, err, b.B)
	}
}

func TestEveryShapeServesAndDeploys(t *testing.T) {
	for name, spec := range map[string]blueprint.Spec{
		"defaults": {},
		"HTTPS throughout": {
			HTTPS: true, Protocol: "HTTPS", Port: tlsPort, HealthCheck: blueprint.HealthCheck{Protocol: "HTTP", Port: 8081, Path: "/up", Matcher: "200-308"},
			Exec: true, RollbackOnFailure: true, TerminationWait: time.Minute,
		},
		"bridge": {Bridge: true, DesiredCount: aws.Int32(2)},
		"canary through rules": {
			Rule: true, Weighted: true, TestListener: true, DeploymentConfig: "CodeDeployDefault.ECSCanary10Percent5Minutes",
			CapacityProviders: []types.CapacityProviderStrategyItem{{CapacityProvider: new("FARGATE_SPOT"), Weight: 1}}, PlatformVersion: "1.4.0",
		},
	} {
		t.Run(name, func(t *testing.T) {
			a := newAccount(t)
			b := a.create(spec)
			a.serves(b.ListenerARN, "", registry+"api:latest")
			a.deploy(b, "v2")
			if spec.TestListener {
				a.serves(b.TestListenerARN, "", ":v2")
			}
			if spec.HTTPS {
				if got := a.users(b.RedirectListenerARN, "").Stop(); got.FirstFailure != "status 301 Moved Permanently" {
					t.Errorf("port 80 gave %+v, want a redirect", got)
				}
			}
		})
	}
}

func TestServicesShareAListener(t *testing.T) {
	a := newAccount(t)
	api := a.create(blueprint.Spec{Rule: true})
	web := a.create(blueprint.Spec{Service: "web", Share: api})
	docs := a.create(blueprint.Spec{Service: "docs", Share: api})
	a.deploy(web, "v2")
	a.serves(api.ListenerARN, "", "/api:latest")
	a.serves(api.ListenerARN, docs.Host, "/docs:latest")
}

func TestServiceComesLaterAndAgain(t *testing.T) {
	a := newAccount(t)
	b, err := blueprint.CreateLoadBalancer(t.Context(), a.cfg, blueprint.Spec{})
	a.must(err)
	a.serves(b.ListenerARN, "", "503")
	a.must(b.CreateService(t.Context()))
	a.cloud.Advance(5 * time.Minute)
	a.deploy(b, "v2")
	a.must(b.DeleteService(t.Context()))
	a.cloud.Advance(time.Hour)
	a.serves(b.ListenerARN, "", "503")
	a.must(b.CreateService(t.Context()))
	a.cloud.Advance(5 * time.Minute)
	a.serves(b.ListenerARN, "", "/api:latest")
}

func TestTaskDefinitionFollowsTheSpec(t *testing.T) {
	a := newAccount(t)
	b := a.create(blueprint.Spec{
		Containers:         []blueprint.Container{{Name: "web"}, {Name: "worker"}, {Name: "logs", Image: "fluent-bit:3"}},
		Tags:               map[string]string{"team": "shop"},
		EditTaskDefinition: func(in *ecs.RegisterTaskDefinitionInput) { in.Memory = new("1024") },
	})
	out, err := ecs.NewFromConfig(a.cfg).DescribeTaskDefinition(t.Context(), &ecs.DescribeTaskDefinitionInput{
		TaskDefinition: &b.TaskDefinitionARN, Include: []types.TaskDefinitionField{"TAGS"},
	})
	a.must(err)
	got := []string{*out.TaskDefinition.Memory, *out.TaskDefinition.TaskRoleArn, *out.Tags[0].Key + "=" + *out.Tags[0].Value}
	for _, c := range out.TaskDefinition.ContainerDefinitions {
		got = append(got, *c.Name+"="+*c.Image)
	}
	want := []string{"1024", "arn:aws:iam::111122223333:role/api-task", "team=shop", "web=" + b.Image, "worker=" + b.Image, "logs=fluent-bit:3"}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestRefusesASpecThatWouldMislead(t *testing.T) {
	a := newAccount(t)
	api := a.create(blueprint.Spec{})
	for want, spec := range map[string]blueprint.Spec{
		"whole minutes":                  {TerminationWait: time.Second},
		"has no test listener":           {Share: api, TestListener: true},
		"a host needs a rule":            {Host: "example.com"},
		"UDP needs Network":              {UDP: true},
		"a second port needs a Strategy": {SecondPort: 8081},
		"target group api-a is in use":   {Cluster: "other"},
		"DeploymentGroupAlreadyExists":   {Service: "web", DeploymentGroup: "api"},
	} {
		if _, err := blueprint.Create(t.Context(), a.cfg, spec); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
