// Package infra is the CDK construct that installs cutover: its table, functions, roles, rules and alarms.
// It never owns a listener, a service or a deployment group.
package infra

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/aws/aws-cdk-go/awscdk/v2"
	"github.com/aws/constructs-go/constructs/v10"
	"github.com/aws/jsii-runtime-go"

	"github.com/cutover/cutover/internal/config"
	"github.com/cutover/cutover/internal/install/iam"
	"github.com/cutover/cutover/internal/install/stack"
	publicconfig "github.com/cutover/cutover/shared/config"
)

// Props says what to install.
type Props struct {
	// Config comes from config.Load or config.Parse.
	Config *publicconfig.Config
	// Dist is the folder that holds <function>/bootstrap, as `make build` writes it.
	Dist string
}

// Cutover is one installation in a stack.
type Cutover struct {
	// Construct is the parent of every resource, for tags, aspects and dependencies.
	Construct constructs.Construct
}

// New adds an installation to the stack that scope is in. If the config names an account or a region, the stack's env
// must name the same one.
func New(scope constructs.Construct, id string, props Props) (*Cutover, error) {
	cfg := config.FromOpaque(props.Config)
	if cfg == nil {
		return nil, errors.New("infra.Props has no Config: get one from config.Load or config.Parse")
	}
	cdkStack := awscdk.Stack_Of(scope)
	account, region := resolved(cdkStack.Account()), resolved(cdkStack.Region())
	if err := checkTarget(cfg, account, region); err != nil {
		return nil, err
	}
	at := iam.Anywhere
	at.Account, at.Region = cmp.Or(account, at.Account), cmp.Or(region, at.Region)
	description, err := stack.Describe(cfg, at)
	if err != nil {
		return nil, err
	}
	if err := checkQuotas(description, countResources(cdkStack)); err != nil {
		return nil, err
	}

	// The CDK copies an asset as soon as a function uses it, so the bundles need not outlive this call.
	bundles, err := os.MkdirTemp("", "cutover-bundles-")
	if err != nil {
		return nil, fmt.Errorf("bundle the functions: %w", err)
	}
	defer func() { _ = os.RemoveAll(bundles) }()
	if err := bundle(bundles, props.Dist, description.Functions, cfg); err != nil {
		return nil, err
	}

	root := constructs.NewConstruct(scope, &id)
	warnOfMissingNetwork(root, cfg)
	build(root, description, at, bundles)
	return &Cutover{Construct: root}, nil
}

// warnOfMissingNetwork names the services whose checks may be unable to reach their tasks. It can't refuse them,
// because only AWS knows whether a deployment group has a test listener.
func warnOfMissingNetwork(scope constructs.Construct, cfg *config.Config) {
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
			strings.Join(slices.Sorted(slices.Values(names)), ", "))), nil)
	}
}

// checkTarget refuses a stack that could be deployed to an account or a region that the config rules out.
func checkTarget(cfg *config.Config, account, region string) error {
	if cfg.Account != "" && account == "" {
		return fmt.Errorf("the config is for account %s, but the stack could go to any: set the account in its env", cfg.Account)
	}
	if cfg.Region != "" && region == "" {
		return fmt.Errorf("the config is for region %s, but the stack could go to any: set the region in its env", cfg.Region)
	}
	return cfg.CheckTarget(account, region)
}

// resolved returns the value, or "" if it is a token that only CloudFormation will resolve.
func resolved(value *string) string {
	if *awscdk.Token_IsUnresolved(value) {
		return ""
	}
	return *value
}
