package config

import (
	"net/url"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/cutover/cutover/internal/config/yamlfile"
)

const (
	maxCheckName = 100
	minLatency   = Latency(time.Millisecond)
)

func (l *loader) validateChecks(s *Service) {
	named := map[string]*Check{}
	for i := range s.Checks {
		c := &s.Checks[i]
		if !l.Has(c) {
			continue
		}
		switch first := named[c.Name]; {
		case !l.Has(&c.Name):
		case c.Name == "" || len(c.Name) > maxCheckName || strings.ContainsFunc(c.Name, unicode.IsControl):
			l.Reportf(&c.Name, "a check's name is one line of 1 to %d bytes; correct it, or remove the key", maxCheckName)
		case first != nil:
			l.Reportf(&c.Name, "the check on line %d is also named %s; rename one", l.Pos(first).Line, quote(c.Name))
		default:
			named[c.Name] = c
		}
		validateOneOf(l, &c.When, "when", string(BeforeShift), string(AfterShift), string(BeforeAndAfter))
		switch {
		case !l.Missing(&c.Lambda):
			l.validateLambdaCheck(c)
		case !l.Missing(&c.GRPC):
			l.validateGRPCCheck(c)
		case !l.Missing(&c.TCP):
			l.allowOnlyKeys(c, "only opens a connection", "tcp", "max_latency")
			l.validatePort(&c.TCP, "tcp")
		default:
			l.validateHTTPCheck(c)
		}
		l.validateExpectations(c)
	}
}

func (l *loader) validateHTTPCheck(c *Check) {
	if l.Missing(&c.Path) {
		l.Reportf(c, `this check lacks "path"; add one, such as "path: /healthz"`)
	}
	if path, ok := l.fillPlaceholders(&c.Path); ok {
		l.validatePath(&c.Path, path)
	}
	c.Method = strings.ToUpper(c.Method)
	validateOneOf(l, &c.Method, "method", "GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS")
	if _, ok := l.fillPlaceholders(&c.Body); ok && c.Body != "" && l.Missing(&c.Method) {
		l.Reportf(&c.Body, `a body needs a method; add one, such as "method: POST"`)
	}
	l.validateRequestTarget(c)
	l.validateHeaders(&c.HeadersContain)
	l.validateCaptures(c)
	if c.Method == "HEAD" && readsBody(c) { //nolint:usestdlibvars // this package stays clear of net/http
		l.Reportf(&c.Method, "the response to HEAD has no body to look in; write GET")
	}
}

// validateRequestTarget validates the port, host and headers, which an HTTP request and a gRPC call share.
func (l *loader) validateRequestTarget(c *Check) {
	l.validatePort(&c.Port, "port")
	if host, ok := l.fillPlaceholders(&c.Host); ok && !isHost(host) {
		l.Reportf(&c.Host, "%s is not a host; write a name such as shop.example.com, with no scheme or path", quote(c.Host))
	}
	l.validateHeaders(&c.Headers)
	for _, p := range l.Entries(&c.Headers) {
		switch strings.ToLower(p.Key) {
		case "host":
			l.ReportAt(p.Pos, `Host has a key of its own; write "host:" beside "path:"`)
		case "content-length", "transfer-encoding", "connection", "upgrade":
			l.ReportAt(p.Pos, "cutover decides the header %s itself; remove it", p.Key)
		}
	}
}

func (l *loader) validatePort(field *int, key string) {
	if l.Has(field) && (*field < 1 || *field > 65535) {
		l.Reportf(field, "%s is %d; write a port from 1 to 65535", key, *field)
	}
}

func (l *loader) validateGRPCCheck(c *Check) {
	l.allowOnlyKeys(c, "asks the gRPC health service", "grpc", "port", "host", "headers", "max_latency")
	l.validateRequestTarget(c)
	if l.Has(c.GRPC) && (strings.ContainsFunc(*c.GRPC, unicode.IsSpace) || strings.HasPrefix(*c.GRPC, "/") || strings.Contains(*c.GRPC, "${")) {
		l.Reportf(c.GRPC, `%s is not the name of a gRPC service; write one such as shop.Orders, or "" for the whole server`, quote(*c.GRPC))
	}
}

