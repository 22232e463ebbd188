// Package infra is the CDK construct that installs cutover: its table, functions, roles, rules and alarms.
// It never owns a listener, a service or a deployment group.
package infra

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/aws/aws-cdk-go/awscdk/v2"
	"github.com/aws/aws-cdk-go/awscdk/v2/awsdynamodb"
	"github.com/aws/constructs-go/constructs/v10"
	"github.com/aws/jsii-runtime-go"

	"github.com/cutover/cutover/internal/config"
	"github.com/cutover/cutover/internal/install"
	"github.com/cutover/cutover/shared/record"
)

// Cutover is one installation in a stack.
type Cutover struct {
	// Construct is the parent of every resource, for tags, aspects and dependencies.
	Construct constructs.Construct
}

// New adds an installation to the stack that scope is in. Where the config names an account or a
// region, the stack's env must name the same.
func New(scope constructs.Construct, id string, props Props) (*Cutover, error) {
	cfg := config.FromOpaque(props.Config)
	if cfg == nil {
		return nil, errors.New("infra.Props has no Config: get one from config.Load or config.Parse")
	}
	stack := awscdk.Stack_Of(scope)
	if err := checkTarget(cfg, stack); err != nil {
		return nil, err
	}
	plan := install.Plan(cfg)
	where := target{partitionVariable, cmp.Or(known(stack.Region()), regionVariable), cmp.Or(known(stack.Account()), accountVariable)}
	access, err := planAccess(cfg, plan, where)
	if err != nil {
		return nil, err
	}
	if err := checkQuotas(cfg, plan, access, countResources(stack)); err != nil {
		return nil, err
	}

	// The CDK copies an asset when a function takes it, so the bundles need not outlive this call.
	bundles, err := os.MkdirTemp("", "cutover-bundles-")
	if err != nil {
		return nil, fmt.Errorf("bundle the functions: %w", err)
	}
	defer func() { _ = os.RemoveAll(bundles) }()
	if err := bundle(bundles, props.Dist, plan, cfg); err != nil {
		return nil, err
	}

	root := constructs.NewConstruct(scope, &id)
	warnOfReach(root, cfg)
	queue := newDeadLetters(root, plan, where)
	functions := newFunctions(root, plan, newRoles(root, access, newTable(root, plan.Table)), queue, bundles)
	if len(cfg.ServicesOn(config.PlatformECS)) > 0 {
		newECSHookRole(root, cfg.Name, where)
	}
	newPeoplePolicies(root, cfg.Name, access)
	records, err := newRosters(root, cfg, plan, functions)
	if err != nil {
		return nil, err
	}
	beforeAlarms := []constructs.IDependable{records}
	for _, rule := range plan.Rules {
		created, err := newRule(root, rule, functions, queue, where)
		if err != nil {
			return nil, err
		}
		if rule.Every > 0 && !rule.WakeUp {
			beforeAlarms = append(beforeAlarms, created)
		}
	}
	newAlarms(root, cfg, queue, beforeAlarms)
	newDashboard(root, cfg.Name, queue)
	return &Cutover{Construct: root}, nil
}

// warnOfReach can only warn: whether a deployment group has a test listener is known only to AWS.
func warnOfReach(scope constructs.Construct, cfg *config.Config) {
	var names []string
	for name, service := range cfg.Services {
		if cfg.NetworkOf(service) == nil && service.CheckVia == "" && service.Mode != config.ModeObserve && service.MakesRequests() &&
			(service.Platform() != config.PlatformECS || len(service.Checks) > 0) {
			names = append(names, name)
		}
	}
	if len(names) > 0 {
		awscdk.Annotations_Of(scope).AddWarningV2(jsii.String("cutover:noNetwork"), jsii.String(fmt.Sprintf(
			"The config has no network, so %s will deploy only if it has an internet-facing test listener. Add network, or set check_via: test_listener.",
			strings.Join(sortedSet(names), ", "))), nil)
	}
}

// checkTarget refuses a stack that could be deployed somewhere that the config rules out.
func checkTarget(cfg *config.Config, stack awscdk.Stack) error {
	account, region := known(stack.Account()), known(stack.Region())
	if cfg.Account != "" && account == "" {
		return fmt.Errorf("the config is for account %s, but the stack could go to any: set the account in its env", cfg.Account)
	}
	if cfg.Region != "" && region == "" {
		return fmt.Errorf("the config is for region %s, but the stack could go to any: set the region in its env", cfg.Region)
	}
	return cfg.CheckTarget(account, region)
}

// known is empty for a value that only CloudFormation will know.
func known(value *string) string {
	if *awscdk.Token_IsUnresolved(value) {
		return ""
	}
	return *value
}

func newTable(scope constructs.Construct, name string) awsdynamodb.Table {
	key := func(name string) *awsdynamodb.Attribute {
		return &awsdynamodb.Attribute{Name: &name, Type: awsdynamodb.AttributeType_STRING}
	}
	return awsdynamodb.NewTable(scope, jsii.String("Table"), &awsdynamodb.TableProps{
		TableName:           &name,
		PartitionKey:        key(record.PartitionKey),
		SortKey:             key(record.SortKey),
		BillingMode:         awsdynamodb.BillingMode_PAY_PER_REQUEST,
		TimeToLiveAttribute: jsii.String("expires_at"),
		Encryption:          awsdynamodb.TableEncryption_AWS_MANAGED,
		DeletionProtection:  jsii.Bool(true),
		// With this and a fixed name, CloudFormation can import the table into the next installation.
		RemovalPolicy: awscdk.RemovalPolicy_RETAIN,
		PointInTimeRecoverySpecification: &awsdynamodb.PointInTimeRecoverySpecification{
			PointInTimeRecoveryEnabled: jsii.Bool(true),
		},
	})
}

func seconds(d time.Duration) awscdk.Duration {
	return awscdk.Duration_Seconds(jsii.Number(d.Seconds()))
}
