package cli_test

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/dynamodb"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb/types"

	"github.com/cutover/cutover/internal/config"
	"github.com/cutover/cutover/internal/install"
	"github.com/cutover/cutover/internal/install/iam"
	"github.com/cutover/cutover/internal/install/stack"
	"github.com/cutover/cutover/internal/sim/fakeaws"
	simiam "github.com/cutover/cutover/internal/sim/fakeaws/iam"
)

// TestInstalled runs the scripts in which the command goes by the installed config. They have doctor's verbs too, and these:
//
//	as viewer|operator            limits the CLI to the installation's policies for that kind of person
//	manifest none|digests         deletes the manifest, as if the functions were installed by hand, or only its config
//	register NAME FILE [no-roles] does what terraform/service does: creates the roles, submits the config, and has it accepted
//	submit NAME FILE              only writes the service's item
//	withdraw NAME                 only deletes it
//	sync NAME [REGEXP]            has the registry read that item, and expects a refusal that matches, or else none
//	later-sync DURATION NAME      has the registry read it once the next command has waited for DURATION
//	network NAME JSON             does what terraform/network does, but for the probe
//	strip ROLE                    takes away a role's permissions
//	garble NAME                   adds an entry to the registry with a key that this release doesn't know
func TestInstalled(t *testing.T) {
	verbs := map[string]verb{
		"as": func(w *world, args []string) {
			w.assume(fakeaws.EnvCaller, w.describe().People, func(h iam.Holder) bool { return strings.EqualFold(h.Name, args[0]) })
		},
		"manifest": func(w *world, args []string) {
			manifest := install.Manifest{}
			if args[0] == "digests" {
				manifest = install.ManifestOf(w.Config)
				manifest.Config = nil
			}
			w.Check(w.Table.SaveManifest(w.ctx, manifest))
		},
		"register": registerService,
		"submit": func(w *world, args []string) {
			service, err := config.LoadService(args[0], w.MkAbs(args[1]))
			w.Check(err)
			w.submit(service)
		},
		"withdraw": func(w *world, args []string) {
			_, err := dynamodb.NewFromConfig(w.User).DeleteItem(w.ctx, &dynamodb.DeleteItemInput{TableName: &w.Config.Name, Key: itemKey(install.ConfigPrefix+args[0], "config")})
			w.Check(err)
		},
		"sync": func(w *world, args []string) {
			if err := w.syncer(args[0])(); len(args) == 1 {
				w.Check(err)
			} else {
				w.match("the registry's answer", fmt.Sprint(err), args[1])
			}
		},
		"later-sync": func(w *world, args []string) {
			d, err := time.ParseDuration(args[0])
			w.Check(err)
			cloud, sync, done := w.Cloud, w.syncer(args[1]), make(chan error, 1)
			w.later = append(w.later, done)
			cloud.Lock()
			defer cloud.Unlock()
			cloud.After(d, func() { cloud.Go(func() { done <- sync() }) })
		},
		"network": func(w *world, args []string) {
			w.putItem(install.ConfigPrefix+"#network#"+args[0], "config", `{"config": `+args[1]+`}`)
			_, err := w.Invoke(install.RegistryFunction(w.Config.Name), fmt.Appendf(nil, `{"network": %q}`, args[0]))
			w.Check(err)
		},
		"strip": func(w *world, args []string) { w.IAM.SetPolicies(args[0], nil) },
		"garble": func(w *world, args []string) {
			w.putItem(install.RegistryPrefix+"services", "service#"+args[0], `{"config": {"from_the_future": true}}`)
		},
	}
	maps.Copy(verbs, doctorVerbs)
	maps.Copy(verbs, doctorSetupVerbs)
	runScripts(t, "installed", verbs)
}

func (w *world) location() iam.Location {
	return iam.Location{Partition: w.Cloud.Partition, Region: w.Cloud.Region, Account: w.Cloud.Account}
}

func (w *world) describe() stack.Stack {
	description, err := stack.Describe(w.Config, w.location())
	w.Check(err)
	return description
}

// assume limits a caller to the policies of the first holder that matches.
func (w *world) assume(caller string, holders []iam.Holder, matches func(iam.Holder) bool) {
	holder := holders[slices.IndexFunc(holders, matches)]
	var policies []simiam.Policy
	for _, p := range holder.Policies {
		policy, err := simiam.ParsePolicy([]byte(p.Document.String()))
		w.Check(err)
		policies = append(policies, policy)
	}
	role := cmp.Or(holder.RoleName, holder.Name)
	w.IAM.SetPolicies(role, policies)
	w.IAM.Assume(caller, role)
}

func (w *world) roleARN(service, purpose string) string {
	return w.location().GlobalARN("role" + install.ServiceRolePath(w.Config.Name) + service + "-" + purpose)
}

func registerService(w *world, args []string) {
	// A service's role trusts only the deploy function's own role.
	w.assume(install.DeployFunction(w.Config.Name), w.describe().FunctionRoles, func(h iam.Holder) bool { return h.Name == install.BinaryDeploy })
	service, err := config.LoadService(args[0], w.MkAbs(args[1]))
	w.Check(err)
	for purpose, role := range iam.ServiceRoles(w.Config.Name, w.location(), service) {
		if !slices.Contains(args, "no-roles") {
			w.Check(w.PutAssumableRole(w.roleARN(service.Name, purpose), role.Trust.String(), role.Policy.String()))
		}
	}
	w.submit(service)
	w.Check(w.syncer(service.Name)())
}

func (w *world) submit(service config.Service) {
	arns := map[string]string{}
	for purpose := range iam.ServiceRoles(w.Config.Name, w.location(), service) {
		arns[purpose] = w.roleARN(service.Name, purpose)
	}
	body, err := json.Marshal(struct {
		Config config.Service `json:"config"`
		config.Roles
	}{service, config.Roles{DeployRole: arns["deploy"], ChecksRole: arns["checks"]}})
	w.Check(err)
	w.putItem(install.ConfigPrefix+service.Name, "config", string(body))
}

// syncer returns a call of the registry function that doesn't use the script's state, and so can run during a command.
func (w *world) syncer(service string) func() error {
	box := w.Sandbox
	return func() error {
		_, err := box.Invoke(install.RegistryFunction(box.Config.Name), fmt.Appendf(nil, `{"service": %q}`, service))
		return err
	}
}

func itemKey(partition, entry string) map[string]types.AttributeValue {
	return map[string]types.AttributeValue{"service": &types.AttributeValueMemberS{Value: partition}, "entry": &types.AttributeValueMemberS{Value: entry}}
}

func (w *world) putItem(partition, entry, body string) {
	item := itemKey(partition, entry)
	item["format"], item["body"] = &types.AttributeValueMemberN{Value: "1"}, &types.AttributeValueMemberS{Value: body}
	_, err := dynamodb.NewFromConfig(w.User).PutItem(w.ctx, &dynamodb.PutItemInput{TableName: &w.Config.Name, Item: item})
	w.Check(err)
}
