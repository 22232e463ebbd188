package cli_test

import (
	"encoding/json"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	ec2api "github.com/aws/aws-sdk-go-v2/service/ec2"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/cutover/cutover/internal/sim/fakeaws/cloud"
	"github.com/cutover/cutover/internal/sim/fakeaws/ec2"
	"github.com/cutover/cutover/internal/sim/fakeaws/fixtures"
	"github.com/cutover/cutover/internal/sim/sandbox"
)

// groupVerbs are the commands for Auto Scaling groups, which every script has.
//
//	group NAME [SPEC]                       runs the AMI NAME-v1, and sets $v1 to it; SPEC is a fixtures.GroupSpec as JSON
//	ami NAME VERSION good|broken [OWNER]    registers the AMI NAME-VERSION, and sets $VERSION to its id
//	launch-hook NAME                        attaches the hook as Terraform would
//	owner OPERATION JSON                    makes a call as the account's owner
//	version NAME DATA                       adds a version to the launch template; DATA is what differs from version 1, as JSON
//	cancel-midway NAME                      cancels the running refresh once it has an instance in service
//	launches NAME AMI                       checks that the record is steady on that AMI
var groupVerbs = map[string]verb{
	"group": func(w *world, args []string) {
		spec := fixtures.GroupSpec{Name: args[0], AMI: w.registerAMI(args[0], "v1", "", sandbox.Shop("v1"))}
		if len(args) > 1 {
			spec = *decodeInto(w, args[1], &spec)
		}
		_, err := fixtures.CreateGroup(w.ctx, w.User, spec)
		w.Check(err)
		w.Advance(2 * time.Minute)
	},
	"ami": func(w *world, args []string) {
		program := map[string]cloud.Program{"good": sandbox.Shop(args[1]), "broken": sandbox.BrokenShop(args[1])}[args[2]]
		w.registerAMI(args[0], args[1], strings.Join(args[3:], ""), program)
	},
	"launch-hook": func(w *world, args []string) {
		_, err := autoscaling.NewFromConfig(w.User).PutLifecycleHook(w.ctx, &autoscaling.PutLifecycleHookInput{
			AutoScalingGroupName: &args[0], LifecycleHookName: new("cutover-checks"), LifecycleTransition: new("autoscaling:EC2_INSTANCE_LAUNCHING"),
			DefaultResult: new("CONTINUE"), HeartbeatTimeout: new(int32(120)),
		})
		w.Check(err)
	},
	"owner": func(w *world, args []string) {
		groups, machines := autoscaling.NewFromConfig(w.User), ec2api.NewFromConfig(w.User)
		call, known := map[string]func(*world, string){
			"CreateAutoScalingGroup": sdkCall(groups.CreateAutoScalingGroup),
			"CreateOrUpdateTags":     sdkCall(groups.CreateOrUpdateTags),
			"PutLifecycleHook":       sdkCall(groups.PutLifecycleHook),
			"SuspendProcesses":       sdkCall(groups.SuspendProcesses),
			"UpdateAutoScalingGroup": sdkCall(groups.UpdateAutoScalingGroup),
			"DeregisterImage":        sdkCall(machines.DeregisterImage),
			"CreateLaunchTemplate":   sdkCall(machines.CreateLaunchTemplate),
		}[args[0]]
		if !known {
			w.Fatalf("the verb does not support %s", args[0])
		}
		call(w, args[1])
	},
	"version": func(w *world, args []string) {
		_, err := ec2api.NewFromConfig(w.User).CreateLaunchTemplateVersion(w.ctx, &ec2api.CreateLaunchTemplateVersionInput{
			LaunchTemplateName: &args[0], SourceVersion: new("1"), LaunchTemplateData: decodeInto(w, args[1], &ec2types.RequestLaunchTemplateData{}),
		})
		w.Check(err)
	},
	"cancel-midway": func(w *world, args []string) {
		client := autoscaling.NewFromConfig(w.User)
		for range 300 {
			w.Advance(2 * time.Second)
			out, err := client.DescribeAutoScalingGroups(w.ctx, &autoscaling.DescribeAutoScalingGroupsInput{AutoScalingGroupNames: args})
			w.Check(err)
			group := out.AutoScalingGroups[0]
			for _, instance := range group.Instances {
				if instance.LifecycleState == "InService" && *instance.LaunchTemplate.Version != *group.LaunchTemplate.Version {
					_, err = client.CancelInstanceRefresh(w.ctx, &autoscaling.CancelInstanceRefreshInput{AutoScalingGroupName: &args[0]})
					w.Check(err)
					return
				}
			}
		}
		w.Fatalf("no new instance went into service")
	},
	"launches": func(w *world, args []string) {
		record, err := w.Record(w.ctx, args[0])
		w.Check(err)
		w.match("the record", string(record.Status)+" "+record.Images["instance"], "^steady "+args[1]+"$")
	},
}

func (w *world) registerAMI(stem, version, owner string, program cloud.Program) string {
	id, err := w.RegisterAMI(ec2.AMI{Name: stem + "-" + version, Owner: owner, Program: program})
	w.Check(err)
	w.Setenv(version, id)
	return id
}

func decodeInto[T any](w *world, text string, into *T) *T {
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.DisallowUnknownFields()
	w.Check(decoder.Decode(into))
	return into
}
