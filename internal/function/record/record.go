// Package record wires the function that keeps the records.
package record

import (
	"context"

	"github.com/cutover/cutover/internal/function"
	"github.com/cutover/cutover/internal/install"
	"github.com/cutover/cutover/internal/platform/codedeploy"
	"github.com/cutover/cutover/internal/recorder"
	"github.com/cutover/cutover/internal/store"
	"github.com/cutover/cutover/internal/trigger"
)

// Wire implements function.Wire.
func Wire(env function.Env) (function.Handler, error) {
	if env.Broken != nil {
		return nil, env.Broken
	}
	env.AWS = env.AWS.Paced(install.BinaryRecord)
	r := &recorder.Recorder{
		Config:   env.Config,
		Store:    store.New(env.AWS.Config, env.Table),
		Platform: codedeploy.New(env.AWS.Config),
		Clock:    env.AWS.Clock,
		Log:      env.Log,
	}
	return func(ctx context.Context, payload []byte) ([]byte, error) {
		return function.NoResult(r.Handle(ctx, trigger.Parse(payload)))
	}, nil
}
