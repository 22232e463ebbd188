package dispatch_test

import (
	"context"
	"log/slog"
	"sync/atomic"
	"testing"

	"github.com/cutover/cutover/internal/config"
	"github.com/cutover/cutover/internal/controller/dispatch"
	"github.com/cutover/cutover/internal/controller/trigger"
)

func TestAnEventWithoutAClusterConcernsEveryServiceOfThatName(t *testing.T) {
	cfg := &config.Config{Services: map[string]config.Service{
		"prod":    {ECS: config.ECS{Cluster: "prod", Service: "api"}},
		"staging": {ECS: config.ECS{Cluster: "staging", Service: "api"}},
		"web":     {ECS: config.ECS{Cluster: "prod", Service: "web"}},
	}}
	for name, want := range map[trigger.ServiceName]int32{{Service: "api"}: 2, {Service: "web"}: 1, {Cluster: "prod", Service: "api"}: 1, {Cluster: "other", Service: "api"}: 0} {
		var calls atomic.Int32
		err := dispatch.Handle(t.Context(), slog.New(slog.DiscardHandler), cfg, trigger.ServiceChange{ServiceName: name}, func(context.Context, config.Service) error {
			calls.Add(1)
			return nil
		})
		if err != nil || calls.Load() != want {
			t.Errorf("%v: %d looks and the error %v, want %d", name, calls.Load(), err, want)
		}
	}
	if _, unknown := dispatch.ByECS(cfg, trigger.ServiceName{Service: "api"}); unknown == nil {
		t.Error("a hook would run one namesake's checks for the other")
	}
}
