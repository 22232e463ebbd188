package chaos

import (
	"fmt"
	"slices"
	"strings"
)

// The checker's rules for templates.

func (c *checker) checkTemplate(d *deployment, before []*deployment) {
	live := c.served(d.claim.during)
	if d.claim.template == 0 {
		if !slices.ContainsFunc(live, func(l content) bool { return l.settings == d.runs.settings }) {
			c.fail("keeps", "%s changed the settings unasked", d.id)
		}
		return
	}
	i := slices.IndexFunc(c.templates, func(t template) bool { return t.number == d.claim.template && t.settings == d.runs.settings })
	if i < 0 || i+1 < len(c.templates) && c.templates[i+1].at < d.claim.during.from {
		c.fail("requested", "%s is not of the newest template", d.id)
		return
	}
	if !slices.ContainsFunc(live, func(l content) bool { return l.settings != d.runs.settings }) {
		c.fail("changes nothing", "%s is of a template that changes nothing", d.id)
	}
	c.checkApproved(d, c.templates[i].at)
	c.checkYields(d, theSettings, c.templates[i].at, false)
	for _, old := range slices.DeleteFunc(slices.Clone(before), c.excused) {
		// One that failed beside a new image gets one more try, alone. So does one that a person cut short.
		mayRepeat := func() bool {
			return c.failed(old) && (old.claim.images != images{} || c.cutShort(old)) && d.claim.images == images{}
		}
		if c.unaided(old) && old.claim.template == d.claim.template && !mayRepeat() {
			c.fail("once", "%s repeats the template of %s", d.id, old.id)
		}
		for field, value := range d.runs.settings {
			if c.refuses(old, field, value) && c.heldSince(old, d, field) {
				c.fail("refused", "%s brings back a change that %s failed with or rolled back", d.id, old.id)
			}
		}
	}
}

// refuses reports whether a deployment is of a template that failed alone with a change, or a person's rollback of one.
func (c *checker) refuses(d *deployment, field, value int) bool {
	if d.claim == nil {
		return false
	}
	var was []int
	for _, live := range c.served(span{d.claim.during.from, d.created}) {
		was = append(was, live.settings[field])
	}
	if order := c.order(d); order != nil && order.op == "rollback" && !d.claim.reverts {
		return d.succeeded && slices.Equal(was, []int{value}) && d.runs.settings[field] != value
	}
	return c.unaided(d) && d.claim.template != 0 && d.claim.images == images{} && c.failed(d) && !c.cutShort(d) &&
		d.runs.settings[field] == value && !slices.Contains(was, value)
}

// heldSince reports whether, from one deployment to a later one, every newest template had the later one's value, and
// nothing that went live had it.
func (c *checker) heldSince(old, d *deployment, field int) bool {
	value := d.runs.settings[field]
	for i, t := range c.templates {
		newest := t.number <= d.claim.template && (i+1 == len(c.templates) || c.templates[i+1].at > old.claim.during.from)
		if newest && t.settings[field] != value {
			return false
		}
	}
	return !slices.ContainsFunc(c.deployments, func(other *deployment) bool {
		return other != old && other.took() > old.created && other.took() < d.created && other.runs.settings[field] == value
	})
}

func (c *checker) checkLastTemplate() {
	t, live := c.templates[len(c.templates)-1], c.liveAt(giveUpAt)
	named := slices.ContainsFunc(c.alerts, func(a alert) bool {
		return a.code == "template_not_live" && strings.Contains(a.text, fmt.Sprintf("%s:%d,", serviceName, t.number))
	})
	unprobed := slices.ContainsFunc(c.alerts, func(a alert) bool {
		return a.code == "probe_unreachable" && strings.Contains(a.text, fmt.Sprintf("template %s:%d ", serviceName, t.number))
	})
	switch {
	case c.observed, unprobed && c.gaveUpOnProbe(func(*claim) bool { return true }):
	case live.settings == t.settings && named:
		c.fail("false alarm", "template %d is live, and the status says that it is not", t.number)
	case live.settings == t.settings:
	case !c.overruled(theSettings, t.at, false) && !c.wasTurnedDown(t, live):
		c.fail("template lost", "template %d is not live", t.number)
	case !named:
		c.fail("template unnamed", "template %d is not live, and no status that needs a person says so", t.number)
	}
}

// wasTurnedDown reports whether one of a template's changes failed with no image beside it, or was live or on its way
// before a person or another tool took it away.
func (c *checker) wasTurnedDown(t template, live content) bool {
	for field, value := range t.settings {
		if value == live.settings[field] {
			continue
		}
		for _, d := range c.deployments {
			has, had := d.runs.settings[field] == value, d.took() != 0 && c.liveAt(d.took() - 1).settings[field] == value
			switch {
			case has && d.claim != nil && d.claim.template != 0 && c.failed(d) && !c.excused(d) && (d.claim.images == images{} || c.cutShort(d)):
				return true
			case had && !has && (d.claim == nil || c.rollsBack(d) || c.order(d) != nil && d.took() > t.at):
				return true
			}
		}
	}
	return false
}
