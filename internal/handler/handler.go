// Package handler has the settings and the start-up code that the Lambda functions share. Each function is wired in its own
// package below this one, so that its binary links only the AWS clients that it uses.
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

// Env holds a function's AWS connection, logger and settings.
type Env struct {
	AWS       awsapi.Connection
	Log       *slog.Logger
	Table     string
	HookEvent string
	Probe     string
	Config    *config.Config
	// SetupError is set if an environment variable is missing or the config can't be loaded.
	SetupError error
}

// Handler takes the raw payload, so that a malformed event reaches cutover's own parser and is logged with a reason code.
type Handler func(ctx context.Context, payload []byte) ([]byte, error)

// Invoke implements lambda.Handler.
func (h Handler) Invoke(ctx context.Context, payload []byte) ([]byte, error) { return h(ctx, payload) }

// Factory builds a function's handler.
type Factory func(Env) (Handler, error)

// NoResult is the reply of a function whose caller expects no result.
func NoResult(err error) ([]byte, error) { return []byte("null"), err }

// LimitMemory sets a memory limit, so that the garbage collector keeps up with decoded responses. With the binary's own pages,
// the process then stays under 64 MB. The limit is soft: work that needs more memory gets it.
func LimitMemory() {
	if os.Getenv("GOMEMLIMIT") == "" {
		debug.SetMemoryLimit(28 << 20)
	}
}

// Serve runs a function until Lambda ends the process.
func Serve(factory Factory) {
	log := slog.New(slog.NewJSONHandler(os.Stdout, nil))
	// Lambda's library reports a handler's error through the standard logger.
	slog.SetDefault(log)
	handler, err := setUp(log, factory)
	if err != nil {
		log.Error("the function can't start: " + err.Error())
		os.Exit(1)
	}
	lambda.Start(handler)
}

func setUp(log *slog.Logger, factory Factory) (Handler, error) {
	connection, err := awsapi.Connect(context.Background())
	if err != nil {
		return nil, err
	}
	env := Env{AWS: connection, Log: log, Table: os.Getenv(install.EnvTable), HookEvent: os.Getenv(install.EnvHookEvent), Probe: os.Getenv(install.EnvProbe)}
	env.Config, env.SetupError = loadConfig()
	if env.Table == "" {
		env.SetupError = errors.Join(fmt.Errorf("%s is not set", install.EnvTable), env.SetupError)
	}
	return factory(env)
}

func loadConfig() (*config.Config, error) {
	switch path, settings := os.Getenv(install.EnvConfig), os.Getenv(install.EnvSettings); {
	case path != "":
		return config.Load(path)
	case settings != "":
		return config.Parse(install.EnvSettings, []byte(settings))
	}
	return nil, fmt.Errorf("%s is not set", install.EnvConfig)
}
