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
	s := newScene(t, cloud.Facts{}, fixtures.Spec{Strategy: "BLUE_GREEN", Hook: &fixtures.Hook{FunctionARN: hookARN, Stages: []string{"POST_SCALE_UP"}}})
	ecstest.Check(t, s.RegisterFunction(lambda.Function{Name: "hook", Handler: func(ctx context.Context, _ []byte) ([]byte, error) {
		return []byte(`{"hookStatus":"SUCCEEDED"}`), lambda.Sleep(ctx, 5*time.Minute)
	}}))
	s.release(ecstest.Says("v2"))
	s.reach("POST_SCALE_UP")
	s.Advance(4 * time.Minute)
	ecstest.Equal(t, "stage", s.current().LifecycleStage, "POST_SCALE_UP")
	s.finish()
	ecstest.Equal(t, "answer", s.visit(s.ListenerARN), "v2")
}
