package chaos

import (
	"slices"
	"time"
)

// The checker's rules for asking for checks, and for giving up on them.

func (c *checker) checkAsks() {
	for _, d := range c.deployments {
		for i := 1; i < len(d.asks); i++ {
			// A refresh's next instance is asked for at once, and a stalled look stores its ask late.
			if c.tableOnly && !d.byInstance && d.asks[i]-d.asks[i-1] < time.Minute {
				c.fail("no loop", "the checks of %s were asked for at %s, and again at %s", d.id, d.asks[i-1], d.asks[i])
			}
		}
		for _, f := range c.filings {
			if f.deployment != d.id || !slices.Contains(c.silent, f.release) || d.emptied != 0 && d.emptied < f.at {
				continue
			}
			if c.tableOnly {
				c.fail("table alone", "%s failed for want of an answer, and nothing but the table had trouble", d.id)
			}
			if n := len(d.asks); n < 2 || c.sawAllReports(d, span{d.asks[n-2], d.asks[n-1]}) {
				c.fail("asked twice", "%s failed for want of an answer to one ask", d.id)
			}
		}
	}
}

// sawAllReports reports whether a look within a span found that no instance of a refresh lacked a report.
func (c *checker) sawAllReports(d *deployment, within span) bool {
	return d.byInstance && slices.ContainsFunc(c.looks, func(l look) bool {
		lacked := slices.ContainsFunc(d.lapses, func(lapse *span) bool { return lapse.from <= l.during.to && lapse.to >= l.during.from })
		return within.from < l.during.from && l.during.to < within.to && !lacked
	})
}
