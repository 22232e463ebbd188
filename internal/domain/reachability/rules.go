package reachability

import (
	"cmp"
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/cutover/cutover/internal/config/vars"
	"github.com/cutover/cutover/internal/domain/routing"
)

// These are the fields of a listener rule's conditions, as Elastic Load Balancing names them.
const (
	hostField   = "host-header"
	pathField   = "path-pattern"
	methodField = "http-request-method"
	headerField = "http-header"
	queryField  = "query-string"
	sourceField = "source-ip"
)

// Request holds the parts of an HTTP request that a listener's rules match on.
type Request struct {
	Method, Host string
	URL          *url.URL
	HasBody      bool
	Header       func(name string) []string
}

// placeholder stands for a variable while a call is planned. The hook matches the request again once it has the value.
const placeholder = "\uE000"

// Admit returns why the listener might not send a request to the new tasks, or nil if it will.
func (t *TestRoute) Admit(r Request) *Problem {
	if len(t.Own) == 0 {
		return problem("point its rule at the service's target group", "the test listener on port %d has no rule that forwards only to the new tasks", t.Port)
	}
	// The first of the service's own rules that the request misses explains more than the rule that it falls through to.
	var missed *Problem
	for _, rule := range t.Rules {
		own := slices.Contains(t.Own, rule.ARN)
		result, condition := r.matchRule(rule, own)
		switch {
		case own && result != noMatch && rule.Interception != "":
			return problem("give the checks a rule without it", "%s has the action %s, which answers in the tasks' place", t.name(rule), rule.Interception)
		case own && result == matches:
			return nil
		case own && result == noMatch:
			missed = cmp.Or(missed, problem("make the check meet it", "it does not meet the %s condition of %s", condition, t.name(rule)))
		case own:
			missed = cmp.Or(missed, problem("match the rule by a header instead", "the hook can't prove that it meets the %s condition of %s", condition, t.name(rule)))
		case result != noMatch:
			return cmp.Or(missed, problem("put the service's own rule ahead of that one", "%s could take it, and does not lead to the new tasks", t.name(rule)))
		}
	}
	return cmp.Or(missed, problem("correct the service's test rule", "the test listener on port %d lacks the service's rule", t.Port))
}

func (t *TestRoute) name(rule routing.Rule) string {
	if rule.Priority == "" || rule.Priority == "default" {
		return "the test listener's default action"
	}
	return "the test listener's rule " + rule.Priority
}

// adaptToOwnRule gives a call the Host and headers that one of the service's own rules requires, unless the check sets them
// itself.
func (t *TestRoute) adaptToOwnRule(call *Call) *Problem {
	var first *Problem
	for _, rule := range t.Rules {
		if !slices.Contains(t.Own, rule.ARN) {
			continue
		}
		adapted := call.adaptedTo(rule)
		problem := t.Admit(adapted.request(t.Host))
		if problem == nil {
			*call = adapted
			return nil
		}
		first = cmp.Or(first, problem)
	}
	first = cmp.Or(first, t.Admit(call.request(t.Host)))
	return problem(first.Fix, "the check %q might not reach the new tasks: %s", call.Label(), first.What)
}

func (c Call) adaptedTo(rule routing.Rule) Call {
	sample := strings.NewReplacer("*", "x", "?", "x").Replace
	headers := map[string]string{}
	maps.Copy(headers, c.Headers)
	c.Headers = headers
	for _, condition := range rule.Conditions {
		switch {
		case len(condition.Wildcards) == 0:
		case condition.Field == hostField && c.Host == "":
			c.Host = vars.Literal(sample(condition.Wildcards[0]))
		case condition.Field == headerField && c.header(condition.Header) == nil:
			c.Headers[condition.Header] = vars.Literal(sample(condition.Wildcards[0]))
		}
	}
	return c
}

func (c Call) header(name string) []string {
	for key, value := range c.Headers {
		if strings.EqualFold(key, name) {
			return []string{withoutVariables(value)}
		}
	}
	return nil
}

