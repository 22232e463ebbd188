package smoke

import (
	"encoding/json"
	"html"
	"net/url"
	"regexp"
	"strings"

	"github.com/cutover/cutover/internal/config/vars"
)

func (v Variables) public(ref vars.Ref) string {
	switch ref {
	case vars.ImageTag:
		return v.ImageTag
	case vars.ImageDigest:
		return v.ImageDigest
	case vars.DeploymentID:
		return v.DeploymentID
	}
	return ""
}

// show fills in a text's variables for a report. Secrets and captures are left as their names.
func (v Variables) show(text string) string {
	// The error is ignored because a text with invalid variables has already been rejected.
	shown, _ := vars.Fill(text, func(ref vars.Ref, _ string) (string, error) {
		if value := v.public(ref); value != "" {
			return value, nil
		}
		return ref.String(), nil
	})
	return shown
}

// values holds the variables' values for one task, in one round.
type values struct {
	variables Variables
	captured  map[string]string
}

func (v values) of(ref vars.Ref) string {
	if name, ok := ref.Secret(); ok {
		return v.variables.Secrets[name]
	}
	if name, ok := ref.Capture(); ok {
		return v.captured[name]
	}
	return v.variables.public(ref)
}

// unset returns the outcome of a check that uses a variable with no value.
func (v values) unset(c *check) (o outcome, found bool) {
	for _, ref := range c.refs {
		if v.of(ref) != "" {
			continue
		}
		if _, ok := ref.Capture(); !ok {
			return outcome{Final: true, Expected: "a value for " + ref.String(), got: message{prefix: "none: it is empty or unknown"}}, true
		}
		o, found = notRun(ref.String()+" was not captured"), true
	}
	return o, found
}

// escaper escapes a variable's value so that it stays literal text when it is appended to before.
type escaper func(value, before string) string

func (v values) fill(text string, escape escaper) string {
	// The error is ignored because a text with invalid variables has already been rejected.
	filled, _ := vars.Fill(text, func(ref vars.Ref, before string) (string, error) { return escape(v.of(ref), before), nil })
	return filled
}

func verbatim(value, _ string) string { return value }
func inRegex(value, _ string) string  { return regexp.QuoteMeta(value) }
func inXML(value, _ string) string    { return html.EscapeString(value) }
func inForm(value, _ string) string   { return url.QueryEscape(value) }

// inURL escapes a value for either a path or a query, as %20 is a space in both.
func inURL(value, _ string) string { return strings.ReplaceAll(url.QueryEscape(value), "+", "%20") }

// inJSON escapes a value for the JSON string that it is in. Outside a string, the value becomes one number, boolean or string.
func inJSON(value, before string) string {
	quoted, _ := json.Marshal(value) // a string always encodes
	inString := false
	for i := 0; i < len(before); i++ {
		switch before[i] {
		case '"':
			inString = !inString
		case '\\':
			i++
		}
	}
	if inString {
		return string(quoted[1 : len(quoted)-1])
	}
	if _, isNumber := number(value); isNumber || value == "true" || value == "false" {
		return value
	}
	return string(quoted)
}
