package e2e

import (
	"fmt"
	"sync"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/dynamodb"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb/types"

	"github.com/cutover/cutover/internal/sim/fakeaws"
	"github.com/cutover/cutover/internal/sim/fakeaws/fixtures"
	"github.com/cutover/cutover/internal/sim/fakeaws/gateway"
	"github.com/cutover/cutover/internal/sim/fakeaws/wire"
	"github.com/cutover/cutover/internal/test/harness"
)

// installServices creates services behind one load balancer, all on the repository shop/api, and installs cutover for
// them.
func installServices(h *harness.Harness, size int) (*harness.Repository, []string) {
	first := h.Service(fixtures.Spec{})
	names, settings := []string{"api"}, harness.Settings
	for i := 1; i < size; i++ {
		name := fmt.Sprint("api-", i)
		_, err := fixtures.Create(h.T.Context(), h.User, fixtures.Spec{Service: name, Image: first.Images["v1"], Share: first.Infrastructure})
		h.Must(err)
		names = append(names, name)
		settings += fmt.Sprintf("  %[1]s: {ecs: {cluster: shop}, roles: [%[1]s-task, %[1]s-exec], codedeploy: {application: shop, deployment_group: %[1]s}, images: [{repository: shop/api, tag: latest}]}\n", name)
	}
	h.Advance(time.Minute)
	h.Install(settings)
	h.Sweep()
	return first.Repository, names
}

func TestFortyServicesPushedAtOnceAllDeployOnceAndThenSweepCheaply(t *testing.T) {
	t.Parallel()
	const size = 40
	h := harness.New(t, fakeaws.Options{})
	repository, names := installServices(h, size)
	// ECS allows a burst of 20 RegisterTaskDefinition calls and then one a second, so some calls will be throttled.
	h.ExpectErrors()
	var mu sync.Mutex
	pushed, registered := h.Now(), 0
	h.Intercept(func(call *wire.Call) gateway.Fault {
		mu.Lock()
		defer mu.Unlock()
		if call.Operation == "RegisterTaskDefinition" {
			if registered >= 20+int(h.Now().Sub(pushed).Seconds()) {
				return gateway.Fault{Refuse: wire.Errorf("ThrottlingException", "Rate exceeded")}
			}
			registered++
		}
		return gateway.Fault{}
	})
	repository.Push("v2")
	h.Advance(2 * time.Minute)
	h.AdvanceUntilIdle()
	for _, name := range names {
		if got := h.Record(name).Images["app"]; got != repository.Images["v2"] {
			t.Errorf("%s runs %s", name, got)
		}
	}
	if got := h.CountCalls("CreateDeployment"); got != size {
		t.Errorf("CreateDeployment was called %d times", got)
	}

	h.Sweep()
	calls, written := len(h.Calls()), countWrites(h)
	h.Advance(time.Minute)
	if calls, written = len(h.Calls())-calls, countWrites(h)-written; calls > 4*size || written > 0 {
		t.Errorf("an idle sweep of %d services made %d calls and %d writes", size, calls, written)
	}
}

func TestTheSweepWritesADeletedRecordAgain(t *testing.T) {
	h, api := installed(t, fixtures.Spec{}, harness.Settings)
	_, err := dynamodb.NewFromConfig(h.User).DeleteItem(t.Context(), &dynamodb.DeleteItemInput{TableName: &h.Config.Name, Key: map[string]types.AttributeValue{
		"service": &types.AttributeValueMemberS{Value: "api"}, "entry": &types.AttributeValueMemberS{Value: "active"},
	}})
	h.Must(err)
	h.Sweep()
	api.IsLive("v1", api.A)
}
