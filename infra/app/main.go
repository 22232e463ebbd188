// Command app is the CDK app that installs cutover as a stack of its own.
// It reads cutover.yaml, or the file that CUTOVER_CONFIG names, and the binaries in dist/.
package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"

	"github.com/aws/aws-cdk-go/awscdk/v2"
	"github.com/aws/jsii-runtime-go"

	"github.com/cutover/cutover/infra"
	"github.com/cutover/cutover/internal/config"
	"github.com/cutover/cutover/internal/install"
)

const (
	exitFailed = 1
	exitConfig = 2
)

func main() {
	os.Exit(run(os.Stderr))
}

func run(stderr io.Writer) int {
	cfg, err := load()
	if err != nil {
		fmt.Fprintln(stderr, err)
		return exitConfig
	}
	if err := synth(cfg, stderr); err != nil {
		fmt.Fprintln(stderr, err)
		return exitFailed
	}
	return 0
}

func load() (*config.Config, error) {
	cfg, err := config.Load(cmp.Or(os.Getenv(install.EnvConfig), "cutover.yaml"))
	if err != nil {
		return nil, err
	}
	// The CDK CLI sets these from the caller's credentials. Without it there is nothing to disagree with.
	account := cmp.Or(os.Getenv("CDK_DEFAULT_ACCOUNT"), cfg.Account)
	region := cmp.Or(os.Getenv("CDK_DEFAULT_REGION"), cfg.Region)
	return cfg, cfg.CheckTarget(account, region)
}

func synth(cfg *config.Config, stderr io.Writer) (err error) {
	if _, err := exec.LookPath(cmp.Or(os.Getenv("JSII_NODE"), "node")); err != nil {
		return errors.New("the CDK needs Node.js 20 or later, and node is not on PATH")
	}
	defer jsii.Close()
	// The CDK reports what it refuses by panicking.
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("synthesize stack %s: %v", cfg.Name, cause)
		}
	}()

	app := awscdk.NewApp(&awscdk.AppProps{Outdir: jsii.String(cmp.Or(os.Getenv("CDK_OUTDIR"), "cdk.out"))})
	stack := awscdk.NewStack(app, &cfg.Name, &awscdk.StackProps{
		Description: jsii.String("cutover: blue/green deployments on image push"),
		Env:         &awscdk.Environment{Account: optional(cfg.Account), Region: optional(cfg.Region)},
	})
	if _, err := infra.New(stack, "Cutover", infra.Props{Config: config.ToOpaque(cfg), Dist: "dist"}); err != nil {
		return err
	}
	assembly := app.Synth(nil)
	// The CDK CLI prints warnings itself.
	if os.Getenv("CDK_CLI_VERSION") == "" {
		for _, message := range *assembly.GetStackByName(stack.StackName()).Messages() {
			fmt.Fprintf(stderr, "%s: %v\n", message.Level, message.Entry.Data)
		}
	}
	return nil
}

func optional(value string) *string {
	if value == "" {
		return nil
	}
	return &value
}
