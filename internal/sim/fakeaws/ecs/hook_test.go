package ecs_test

import (
	"context"
	"testing"
	"time"

	"github.com/cutover/cutover/internal/sim/fakeaws/cloud"
	"github.com/cutover/cutover/internal/sim/fakeaws/ecs/ecstest"
	"github.com/cutover/cutover/internal/sim/fakeaws/fixtures"
	"github.com/cutover/cutover/internal/sim/fakeaws/lambda"
)

func TestTimePassesWhileAHookSleeps(t *testing.T) {
	f := newFixture(t, cloud.Facts{}, fixtures.Spec{Strategy: "BLUE_GREEN", Hook: &fixtures.Hook{FunctionARN: hookARN, Stages: []string{"POST_SCALE_UP"}}})
	ecstest.Check(t, f.RegisterFunction(lambda.Function{Name: "hook", Handler: func(ctx context.Context, _ []byte) ([]byte, error) {
		return []byte(`{"hookStatus":"SUCCEEDED"}`), lambda.Sleep(ctx, 5*time.Minute)
	}}))
	f.deploy(ecstest.Says("v2"))
	f.advanceTo("POST_SCALE_UP")
	f.Advance(4 * time.Minute)
	ecstest.Equal(t, "stage", f.currentDeployment().LifecycleStage, "POST_SCALE_UP")
	f.finish()
	ecstest.Equal(t, "answer", f.visit(f.ListenerARN), "v2")
}
