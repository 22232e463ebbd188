package chaos

import (
	"cmp"
	"fmt"
	"slices"
)

// The checker imports nothing of the product's, and restates its promises from the docs.

// violation is a broken promise. Rule is its short, stable name.
type violation struct{ rule, detail string }

type checker struct {
	*journal
	found []violation
	// tries has the releases that each push went in, and used the pushes that can ask for no more.
	tries map[*push][]try
	used  map[*push]bool
}

func judge(j *journal) []violation {
	c := &checker{journal: j, tries: map[*push][]try{}, used: map[*push]bool{}}
	for _, problem := range j.problems {
		c.fail("sound", "%s", problem)
	}
	c.checkStarts()
	c.checkApplies()
	c.checkVerdicts()
	c.checkStops()
	c.checkAsks()
	c.checkNumbers()
	c.checkRecords()
	if !j.settled {
		c.fail("settles", "sweeps still write, or something is still under way")
		return c.found
	}
	c.checkPace()
	c.checkLastPush(app)
	c.checkLastPush(sidecar)
	c.checkLastTemplate()
	c.checkLastVerdict()
	c.checkEndings()
	c.checkDropped()
	return c.found
}

func (c *checker) fail(rule, format string, args ...any) {
	c.found = append(c.found, violation{rule, fmt.Sprintf(format, args...)})
}

// order returns the command that a deployment carries out, or nil.
func (j *journal) order(d *deployment) *command {
	for _, c := range j.commands {
		if d.claim != nil && c.release == d.claim.release {
			return c
		}
	}
	return nil
}

func (j *journal) unaided(d *deployment) bool {
	return d.claim != nil && !d.claim.reverts && j.order(d) == nil
}

// rollsBack reports whether it is a rollback that a person or cutover ordered.
func (j *journal) rollsBack(d *deployment) bool {
	order := j.order(d)
	return order != nil && order.op == "rollback" || d.claim != nil && d.claim.reverts
}

// took returns when it became what a later failure would return to, or zero.
func (d *deployment) took() moment {
	if d.kept == 0 && d.succeeded && !d.undoes && !d.restarts {
		return d.ended
	}
	return d.kept
}

// served returns all that was live for good at some time in a span.
func (j *journal) served(during span) []content {
	all := []content{j.first}
	for _, d := range j.deployments {
		switch {
		case d.took() == 0 || d.took() > during.to:
		case d.took() <= during.from:
			all = []content{d.runs}
		default:
			all = append(all, d.runs)
		}
	}
	return all
}

func (j *journal) commanded(op string, during span) bool {
	return slices.ContainsFunc(j.commands, func(c *command) bool { return c.op == op && c.during.to >= during.from && c.during.to <= during.to })
}

func (j *journal) rank(image string) (int, bool) {
	for _, p := range j.pushes {
		if p.image == image {
			return p.rank, true
		}
	}
	return firstRank, image == j.first.images[app]
}

func (c *checker) checkStarts() {
	started := map[int]bool{}
	for i, d := range c.deployments {
		if d.claim == nil {
			continue
		}
		if started[d.claim.release] {
			c.fail("once", "release %d deployed again as %s", d.claim.release, d.id)
		}
		started[d.claim.release] = true
		order := c.order(d)
		c.checkGates(d, order)
		if old := d.replaced; old != nil && old.created < d.reread {
			c.fail("replaces", "%s took the place of %s, which cutover could have seen", d.id, old.id)
		}
		if d.claim.reverts {
			c.checkRevert(d, c.deployments[:i])
			continue
		}
		if order != nil {
			c.checkOrder(d, order)
			continue
		}
		c.checkImage(d, app)
		c.checkImage(d, sidecar)
		c.checkTemplate(d, c.deployments[:i])
	}
}