// request returns the call's request, as far as it is known before the release starts.
func (c Call) request(listenerHost string) Request {
	path, _, _ := strings.Cut(withoutVariables(c.Path), "#")
	address, err := url.ParseRequestURI(path)
	if err != nil {
		address = &url.URL{Path: path}
	}
	return Request{Method: cmp.Or(c.Method, "GET"), Host: cmp.Or(withoutVariables(c.Host), listenerHost), URL: address, HasBody: c.Body != "", Header: func(name string) []string {
		switch values := c.header(name); {
		case values != nil:
			return values
		case strings.EqualFold(name, "User-Agent"):
			return []string{UserAgent}
		case strings.EqualFold(name, "Content-Type") && c.Protocol == GRPC:
			return []string{"application/grpc"}
		case strings.EqualFold(name, "Content-Type") && c.Body != "":
			return []string{BodyType(c.Body)}
		}
		return nil
	}}
}

// BodyType returns the Content-Type for a body whose check sets no Content-Type.
func BodyType(body string) string {
	body = strings.TrimSpace(body)
	switch {
	case strings.HasPrefix(body, "{"), strings.HasPrefix(body, "["):
		return "application/json"
	case strings.HasPrefix(body, "<"):
		return "application/xml"
	case strings.Contains(body, "=") && !strings.ContainsFunc(body, unicode.IsSpace):
		return "application/x-www-form-urlencoded"
	}
	return "text/plain; charset=utf-8"
}

// UserAgent is the User-Agent header of a check that sets none.
const UserAgent = "cutover"

func withoutVariables(text string) string {
	filled, _ := vars.Fill(text, func(vars.Ref, string) (string, error) { return placeholder, nil }) // The config has been validated.
	return filled
}

// matchResult says whether a request matches a rule or a condition. A worse match has a lower value.
type matchResult int

const (
	noMatch matchResult = iota
	unknown
	matches
)

// matchRule returns the worst result among a rule's conditions, and the name of that condition.
func (r Request) matchRule(rule routing.Rule, own bool) (worst matchResult, condition string) {
	worst = matches
	for _, c := range rule.Conditions {
		if f := r.matchCondition(c, own); f < worst {
			worst, condition = f, strings.TrimSpace(c.Field+" "+c.Header)
		}
	}
	return worst, condition
}

func (r Request) matchCondition(c routing.Condition, own bool) matchResult {
	var values []string
	flags := "(?i)"
	switch c.Field {
	case hostField:
		values = []string{(&url.URL{Host: r.Host}).Hostname()}
	case pathField:
		values, flags = []string{r.URL.Path}, ""
	case methodField:
		values, flags = []string{r.Method}, ""
	case headerField:
		// net/http adds the Content-Length and Connection headers as it sends the request.
		if strings.EqualFold(c.Header, "Content-Length") && (r.HasBody || strings.HasPrefix(r.Method, "P")) {
			return unknown
		}
		if values = r.Header(c.Header); strings.EqualFold(c.Header, "Connection") {
			values = []string{"close"}
		}
	case queryField:
		for key, all := range r.URL.Query() {
			for _, value := range all {
				values = append(values, key+"="+value)
			}
		}
	default:
		// The hook can't know which source address the load balancer sees, except that it is IPv4.
		if c.Field == sourceField && slices.Contains(c.Wildcards, "0.0.0.0/0") {
			return matches
		}
		if c.Field == sourceField && slices.Equal(c.Wildcards, []string{"::/0"}) {
			return noMatch
		}
		return unknown
	}
	if own && slices.ContainsFunc(values, func(value string) bool { return mayMatchOnceFilled(c, value) }) {
		return matches
	}
	patterns, best := slices.Clone(c.Regexes), noMatch
	for _, wildcard := range c.Wildcards {
		patterns = append(patterns, "^"+strings.NewReplacer(`\*`, ".*", `\?`, ".").Replace(regexp.QuoteMeta(wildcard))+"$")
	}
	for _, pattern := range patterns {
		if re, err := regexp.Compile(flags + pattern); err != nil {
			best = unknown
		} else if slices.ContainsFunc(values, re.MatchString) {
			return matches
		}
	}
	return best
}

// mayMatchOnceFilled reports whether a value has a variable, and the text before the variable does not rule the condition out.
func mayMatchOnceFilled(c routing.Condition, value string) bool {
	known, _, found := strings.Cut(strings.ToLower(value), placeholder)
	return found && (len(c.Regexes) > 0 || slices.ContainsFunc(c.Wildcards, func(wildcard string) bool {
		literal := strings.ToLower(wildcard[:strings.IndexAny(wildcard+"*", "*?")])
		return strings.HasPrefix(known, literal) || strings.HasPrefix(literal, known)
	}))
}
