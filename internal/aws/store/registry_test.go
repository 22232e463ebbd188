package store_test

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/dynamodb/types"

	"github.com/cutover/cutover/internal/config"
	"github.com/cutover/cutover/internal/controller/registry"
	"github.com/cutover/cutover/internal/domain/release"
	"github.com/cutover/cutover/internal/install"
)

func parseConfig(t *testing.T, text string) *config.Config {
	t.Helper()
	cfg, err := config.Parse("cutover.yaml", []byte(text))
	check(t, err)
	return cfg
}

func TestAFormat1RegistryOpensAndSurvivesRewriting(t *testing.T) {
	old, items := openDump(t, registryDump)
	ctx := t.Context()
	file := parseConfig(t, `networks: {edge: {subnets: [subnet-0aa11bb22cc33dd44], security_groups: [sg-0aa11bb22cc33dd44]}}
services:
  api:
    renamed_from: shop
    ecs: {cluster: shop}
    codedeploy: {application: shop, deployment_group: prod}
    roles: [api-task]
    images: [{repository: shop/api, tag: latest}]
    approval: required
    checks: [{path: /healthz}]
    network: edge
`)
	const rolePath = "arn:aws:iam::111122223333:role/cutover/cutover/"
	api, roles := file.Services["api"], config.Roles{DeployRole: rolePath + "api-deploy-1", ChecksRole: rolePath + "api-checks-1"}

	submission, err := old.Submission(ctx, "api")
	check(t, err)
	submitted, err := file.ParseService("api", "config", submission.Config)
	check(t, err)
	equal(t, "the submitted config", submitted, api)
	equal(t, "the submitted roles", submission.Roles, roles)
	submittedNetwork, err := old.NetworkSubmission(ctx, "edge")
	check(t, err)
	network, err := config.ParseNetwork("edge", submittedNetwork.Config)
	check(t, err)
	equal(t, "the submitted network", network, file.Networks["edge"])

	// With another digest of the same submission, a sweep would accept every config again.
	api.Registration = &config.Registration{Version: 3, AcceptedAt: noon, Digest: submission.Digest, Roles: roles}
	got, err := old.LoadRegistry(ctx)
	check(t, err)
	equal(t, "the registry", got, config.Registry{Version: 3, Services: map[string]config.Service{"api": api}, Networks: file.Networks, Removed: []string{"worker"}})
	if empty := emptyFields(reflect.ValueOf(got.Services["api"].Registration), ""); len(empty) > 0 {
		t.Errorf("no dump fills %v", empty)
	}
	count, err := old.CountRegistered(ctx)
	check(t, err)
	installed, err := old.LoadInstalled(ctx)
	check(t, err)
	equal(t, "the installed config", installed.Config, parseConfig(t, "registered_services: true\nservices: {web: {ecs: {cluster: shop}}}"))

	s := newTable(t)
	change := registry.Change{Count: count, Services: map[string]*config.Service{"api": &api}, Networks: got.Networks, Removed: got.Removed}
	for change.Version < got.Version {
		change.Version++
		check(t, s.ChangeRegistry(ctx, change))
	}
	s.hasItems(slices.DeleteFunc(items, func(stored item) bool {
		return !strings.HasPrefix(stored["service"].(*types.AttributeValueMemberS).Value, install.RegistryPrefix)
	}))
}

func TestAChangeOfTheRegistryLosesToAnotherAndToAClaim(t *testing.T) {
	s, ctx := newTable(t), t.Context()
	adding := func(name string, version int64) registry.Change {
		service := &config.Service{Registration: &config.Registration{}}
		return registry.Change{Version: version, Services: map[string]*config.Service{name: service}, States: []registry.StateChange{{Service: name}}}
	}
	soleWinner(t, func(writer int) error { return s.ChangeRegistry(ctx, adding(fmt.Sprint("s", writer), 1)) })
	check(t, s.SaveState(ctx, "api", 0, release.Decision{}))
	conflicts(t, "a change over a newer state", s.ChangeRegistry(ctx, adding("api", 2)))
	got, err := s.LoadRegistry(ctx)
	if err != nil || got.Version != 1 || len(got.Services) != 1 {
		t.Errorf("the registry is %+v (%v)", got, err)
	}
}

func TestAnEntryWithAnUnknownKeyIsLeftOutAndBreaksNoOther(t *testing.T) {
	s, _ := openDump(t, registryDump)
	s.put(item{"service": text("registry#services"), "entry": text("service#aaa"), "format": number(1), "body": text(`{"config": {"a_new_safeguard": true}}`)})
	got, err := s.LoadRegistry(t.Context())
	if err != nil || len(got.Services) != 1 || got.Services["api"].Name == "" || !strings.Contains(fmt.Sprint(got.Unreadable), "a_new_safeguard") {
		t.Errorf("the registry is %+v (%v)", got, err)
	}
}

func TestAnInstalledConfigOfSeveralItemsComesBackWholeAndCanShrink(t *testing.T) {
	s := newTable(t)
	for _, count := range []int{500, 1} {
		var file strings.Builder
		file.WriteString("defaults: {ecs: {cluster: shop}, checks: [{path: /" + strings.Repeat("a", 1200) + "}]}\nservices:\n")
		for i := range count {
			fmt.Fprintf(&file, "  s%d: {}\n", i)
		}
		want := install.ManifestOf(parseConfig(t, file.String()))
		check(t, s.SaveManifest(t.Context(), want))
		s.get("release##stack", "config#02")
		got, err := s.LoadInstalled(t.Context())
		check(t, err)
		equal(t, "the manifest", got, want)
	}
}