func (c *checker) checkGates(d *deployment, order *command) {
	for _, a := range c.applies {
		overlaps := a.during.holds(d.created) || a.during.from < a.during.to && d.created < a.during.from && a.during.from < firstOf(d.shifted, d.ended)
		if overlaps && !c.rollsBack(d) {
			c.fail("lease", "%s moved traffic during an apply", d.id)
		}
	}
	if d.claim.observed && !c.rollsBack(d) {
		c.fail("observe", "%s was claimed in mode: observe", d.id)
	}
	if order != nil && order.urgent() || d.claim.reverts {
		return
	}
	if len(c.holders(d.claim.during.to)) > 0 {
		c.fail("hold", "%s was claimed during a hold", d.id)
	}
	// A look may stall between reading the state and reading the clock, and so outlast the freeze.
	if c.freeze.holds(d.claim.during.from) && c.freeze.holds(d.claim.during.to) {
		c.fail("freeze", "%s was claimed during a freeze", d.id)
	}
}

// checkApplies allows for what no lease holds back: others, and rollbacks, once the guard has looked.
func (c *checker) checkApplies() {
	for _, a := range c.applies {
		if d := a.undid; d != nil && (d.created < a.examined || d.claim != nil && !c.rollsBack(d)) {
			c.fail("apply reverts", "the apply at %s undid %s", a.during.from, d.id)
		}
	}
}

func firstOf(shifted, ended moment) moment {
	if shifted != 0 {
		return shifted
	}
	return ended
}

func (c *checker) checkApproved(d *deployment, asked moment) {
	if c.approval && !c.commanded("approve", span{asked, d.claim.during.to}) {
		c.fail("approval", "nobody approved %s", d.id)
	}
}

func (c *checker) checkOrder(d *deployment, order *command) {
	if !order.urgent() {
		c.checkApproved(d, order.during.to)
	}
	for rule, image := range order.images {
		if image != "" {
			c.checkYields(d, rule, order.during.to, true)
		}
	}
	if order.op == "rollback" {
		if !slices.Contains(c.served(span{0, d.created}), d.runs) || d.runs != order.base {
			c.fail("rollback", "%s runs %v, which is not what served as revision %d", d.id, d.runs, order.revision)
		}
		return
	}
	if !slices.ContainsFunc(c.served(d.claim.during), func(want content) bool {
		for rule, image := range order.images {
			want.images[rule] = cmp.Or(image, want.images[rule])
		}
		if order.revision != 0 {
			want.settings = order.base.settings
		}
		return d.runs == want
	}) {
		c.fail("requested", "%s runs something else than was ordered", d.id)
	}
}

// holders returns who holds the service at a time. A resume lifts the caller's own hold, or the only one, or all if it says so.
func (j *journal) holders(at moment) map[string]bool {
	holders := map[string]bool{}
	for _, c := range j.commands {
		switch {
		case c.during.to > at:
		case c.op == "hold":
			holders[c.by] = true
		case c.op == "resume" && (c.all || len(holders) == 1):
			clear(holders)
		case c.op == "resume":
			delete(holders, c.by)
		}
	}
	return holders
}

func (c *checker) checkNumbers() {
	filed := map[int]bool{}
	for _, f := range c.filings {
		if filed[f.release] {
			c.fail("numbers", "two releases have the number %d", f.release)
		}
		filed[f.release] = true
	}
}

func (c *checker) checkRecords() {
	var (
		last   recording
		newest moment
	)
	for _, r := range c.records {
		if r.wrote {
			if r.observed.to < newest {
				c.fail("record order", "what was read by %s overwrote what was read from %s", r.observed.to, newest)
			}
			want := last.version
			if r.says != last.says {
				want++
			}
			if r.version != want {
				c.fail("record version", "the version is %d, not %d", r.version, want)
			}
			last = r
		}
		newest = max(newest, r.observed.from)
	}
	if c.settled && last.says != c.truth {
		c.fail("record true", "the record says %v, not %v", last.says, c.truth)
	}
}
