// Package record wires the function that writes the records. The stack also runs the same binary as the setup function.
package record

import (
	"context"

	"github.com/cutover/cutover/internal/aws/awsapi"
	"github.com/cutover/cutover/internal/aws/cloudformation"
	"github.com/cutover/cutover/internal/aws/store"
	"github.com/cutover/cutover/internal/controller/reconcile"
	"github.com/cutover/cutover/internal/controller/recorder"
	"github.com/cutover/cutover/internal/controller/trigger"
	"github.com/cutover/cutover/internal/handler"
	"github.com/cutover/cutover/internal/install"
	"github.com/cutover/cutover/internal/platform"
)

// New is the handler.Factory of the record and setup functions.
func New(env handler.Env) (handler.Handler, error) {
	if env.SetupError != nil {
		return nil, env.SetupError
	}
	env.AWS = env.AWS.WithThrottleRetries(awsapi.AllCalls).WithRateLimits(install.BinaryRecord)
	table := store.New(env.AWS.Config, env.Table)
	r := &recorder.Recorder{
		Config:   env.Config,
		Store:    table,
		Platform: platform.New(env.AWS.Config),
		Clock:    env.AWS.Clock,
		Log:      env.Log,
	}
	// A stack update only moves and resets the services' states in the table, so this Reconciler needs no other client.
	stack := setup{records: r, remover: table, releases: &reconcile.Reconciler{Config: env.Config, Store: table, Clock: env.AWS.Clock, Log: env.Log}}
	return func(ctx context.Context, payload []byte) ([]byte, error) {
		event := trigger.Parse(payload)
		if change, ok := event.(trigger.SetupRequest); ok {
			return handler.NoResult(cloudformation.Serve(ctx, env.AWS.Clock, change, stack.serve))
		}
		err := r.Handle(ctx, event)
		return handler.NoResult(handler.LeaveToSweep(err, payload, env.AWS.Clock.Now()))
	}, nil
}
