// Command run is what `make acceptance` runs. It uses the account and region that the standard AWS variables select.
package main

import (
	"context"
	"errors"
	"os"
	"os/signal"
	"syscall"

	"github.com/alecthomas/kong"
	"github.com/aws/aws-sdk-go-v2/config"

	"github.com/cutover/cutover/internal/lib/clock"
	"github.com/cutover/cutover/internal/test/acceptance"
)

type flags struct {
	acceptance.Network
	Terraform string `default:"terraform" enum:"terraform,tofu" help:"Which of terraform and tofu to run."`
	Yes       bool   `help:"Don't ask before spending."`
}

func main() {
	var given flags
	parsed := kong.Parse(&given, kong.Name("acceptance"), kong.UsageOnError(),
		kong.Description("Try cutover in your account, and clean up. Give make these flags in ACCEPTANCE_FLAGS."))
	parsed.FatalIfErrorf(run(given))
}

func run(given flags) error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	cfg, err := config.LoadDefaultConfig(ctx)
	if err != nil {
		return err
	}
	if cfg.Region == "" {
		return errors.New("no region is set: export AWS_REGION")
	}
	tools := acceptance.Tools{AWS: cfg, Source: ".", TerraformCommand: given.Terraform, Env: os.Environ(), Output: os.Stderr}
	if err := tools.Check(); err != nil {
		return err
	}
	// The folder is not in the system's temporary folder, because after a failed cleanup the Terraform state must
	// survive a restart.
	folder, err := os.MkdirTemp("dist", "trial-")
	if err != nil {
		return err
	}
	defer func() { _ = os.Remove(folder) }() // this removes the folder only if it is empty
	return acceptance.Trial{
		AWS: cfg, Network: given.Network, Steps: tools, Clock: clock.System{}, Source: tools.Source, Folder: folder,
		Yes: given.Yes, Answers: os.Stdin, Report: os.Stdout, Progress: os.Stderr,
	}.Run(ctx)
}