// allowOnlyKeys reports each key of a check that does not apply to its kind.
func (l *loader) allowOnlyKeys(c *Check, action string, allowed ...string) {
	for _, p := range l.Entries(c) {
		if slices.Contains(kindSpecificKeys, p.Key) && !slices.Contains(allowed, p.Key) {
			l.ReportAt(p.Pos, "%s belongs to another kind of check, and this one %s; remove it, or write two checks", p.Key, action)
		}
	}
}

// kindSpecificKeys are the keys that only some kinds of check take.
var kindSpecificKeys = []string{
	"grpc", "tcp", "port", "method", "path", "host", "headers", "body", "follow_redirects",
	"status", "headers_contain", "body_contains", "body_matches", "json", "max_latency", "capture",
}

func readsBody(c *Check) bool {
	for _, capture := range c.Capture {
		if capture.JSON != "" || capture.Regex != "" {
			return true
		}
	}
	return c.BodyContains != "" || c.BodyMatches != "" || len(c.JSON) > 0
}

// validatePath validates a request path. path is the field's text with placeholders for its variables.
func (l *loader) validatePath(field *string, path string) {
	u, err := url.Parse(path)
	switch {
	case strings.ContainsFunc(path, unicode.IsControl):
		l.Reportf(field, "path %s has a control character; remove it, or percent-encode it", quote(*field))
	case err == nil && u.Scheme != "" && u.Host != "":
		l.Reportf(field, "path must start with /, as checks go to each new task; write %s", quote(u.RequestURI()))
	case !strings.HasPrefix(path, "/"):
		l.Reportf(field, "path must start with /; write %s", quote("/"+*field))
	default:
		if _, err := url.ParseRequestURI(path); err != nil {
			l.Reportf(field, "path %s has a %% that starts no escape; write it as %%25", quote(*field))
		}
	}
}

// isHost accepts a name or an address, with or without a port.
func isHost(text string) bool {
	u, err := url.Parse("//" + text)
	return err == nil && u.Hostname() != "" && consistsOf(text, letters+digits+"-_.:[]")
}

func (l *loader) validateHeaders(headers *map[string]string) {
	var seen []string
	for _, p := range l.Entries(headers) {
		name := strings.ToLower(p.Key)
		if !headerName.allows(p.Key) {
			l.ReportAt(p.Pos, "%s", headerName.errorMessage(p.Key))
		} else if slices.Contains(seen, name) {
			l.ReportAt(p.Pos, "header %s is given twice, as case makes no difference; remove one", p.Key)
		}
		seen = append(seen, name)
		if p.Value.Kind != yamlfile.Scalar {
			continue
		}
		if value, _ := l.fillPlaceholdersAt(p.Value.Pos, (*headers)[p.Key]); strings.ContainsFunc(value, unicode.IsControl) {
			l.ReportAt(p.Value.Pos, "a header's value cannot hold a line break or another control character; remove it")
		}
	}
}

func (l *loader) validateLambdaCheck(c *Check) {
	l.allowOnlyKeys(c, "calls a function", "status", "body_contains", "body_matches", "json", "max_latency")
	if !l.Has(&c.Lambda) {
		return
	}
	function, ok := l.resourceName(l.Pos(&c.Lambda), c.Lambda, "lambda", "function:")
	switch name, alias, qualified := strings.Cut(function, ":"); {
	case !ok:
	case !functionName.allows(name):
		l.Reportf(&c.Lambda, "%s", functionName.errorMessage(name))
	case qualified && alias != "$LATEST" && !functionAlias.allows(alias):
		l.Reportf(&c.Lambda, "%s", functionAlias.errorMessage(alias))
	}
}

// resourceName returns a name unchanged, or the name in an ARN. The ARN may be in any account, but must be in
// the installation's region, because the hook calls no other.
func (l *loader) resourceName(pos yamlfile.Pos, text, service, prefix string) (name string, ok bool) {
	if !isARN(text) {
		return text, true
	}
	a, err := parseARN(text, service, prefix, "NAME")
	if err != nil {
		l.ReportAt(pos, "%v", err)
		return "", false
	}
	l.validateLocationAt(pos, arn{partition: a.partition, region: a.region})
	return a.resource, true
}
