package harness

import (
	"context"
	"log/slog"
	"time"

	"github.com/cutover/cutover/internal/aws/awsapi"
	"github.com/cutover/cutover/internal/handler"
	"github.com/cutover/cutover/internal/handler/hook"
	"github.com/cutover/cutover/internal/install"
	"github.com/cutover/cutover/internal/sim/fakeaws/lambda"
)

// HooksInVirtualTime makes the hooks of later installations run in this process, under the stack's roles, and sleep on the
// simulator's clock. That clock stands still while a real binary runs, so no task could start or warm up during its checks.
func (h *Harness) HooksInVirtualTime() { h.virtualHooks = true }

func (h *Harness) replaceHooks() {
	h.T.Helper()
	cfg := h.Config
	for _, f := range h.Description().Functions {
		if f.Binary != install.BinaryHook {
			continue
		}
		h.Must(h.RegisterFunction(lambda.Function{Name: f.Name, Timeout: f.Timeout.Duration(), Handler: func(ctx context.Context, payload []byte) ([]byte, error) {
			handler, err := hook.New(handler.Env{
				AWS: awsapi.NewConnection(h.AWSConfig(f.Name), virtualClock{h}), Log: slog.New(slog.NewJSONHandler(lambda.Output(ctx), nil)),
				Table: f.Environment[install.EnvTable], HookEvent: f.Environment[install.EnvHookEvent], Probe: f.Environment[install.EnvProbe], Config: cfg,
			})
			if err != nil {
				return nil, err
			}
			return handler(ctx, payload)
		}}))
	}
}

type virtualClock struct{ *Harness }

func (virtualClock) Sleep(ctx context.Context, d time.Duration) error { return lambda.Sleep(ctx, d) }

// RestoreProbe restores the code of the default network's probe, after a test has replaced it.
func (h *Harness) RestoreProbe() {
	h.T.Helper()
	h.Must(h.RegisterFunction(lambda.Function{Name: install.ProbeFunction(h.Config.Name), Command: command(install.BinaryProbe), InVPC: true}))
}
