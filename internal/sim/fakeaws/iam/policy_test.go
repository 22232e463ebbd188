package iam_test

import (
	"strings"
	"testing"

	"github.com/cutover/cutover/internal/sim/fakeaws/iam"
)

func policy(t *testing.T, statements ...string) []iam.Policy {
	t.Helper()
	p, err := iam.ParsePolicy([]byte(`{"Version": "2012-10-17", "Statement": [` + strings.Join(statements, ",") + `]}`))
	if err != nil {
		t.Fatal(err)
	}
	return []iam.Policy{p}
}

func allow(action, resource string, condition ...string) string {
	return `{"Effect": "Allow", "Action": "` + action + `", "Resource": "` + resource + `", "Condition": {` + strings.Join(condition, ",") + `}}`
}

func TestActionsAndResourcesMatchAsInIAM(t *testing.T) {
	const service = "arn:aws:ecs:us-east-1:111122223333:service/shop/api"
	for statements, want := range map[string]iam.Decision{
		allow("ECS:describe*", service):                                                                        iam.Allow,
		allow("ecs:Describe", service):                                                                         iam.ImplicitDeny,
		allow("*", "arn:aws:ecs:*:*:service/*"):                                                                iam.Allow,
		allow("*", "arn:aws:ecs:*:*:service/*p/a??"):                                                           iam.Allow,
		allow("*", "arn:aws:ecs:*:*:service/shop/api?"):                                                        iam.ImplicitDeny,
		allow("*", "arn:aws:ecs:*:*:service/Shop/api"):                                                         iam.ImplicitDeny,
		allow("*", "arn:aws:ecs:*:service/shop/api"):                                                           iam.ImplicitDeny,
		`{"Effect": "Allow", "NotAction": "ecs:*", "Resource": "*"}`:                                           iam.ImplicitDeny,
		allow("*", "*") + `, {"Effect": "Deny", "Action": ["ecs:*"], "NotResource": "arn:aws:ecs:*:*:task/*"}`: iam.ExplicitDeny,
	} {
		if got := iam.Evaluate(policy(t, statements), iam.Request{Action: "ecs:DescribeServices", Resource: service}); got != want {
			t.Errorf("%s gives %v, want %v", statements, got, want)
		}
	}
	if iam.Evaluate(policy(t, allow("*", "arn:*:*:*:*:*")), iam.Request{Action: "ec2:DescribeInstances", Resource: "*"}) == iam.Allow {
		t.Error("an ARN allowed an action that has no resource type")
	}
}

func TestConditionsTreatSetsAndMissingKeysAsInIAM(t *testing.T) {
	for _, test := range []struct {
		operator, values string
		want             bool
	}{
		{"StringEquals", "a1", false}, {"StringEquals", "a*", true}, {"StringEquals", "", false},
		{"StringLike", "a1", true}, {"StringNotLike", "a1", false}, {"StringNotLike", "", true},
		{"StringLikeIfExists", "", true}, {"StringLikeIfExists", "c", false},
		{"ForAllValues:StringLike", "a1 b", true}, {"ForAllValues:StringLike", "a1 c", false}, {"ForAllValues:StringLike", "", true},
		{"ForAllValues:StringNotLike", "c d", true}, {"ForAllValues:StringNotLike", "c b", false},
		{"ForAnyValue:StringLike", "c b", true}, {"ForAnyValue:StringNotLike", "", false},
	} {
		policies := policy(t, allow("*", "*", `"`+test.operator+`": {"s:key": ["a*", "b"]}`))
		request := iam.Request{Action: "s:Do", Resource: "*", Keys: map[string][]string{"s:Key": strings.Fields(test.values)}}
		if got := iam.Evaluate(policies, request) == iam.Allow; got != test.want {
			t.Errorf("%s of %q is %v", test.operator, test.values, got)
		}
	}
}

func TestAPolicyThatCannotBeEvaluatedIsRefused(t *testing.T) {
	for statement, want := range map[string]string{
		allow("*", "*", `"DateLessThan": {"aws:CurrentTime": "2030"}`):          "DateLessThan",
		`{"Effect": "Allow", "Action": "*", "Resource": []}`:                    "Resource",
		`{"Effect": "allow", "Action": "*", "Resource": "*"}`:                   "effect",
		`{"Effect": "Allow", "Action": "*", "Resource": "*", "Principal": "*"}`: "Principal",
	} {
		if _, err := iam.ParsePolicy([]byte(`{"Statement": ` + statement + `}`)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gives %v, want an error that names %s", statement, err, want)
		}
	}
}
