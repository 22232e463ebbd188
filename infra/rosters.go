package infra

import (
	"crypto/sha256"
	"encoding/json"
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

// newRosters adds the custom resources that install.Roster describes, and returns deploy's Teardown.
// A function depends on its role's policies, so whatever depends on a function does too.
func newRosters(scope constructs.Construct, cfg *config.Config, plan install.Installation, functions map[string]awslambda.Function) (constructs.Construct, error) {
	settings, err := json.Marshal(cfg)
	if err != nil {
		return nil, fmt.Errorf("write the config as JSON: %w", err)
	}
	services := slices.Sorted(maps.Keys(cfg.Services))
	roster := install.Roster{Services: services, Config: fmt.Sprintf("%x", sha256.Sum256(settings))}
	teardown := install.Roster{Services: services, Teardown: "true"}

	setup, deploy := plan.Function(install.RoleSetup), plan.Function(install.BinaryDeploy)
	records := newRoster(scope, "Records", setup, functions, roster)
	recordsTeardown := newRoster(scope, "RecordsTeardown", setup, functions, teardown)
	for _, f := range plan.Functions {
		// A function that still had the old config could write a dropped record again.
		records.Node().AddDependency(functions[f.Name].Node().DefaultChild())
		if f.Name != setup.Name && f.Name != deploy.Name {
			functions[f.Name].Node().DefaultChild().Node().AddDependency(recordsTeardown)
		}
	}
	newRoster(scope, "Releases", deploy, functions, roster)
	return newRoster(scope, "ReleasesTeardown", deploy, functions, teardown), nil
}

func newRoster(scope constructs.Construct, id string, f install.Function, functions map[string]awslambda.Function, roster install.Roster) constructs.Construct {
	properties := map[string]any{"Services": append([]string{}, roster.Services...)}
	if roster.Teardown == "" {
		properties["Config"] = roster.Config
	} else {
		properties["Teardown"] = roster.Teardown
	}
	return awscdk.NewCustomResource(scope, &id, &awscdk.CustomResourceProps{
		ResourceType: jsii.String("Custom::CutoverRoster"),
		ServiceToken: functions[f.Name].FunctionArn(),
		// Left alone, CloudFormation waits an hour for a function that died.
		ServiceTimeout: seconds(3*f.Timeout + retryDelays),
		Properties:     &properties,
	})
}
