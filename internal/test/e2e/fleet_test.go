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

// fleetOf builds services behind one load balancer, all on the repository shop/api, and installs cutover.
func fleetOf(r *harness.Harness, size int) (*harness.Repository, []string) {
	first := r.Service(fixtures.Spec{})
	names, settings := []string{"api"}, harness.Settings
	for i := 1; i < size; i++ {
		name := fmt.Sprint("api-", i)
		_, err := fixtures.Create(r.T.Context(), r.User, fixtures.Spec{Service: name, Image: first.Images["v1"], Share: first.Infrastructure})
		r.Must(err)
		names = append(names, name)
		settings += fmt.Sprintf("  %[1]s: {ecs: {cluster: shop}, roles: [%[1]s-task, %[1]s-exec], codedeploy: {application: shop, deployment_group: %[1]s}, images: [{repository: shop/api, tag: latest}]}\n", name)
	}
	r.Advance(time.Minute)
	r.Install(settings)
	r.Sweep()
	return first.Repository, names
}

func TestFortyServicesPushedAtOnceAllDeployOnceAndThenRestCheaply(t *testing.T) {
	t.Parallel()
	const size = 40
	r := harness.New(t, fakeaws.Options{})
	repository, names := fleetOf(r, size)
	// ECS registers 20 at once, and then one a second.
	r.ExpectErrors()
	var mu sync.Mutex
	pushed, registered := r.Now(), 0
	r.Intercept(func(call *wire.Call) gateway.Fault {
		mu.Lock()
		defer mu.Unlock()
		if call.Operation == "RegisterTaskDefinition" {
			if registered >= 20+int(r.Now().Sub(pushed).Seconds()) {
				return gateway.Fault{Refuse: wire.Errorf("ThrottlingException", "Rate exceeded")}
			}
			registered++
		}
		return gateway.Fault{}
	})
	repository.Push("v2")
	r.Advance(2 * time.Minute)
	r.AdvanceUntilIdle()
	for _, name := range names {
		if got := r.Record(name).Images["app"]; got != repository.Images["v2"] {
			t.Errorf("%s runs %s", name, got)
		}
	}
	if got := r.CountCalls("CreateDeployment"); got != size {
		t.Errorf("CreateDeployment was called %d times", got)
	}

	r.Sweep()
	calls, written := len(r.Calls()), writes(r)
	r.Advance(time.Minute)
	if calls, written = len(r.Calls())-calls, writes(r)-written; calls > 4*size || written > 0 {
		t.Errorf("an idle sweep of %d services made %d calls and %d writes", size, calls, written)
	}
}

func TestTheSweepWritesADeletedRecordAgain(t *testing.T) {
	r, api := installed(t, fixtures.Spec{}, harness.Settings)
	_, err := dynamodb.NewFromConfig(r.User).DeleteItem(t.Context(), &dynamodb.DeleteItemInput{TableName: &r.Config.Name, Key: map[string]types.AttributeValue{
		"service": &types.AttributeValueMemberS{Value: "api"}, "entry": &types.AttributeValueMemberS{Value: "active"},
	}})
	r.Must(err)
	r.Sweep()
	api.IsLive("v1", api.A)
}
