package chaos

import (
	"time"

	"github.com/cutover/cutover/internal/config"
	"github.com/cutover/cutover/internal/domain/reason"
)

// native is ECS's own blue/green. It waits for the hook before the shift, and can't end a bake early.
type native struct{ *controller }

func newNative(w *world, _ *config.Service, first int) platform {
	c := newController(w, first)
	c.strategy = native{c}
	return c
}

func (native) shifts() bool { return true }

// run has a bad revision crash, or fail either its checks or, in the bake, an alarm.
func (n native) run(u *update) {
	d := u.entry
	u.fleet.group, d.due = 1-n.good.group, d.claim != nil && !d.claim.urgent
	doomed := u.doomed || n.bad(d.runs) && !d.restarts
	if doomed && n.chance(.25) {
		n.crashLoop(d, func() bool { return u.status == updating }, func() { n.rollBack(u) })
		return
	}
	n.then(u, 10*time.Second, 40*time.Second, func() {
		fails := doomed && n.chance(.5)
		if d.due {
			n.saveReport(d, !fails)
		}
		if fails {
			n.rollBack(u)
			return
		}
		d.shifted, u.baking, n.routed = firstOf(d.shifted, n.now), true, u.fleet.group
		n.deliver(n.refreshRecord)
		n.then(u, time.Second, 45*time.Second, func() {
			if n.state.Status.Code == reason.GroupBusy {
				n.reach("release that waits for a bake")
			}
			if doomed {
				n.rollBack(u)
			} else {
				n.succeed(u)
			}
		})
	})
}
