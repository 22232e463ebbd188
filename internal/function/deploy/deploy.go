// Package deploy wires the function that starts deployments.
package deploy

import (
	"context"

	"github.com/cutover/cutover/internal/function"
	"github.com/cutover/cutover/internal/platform/codedeploy"
	"github.com/cutover/cutover/internal/platform/ecr"
	"github.com/cutover/cutover/internal/reconcile"
	"github.com/cutover/cutover/internal/store"
	"github.com/cutover/cutover/internal/trigger"
)

// Wire implements function.Wire.
func Wire(env function.Env) (function.Handler, error) {
	if env.Broken != nil {
		return nil, env.Broken
	}
	reconciler := &reconcile.Reconciler{
		Config:   env.Config,
		Store:    store.New(env.AWS.Config, env.Table),
		Registry: ecr.New(env.AWS.Config),
		Platform: codedeploy.New(env.AWS.Config),
		Clock:    env.AWS.Clock,
		Log:      env.Log,
	}
	home := reconcile.Home{Account: env.Config.Account, Region: env.AWS.Config.Region}
	return func(ctx context.Context, payload []byte) ([]byte, error) {
		return function.NoResult(reconciler.Handle(ctx, trigger.Parse(payload), home))
	}, nil
}
