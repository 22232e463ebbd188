// Package deploy wires the function that starts deployments.
package deploy

import (
	"context"
	"encoding/json"

	"github.com/cutover/cutover/internal/fleet"
	"github.com/cutover/cutover/internal/function"
	"github.com/cutover/cutover/internal/install"
	"github.com/cutover/cutover/internal/platform/cloudformation"
	"github.com/cutover/cutover/internal/platform/notify"
	"github.com/cutover/cutover/internal/platform/platforms"
	"github.com/cutover/cutover/internal/platform/preflight"
	"github.com/cutover/cutover/internal/reconcile"
	"github.com/cutover/cutover/internal/store"
	"github.com/cutover/cutover/internal/trigger"
)

// Wire implements function.Wire.
func Wire(env function.Env) (function.Handler, error) {
	if env.Broken != nil {
		return nil, env.Broken
	}
	// Many pushes at once must give way to the hooks of the deployments that have started. The sweep takes them up.
	env.AWS = env.AWS.Patient(fleet.Sweeping).Paced(install.BinaryDeploy)
	table, platform := store.New(env.AWS.Config, env.Table), platforms.New(env.AWS.Config)
	reconciler := &reconcile.Reconciler{
		Config:    env.Config,
		Store:     table,
		Registry:  platform.Images,
		Platform:  platform,
		Preflight: preflight.New(env.AWS.Config),
		Routes:    platform.Routes,
		Notifier:  notify.New(env.AWS.Config, env.Config),
		Home:      reconcile.Home{Account: env.Config.Account, Region: env.AWS.Config.Region},
		Clock:     env.AWS.Clock,
		Log:       env.Log,
	}
	return func(ctx context.Context, payload []byte) ([]byte, error) {
		switch event := trigger.Parse(payload).(type) {
		case trigger.Command:
			reply, err := reconciler.Obey(ctx, event)
			if err != nil {
				return nil, err
			}
			return json.Marshal(reply)
		case trigger.RosterChange:
			return function.NoResult(cloudformation.Serve(ctx, env.AWS.Clock, event, reconciler.ChangeRoster))
		case trigger.Ignored:
			// It may have been meant as a command, whose sender is waiting.
			event.Reason.Log(ctx, env.Log)
			return json.Marshal(trigger.Reply{Reason: event.Reason})
		default:
			return function.NoResult(reconciler.Handle(ctx, event))
		}
	}, nil
}
