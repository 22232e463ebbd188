// Package guard wires the function that the Terraform module calls.
package guard

import (
	"context"
	"encoding/json"

	"github.com/cutover/cutover/internal/aws/store"
	"github.com/cutover/cutover/internal/controller/guard"
	"github.com/cutover/cutover/internal/controller/recorder"
	"github.com/cutover/cutover/internal/domain/reason"
	"github.com/cutover/cutover/internal/handler"
	"github.com/cutover/cutover/internal/platform"
)

// New is the guard function's handler.Factory.
func New(env handler.Env) (handler.Handler, error) {
	if env.SetupError != nil {
		return nil, env.SetupError
	}
	table := store.New(env.AWS.Config, env.Table)
	g := &guard.Guard{
		Config:   env.Config,
		Recorder: &recorder.Recorder{Config: env.Config, Store: table, Platform: platform.New(env.AWS.Config), Clock: env.AWS.Clock, Log: env.Log},
		Store:    table,
		Clock:    env.AWS.Clock,
		Log:      env.Log,
	}
	return func(ctx context.Context, payload []byte) ([]byte, error) {
		request, err := guard.ParseRequest(payload)
		if err != nil {
			reason.New(reason.MalformedEvent, "%v", err).Log(ctx, env.Log)
			return json.Marshal(guard.Answer{Code: reason.MalformedEvent, Message: err.Error()})
		}
		answer, err := g.Handle(ctx, request)
		if err != nil {
			return nil, err
		}
		return json.Marshal(answer)
	}, nil
}
