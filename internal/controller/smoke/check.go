package smoke

import (
	"bytes"
	"cmp"
	"fmt"
	"maps"
	"net"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/cutover/cutover/internal/config"
	"github.com/cutover/cutover/internal/config/vars"
	"github.com/cutover/cutover/internal/domain/reachability"
)

// check is a call or a function, made ready to run.
type check struct {
	reachability.Call

	label string
	// expected is all that the check asks for, and status only its first part.
	expected, status string
	refs             []vars.Ref
	conditions       []condition
	captures         []capture
	readsBody        bool
}

// address is where the check goes for a task, or the name of its function.
func (c *check) address(target Target) string {
	switch {
	case c.Lambda != "":
		return c.Lambda
	case c.Test != nil:
		return net.JoinHostPort(c.Test.Host, strconv.Itoa(c.Test.Port))
	}
	return net.JoinHostPort(target.Host, strconv.Itoa(target.port(c.To)))
}

// condition is one thing that a check asks of a response, besides its status.
type condition struct {
	wanted string
	// test returns what came instead, or nil.
	test func(*response, values) *remark
}

func prepare(call reachability.Call, facts Variables) (check, error) {
	c := check{Call: call, label: cmp.Or(call.Name, facts.show(call.Label())), refs: call.Variables()}
	c.Method = cmp.Or(c.Method, http.MethodGet)
	switch {
	case c.Lambda != "" && len(c.Status) == 0:
		c.status = "a good reply"
	case c.Protocol == reachability.TCP:
		c.status = "a connection"
	case c.Protocol == reachability.GRPC:
		c.status = c.grpcExpectation()
	default:
		c.status = "status " + c.Status.String()
	}
	if err := c.addConditions(facts); err != nil {
		return check{}, fmt.Errorf("check %q: %w", c.label, err)
	}
	c.expected = c.status
	joint := " with "
	for _, condition := range c.conditions {
		c.expected += joint + condition.wanted
		joint = " and "
	}
	return c, nil
}

func (c *check) addConditions(facts Variables) error {
	c.readsBody = c.BodyContains != "" || c.BodyMatches != "" || len(c.JSON) > 0
	for _, name := range slices.Sorted(maps.Keys(c.HeadersContain)) {
		c.conditions = append(c.conditions, headerContains(name, c.HeadersContain[name], facts))
	}
	if c.BodyContains != "" {
		c.conditions = append(c.conditions, bodyContains(c.BodyContains, facts))
	}
	if c.BodyMatches != "" {
		c.conditions = append(c.conditions, bodyMatches(c.BodyMatches, facts))
	}
	for _, j := range c.JSON {
		conditions, err := jsonConditions(j, facts)
		if err != nil {
			return err
		}
		c.conditions = append(c.conditions, conditions...)
	}
	for _, name := range slices.Sorted(maps.Keys(c.Capture)) {
		capture, err := newCapture(name, c.Capture[name])
		if err != nil {
			return err
		}
		c.captures = append(c.captures, capture)
		c.conditions = append(c.conditions, capture.condition())
		c.readsBody = c.readsBody || capture.Header == ""
	}
	if c.MaxLatency > 0 {
		c.conditions = append(c.conditions, answersWithin(c.MaxLatency))
	}
	return nil
}

// judge holds a response to the check's conditions, once its status has passed.
func (c *check) judge(r *response, v values) outcome {
	var wanted, got []remark
	for _, condition := range c.conditions {
		if instead := condition.test(r, v); instead != nil {
			wanted, got = append(wanted, remark{words: condition.wanted}), append(got, *instead)
		}
	}
	if len(got) == 0 {
		return outcome{Passed: true, got: remark{words: r.summary}, Took: r.took}
	}
	return outcome{Expected: c.status + " with " + numbered(wanted).text(nil), got: numbered(got).after(r.summary + " with "), Took: r.took}
}

func headerContains(name, text string, facts Variables) condition {
	return condition{fmt.Sprintf("%s in the header %s", quote(facts.show(text)), name), func(r *response, v values) *remark {
		lines := r.header.Values(name)
		if len(lines) == 0 {
			return &remark{words: "no such header"}
		}
		if all := strings.Join(lines, ", "); !strings.Contains(all, v.fill(text, verbatim)) {
			return quoting("the value ", []byte(all))
		}
		return nil
	}}
}

func bodyContains(text string, facts Variables) condition {
	return condition{quote(facts.show(text)) + " in the body", func(r *response, v values) *remark {
		if bytes.Contains(r.body, []byte(v.fill(text, verbatim))) {
			return nil
		}
		return r.searched()
	}}
}

func bodyMatches(pattern string, facts Variables) condition {
	return condition{"a body that matches " + quotePattern(facts.show(pattern)), func(r *response, v values) *remark {
		compiled, err := regexp.Compile(v.fill(pattern, inRegex))
		switch {
		case err != nil:
			return &remark{words: "a variable whose value cannot stand in the pattern"}
		case compiled.Match(r.body):
			return nil
		}
		return r.searched()
	}}
}

func answersWithin(limit config.Latency) condition {
	return condition{"an answer within " + limit.String(), func(r *response, _ values) *remark {
		if r.took <= time.Duration(limit) {
			return nil
		}
		// Rounded up, so that it never reads as the limit itself.
		return &remark{words: "an answer after " + (r.took.Truncate(time.Millisecond) + time.Millisecond).String()}
	}}
}
