package config_test

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/cutover/cutover/internal/config"
)

const groupARN = "arn:aws:autoscaling:eu-west-1:111122223333:autoScalingGroup:0b9f2c1e-7a44-4d0e-9c55-3f1a2b3c4d5e"

// The parse helper also checks that each config is the same after a round trip through JSON.
func TestEachKindOfServiceTakesItsOwnDefaults(t *testing.T) {
	got := parse(t, `
iam_prefixes: {asgs: shop-*}
defaults:
  ecs: {cluster: shop}
  codedeploy: {application: shop}
  images: [{repository: shop/api, tag: latest}]
  check_via: test_listener
  capacity_wait: 5m
  end_bake_early: true
  asg: {port: 8080}
  ami: {name: "shop-*", tags: {Stage: prod}}
  roles: [shop-*]
services:
  api: {codedeploy: {deployment_group: api}}
  web: {asg: {}}
  jobs:
    asg: {name: "`+groupARN+`:autoScalingGroupName/shop/jobs"}
    ami: {owners: [012345678901, amazon], tags: {Build: 1.10}}
    check_timeout: 1m
`)
	if api := got.Services["api"]; api.ASG != nil || api.AMI != nil || len(api.Images) != 1 || api.CheckTimeout != 0 {
		t.Errorf("api is %+v", api)
	}
	delete(got.Services, "api")
	want := &config.Config{Name: "cutover", IAMPrefixes: &config.IAMPrefixes{ASGs: []string{"shop-*"}}, Services: map[string]config.Service{
		"web": {
			Name: "web", Mode: config.ModeDeploy, Roles: []string{"shop-*"},
			ASG: &config.ASG{Name: "web", Port: 8080}, AMI: &config.AMI{Name: "shop-*", Owners: []string{"self"}, Tags: map[string]string{"Stage": "prod"}},
		},
		"jobs": {
			Name: "jobs", Mode: config.ModeDeploy, Roles: []string{"shop-*"}, CheckTimeout: config.Duration(time.Minute),
			ASG: &config.ASG{Name: "shop/jobs", Port: 8080},
			AMI: &config.AMI{Name: "shop-*", Owners: []string{"012345678901", "amazon"}, Tags: map[string]string{"Stage": "prod", "Build": "1.10"}},
		},
	}}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestDefaultsAloneCanMakeAServiceAnASG(t *testing.T) {
	got := parse(t, "defaults: {asg: {}, ami: {name: ami-b, tags: {}}}\nservices: {web: {}, api: {ecs: {cluster: shop}}}").Services
	if got["web"].ASG == nil || got["web"].ASG.Name != "web" || got["api"].ASG != nil {
		t.Errorf("got %+v", got)
	}
}

func TestEachMistakeInAnASGIsOneProblem(t *testing.T) {
	web := func(keys string) string { return "services: {web: {" + keys + "}}" }
	for text, want := range map[string]string{
		web(`asg: {}, ecs: {cluster: shop}`):                                                `"ecs" or "asg", not both`,
		web(`asg: {}, codedeploy: {application: a, deployment_group: g}`):                   `remove "codedeploy"`,
		web(`asg: {}, images: [{repository: shop/web, tag: latest}]`):                       `"ami: {name: PATTERN}"`,
		web(`asg: {}, check_via: test_listener`):                                            `remove "check_via"`,
		web(`asg: {}, check_via: tasks`):                                                    `remove "check_via"`,
		web(`asg: {}, capacity_wait: 5m`):                                                   `remove "capacity_wait"`,
		web(`asg: {}, end_bake_early: true`):                                                `remove "end_bake_early"`,
		web(`asg: {}, checks: [{path: /, body_contains: "${image.tag}"}]`):                  "write ${image.digest}",
		"defaults: {checks: [{path: /, headers: {V: '${image.tag}'}}]}\n" + web(`asg: {}`):  "write ${image.digest}",
		web(`asg: {port: 0}`):                                                               "port is 0",
		web(`asg: {port: 65536}`):                                                           "port is 65536",
		web(`asg: {name: "web*"}`):                                                          "Auto Scaling group name",
		web(`asg: {name: ""}`):                                                              "name",
		web(`asg: web`):                                                                     "asg must be",
		web(`asg: {name: "` + groupARN + `"}`):                                              "names no group",
		web(`asg: {name: "arn:aws:ecs:eu-west-1:111122223333:cluster/a"}`):                  "autoScalingGroupName/NAME",
		web(`asg: {}, ami: {owners: [self]}`):                                               `ami lacks "name"`,
		web(`asg: {}, ami: {name: ami-0aa11bb22cc33dd44}`):                                  "one AMI's id",
		web(`asg: {}, ami: {name: "^web-.+$"}`):                                             "AMI name pattern",
		web(`asg: {}, ami: {name: web-*, owners: []}`):                                      "owners lists none",
		web(`asg: {}, ami: {name: web-*, owners: [aws-marketplace]}`):                       "is not an owner",
		web(`asg: {}, ami: {name: web-*, owners: ["*"]}`):                                   "is not an owner",
		web(`ecs: {cluster: shop}, ami: {name: web-*}`):                                     `"ami" is for an Auto Scaling group`,
		"region: us-east-1\n" + web(`asg: {name: "`+groupARN+`:autoScalingGroupName/web"}`): "eu-west-1",
		"services: {a: {asg: {name: b}}, b: {asg: {}}}":                                     `both name Auto Scaling group "b"`,
		"services: {}\niam_prefixes: {asgs: [web]}":                                         "is not a prefix",
		"services: {}\niam_prefixes: {asgs: ['*']}":                                         "a lone *",
	} {
		_, err := config.Parse("cutover.yaml", []byte(text))
		if invalid, ok := errors.AsType[*config.Error](err); !ok || len(invalid.Problems) != 1 || !strings.Contains(invalid.Problems[0].Message, want) {
			t.Errorf("%s\ngives %v\nwant only %s", text, err, want)
		}
	}
}
