package chaos

import (
	"context"
	"slices"

	"github.com/cutover/cutover/internal/domain/checkreport"
	"github.com/cutover/cutover/internal/install"
)

// checkUnreported makes the hook's calls for the instances that serve without a report. It takes one
// instance after another, where the hook takes them side by side.
func (g *autoScaling) checkUnreported(ctx context.Context, id string) error {
	r := g.refreshes[slices.IndexFunc(g.refreshes, func(r *refresh) bool { return r.id == id })]
	var serving []*instance
	inService := func() {
		serving = slices.DeleteFunc(slices.Clone(g.instances), func(i *instance) bool {
			return !i.serving || i.version != r.target || r.ended != 0 && !r.succeeded
		})
	}
	if err := g.insist(ctx, "DescribeGroup", inService); err != nil {
		return err
	}
	failure, err := g.Report(ctx, id, install.BeforeAllowTraffic)
	if err != nil {
		return g.tellOfDelay(ctx, err)
	}
	for _, i := range serving {
		earlier, err := g.Report(ctx, id, checkreport.InstanceEvent(i.id))
		if err != nil {
			return g.tellOfDelay(ctx, err)
		}
		if earlier != nil || failure != nil {
			continue
		}
		// Checks that could not run have failed.
		var passed bool
		err = g.read(ctx, "Check", func() { passed = !g.bad(r.runs) && slices.Contains(g.instances, i) })
		if passed = passed && err == nil; !passed {
			if err := g.insist(ctx, "DescribeGroup", inService); err != nil {
				return err
			}
			if !slices.Contains(serving, i) {
				continue
			}
		}
		if err := g.insist(ctx, "SaveReport", func() { g.report(r, i, passed) }); err != nil {
			return g.tellOfDelay(ctx, err)
		}
		if g.reach("instance checked in service"); !passed {
			g.reach("instance that fails in service")
		}
	}
	_ = g.read(ctx, "ChecksEnded", func() {
		// The next instance then lacks a report too, and must have two asks of its own.
		if !g.tableOnly && r.status == refreshing && g.mishap.IntN(2) == 0 {
			g.deafUntil = forever
		}
		g.checksEnded()
	})
	return nil
}
