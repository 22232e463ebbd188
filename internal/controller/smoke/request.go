package smoke

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"unicode"

	"github.com/cutover/cutover/internal/domain/reachability"
)

// request is a check's request with its variables filled in. Its URL supplies the Host header, and never decides where the
// request is sent.
type request struct {
	method string
	url    *url.URL
	header http.Header
	body   string
}

// newRequest returns the request, or else a phrase that says why it can't be built. The phrase never includes a variable's
// value.
func newRequest(c *check, target Target, v values) (r request, problem string) {
	r = request{method: c.Method, header: http.Header{"User-Agent": {reachability.UserAgent}}}
	for _, name := range slices.Sorted(maps.Keys(c.Headers)) {
		value := v.fill(c.Headers[name], verbatim)
		if strings.ContainsFunc(value, unicode.IsControl) {
			return r, "a variable would put a line break or another control character in the header " + name
		}
		r.header.Set(name, value)
	}

	host := cmp.Or(v.fill(c.Host, verbatim), c.address(target))
	if _, err := url.Parse("//" + host); err != nil || strings.Trim(host, alphanumeric+"-_.:[]") != "" {
		return r, "the host is not a valid name"
	}
	path, _, _ := strings.Cut(v.fill(c.Path, inURL), "#")
	var err error
	if r.url, err = url.ParseRequestURI(escapeInvalidURLBytes(path)); err != nil {
		return r, "the path is not valid"
	}
	r.url.Scheme, r.url.Host = "http", host
	if c.TLS {
		r.url.Scheme = "https"
	}

	if c.Protocol == reachability.GRPC {
		r.header.Set("Content-Type", "application/grpc")
		r.header.Set("Te", "trailers")
		r.body = grpcBody(c)
	} else if c.Body != "" {
		kind := cmp.Or(r.header.Get("Content-Type"), reachability.BodyType(c.Body))
		r.header.Set("Content-Type", kind)
		r.body = v.fill(c.Body, escaperFor(kind))
	}
	return r, ""
}

const alphanumeric = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"

// escapeInvalidURLBytes escapes the bytes that are not allowed in a URL. Given any such byte, net/url would encode the whole
// path again, and so turn a variable's %2F into a slash.
func escapeInvalidURLBytes(path string) string {
	var out strings.Builder
	for _, c := range []byte(path) {
		if strings.IndexByte(alphanumeric+"-._~!$&'()*+,;=:@/?%[]", c) >= 0 {
			out.WriteByte(c)
		} else {
			fmt.Fprintf(&out, "%%%02X", c)
		}
	}
	return out.String()
}

func escaperFor(contentType string) escaper {
	kind, _, _ := strings.Cut(strings.ToLower(contentType), ";")
	switch kind = strings.TrimSpace(kind); {
	case strings.Contains(kind, "json"):
		return inJSON
	case strings.HasSuffix(kind, "xml"):
		return inXML
	case kind == "application/x-www-form-urlencoded":
		return inForm
	}
	return verbatim
}

// to builds the HTTP request that is sent to a host and port.
func (r request) to(ctx context.Context, hostPort string) (*http.Request, error) {
	address := *r.url
	address.Host = hostPort
	sent, err := http.NewRequestWithContext(ctx, r.method, address.String(), strings.NewReader(r.body))
	if err != nil {
		return nil, err
	}
	sent.Host, sent.Header = r.url.Host, r.header.Clone()
	return sent, nil
}

func isRedirect(status int) bool {
	return slices.Contains([]int{
		http.StatusMovedPermanently, http.StatusFound, http.StatusSeeOther, http.StatusTemporaryRedirect, http.StatusPermanentRedirect,
	}, status)
}

// redirected returns the request that a redirect asks for, unless it leads to another host. The scheme and Host stay the same,
// since a task behind a load balancer writes its links with the public scheme and host.
func (r request) redirected(status int, location, sentTo *url.URL) (next request, sameHost bool) {
	port := location.Port()
	named := strings.EqualFold(location.Hostname(), r.url.Hostname()) || strings.EqualFold(location.Hostname(), sentTo.Hostname())
	if !named || !slices.Contains([]string{"", "80", "443", r.url.Port(), sentTo.Port()}, port) ||
		location.Scheme != "http" && location.Scheme != "https" {
		return r, false
	}
	r.url = &url.URL{Scheme: r.url.Scheme, Host: r.url.Host, Path: location.Path, RawPath: location.RawPath, RawQuery: escapeInvalidURLBytes(location.RawQuery)}
	if status == http.StatusSeeOther && r.method != http.MethodHead || status < http.StatusSeeOther && r.method == http.MethodPost {
		r.method, r.body, r.header = http.MethodGet, "", r.header.Clone()
		r.header.Del("Content-Type")
	}
	return r, true
}
