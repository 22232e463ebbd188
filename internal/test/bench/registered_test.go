package bench

import (
	"encoding/json"
	"fmt"
	"slices"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/dynamodb"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb/types"

	"github.com/cutover/cutover/internal/config"
	"github.com/cutover/cutover/internal/controller/registry"
	"github.com/cutover/cutover/internal/install"
	"github.com/cutover/cutover/internal/install/iam"
)

// register gives each service its submission, its roles and its entry in the registry. It writes the entries itself, because the
// registry function would read the whole registry again for each one.
func (a *account) register(l layout) {
	ctx, name := a.t.Context(), a.Config.Name
	at := iam.Location{Partition: a.Cloud.Partition, Region: a.Cloud.Region, Account: a.Cloud.Account}
	for i := range l.services {
		service, err := a.Config.ParseService(serviceName(i), "config", []byte("services:\n"+l.entry(serviceName(i))))
		a.must(err)
		arns := map[string]string{}
		for key, role := range iam.ServiceRoles(name, at, service) {
			// The ARN is as long as the one that the module's name_prefix gives.
			arns[key] = at.GlobalARN(fmt.Sprintf("role%s%s-%s-%026d", install.ServiceRolePath(name), service.Name, key, i))
			a.must(a.PutAssumableRole(arns[key], trustAccount(at), role.Policy.String()))
		}
		keys, err := json.Marshal(service)
		a.must(err)
		body, err := json.Marshal(registry.Submission{Config: keys, Roles: config.Roles{DeployRole: arns["deploy"], ChecksRole: arns["checks"]}})
		a.must(err)
		_, err = dynamodb.NewFromConfig(a.User).PutItem(ctx, &dynamodb.PutItemInput{TableName: &name, Item: map[string]types.AttributeValue{
			"service": &types.AttributeValueMemberS{Value: install.ConfigPrefix + service.Name}, "entry": &types.AttributeValueMemberS{Value: "config"},
			"body": &types.AttributeValueMemberS{Value: string(body)},
		}})
		a.must(err)
		submission, err := a.Table.Submission(ctx, service.Name)
		a.must(err)
		service.Registration = &config.Registration{Version: int64(i + 1), AcceptedAt: a.Now(), Digest: submission.Digest, Roles: submission.Roles}
		a.must(a.Table.ChangeRegistry(ctx, registry.Change{Version: int64(i + 1), Count: i + 1, Services: map[string]*config.Service{service.Name: &service}}))
	}
}

// trustAccount lets anyone in the account assume a role, since the functions run under no role of their own here.
func trustAccount(at iam.Location) string {
	return fmt.Sprintf(`{"Version": "2012-10-17", "Statement": {"Effect": "Allow", "Action": "sts:AssumeRole", "Principal": {"AWS": %q}}}`, at.GlobalARN("root"))
}

// coldPush returns the calls that a new process of the deploy function makes for a push, until it starts the deployment.
func (a *account) coldPush(l layout, service string) []call {
	// Installing replaces the functions, and so their warm processes.
	a.must(a.Install(a.t.Context(), l.settings()))
	return untilStarted(a.invoke(a.pushEvent(service, "latest")))
}

func TestARegisteredServicesColdPushTakesOneRoundTripMore(t *testing.T) {
	var trips [2]int
	for i, l := range []layout{{services: 1}, {services: 1, registered: true}} {
		inVirtualTime(t, l, func(a *account) {
			calls := a.coldPush(l, serviceName(0))
			trips[i] = sequentialTrips(calls)
			for _, operation := range []string{"Query", "AssumeRole"} {
				if slices.Contains(operations(calls), operation) != l.registered {
					t.Errorf("with %+v, the calls are %v", l, operations(calls))
				}
			}
		})
	}
	if trips[0] == 0 || trips[1] == 0 || trips[1] > trips[0]+1 {
		t.Errorf("a file's service took %d round trips, and a registered one %d", trips[0], trips[1])
	}
}
