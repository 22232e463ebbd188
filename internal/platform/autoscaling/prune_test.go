package autoscaling

import (
	"slices"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/autoscaling/types"

	"github.com/cutover/cutover/internal/aws/ec2"
	"github.com/cutover/cutover/internal/domain/release"
)

var today = time.Date(2026, 6, 1, 0, 0, 0, 0, time.UTC)

func spec(version string) *types.LaunchTemplateSpecification {
	return &types.LaunchTemplateSpecification{LaunchTemplateId: new("lt-1"), Version: &version}
}

// groupToPrune returns a group on version 2, with an instance on version 3 and a past refresh to version 9.
func groupToPrune() *workload {
	return &workload{
		config:    release.Service{Installation: "live"},
		group:     &Group{types.AutoScalingGroup{LaunchTemplate: spec("2"), Instances: []types.Instance{{LaunchTemplate: spec("3")}}}},
		refreshes: []refresh{{types.InstanceRefresh{DesiredConfiguration: &types.DesiredConfiguration{LaunchTemplate: spec("9")}}}},
	}
}

// ownVersions returns versions that cutover created, newest first. Version 1 is the default.
func ownVersions(count, daysOld int) (all []ec2.Version) {
	for n := count; n > 0; n-- {
		all = append(all, ec2.Version{TemplateID: "lt-1", Number: n, Creator: "live-deploy", Created: today.AddDate(0, 0, -daysOld), IsDefault: n == 1})
	}
	return all
}

func TestOnlyVersionsThatNothingNeedsAreDeleted(t *testing.T) {
	state := release.State{
		RevisionHistory: []release.ServedRevision{{Revision: "lt-1:4"}},
		ManualQueue:     []release.ManualRelease{{BaseID: "lt-1:5"}},
		RollingBack:     &release.Release{Revision: "lt-1:6"},
		Current:         &release.Release{Base: &release.RevisionRef{Family: "web", Number: 7}},
	}
	for name, c := range map[string]struct {
		daysOld, historyDays int
		spare                string
		want                 []int
	}{
		"past the history":            {daysOld: 98, want: []int{9, 10}},
		"still in the history":        {daysOld: 91},
		"in a longer history":         {daysOld: 98, historyDays: 365},
		"a spare":                     {spare: "lt-1:10", want: []int{10}},
		"a spare that had a refresh":  {spare: "lt-1:9"},
		"a spare of another template": {spare: "lt-2:10"},
	} {
		versions := ownVersions(11, c.daysOld)
		versions[11-8].Creator = "terraform"
		keep := release.RetentionFor(release.Service{HistoryDays: c.historyDays}, state, release.Release{ClaimedAt: today, Revision: c.spare})
		if got := groupToPrune().unneededVersions(versions, keep); !slices.Equal(got, c.want) {
			t.Errorf("%s: it would delete %v, want %v", name, got, c.want)
		}
	}
}

func TestATemplateNeverFillsUp(t *testing.T) {
	keep := release.RetentionFor(release.Service{}, release.State{}, release.Release{ClaimedAt: today})
	if got := groupToPrune().unneededVersions(ownVersions(maxVersions+2, 1), keep); !slices.Equal(got, []int{4, 5}) {
		t.Errorf("it would delete %v", got)
	}
	if got := groupToPrune().unneededVersions(ownVersions(10000, 1), keep); len(got) != ec2.DeleteLimit {
		t.Errorf("it would delete %d in one call", len(got))
	}
}
