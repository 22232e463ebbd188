package elb

import (
	"cmp"
	"net"
	"net/http"
	"net/netip"
	"regexp"
	"slices"
	"strings"

	"github.com/cutover/cutover/internal/sim/fakeaws/wire"
)

const maxConditionValues = 5

type condition struct {
	Field string
	// AWS repeats the patterns of a host-header or path-pattern condition at this level, which is where they were
	// before the Config fields existed.
	patterns
	Host     *patterns        `xml:"HostHeaderConfig"`
	Path     *patterns        `xml:"PathPatternConfig"`
	Header   *headerCondition `xml:"HttpHeaderConfig"`
	Method   *patterns        `xml:"HttpRequestMethodConfig"`
	SourceIP *sourceCondition `xml:"SourceIpConfig"`
	Query    *queryCondition  `xml:"QueryStringConfig"`
}

type patterns struct {
	Values      wire.List[string] `xml:",omitempty"`
	RegexValues wire.List[string] `xml:",omitempty"`
}

type headerCondition struct {
	Name string `xml:"HttpHeaderName"`
	patterns
}

// sourceCondition is a source-ip condition. It has CIDR blocks, or on a Network Load Balancer an IP address type.
type sourceCondition struct {
	patterns
	Family string `xml:"IpAddressType,omitempty"`
}

type queryCondition struct{ Values wire.List[queryPattern] }

type queryPattern struct {
	Key   string `xml:",omitempty"`
	Value string
}

// completeConditions validates a rule's conditions. For a host or path, it fills in both the top-level values and the
// Config field.
func completeConditions(conditions []condition, balancerType string) error {
	if balancerType == network {
		if len(conditions) != 1 || conditions[0].Field != "source-ip" || conditions[0].SourceIP == nil {
			return invalid("A rule of a Network Load Balancer must have one 'source-ip' condition")
		}
		return oneOf("ipAddressType", conditions[0].SourceIP.Family, "ipv4", "ipv6")
	}
	if len(conditions) == 0 {
		return invalid("A rule must have at least one condition")
	}
	total := 0
	for i := range conditions {
		c := &conditions[i]
		n, err := c.complete()
		if err != nil {
			return err
		}
		if n == 0 {
			return invalid("The '%s' condition must have at least one value", c.Field)
		}
		repeatable := c.Field == "http-header" || c.Field == "query-string"
		if !repeatable && slices.ContainsFunc(conditions[:i], func(other condition) bool { return other.Field == c.Field }) {
			return invalid("A rule can only have one '%s' condition", c.Field)
		}
		total += n
	}
	if total > maxConditionValues {
		return invalid("A rule can only have '%d' condition values", maxConditionValues)
	}
	return nil
}

func (c *condition) complete() (values int, _ error) {
	var p patterns
	switch c.Field {
	case "host-header":
		p = valueOr(c.Host, c.patterns)
		c.Host, c.patterns = &p, p
	case "path-pattern":
		p = valueOr(c.Path, c.patterns)
		c.Path, c.patterns = &p, p
	case "http-header":
		p = valueOr(c.Header, headerCondition{}).patterns
	case "http-request-method":
		p = valueOr(c.Method, patterns{})
	case "source-ip":
		p = valueOr(c.SourceIP, sourceCondition{}).patterns
		for _, cidr := range p.Values {
			if _, err := netip.ParsePrefix(cidr); err != nil {
				return 0, invalid("The source IP '%s' is not a valid CIDR block", cidr)
			}
		}
	case "query-string":
		return len(valueOr(c.Query, queryCondition{}).Values), nil
	default:
		return 0, invalid("The condition field '%s' is not valid", c.Field)
	}
	for _, expression := range p.RegexValues {
		if _, err := regexp.Compile(expression); err != nil {
			return 0, invalid("The regular expression '%s' is not valid", expression)
		}
	}
	return len(p.Values) + len(p.RegexValues), nil
}

func (c *condition) matches(r *http.Request) bool {
	switch c.Field {
	case "host-header":
		return c.Host.match(hostOf(r), ignoreCase)
	case "path-pattern":
		return c.Path.match(r.URL.Path, "")
	case "http-header":
		return slices.ContainsFunc(r.Header.Values(c.Header.Name), func(value string) bool { return c.Header.match(value, ignoreCase) })
	case "http-request-method":
		return slices.Contains(c.Method.Values, r.Method)
	case "source-ip":
		if c.SourceIP.Family != "" {
			return c.SourceIP.Family == "ipv4" // Simulated listeners accept only IPv4.
		}
		client, _ := netip.ParseAddrPort(r.RemoteAddr) // An error gives the zero address, which no prefix contains.
		return slices.ContainsFunc(c.SourceIP.Values, func(cidr string) bool { return netip.MustParsePrefix(cidr).Contains(client.Addr()) })
	}
	for key, values := range r.URL.Query() {
		for _, p := range c.Query.Values {
			if wildcard(cmp.Or(p.Key, "*"), ignoreCase).MatchString(key) && slices.ContainsFunc(values, wildcard(p.Value, ignoreCase).MatchString) {
				return true
			}
		}
	}
	return false
}

const ignoreCase = "(?i)"

func (p *patterns) match(text, flags string) bool {
	return slices.ContainsFunc(p.Values, func(v string) bool { return wildcard(v, flags).MatchString(text) }) ||
		slices.ContainsFunc(p.RegexValues, func(v string) bool { return regexp.MustCompile(flags + v).MatchString(text) })
}

var wildcards = strings.NewReplacer(`\*`, ".*", `\?`, ".")

// wildcard compiles a pattern that has * and ?. Unlike in path.Match, * matches slashes too.
func wildcard(pattern, flags string) *regexp.Regexp {
	return regexp.MustCompile(flags + "^" + wildcards.Replace(regexp.QuoteMeta(strings.ToValidUTF8(pattern, "?"))) + "$")
}

func hostOf(r *http.Request) string {
	if host, _, err := net.SplitHostPort(r.Host); err == nil {
		return host
	}
	return r.Host
}
