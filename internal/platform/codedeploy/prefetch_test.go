package codedeploy

import (
	"cmp"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/cutover/cutover/internal/config"
	"github.com/cutover/cutover/internal/controller/reconcile"
	"github.com/cutover/cutover/internal/domain/release"
)

const groupARN = "arn:aws:elasticloadbalancing:eu-west-1:111122223333:targetgroup/%s/1"

// changingAccount is an HTTP client for an account that changes after Observe, so that later calls get different replies.
type changingAccount struct {
	// tasksCreated is when the live task set was created, in Unix seconds. It runs revision 2, in target group a.
	tasksCreated int
	// routedTo, deployed and newest are the replies that change.
	routedTo, deployed string
	newest             int

	mu    sync.Mutex
	calls int
}

func (a *changingAccount) Do(r *http.Request) (*http.Response, error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.calls++
	data, err := io.ReadAll(r.Body)
	reply := a.reply(r.Header.Get("X-Amz-Target") + string(data))
	return &http.Response{StatusCode: http.StatusOK, Header: http.Header{}, ContentLength: int64(len(reply)), Body: io.NopCloser(strings.NewReader(reply))}, err
}

func (a *changingAccount) reply(request string) string {
	asks := func(part string) bool { return strings.Contains(request, part) }
	revision := func(n int) string {
		return fmt.Sprintf(`{"taskDefinition": {"taskDefinitionArn": "task-definition/api:%d", "family": "api", "revision": %[1]d}}`, n)
	}
	switch {
	case asks("GetDeploymentGroup"):
		return `{"deploymentGroupInfo": {"computePlatform": "ECS", "ecsServices": [{"clusterName": "shop", "serviceName": "api"}], "loadBalancerInfo":
			{"targetGroupPairInfoList": [{"targetGroups": [{"name": "a"}, {"name": "b"}], "prodTrafficRoute": {"listenerArns": ["listener"]}}]}}}`
	case asks("DescribeServices"):
		return fmt.Sprintf(`{"services": [{"status": "ACTIVE", "deploymentController": {"type": "CODE_DEPLOY"}, "taskSets": [{"status": "PRIMARY", "createdAt": %d,
			"taskDefinition": "task-definition/api:2", "loadBalancers": [{"containerName": "app", "targetGroupArn": "`+groupARN+`"}]}]}]}`, a.tasksCreated, "a")
	case asks("api:1"):
		return revision(1)
	case asks("api:2"):
		return revision(2)
	case asks("DescribeTaskDefinition"):
		return revision(a.newest)
	case asks("createTimeRange") && a.deployed != "":
		return `{"deployments": ["` + a.deployed + `"]}`
	case asks("BatchGetDeployments"):
		return `{"deploymentsInfo": [{"deploymentId": "` + a.deployed + `", "status": "Succeeded"}]}`
	case asks("DescribeRules"):
		return fmt.Sprintf(`<r><DescribeRulesResult><Rules><member><IsDefault>true</IsDefault><Actions><member><Type>forward</Type>
			<TargetGroupArn>`+groupARN+`</TargetGroupArn></member></Actions></member></Rules></DescribeRulesResult></r>`, a.routedTo)
	case asks("DescribeTargetGroups"):
		member := `<member><TargetGroupName>%[1]s</TargetGroupName><TargetGroupArn>` + strings.Replace(groupARN, "%s", "%[1]s", 1) + `</TargetGroupArn></member>`
		return `<r><DescribeTargetGroupsResult><TargetGroups>` + fmt.Sprintf(member, "a") + fmt.Sprintf(member, "b") + `</TargetGroups></DescribeTargetGroupsResult></r>`
	}
	return "{}"
}

// answers is what a start reads, and how many calls that took after Observe.
type answers struct {
	live, newest, history, calls int
	misrouted                    bool
}

func TestAPrefetchedValueIsUsedOnlyIfTheServiceAgreesWithIt(t *testing.T) {
	const pushed = 1000
	for name, c := range map[string]struct {
		account  *changingAccount
		lastLive string
		since    int64
		want     answers
	}{
		"nothing has changed":                     {account: &changingAccount{tasksCreated: 1, routedTo: "a", newest: 2}, want: answers{live: 2, newest: 2}},
		"a deployment ended during the reconcile": {account: &changingAccount{tasksCreated: pushed + 1, routedTo: "b", newest: 1}, lastLive: "1", want: answers{live: 2, newest: 2, history: 1, calls: 5}},
		"history is wanted from earlier":          {account: &changingAccount{tasksCreated: 1, routedTo: "a", newest: 2}, since: pushed - 1, want: answers{live: 2, newest: 2, history: 1, calls: 2}},
	} {
		t.Run(name, func(t *testing.T) {
			a, ctx := c.account, t.Context()
			service := release.Service{HasNetwork: true, Service: config.Service{
				ECS: config.ECS{Cluster: "shop", Service: "api", Family: "api"}, CodeDeploy: &config.CodeDeploy{Application: "shop", DeploymentGroup: "prod"},
			}}
			prefetch := &reconcile.Prefetch{Revision: "task-definition/api:" + cmp.Or(c.lastLive, "2"), HistorySince: time.Unix(pushed, 0)}
			observed, err := platformOn(a).Observe(ctx, service, reconcile.ObserveOptions{Prefetch: prefetch})
			if err != nil {
				t.Fatal(err)
			}
			a.routedTo, a.newest, a.deployed, a.calls = "a", 2, "d-LATE", 0

			family, familyErr := observed.Family(ctx, 1)
			history, historyErr := observed.History(ctx, time.Unix(cmp.Or(c.since, pushed), 0))
			preflight, preflightErr := observed.Preflight(ctx)
			got := answers{observed.Live().Revision.Number, family.Latest, len(history), a.calls, preflight.Blocker != nil}
			if err := cmp.Or(familyErr, historyErr, preflightErr); err != nil || got != c.want {
				t.Errorf("got %+v (%v), want %+v", got, err, c.want)
			}
		})
	}
}
