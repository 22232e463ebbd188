package acceptance

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/service/ecs"

	"github.com/cutover/cutover/internal/sim/fakeaws"
	"github.com/cutover/cutover/internal/sim/fakeaws/cloud"
	"github.com/cutover/cutover/internal/sim/fakeaws/ecr"
	"github.com/cutover/cutover/internal/sim/fakeaws/fixtures"
)

type virtualClock struct{ *fakeaws.Sim }

func (c virtualClock) Sleep(ctx context.Context, d time.Duration) error {
	c.Advance(d)
	return ctx.Err()
}

func TestItTellsABreakerThatCountsExitsFromOneThatDoesNot(t *testing.T) {
	for counts, want := range map[bool]string{true: "it counted 3 of 3 stopped tasks, and the deployment was FAILED", false: "it counted 0 of 4 stopped tasks"} {
		must := func(err error) {
			t.Helper()
			if err != nil {
				t.Fatal(err)
			}
		}
		account, err := fakeaws.Start(fakeaws.Options{InMemory: true, Facts: cloud.Facts{BreakerCountsExits: counts}})
		must(err)
		t.Cleanup(account.Close)
		cfg := account.AWSConfig("user")
		r := &run{Trial: Trial{AWS: cfg, Clock: virtualClock{account}}, account: newAccount(cfg, "trial"), observed: observations{}}
		_, err = account.CreateRepository(repository)
		must(err)
		_, err = account.Push(ecr.Image{Repository: repository, Tags: []string{"latest"}, Program: cloud.Program{ExitAfter: 5 * time.Second, ExitCode: 3}})
		must(err)
		infra, err := fixtures.Create(t.Context(), cfg, fixtures.Spec{Worker: true, Repository: repository})
		must(err)
		must(r.deleteBreakerService(t.Context()))

		must(r.tryCircuitBreaker(t.Context(), infra.TaskDefinitionARN))
		if got := strings.Join(r.observed[breakerCounts], "; "); !strings.HasPrefix(got, want) {
			t.Errorf("saw %q, want %q", got, want)
		}
		must(r.deleteBreakerService(t.Context()))
		left, err := r.ecs.DescribeServices(t.Context(), &ecs.DescribeServicesInput{Cluster: new(cluster), Services: []string{breakerService}})
		if must(err); len(left.Services) > 0 && aws.ToString(left.Services[0].Status) == "ACTIVE" {
			t.Error("the service is left")
		}
	}
}

func TestItAsksIAMUnderEachNarrowGrant(t *testing.T) {
	// The server returns the session policy as the session token, so that each later call shows which policy it was
	// made under.
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		_, operation, _ := strings.Cut(req.Header.Get("X-Amz-Target"), ".")
		policy := req.Header.Get("X-Amz-Security-Token")
		under := func(part string) bool { return json.Valid([]byte(policy)) && strings.Contains(policy, part) }
		switch action := req.FormValue("Action"); {
		case action == "GetCallerIdentity":
			fmt.Fprint(w, `<R><GetCallerIdentityResult><Arn>arn:aws:iam::111122223333:user/ann</Arn></GetCallerIdentityResult></R>`)
		case action == "AssumeRole" && req.FormValue("RoleArn") == "arn:aws:iam::111122223333:role/trial-asker":
			fmt.Fprintf(w, `<R><AssumeRoleResult><Credentials><AccessKeyId>a</AccessKeyId><SecretAccessKey>b</SecretAccessKey>
				<SessionToken>%s</SessionToken></Credentials></AssumeRoleResult></R>`, req.FormValue("Policy"))
		case operation == "StopDeployment" && under("codedeploy:us-east-1:111122223333:deploymentgroup:shop/prod"):
			http.Error(w, `{"__type":"DeploymentAlreadyCompletedException"}`, http.StatusBadRequest)
		case operation == "DescribeServiceRevisions" && under(":service-*/shop/api/*"):
			http.Error(w, `{"__type":"AccessDeniedException","message":"no session policy allows it"}`, http.StatusBadRequest)
		case operation == "TransactWriteItems" && under(`["trial#a"]`) && under(`["trial#b"]`):
			fmt.Fprint(w, `{}`)
		case action == "CreateLaunchTemplate" && req.FormValue("LaunchTemplateData.InstanceMarketOptions.MarketType") == "spot":
			fmt.Fprint(w, `<CreateLaunchTemplateResponse><launchTemplate><launchTemplateId>lt-1</launchTemplateId></launchTemplate></CreateLaunchTemplateResponse>`)
		case action == "RunInstances" && req.FormValue("DryRun") == "true" && under(`"ec2:LaunchTemplate":"arn:aws:ec2:us-east-1:111122223333:launch-template/lt-1"`):
			http.Error(w, `<Response><Errors><Error><Code>UnauthorizedOperation</Code><Message>not on the Spot request</Message></Error></Errors></Response>`, http.StatusForbidden)
		case action == "DeleteLaunchTemplate" && req.FormValue("LaunchTemplateId") == "lt-1":
			fmt.Fprint(w, `<DeleteLaunchTemplateResponse></DeleteLaunchTemplateResponse>`)
		default:
			http.Error(w, `{"__type":"Unexpected"}`, http.StatusBadRequest)
		}
	}))
	defer server.Close()
	cfg := aws.Config{Region: "us-east-1", BaseEndpoint: &server.URL, Credentials: credentials.NewStaticCredentialsProvider("dummy", "dummy", "")}
	r := &run{Trial: Trial{AWS: cfg, Network: Network{PrivateSubnets: []string{"subnet-1"}}}, account: newAccount(cfg, "trial"), observed: observations{}}
	if err := r.tryIAMGrants(t.Context(), "d-AAAAAAAAA"); err != nil {
		t.Fatal(err)
	}
	for about, want := range map[assumption]string{
		stopScope:    "was not denied, and gave DeploymentAlreadyCompletedException",
		typeWildcard: "was denied: no session policy allows it",
		leadingKeys:  "was allowed",
		templateKey:  "was denied: not on the Spot request",
	} {
		if got := strings.Join(r.observed[about], "; "); !strings.HasSuffix(got, want) {
			t.Errorf("%s: saw %q, want %q", about, got, want)
		}
	}
}
