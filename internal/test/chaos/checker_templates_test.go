package chaos

import (
	"fmt"
	"slices"
	"strings"
)

// This file has the checker's rules for templates.

func (c *checker) checkTemplate(d *deployment, before []*deployment) {
	live := c.served(d.claim.during)
	if d.claim.template == 0 {
		if !slices.ContainsFunc(live, func(l content) bool { return l.settings == d.runs.settings }) {
			c.fail("unrequested change", "%s changed the settings unasked", d.id)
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
	c.checkNotSuperseded(d, settingsPart, c.templates[i].at, false)
	for _, old := range slices.DeleteFunc(slices.Clone(before), c.failedOnlyByProbe) {
		// A template gets one more try, alone, if it failed together with a new image or a person interrupted it.
		mayRepeat := func() bool {
			return c.failed(old) && (old.claim.images != images{} || c.interrupted(old)) && d.claim.images == images{}
		}
		if c.automatic(old) && old.claim.template == d.claim.template && !mayRepeat() {
			c.fail("once", "%s repeats the template of %s", d.id, old.id)
		}
		for field, value := range d.runs.settings {
			// A value that failed is still live if a person replaced its rollback, and then nothing brings it back.
			changes := slices.ContainsFunc(live, func(l content) bool { return l.settings[field] != value })
			if changes && c.rulesOut(old, field, value) && c.keptValueSince(old, d, field) {
				c.fail("failed change", "%s brings back a change that %s failed with or rolled back", d.id, old.id)
			}
		}
	}
}

// rulesOut reports whether a deployment bars a setting's value from deploying again. Either a template failed alone with that
// value, or a person rolled the value back.
func (c *checker) rulesOut(d *deployment, field, value int) bool {
	if d.claim == nil {
		return false
	}
	var was []int
	for _, live := range c.served(span{d.claim.during.from, d.created}) {
		was = append(was, live.settings[field])
	}
	if manual := c.commandOf(d); manual != nil && manual.op == "rollback" && !d.claim.autoRollback {
		return d.succeeded && slices.Equal(was, []int{value}) && d.runs.settings[field] != value
	}
	return c.automatic(d) && d.claim.template != 0 && d.claim.images == images{} && c.failed(d) && !c.interrupted(d) &&
		d.runs.settings[field] == value && !slices.Contains(was, value)
}

// keptValueSince reports whether, between the deployments old and d, the newest template always had d's value of a setting, and
// nothing that went live had that value.
func (c *checker) keptValueSince(old, d *deployment, field int) bool {
	value := d.runs.settings[field]
	for i, t := range c.templates {
		newest := t.number <= d.claim.template && (i+1 == len(c.templates) || c.templates[i+1].at > old.claim.during.from)
		if newest && t.settings[field] != value {
			return false
		}
	}
	return !slices.ContainsFunc(c.deployments, func(other *deployment) bool {
		return other != old && other.liveSince() > old.created && other.liveSince() < d.created && other.runs.settings[field] == value
	})
}

func (c *checker) checkLastTemplate() {
	t, live := c.templates[len(c.templates)-1], c.liveAt(giveUpAt)
	named := slices.ContainsFunc(c.alerts, func(a alert) bool {
		return a.code == "template_not_live" && strings.Contains(a.text, fmt.Sprintf("%s:%d,", serviceName, t.number))
	})
	probeAlert := slices.ContainsFunc(c.alerts, func(a alert) bool {
		return a.code == "probe_unreachable" && strings.Contains(a.text, fmt.Sprintf("template %s:%d ", serviceName, t.number))
	})
	switch {
	case c.endsObserveOnly, probeAlert && c.gaveUpOnProbe(func(*claim) bool { return true }):
	case live.settings == t.settings && named:
		c.fail("false alarm", "template %d is live, and the status says that it is not", t.number)
	case live.settings == t.settings:
	case !c.mayBeDropped(settingsPart, t.at, false) && !c.failedOrWasRemoved(t, live):
		c.fail("template lost", "template %d is not live", t.number)
	case !named:
		c.fail("template unnamed", "template %d is not live, and no status that needs a person says so", t.number)
	}
}

// failedOrWasRemoved reports whether one of a template's changes failed without an image, or was live or deploying before a
// person or another tool removed it.
func (c *checker) failedOrWasRemoved(t template, live content) bool {
	for field, value := range t.settings {
		if value == live.settings[field] {
			continue
		}
		for _, d := range c.deployments {
			has, had := d.runs.settings[field] == value, d.liveSince() != 0 && c.liveAt(d.liveSince() - 1).settings[field] == value
			switch {
			case has && d.claim != nil && d.claim.template != 0 && c.failed(d) && !c.failedOnlyByProbe(d) && (d.claim.images == images{} || c.interrupted(d)):
				return true
			case had && !has && (d.claim == nil || c.rollsBack(d) || c.commandOf(d) != nil && (d.liveSince() > t.at || c.deploysEarlierTemplate(d))):
				return true
			}
		}
	}
	return false
}

// deploysEarlierTemplate reports whether a manual release names a template that is not the newest. That rolls back the edits
// since.
func (c *checker) deploysEarlierTemplate(d *deployment) bool {
	named := c.commandOf(d).revision
	return named != 0 && slices.ContainsFunc(c.templates, func(t template) bool { return t.number > named && t.at < d.ended })
}
