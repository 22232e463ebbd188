package store_test

import (
	"maps"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/dynamodb/types"

	"github.com/cutover/cutover/internal/config"
	"github.com/cutover/cutover/internal/domain/release"
)

// released is the whole table that the functions of commit 39bacb8 left in its simulator, under released.yaml.
// Like every dump, it must never change.
//
//   - api, an Auto Scaling group, has rolled out one AMI.
//   - web follows a moving tag. Its first release was rolled back, and a later push is deploying.
//   - cart has a semver rule, a hold, and a push that is approved and waits.
//   - jobs has a pattern rule, and a push that waits for approval.
const released = "released.json"

func init() { dumpSums[released] = "6ac8e0c5299f110adc1f95602e36b2e058361936940637e14975b6e2617baa97" }

func TestEachRuleFindsItsWatchInAReleasedTable(t *testing.T) {
	s, _ := openDump(t, released)
	cfg, err := config.Load("testdata/released.yaml")
	check(t, err)
	type watch struct{ Tag, Status, ApprovedBy string }
	got, states := map[string][]watch{}, map[string]release.State{}
	for name, service := range cfg.Services {
		states[name], _, err = s.LoadState(t.Context(), name)
		check(t, err)
		for _, rule := range release.NewService(cfg, service).Rules() {
			w := states[name].Watches[rule.Key()]
			got[name] = append(got[name], watch{w.Image.Tag, string(w.Status), w.ApprovedBy})
		}
	}
	equal(t, "the watches", got, map[string][]watch{
		"api":  {{"api-v2", "shipped", ""}},
		"web":  {{"latest", "taken", ""}},
		"cart": {{"1.5.0", "waiting", "alice"}},
		"jobs": {{"main-8", "waiting", ""}},
	})
	equal(t, "the deployments that web follows", states["web"].Deployments(), []string{"d-GELCYTXB2"})
	waiting := slices.Collect(maps.Values(states["jobs"].Watches))[0].Image
	equal(t, "what approval was asked for", states["jobs"].ApprovalRequestedFor, release.Release{Kind: release.KindPush, Images: []release.Image{waiting}}.Subject())
}

func TestNothingOfAReleasedTableIsLostOnRewriting(t *testing.T) {
	old, items := openDump(t, released)
	s, ctx := newTable(t), t.Context()
	for _, stored := range items {
		partition, entry := stored["service"].(*types.AttributeValueMemberS).Value, stored["entry"].(*types.AttributeValueMemberS).Value
		_, name, _ := strings.Cut(partition, "#")
		switch {
		case entry == "active":
			r, _, err := old.ReadRecord(ctx, partition)
			check(t, err)
			check(t, s.WriteRecord(ctx, *r, ""))
		case entry == "state":
			state, versions, err := old.LoadState(ctx, name)
			check(t, err)
			equal(t, "the version of "+partition, strconv.FormatInt(versions, 10), stored["version"].(*types.AttributeValueMemberN).Value)
			history, err := old.History(ctx, name)
			check(t, err)
			for version := range versions {
				check(t, s.SaveState(ctx, name, version, release.Decision{State: state, Ended: history}))
			}
		case entry == "manifest":
			manifest, err := old.LoadManifest(ctx)
			check(t, err)
			check(t, s.SaveManifest(ctx, manifest))
		case strings.HasPrefix(partition, "report#"):
			report, err := old.Report(ctx, name, entry)
			check(t, err)
			check(t, s.SaveReport(ctx, *report))
		}
	}
	s.hasItems(items)
}
