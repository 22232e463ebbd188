package smoke

import (
	"fmt"
	"regexp"

	"github.com/theory/jsonpath"

	"github.com/cutover/cutover/internal/config"
)

// captureLimit is the largest header that an Application Load Balancer accepts.
const captureLimit = 16 << 10

// capture takes a named value from a response.
type capture struct {
	config.Capture
	name    string
	path    *jsonpath.Path
	pattern *regexp.Regexp
}

func newCapture(name string, configured config.Capture) (c capture, err error) {
	c = capture{Capture: configured, name: name}
	if c.JSON != "" {
		c.path, err = jsonpath.Parse(c.JSON)
	} else if c.Header == "" {
		c.pattern, err = regexp.Compile(c.Regex)
	}
	return c, err
}

func (c capture) condition() condition {
	source := "the header " + c.Header
	if c.path != nil {
		source = c.JSON
	} else if c.pattern != nil {
		source = "a match of " + quotePattern(c.Regex)
	}
	return condition{fmt.Sprintf("%s to capture as %s", source, c.name), func(r *response, _ values) *message {
		_, mismatch := c.extract(r)
		return mismatch
	}}
}

func (c capture) extract(r *response) (value string, mismatch *message) {
	switch {
	case c.path != nil:
		var last node
		count, mismatch := r.eachJSON(c.path, func(n node) *message { last = n; return nil })
		if mismatch != nil {
			return "", mismatch
		}
		if count != 1 {
			return "", &message{prefix: fmt.Sprintf("%d values there", count)}
		}
		if !last.scalar() {
			return "", &message{prefix: "no string, number or boolean there"}
		}
		value = last.text()
	case c.pattern != nil:
		match := c.pattern.FindSubmatch(r.body)
		if match == nil {
			return "", &message{prefix: "no match"}
		}
		value = string(match[min(1, len(match)-1)])
	case len(r.header.Values(c.Header)) == 0:
		return "", &message{prefix: "no such header"}
	default:
		value = r.header.Get(c.Header)
	}
	switch {
	case value == "":
		return "", &message{prefix: "an empty value"}
	case len(value) > captureLimit:
		return "", &message{prefix: fmt.Sprintf("a value of over %d KB", captureLimit>>10)}
	}
	return value, nil
}
