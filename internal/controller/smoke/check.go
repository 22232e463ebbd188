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

// check is a request or a lambda check, ready to run.
type check struct {
	reachability.Call

	label string
	// expected describes everything that the check requires, and status describes only the required status.
	expected, status string
	refs             []vars.Ref
	conditions       []condition
	captures         []capture
	readsBody        bool
}

// address returns the host and port that the check uses for a task, or the function's name for a lambda check.
func (c *check) address(target Target) string {
	switch {
	case c.Lambda != "":
		return c.Lambda
	case c.Test != nil:
		return net.JoinHostPort(c.Test.Host, strconv.Itoa(c.Test.Port))
	}
	return net.JoinHostPort(target.Host, strconv.Itoa(target.port(c.To)))
}

// condition is one thing that a check requires of a response, besides its status.
type condition struct {
	wanted string
	// test returns nil if the condition holds, or else describes what the response had instead.
	test func(*response, values) *message
}

func prepare(call reachability.Call, variables Variables) (check, error) {
	c := check{Call: call, label: cmp.Or(call.Name, variables.show(call.Label())), refs: call.Variables()}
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
	if err := c.addConditions(variables); err != nil {
		return check{}, fmt.Errorf("check %q: %w", c.label, err)
	}
	c.expected = c.status
	separator := " with "
	for _, condition := range c.conditions {
		c.expected += separator + condition.wanted
		separator = " and "
	}
	return c, nil
}

func (c *check) addConditions(variables Variables) error {
	c.readsBody = c.BodyContains != "" || c.BodyMatches != "" || len(c.JSON) > 0
	for _, name := range slices.Sorted(maps.Keys(c.HeadersContain)) {
		c.conditions = append(c.conditions, headerContains(name, c.HeadersContain[name], variables))
	}
	if c.BodyContains != "" {
		c.conditions = append(c.conditions, bodyContains(c.BodyContains, variables))
	}
	if c.BodyMatches != "" {
		c.conditions = append(c.conditions, bodyMatches(c.BodyMatches, variables))
	}
	for _, j := range c.JSON {
		conditions, err := jsonConditions(j, variables)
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

// evaluate tests the check's conditions on a response whose status has passed.
func (c *check) evaluate(r *response, v values) outcome {
	var wanted, got []message
	for _, condition := range c.conditions {
		if mismatch := condition.test(r, v); mismatch != nil {
			wanted, got = append(wanted, message{prefix: condition.wanted}), append(got, *mismatch)
		}
	}
	if len(got) == 0 {
		return outcome{Passed: true, got: message{prefix: r.summary}, Took: r.took}
	}
	return outcome{Expected: c.status + " with " + numbered(wanted).text(nil), got: numbered(got).withPrefix(r.summary + " with "), Took: r.took}
}

func headerContains(name, text string, variables Variables) condition {
	return condition{fmt.Sprintf("%s in the header %s", quote(variables.show(text)), name), func(r *response, v values) *message {
		lines := r.header.Values(name)
		if len(lines) == 0 {
			return &message{prefix: "no such header"}
		}
		if all := strings.Join(lines, ", "); !strings.Contains(all, v.fill(text, verbatim)) {
			return withQuotedExcerpt("the value ", []byte(all))
		}
		return nil
	}}
}

func bodyContains(text string, variables Variables) condition {
	return condition{quote(variables.show(text)) + " in the body", func(r *response, v values) *message {
		if bytes.Contains(r.body, []byte(v.fill(text, verbatim))) {
			return nil
		}
		return r.noMatch()
	}}
}

func bodyMatches(pattern string, variables Variables) condition {
	return condition{"a body that matches " + quotePattern(variables.show(pattern)), func(r *response, v values) *message {
		compiled, err := regexp.Compile(v.fill(pattern, inRegex))
		switch {
		case err != nil:
			return &message{prefix: "a variable whose value cannot stand in the pattern"}
		case compiled.Match(r.body):
			return nil
		}
		return r.noMatch()
	}}
}

func answersWithin(limit config.Latency) condition {
	return condition{"an answer within " + limit.String(), func(r *response, _ values) *message {
		if r.took <= time.Duration(limit) {
			return nil
		}
		// The latency is rounded up, so that the message never shows a value equal to the limit.
		return &message{prefix: "an answer after " + (r.took.Truncate(time.Millisecond) + time.Millisecond).String()}
	}}
}
