// Command importer is a user's own CDK app. Its arguments are a config and the folder of the built functions.
package main

import (
	"log"
	"os"

	"github.com/aws/aws-cdk-go/awscdk/v2"
	"github.com/aws/jsii-runtime-go"

	"github.com/cutover/cutover/infra"
	"github.com/cutover/cutover/shared/config"
)

func main() {
	defer jsii.Close()
	cfg, err := config.Load(os.Args[1])
	if err != nil {
		log.Panic(err)
	}
	app := awscdk.NewApp(&awscdk.AppProps{Outdir: jsii.String("cdk.out")})
	stack := awscdk.NewStack(app, jsii.String("Shop"), nil)
	if _, err := infra.New(stack, "Cutover", infra.Props{Config: cfg, Dist: os.Args[2]}); err != nil {
		log.Panic(err)
	}
	app.Synth(nil)
}
