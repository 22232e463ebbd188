package cli_test

import (
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/ecr"
	ecrtypes "github.com/aws/aws-sdk-go-v2/service/ecr/types"
	"github.com/aws/aws-sdk-go-v2/service/ecs"
	ecstypes "github.com/aws/aws-sdk-go-v2/service/ecs/types"

	"github.com/cutover/cutover/internal/domain/release"
	"github.com/cutover/cutover/internal/sim/fakeaws"
	simecr "github.com/cutover/cutover/internal/sim/fakeaws/ecr"
	"github.com/cutover/cutover/internal/sim/sandbox"
)

func TestOperating(t *testing.T) { runScripts(t, "operate", operateVerbs) }

// operateVerbs act as Terraform, AWS and other users, and check the results.
//
//	configure KEY...              writes a cutover.yaml for the service api, with these keys added
//	register template|plain NAME=VALUE   registers api's newest revision with that variable
//	deregister REVISION, expire DIGEST   removes a task definition, or an image of shop/api
//	short DIGEST                  sets $short to the digest as cutover writes it
//	lease DURATION                gives Terraform a lease on api
//	replay                        sends every event so far again
//	live DIGEST                   checks that the record of api is steady on that image
//	quiet                         checks that the CLI has made only read calls
//	later DURATION push VERSION   or: rollback. Does that to api once the next command has waited for DURATION
var operateVerbs = map[string]verb{
	"configure": func(w *world, args []string) {
		w.writeFile("cutover.yaml", `network: {subnets: [subnet-0aa11bb22cc33dd44], security_groups: [sg-0aa11bb22cc33dd44]}
defaults: {check_timeout: 1s, checks: [{path: /checkout}], images: [{repository: shop/api, tag: latest}]}
services:
  api:
    ecs: {cluster: shop}
    codedeploy: {application: shop, deployment_group: api}
    `+strings.Join(args, "\n    ")+"\n")
	},
	"register": func(w *world, args []string) {
		client := ecs.NewFromConfig(w.User)
		out, err := client.DescribeTaskDefinition(w.ctx, &ecs.DescribeTaskDefinitionInput{TaskDefinition: new("api")})
		w.Check(err)
		def := out.TaskDefinition
		name, value, _ := strings.Cut(args[1], "=")
		def.ContainerDefinitions[0].Environment = []ecstypes.KeyValuePair{{Name: &name, Value: &value}}
		in := &ecs.RegisterTaskDefinitionInput{
			Family: def.Family, ContainerDefinitions: def.ContainerDefinitions, NetworkMode: def.NetworkMode, Cpu: def.Cpu, Memory: def.Memory,
			RequiresCompatibilities: def.RequiresCompatibilities, TaskRoleArn: def.TaskRoleArn, ExecutionRoleArn: def.ExecutionRoleArn,
		}
		if args[0] == "template" {
			in.Tags = []ecstypes.Tag{{Key: new("cutover:template"), Value: new("true")}}
		}
		_, err = client.RegisterTaskDefinition(w.ctx, in)
		w.Check(err)
	},
	"short": func(w *world, args []string) { w.Setenv("short", args[0][len("sha256:"):][:12]) },
	"deregister": func(w *world, args []string) {
		_, err := ecs.NewFromConfig(w.User).DeregisterTaskDefinition(w.ctx, &ecs.DeregisterTaskDefinitionInput{TaskDefinition: &args[0]})
		w.Check(err)
	},
	"expire": func(w *world, args []string) {
		_, err := ecr.NewFromConfig(w.User).BatchDeleteImage(w.ctx, &ecr.BatchDeleteImageInput{RepositoryName: new("shop/api"), ImageIds: []ecrtypes.ImageIdentifier{{ImageDigest: &args[0]}}})
		w.Check(err)
	},
	"lease": func(w *world, args []string) {
		d, err := time.ParseDuration(args[0])
		w.Check(err)
		w.Check(w.Table.SaveLease(w.ctx, "api", 0, release.Lease{"plan": w.Now().Add(d)}))
	},
	"replay": func(w *world, _ []string) {
		for _, event := range w.Events() {
			w.Replay(event)
		}
	},
	"live": func(w *world, args []string) {
		record, err := w.Record(w.ctx, "api")
		w.Check(err)
		w.match("the record", fmt.Sprint(record.Status, " ", record.Images["app"]), "^steady .*@"+args[0]+"$")
	},
	"quiet": func(w *world, _ []string) {
		for _, call := range w.Calls() {
			if call.Caller == fakeaws.EnvCaller {
				w.match("a call", call.Operation, "^(Describe|List|Get|BatchGet|Query)")
			}
		}
	},
	"later": func(w *world, args []string) {
		d, err := time.ParseDuration(args[0])
		w.Check(err)
		box, done := w.Sandbox, make(chan error, 1)
		w.later = append(w.later, done)
		box.Cloud.Lock()
		defer box.Cloud.Unlock()
		box.Cloud.After(d, func() { box.Cloud.Go(func() { done <- laterVerbs[args[1]](box, args[2:]) }) })
	},
	// within DURATION checks that the release in the last JSON output started at most that long after it was requested.
	"within": func(w *world, args []string) {
		var shown struct {
			Requested time.Time `json:"requested_at"`
			Started   time.Time `json:"started_at"`
		}
		limit, err := time.ParseDuration(args[0])
		w.Check(err)
		w.Check(json.Unmarshal([]byte(w.ReadFile("stdout")), &shown))
		if took := shown.Started.Sub(shown.Requested); took < 0 || took > limit {
			w.Fatalf("it started after %s of virtual time", took)
		}
	},
}

// laterVerbs run while the script is blocked in a command, so they get only the sandbox and must not use the script's
// state.
var laterVerbs = map[string]func(box *sandbox.Sandbox, args []string) error{
	"push": func(box *sandbox.Sandbox, args []string) error {
		_, err := box.Push(simecr.Image{Repository: "shop/api", Tags: []string{"latest"}, Program: sandbox.Shop(args[0])})
		return err
	},
	"rollback": func(box *sandbox.Sandbox, _ []string) error {
		_, err := box.Invoke("cutover-deploy", []byte(`{"command": "rollback", "service": "api", "id": "1", "by": "on-call"}`))
		return err
	},
}

func (w *world) writeFile(name, text string) {
	w.Check(os.WriteFile(w.MkAbs(name), []byte(text), 0o600))
}
