package chaos

import (
	"fmt"
	"slices"
	"time"
)

// The checker imports nothing of the product's, and restates its promises from the docs.

// violation is a broken promise. Rule is its short, stable name.
type violation struct{ rule, detail string }

type checker struct {
	*journal
	found []violation
}

func judge(j *journal) []violation {
	c := &checker{journal: j}
	for _, problem := range j.problems {
		c.fail("sound", "%s", problem)
	}
	c.checkStarts()
	c.checkApplies()
	c.checkVerdicts()
	c.checkAsks()
	c.checkNumbers()
	c.checkRecords()
	if !j.settled {
		c.fail("settles", "sweeps still write, or something is still under way")
		return c.found
	}
	c.checkPace()
	c.checkLastPush()
	c.checkLastTemplate()
	c.checkLastVerdict()
	c.checkEndings()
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

// words returns the times at which people overruled whatever waited. A word is said in the span
// from its start to when a look could know of it.
func (j *journal) words() (all []span) {
	for _, d := range j.deployments {
		if order := j.order(d); d.succeeded && !d.undoes && !d.restarts && !d.retries && (d.claim == nil || order != nil && !order.urgent() && !j.failed(d)) {
			all = append(all, span{d.created, d.ended})
		}
	}
	for _, c := range j.commands {
		if c.urgent() {
			all = append(all, c.during)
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
	return firstRank, image == j.first.image
}

func (c *checker) checkStarts() {
	used, started := map[*push]bool{}, map[int]bool{}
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
		c.checkImage(d, used)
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
	if order != nil && order.urgent() || d.claim.reverts {
		return
	}
	held := false
	for _, command := range c.commands {
		if command.during.to <= d.claim.during.to && (command.op == "hold" || command.op == "resume") {
			held = command.op == "hold"
		}
	}
	if held {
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
	switch {
	case order.op == "deploy" && d.runs.image != order.image:
		c.fail("requested", "%s runs another image than was ordered", d.id)
	case order.op == "rollback" && !slices.Contains(c.served(span{0, d.created}), d.runs):
		c.fail("rollback", "%s rolls back to something that never served", d.id)
	}
}

// checkYields allows a second, since events carry whole ones.
func (c *checker) checkYields(d *deployment, asked moment) {
	for _, word := range c.words() {
		if asked+time.Second < word.from && word.to <= d.claim.during.from {
			c.fail("yields", "%s was asked for at %s, and undid what someone did at %s", d.id, asked, word.from)
		}
	}
}

func (c *checker) checkImage(d *deployment, used map[*push]bool) {
	during := d.claim.during
	live := c.served(during)
	if d.claim.image == "" {
		if !slices.ContainsFunc(live, func(l content) bool { return l.image == d.runs.image }) {
			c.fail("keeps", "%s changed the image unasked", d.id)
		}
		return
	}
	var asks []*push
	tagged := false
	for i, p := range c.pushes {
		if p.image == d.runs.image && p.at <= during.to {
			tagged = tagged || c.ranked || i == len(c.pushes)-1 || c.pushes[i+1].at > during.from
			if !used[p] {
				asks = append(asks, p)
			}
		}
	}
	switch {
	case !tagged:
		c.fail("requested", "%s runs an image that no tag asked for", d.id)
		return
	case len(asks) == 0:
		c.fail("once", "%s repeats a push that has had its deployment", d.id)
		return
	}
	for i, p := range asks {
		used[p] = i == 0 || p.at <= during.from
	}
	c.checkApproved(d, asks[0].at)
	c.checkYields(d, asks[len(asks)-1].at)
	if c.ranked && !slices.ContainsFunc(live, func(l content) bool { rank, known := c.rank(l.image); return !known || rank <= asks[0].rank }) {
		c.fail("forwards", "%s ranks below what was live", d.id)
	}
	if c.ranked && !slices.ContainsFunc(live, func(l content) bool { _, known := c.rank(l.image); return known }) {
		c.checkAboveLastRelease(d, asks[len(asks)-1])
	}
}

// checkAboveLastRelease is for when what is live has no rank.
func (c *checker) checkAboveLastRelease(d *deployment, p *push) {
	for _, last := range slices.Backward(c.deployments) {
		if last.claim == nil || last.created >= d.created {
			continue
		}
		if rank, known := c.rank(last.claim.image); known && rank > p.rank && p.at < last.created && last.succeeded && !c.failed(last) && c.order(last) == nil {
			c.fail("forwards", "%s was pushed before %s, and ranks below it", d.id, last.id)
		}
		return
	}
}

func (c *checker) checkTemplate(d *deployment, before []*deployment) {
	if d.claim.template == 0 {
		if !slices.ContainsFunc(c.served(d.claim.during), func(l content) bool { return l.settings == d.runs.settings }) {
			c.fail("keeps", "%s changed the settings unasked", d.id)
		}
		return
	}
	i := slices.IndexFunc(c.templates, func(t template) bool { return t.number == d.claim.template && t.settings == d.runs.settings })
	if i < 0 || i+1 < len(c.templates) && c.templates[i+1].at < d.claim.during.from {
		c.fail("requested", "%s is not of the newest template", d.id)
		return
	}
	c.checkApproved(d, c.templates[i].at)
	c.checkYields(d, c.templates[i].at)
	for _, old := range before {
		// One that failed beside a new image gets one more try, alone.
		if c.unaided(old) && old.claim.template == d.claim.template && (!c.failed(old) || old.claim.image == "" || d.claim.image != "") {
			c.fail("once", "%s repeats the template of %s", d.id, old.id)
		}
	}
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
