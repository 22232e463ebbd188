package chaos

import (
	"context"
	"slices"

	"github.com/cutover/cutover/internal/domain/checkreport"
	"github.com/cutover/cutover/internal/install"
)

// checkUnreported makes the hook's calls for the instances that are in service without a report. It checks them one at a time,
// whereas the real hook checks them in parallel.
func (g *autoScaling) checkUnreported(ctx context.Context, id string) error {
	r := g.refreshes[slices.IndexFunc(g.refreshes, func(r *refresh) bool { return r.id == id })]
	var serving []*instance
	inService := func() {
		serving = slices.DeleteFunc(slices.Clone(g.instances), func(i *instance) bool {
			return !i.serving || i.version != r.desiredVersion || r.ended != 0 && !r.succeeded
		})
	}
	if err := g.callWithRetry(ctx, "DescribeGroup", inService); err != nil {
		return err
	}
	failure, err := g.Report(ctx, id, install.BeforeAllowTraffic)
	if err != nil {
		return g.reportChecksDelayed(ctx, err)
	}
	for _, i := range serving {
		earlier, err := g.Report(ctx, id, checkreport.InstanceEvent(i.id))
		if err != nil {
			return g.reportChecksDelayed(ctx, err)
		}
		if earlier != nil || failure != nil {
			continue
		}
		// Checks that could not run count as failed.
		var passed bool
		err = g.call(ctx, "Check", func() { passed = !g.bad(r.runs) && slices.Contains(g.instances, i) })
		if passed = passed && err == nil; !passed {
			if err := g.callWithRetry(ctx, "DescribeGroup", inService); err != nil {
				return err
			}
			if !slices.Contains(serving, i) {
				continue
			}
		}
		if err := g.callWithRetry(ctx, "SaveReport", func() { g.saveInstanceReport(r, i, passed) }); err != nil {
			return g.reportChecksDelayed(ctx, err)
		}
		if g.reach("instance checked in service"); !passed {
			g.reach("instance that fails in service")
		}
	}
	_ = g.call(ctx, "ChecksEnded", func() {
		// The next instance then lacks a report too, and must get two requests for checks of its own.
		if !g.tableOnly && r.status == refreshInProgress && g.outageRNG.IntN(2) == 0 {
			g.hookEventsLostUntil = forever
		}
		g.checksEnded()
	})
	return nil
}
