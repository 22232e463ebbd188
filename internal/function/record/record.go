// Package record wires the function that keeps the records, which the stack also runs as setup.
package record

import (
	"context"

	"github.com/cutover/cutover/internal/function"
	"github.com/cutover/cutover/internal/install"
	"github.com/cutover/cutover/internal/platform/awsapi"
	"github.com/cutover/cutover/internal/platform/cloudformation"
	"github.com/cutover/cutover/internal/platform/platforms"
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
	return func(ctx context.Context, payload []byte) ([]byte, error) {
		event := trigger.Parse(payload)
		if change, ok := event.(trigger.RosterChange); ok {
			return function.NoResult(cloudformation.Serve(ctx, env.AWS.Clock, change, func(ctx context.Context, change trigger.RosterChange) error {
				return r.ChangeRoster(ctx, table, change)
			}))
		}
		return function.NoResult(r.Handle(ctx, event))
	}, nil
}
