package infra_test

import (
	"encoding/json"
	"regexp"
	"strings"
	"testing"

	"github.com/aws/aws-cdk-go/awscdk/v2"
)

func TestInstallationsInOtherPartitions(t *testing.T) {
	const china, gov = "arn:aws-cn:sns:cn-north-1:111122223333:deploys", "arn:aws-us-gov:sns:us-gov-west-1:111122223333:deploys"
	// No two installations of an account may have a name in common, whatever the resource.
	taken := map[string]string{}
	for name, test := range map[string]struct {
		env            *awscdk.Environment
		topic, actions string
	}{
		"china":    {env("111122223333", "cn-north-1"), china, `["` + china + `"]`},
		"gov":      {env("111122223333", "us-gov-east-1"), gov, ""},
		"anywhere": {nil, gov, `,["` + gov + `"],{"Ref":"AWS::NoValue"}]}`},
	} {
		s := synthesize(t, parse(t, "name: "+name+"\nnotify: {sns_topic: "+test.topic+"}"+observed), test.env)
		data, err := json.Marshal(s.ToJSON())
		if err != nil {
			t.Fatal(err)
		}
		template := strings.ReplaceAll(string(data), test.topic, "")
		equal(t, name+": ARNs with a fixed partition", regexp.MustCompile(`arn:aws[^"]*`).FindAllString(template, -1), nil)
		equal(t, name+": KMS through SNS, with or without .cn", strings.Contains(template, `"sns.*.amazonaws.com*"`), true)
		for _, principal := range regexp.MustCompile(`"(?:Service|Principal)":"([^"]*)"`).FindAllStringSubmatch(template, -1) {
			if principal[1] != "lambda.amazonaws.com" && principal[1] != "events.amazonaws.com" {
				t.Errorf("%s trusts %s", name, principal[1])
			}
		}
		for id, alarm := range resourcesOf[struct{ AlarmActions json.RawMessage }](t, s, "AWS::CloudWatch::Alarm") {
			if got := string(alarm.Properties.AlarmActions); !strings.HasSuffix(got, test.actions) || test.actions == "" && got != "" {
				t.Errorf("%s: %s is sent to %s, want %s", name, id, got, test.actions)
			}
		}
		named := regexp.MustCompile(`"(?:Alarm|Dashboard|Function|LogGroup|ManagedPolicy|Queue|Role|Table)Name":"[^"]*"|"Name":"[^"]*","(?:Schedule|State)`)
		for _, fixed := range named.FindAllString(template, -1) {
			if other, ok := taken[fixed]; ok && other != name {
				t.Errorf("%s and %s both have %s", name, other, fixed)
			}
			taken[fixed] = name
		}
	}
	equal(t, "a dashboard's name has its region", taken[`"DashboardName":"china-cn-north-1"`], "china")
}
