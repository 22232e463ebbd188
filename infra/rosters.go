package infra

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/aws/aws-cdk-go/awscdk/v2"
	"github.com/aws/aws-cdk-go/awscdk/v2/awslambda"
	"github.com/aws/constructs-go/constructs/v10"
	"github.com/aws/jsii-runtime-go"

	"github.com/cutover/cutover/internal/config"
	"github.com/cutover/cutover/internal/install"
)

// retryDelays is how long Lambda waits, in all, between its three tries at an event.
const retryDelays = 3 * time.Minute

// newRosters adds the custom resources that install.Roster describes, and returns the last to be created.
// A function depends on its role's policies, so whatever depends on a function does too.
func newRosters(scope constructs.Construct, cfg *config.Config, plan install.Installation, functions map[string]awslambda.Function) (constructs.Construct, error) {
	settings, err := cfg.MarshalValidated()
	if err != nil {
		return nil, err
	}
	services, digest := slices.Sorted(maps.Keys(cfg.Services)), fmt.Sprintf("%x", sha256.Sum256(settings))
	setup := plan.Function(install.RoleSetup)
	// A new id for the Teardown would have CloudFormation delete the old one, which drops every service.
	teardown := newRoster(scope, "RecordsTeardown", setup, functions, install.ServiceSet{Services: services, Teardown: "true"})
	cleanup := newRoster(scope, "RecordsCleanup", setup, functions, install.ServiceSet{Services: services, Config: digest, Cleanup: "true"})
	records := newRoster(scope, "Records", setup, functions, install.ServiceSet{Services: services, Config: digest})
	cleanup.Node().AddDependency(teardown)
	for _, f := range plan.Functions {
		function := functions[f.Name].Node().DefaultChild()
		records.Node().AddDependency(function)
		if f.Name != setup.Name {
			// It also goes before the teardown, or a last sweep could write again what that has dropped.
			function.Node().AddDependency(cleanup)
		}
	}
	return records, nil
}

func newRoster(scope constructs.Construct, id string, f install.Function, functions map[string]awslambda.Function, roster install.ServiceSet) constructs.Construct {
	properties := map[string]any{"Services": append([]string{}, roster.Services...)}
	for name, value := range map[string]string{"Config": roster.Config, "Cleanup": roster.Cleanup, "Teardown": roster.Teardown} {
		if value != "" {
			properties[name] = value
		}
	}
	return awscdk.NewCustomResource(scope, &id, &awscdk.CustomResourceProps{
		ResourceType: jsii.String("Custom::CutoverRoster"),
		ServiceToken: functions[f.Name].FunctionArn(),
		// Left alone, CloudFormation waits an hour for a function that died.
		ServiceTimeout: seconds(3*f.Timeout + retryDelays),
		Properties:     &properties,
	})
}
