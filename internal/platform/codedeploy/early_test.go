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

// moment is an account that changes once it has been observed: what is asked for later gets later answers.
type moment struct {
	// tasksMade is when the live tasks were, in Unix seconds. They run revision 2, in the group a.
	tasksMade int
	// routedTo, newest and deployed are the answers that change.
	routedTo, deployed string
	newest             int

	mu    sync.Mutex
	calls int
}

func (m *moment) Do(r *http.Request) (*http.Response, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.calls++
	data, err := io.ReadAll(r.Body)
	reply := m.reply(r.Header.Get("X-Amz-Target") + string(data))
	return &http.Response{StatusCode: http.StatusOK, Header: http.Header{}, ContentLength: int64(len(reply)), Body: io.NopCloser(strings.NewReader(reply))}, err
}

func (m *moment) reply(request string) string {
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
			"taskDefinition": "task-definition/api:2", "loadBalancers": [{"containerName": "app", "targetGroupArn": "`+groupARN+`"}]}]}]}`, m.tasksMade, "a")
	case asks("api:1"):
		return revision(1)
	case asks("api:2"):
		return revision(2)
	case asks("DescribeTaskDefinition"):
		return revision(m.newest)
	case asks("createTimeRange") && m.deployed != "":
		return `{"deployments": ["` + m.deployed + `"]}`
	case asks("BatchGetDeployments"):
		return `{"deploymentsInfo": [{"deploymentId": "` + m.deployed + `", "status": "Succeeded"}]}`
	case asks("DescribeRules"):
		return fmt.Sprintf(`<r><DescribeRulesResult><Rules><member><IsDefault>true</IsDefault><Actions><member><Type>forward</Type>
			<TargetGroupArn>`+groupARN+`</TargetGroupArn></member></Actions></member></Rules></DescribeRulesResult></r>`, m.routedTo)
	case asks("DescribeTargetGroups"):
		member := `<member><TargetGroupName>%[1]s</TargetGroupName><TargetGroupArn>` + strings.Replace(groupARN, "%s", "%[1]s", 1) + `</TargetGroupArn></member>`
		return `<r><DescribeTargetGroupsResult><TargetGroups>` + fmt.Sprintf(member, "a") + fmt.Sprintf(member, "b") + `</TargetGroups></DescribeTargetGroupsResult></r>`
	}
	return "{}"
}

// answers is what a start learns, and the calls that took beyond those of Observe.
type answers struct {
	live, newest, history, calls int
	misrouted                    bool
}

func TestAnEarlyReadingIsBelievedOnlyWhereTheServiceBearsItOut(t *testing.T) {
	const pushed = 1000
	for name, c := range map[string]struct {
		early    *moment
		lastLive string
		since    int64
		want     answers
	}{
		"nothing has changed":                {early: &moment{tasksMade: 1, routedTo: "a", newest: 2}, want: answers{live: 2, newest: 2}},
		"a deployment ended during the look": {early: &moment{tasksMade: pushed + 1, routedTo: "b", newest: 1}, lastLive: "1", want: answers{live: 2, newest: 2, history: 1, calls: 5}},
		"history is wanted from earlier":     {early: &moment{tasksMade: 1, routedTo: "a", newest: 2}, since: pushed - 1, want: answers{live: 2, newest: 2, history: 1, calls: 2}},
	} {
		t.Run(name, func(t *testing.T) {
			m, ctx := c.early, t.Context()
			service := release.Service{HasNetwork: true, Service: config.Service{
				ECS: config.ECS{Cluster: "shop", Service: "api", Family: "api"}, CodeDeploy: &config.CodeDeploy{Application: "shop", DeploymentGroup: "prod"},
			}}
			readAhead := &reconcile.Prefetch{Revision: "task-definition/api:" + cmp.Or(c.lastLive, "2"), HistorySince: time.Unix(pushed, 0)}
			target, err := platformOn(m).Observe(ctx, service, reconcile.ObserveOptions{Prefetch: readAhead})
			if err != nil {
				t.Fatal(err)
			}
			m.routedTo, m.newest, m.deployed, m.calls = "a", 2, "d-LATE", 0

			family, familyErr := target.Family(ctx, 1)
			history, historyErr := target.History(ctx, time.Unix(cmp.Or(c.since, pushed), 0))
			preflight, groundErr := target.Preflight(ctx)
			got := answers{target.Live().Revision.Number, family.Latest, len(history), m.calls, preflight.Blocker != nil}
			if err := cmp.Or(familyErr, historyErr, groundErr); err != nil || got != c.want {
				t.Errorf("got %+v (%v), want %+v", got, err, c.want)
			}
		})
	}
}
