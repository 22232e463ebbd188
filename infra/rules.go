package infra

import (
	"encoding/json"
	"fmt"

	"github.com/aws/aws-cdk-go/awscdk/v2"
	"github.com/aws/aws-cdk-go/awscdk/v2/awsevents"
	"github.com/aws/aws-cdk-go/awscdk/v2/awsiam"
	"github.com/aws/aws-cdk-go/awscdk/v2/awslambda"
	"github.com/aws/aws-cdk-go/awscdk/v2/awssqs"
	"github.com/aws/constructs-go/constructs/v10"
	"github.com/aws/jsii-runtime-go"

	"github.com/cutover/cutover/internal/install"
)

// eventBridge is the same principal in every partition.
const eventBridge = "events.amazonaws.com"

// deliveryRetries is the most that EventBridge allows, so that an event's age is what ends the tries.
const deliveryRetries = 185

// newRule uses the plain resources because the CDK's own target adds a statement to the queue's
// policy for each rule, and SQS allows only 20.
func newRule(scope constructs.Construct, rule install.Rule, functions map[string]awslambda.Function, deadLetters awssqs.Queue, t target) (awsevents.CfnRule, error) {
	var targets []any
	for _, name := range rule.Targets {
		target := &awsevents.CfnRule_TargetProperty{
			Id:  &name,
			Arn: functions[name].FunctionArn(),
			RetryPolicy: &awsevents.CfnRule_RetryPolicyProperty{
				MaximumEventAgeInSeconds: jsii.Number(maxEventAge.Seconds()), MaximumRetryAttempts: jsii.Number(deliveryRetries),
			},
		}
		// The next tick makes up for a lost one, and the sweep has alarms of its own.
		if rule.Every == 0 {
			target.DeadLetterConfig = &awsevents.CfnRule_DeadLetterConfigProperty{Arn: deadLetters.QueueArn()}
		}
		targets = append(targets, target)
	}
	props := &awsevents.CfnRuleProps{Name: &rule.Name, State: jsii.String("ENABLED"), Targets: targets}
	if rule.Every > 0 {
		props.ScheduleExpression = awsevents.Schedule_Rate(awscdk.Duration_Minutes(jsii.Number(rule.Every.Minutes()))).ExpressionString()
	} else if err := json.Unmarshal([]byte(rule.Pattern), &props.EventPattern); err != nil {
		return nil, fmt.Errorf("read the pattern of rule %s: %w", rule.Name, err)
	}
	created := awsevents.NewCfnRule(scope, jsii.String(rule.Name+"-rule"), props)
	for _, name := range rule.Targets {
		// A rule fires as soon as it exists, and EventBridge doesn't retry a call that Lambda denies.
		created.Node().AddDependency(awslambda.NewCfnPermission(scope, jsii.String(rule.Name+"-invokes-"+name), &awslambda.CfnPermissionProps{
			Action: jsii.String("lambda:InvokeFunction"), Principal: jsii.String(eventBridge),
			FunctionName: functions[name].FunctionArn(), SourceArn: awscdk.Fn_Sub(jsii.String(t.arn("events", "rule/"+rule.Name)), nil),
		}))
	}
	return created, nil
}

func deadLettersName(plan install.Installation) string { return plan.Table + "-dead-letters" }

// newDeadLetters makes the queue for events that could not be delivered, or whose handler failed.
func newDeadLetters(scope constructs.Construct, plan install.Installation, t target) awssqs.Queue {
	queue := awssqs.NewQueue(scope, jsii.String("DeadLetters"), &awssqs.QueueProps{
		QueueName: jsii.String(deadLettersName(plan)),
		// Unlike the key that AWS manages in KMS, this one lets EventBridge write.
		Encryption:      awssqs.QueueEncryption_SQS_MANAGED,
		EnforceSSL:      jsii.Bool(true),
		RetentionPeriod: awscdk.Duration_Days(jsii.Number(14)),
	})
	var rules []any
	for _, rule := range plan.Rules {
		rules = append(rules, substituted(t.arn("events", "rule/"+rule.Name)))
	}
	queue.AddToResourcePolicy(awsiam.NewPolicyStatement(&awsiam.PolicyStatementProps{
		Principals: &[]awsiam.IPrincipal{awsiam.NewServicePrincipal(jsii.String(eventBridge), nil)},
		Actions:    jsii.Strings("sqs:SendMessage"),
		Resources:  &[]*string{queue.QueueArn()},
		Conditions: &map[string]any{"ArnEquals": map[string]any{"aws:SourceArn": rules}},
	}))
	return queue
}
