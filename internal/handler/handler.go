// Package handler is what the Lambda functions share: their settings and their start. Each one's
// wiring is a package below, so that it links only the clients that it uses.
package handler

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"runtime/debug"

	"github.com/aws/aws-lambda-go/lambda"

	"github.com/cutover/cutover/internal/aws/awsapi"
	"github.com/cutover/cutover/internal/config"
	"github.com/cutover/cutover/internal/install"
)

// Env is what a function is given to work with.
type Env struct {
	AWS       awsapi.Connection
	Log       *slog.Logger
	Table     string
	HookEvent string
	Probe     string
	Config    *config.Config
	// SetupError is what is wrong with the settings above, if anything is.
	SetupError error
}

// Handler takes its payload raw, so that a malformed one reaches our own parser and gets a reason.
type Handler func(ctx context.Context, payload []byte) ([]byte, error)

// Invoke implements lambda.Handler.
func (h Handler) Invoke(ctx context.Context, payload []byte) ([]byte, error) { return h(ctx, payload) }

// Factory builds a function's handler.
type Factory func(Env) (Handler, error)

// NoResult is the reply of a function that is called for its effect.
func NoResult(err error) ([]byte, error) { return []byte("null"), err }

// LimitMemory makes the collector keep up with decoded responses. With the binary's own pages, the process then stays
// under 64 MB. The limit is soft: work that needs more gets it.
func LimitMemory() {
	if os.Getenv("GOMEMLIMIT") == "" {
		debug.SetMemoryLimit(28 << 20)
	}
}

// Serve runs a function until Lambda ends the process.
func Serve(wire Factory) {
	log := slog.New(slog.NewJSONHandler(os.Stdout, nil))
	// Lambda's library reports a handler's error through the standard logger.
	slog.SetDefault(log)
	handler, err := setUp(log, wire)
	if err != nil {
		log.Error("the function can't start: " + err.Error())
		os.Exit(1)
	}
	lambda.Start(handler)
}

func setUp(log *slog.Logger, wire Factory) (Handler, error) {
	connection, err := awsapi.Connect(context.Background())
	if err != nil {
		return nil, err
	}
	env := Env{AWS: connection, Log: log, Table: os.Getenv(install.EnvTable), HookEvent: os.Getenv(install.EnvHookEvent), Probe: os.Getenv(install.EnvProbe)}
	for _, name := range []string{install.EnvTable, install.EnvConfig} {
		if os.Getenv(name) == "" {
			env.SetupError = errors.Join(env.SetupError, fmt.Errorf("%s is not set", name))
		}
	}
	if env.SetupError == nil {
		env.Config, env.SetupError = config.Load(os.Getenv(install.EnvConfig))
	}
	return wire(env)
}
