// Package hook wires the function that CodeDeploy calls at a lifecycle event.
package hook

import (
	"context"
	"errors"
	"fmt"

	"github.com/cutover/cutover/internal/function"
	"github.com/cutover/cutover/internal/hook"
	"github.com/cutover/cutover/internal/install"
	"github.com/cutover/cutover/internal/platform/codedeploy"
	"github.com/cutover/cutover/internal/platform/ec2"
	"github.com/cutover/cutover/internal/platform/ecr"
	"github.com/cutover/cutover/internal/platform/lambda"
	"github.com/cutover/cutover/internal/platform/secrets"
	"github.com/cutover/cutover/internal/recorder"
	"github.com/cutover/cutover/internal/smoke"
	"github.com/cutover/cutover/internal/store"
	"github.com/cutover/cutover/internal/trigger"
)

// Wire implements function.Wire. It never fails: a hook with wrong settings must still answer.
func Wire(env function.Env) (function.Handler, error) {
	if env.HookEvent != install.BeforeAllowTraffic && env.HookEvent != install.AfterAllowTraffic {
		env.Broken = errors.Join(env.Broken, fmt.Errorf("%s is %q, not %s or %s", install.EnvHookEvent, env.HookEvent, install.BeforeAllowTraffic, install.AfterAllowTraffic))
	}
	platform, table := codedeploy.New(env.AWS.Config), store.New(env.AWS.Config, env.Table)
	h := &hook.Hook{
		Event:     env.HookEvent,
		Config:    env.Config,
		Broken:    env.Broken,
		Lifecycle: platform,
		Tasks:     codedeploy.TaskFinder{Platform: platform, Hosts: ec2.New(env.AWS.Config)},
		Checks:    smoke.NewRunner(env.AWS.Clock, lambda.New(env.AWS.Config)),
		Secrets:   secrets.New(env.AWS.Config),
		Registry:  ecr.New(env.AWS.Config),
		Recorder:  &recorder.Recorder{Config: env.Config, Store: table, Platform: platform, Clock: env.AWS.Clock, Log: env.Log},
		Store:     table,
		Clock:     env.AWS.Clock,
		Log:       env.Log,
	}
	return func(ctx context.Context, payload []byte) ([]byte, error) {
		call, ignored := trigger.ParseHookCall(payload)
		if ignored != nil {
			ignored.Reason.Log(ctx, env.Log)
			return function.NoResult(nil)
		}
		return function.NoResult(h.Handle(ctx, call))
	}, nil
}
