package fakeapp

import (
	"compress/gzip"
	"io"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/theory/jsonpath"

	"github.com/cutover/cutover/internal/config"
	"github.com/cutover/cutover/internal/config/vars"
)

// reply is an HTTP response to a check.
type reply struct {
	status int
	header http.Header
	body   string
}

// round holds the values of the variables while the checks of one side of the shift run in order.
type round struct {
	Instance
	captured map[string]string
}

func (r round) value(ref vars.Ref) string {
	if name, ok := ref.Secret(); ok {
		return r.Secrets[name]
	}
	if name, ok := ref.Capture(); ok {
		return r.captured[name]
	}
	return map[vars.Ref]string{vars.ImageTag: r.ImageTag, vars.ImageDigest: r.ImageDigest, vars.DeploymentID: r.DeploymentID}[ref]
}

func (r round) fill(text string) string {
	filled, _ := vars.Fill(text, func(ref vars.Ref, _ string) (string, error) { return r.value(ref), nil }) // The config has been validated.
	return filled
}

func (r round) fillPattern(text string) string {
	filled, _ := vars.Fill(text, func(ref vars.Ref, _ string) (string, error) { return regexp.QuoteMeta(r.value(ref)), nil }) // The config has been validated.
	return filled
}

// answer builds a reply that passes a check, and records the values that the check will capture from it.
func (r round) answer(c config.Check) reply {
	out := reply{status: passingStatus(c.Status), header: http.Header{}}
	constraints, wants := r.expectations(c)
	for name, text := range c.HeadersContain {
		if text = r.fill(text); text == "" {
			text = filler
		}
		out.header.Add(name, text)
	}
	for _, name := range slices.Sorted(maps.Keys(c.Capture)) {
		switch capture := c.Capture[name]; {
		case capture.JSON != "":
			wants = append(wants, config.JSONCheck{Path: capture.JSON})
		case capture.Header == "":
			constraints.add("", capture.Regex)
		case out.header.Get(capture.Header) == "":
			out.header.Set(capture.Header, filler+"-"+name)
		}
	}
	if len(wants) == 0 {
		out.body = constraints.text(strings.Join(append(constraints.parts(1), r.Version), " ")+"\n", 1)
	} else if out.body = constraints.extendJSON(document(wants)); out.header.Get("Content-Type") == "" {
		out.header.Set("Content-Type", "application/json")
	}
	for name, capture := range c.Capture {
		r.captured[name] = out.capture(capture)
	}
	return out
}

func (r round) expectations(checks ...config.Check) (constraints textConstraints, wants []config.JSONCheck) {
	for _, c := range checks {
		constraints.add(r.fill(c.BodyContains), r.fillPattern(c.BodyMatches))
		for _, want := range c.JSON {
			if want.Equals != nil {
				want.Equals = new(r.fill(*want.Equals))
			}
			if want.NotEquals != nil {
				want.NotEquals = new(r.fill(*want.NotEquals))
			}
			want.Contains, want.Matches = r.fill(want.Contains), r.fillPattern(want.Matches)
			want.AtLeast, want.AtMost = r.fill(want.AtLeast), r.fill(want.AtMost)
			wants = append(wants, want)
		}
	}
	return constraints, wants
}

func (r reply) capture(capture config.Capture) string {
	if capture.Header != "" {
		return r.header.Get(capture.Header)
	}
	if capture.JSON == "" {
		if match := regexp.MustCompile(capture.Regex).FindStringSubmatch(r.body); match != nil {
			return match[min(1, len(match)-1)]
		}
		return ""
	}
	for _, value := range jsonpath.MustParse(capture.JSON).Select(decode(r.body)) {
		switch value := value.(type) {
		case string:
			return value
		case float64:
			return strconv.FormatFloat(value, 'f', -1, 64)
		case bool:
			return strconv.FormatBool(value)
		}
	}
	return ""
}

// passingStatus returns a status that the check accepts. It avoids 204 and 304 if it can, because they allow no body.
func passingStatus(wanted config.Statuses) int {
	status := http.StatusOK
	for code := 599; code >= http.StatusOK; code-- {
		if wanted.Match(code) && (!wanted.Match(status) || code != http.StatusNoContent && code != http.StatusNotModified) {
			status = code
		}
	}
	return status
}

// failingStatus returns a status that the check rejects, or zero if it accepts every status.
func failingStatus(wanted config.Statuses) int {
	for offset := range 400 {
		if code := 200 + (300+offset)%400; !wanted.Match(code) {
			return code
		}
	}
	return 0
}

func (r reply) write(w http.ResponseWriter) {
	for name, values := range r.header {
		// Leave Content-Length to net/http. Put the program's own cookie last, because a capture takes a header's first
		// value.
		if name != "Content-Length" {
			w.Header()[name] = append(values, w.Header()[name]...)
		}
	}
	w.WriteHeader(r.status)
	var body io.Writer = w
	if strings.Contains(r.header.Get("Content-Encoding"), "gzip") {
		packed := gzip.NewWriter(w)
		defer func() { _ = packed.Close() }()
		body = packed
	}
	_, _ = io.WriteString(body, r.body) // A client that has disconnected needs no reply.
}
