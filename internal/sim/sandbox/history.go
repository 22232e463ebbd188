package sandbox

import (
	"context"
	"fmt"
	"time"

	"github.com/cutover/cutover/internal/domain/imageref"
	"github.com/cutover/cutover/internal/domain/reason"
	"github.com/cutover/cutover/internal/domain/release"
)

// SeedHistory stores past releases for a service that has none. They are an hour apart, end now, and have the tags old-1, old-2
// and so on.
func (s *Sandbox) SeedHistory(ctx context.Context, service string, releases int) error {
	const batch = 90
	state, version, err := s.Table.LoadState(ctx, service)
	for ; err == nil && state.LastNumber < releases; version++ {
		var ended []release.Release
		for len(ended) < batch && state.LastNumber < releases {
			state.LastNumber++
			n, at := state.LastNumber, s.Now().Add(time.Duration(state.LastNumber-releases-1)*time.Hour)
			image := release.Image{Repository: imageref.Repository{Name: "shop/" + service}, Tag: fmt.Sprint("old-", n), Digest: fmt.Sprintf("sha256:%064x", n)}
			ended = append(ended, release.Release{
				Number: n, Kind: release.KindPush, Images: []release.Image{image}, Revision: fmt.Sprintf("%s-old:%d", service, 1000+n), DeploymentID: fmt.Sprintf("d-%09d", n),
				RequestedAt: at, ClaimedAt: at, StartedAt: at, CheckedAt: at, ShiftedAt: at, EndedAt: at,
				Outcome: release.Succeeded, Reason: reason.New(reason.UpToDate, "%s is live", image),
			})
		}
		err = s.Table.SaveState(ctx, service, version, release.Decision{State: state, Ended: ended})
	}
	return err
}
