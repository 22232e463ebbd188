// Package record wires the function that keeps the records, which the stack also runs as setup.
package record

import (
	"context"

	"github.com/cutover/cutover/internal/function"
	"github.com/cutover/cutover/internal/install"
	"github.com/cutover/cutover/internal/platform/awsapi"
	"github.com/cutover/cutover/internal/platform/cloudformation"
	"github.com/cutover/cutover/internal/platform/platforms"
	"github.com/cutover/cutover/internal/reconcile"
	"github.com/cutover/cutover/internal/recorder"
	"github.com/cutover/cutover/internal/store"
	"github.com/cutover/cutover/internal/trigger"
)

// Wire implements function.Wire.
func Wire(env function.Env) (function.Handler, error) {
	if env.Broken != nil {
		return nil, env.Broken
	}
	env.AWS = env.AWS.Patient(awsapi.Always).Paced(install.BinaryRecord)
	table := store.New(env.AWS.Config, env.Table)
	r := &recorder.Recorder{
		Config:   env.Config,
		Store:    table,
		Platform: platforms.New(env.AWS.Config),
		Clock:    env.AWS.Clock,
		Log:      env.Log,
	}
	// A change of the stack moves and forgets states, and calls nothing but the table for that.
	stack := setup{records: r, remover: table, releases: &reconcile.Reconciler{Config: env.Config, Store: table, Clock: env.AWS.Clock, Log: env.Log}}
	return func(ctx context.Context, payload []byte) ([]byte, error) {
		event := trigger.Parse(payload)
		if change, ok := event.(trigger.RosterChange); ok {
			return function.NoResult(cloudformation.Serve(ctx, env.AWS.Clock, change, stack.serve))
		}
		err := r.Handle(ctx, event)
		return function.NoResult(function.LeaveToSweep(err, payload, env.AWS.Clock.Now()))
	}, nil
}
