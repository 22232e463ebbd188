package infra

import (
	"encoding/json"
	"fmt"
	"strings"

	"github.com/aws/aws-cdk-go/awscdk/v2"
	"github.com/aws/aws-cdk-go/awscdk/v2/awsevents"
	"github.com/aws/aws-cdk-go/awscdk/v2/awseventstargets"
	"github.com/aws/aws-cdk-go/awscdk/v2/awslambda"
	"github.com/aws/constructs-go/constructs/v10"
	"github.com/aws/jsii-runtime-go"

	"github.com/cutover/cutover/internal/install"
)

func newRule(scope constructs.Construct, rule install.Rule, functions map[string]awslambda.Function) (awsevents.Rule, error) {
	props := &awsevents.RuleProps{RuleName: &rule.Name}
	if rule.Every > 0 {
		props.Schedule = awsevents.Schedule_Rate(awscdk.Duration_Minutes(jsii.Number(rule.Every.Minutes())))
	} else {
		pattern, err := eventPattern(rule.Pattern)
		if err != nil {
			return nil, fmt.Errorf("read the pattern of rule %s: %w", rule.Name, err)
		}
		props.EventPattern = pattern
	}
	created := awsevents.NewRule(scope, jsii.String(rule.Name+"-rule"), props)
	for _, target := range rule.Targets {
		created.AddTarget(awseventstargets.NewLambdaFunction(functions[target], nil))
	}
	return created, nil
}

// eventPattern refuses a field that it doesn't know, since dropping one would widen the rule.
func eventPattern(text string) (*awsevents.EventPattern, error) {
	var pattern struct {
		Source     *[]*string      `json:"source"`
		DetailType *[]*string      `json:"detail-type"`
		Detail     *map[string]any `json:"detail"`
	}
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&pattern); err != nil {
		return nil, err
	}
	return &awsevents.EventPattern{Source: pattern.Source, DetailType: pattern.DetailType, Detail: pattern.Detail}, nil
}
