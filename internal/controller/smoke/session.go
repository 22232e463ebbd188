package smoke

import (
	"context"
	"fmt"
	"maps"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"strings"
	"time"

	"github.com/cutover/cutover/internal/domain/reachability"
)

const (
	// requestTimeout leaves time to try again after a connection that hangs.
	requestTimeout = 10 * time.Second
	maxRedirects   = 10
	// cookieLimit bounds the bytes of cookies that a session keeps. A value shorter than minSecretCookie is taken for a setting
	// rather than a credential, and is not masked.
	cookieLimit     = 64 << 10
	minSecretCookie = 8
)

// session is one round of checks on one task, as if by one user. It starts with no captures and no cookies.
type session struct {
	runner *Runner
	suite  *Suite
	target Target
	values values

	jar         *cookiejar.Jar
	cookieBytes int
	// sensitive holds the values of the session's cookies and captures, which are masked in any text that is shown.
	sensitive []string
}

func (r *Runner) newSession(suite *Suite, target Target) *session {
	jar, _ := cookiejar.New(nil) // it never fails
	return &session{runner: r, suite: suite, target: target, jar: jar, values: values{variables: suite.variables, captured: map[string]string{}}}
}

// try runs one check once.
func (s *session) try(runCtx context.Context, c *check) (o outcome) {
	defer func() {
		if !o.Passed {
			for name := range c.Capture {
				delete(s.values.captured, name)
			}
		}
	}()
	if o, found := s.values.unset(c); found {
		return o
	}
	if runCtx.Err() != nil {
		return notRun(s.runner.TimeoutName + " ended first")
	}
	if c.Test == nil && s.target.port(c.To) == 0 {
		return outcome{Final: true, got: message{prefix: fmt.Sprintf("no request, as ECS reports no host port for port %d", c.To.Number)}}
	}
	// If max_latency is longer than requestTimeout, the request must be allowed that long.
	limit := max(requestTimeout, time.Duration(c.MaxLatency)+time.Second)
	ctx, cancel := context.WithTimeoutCause(runCtx, limit, timeoutError(limit))
	defer cancel()
	if c.Protocol == reachability.TCP {
		return s.connect(ctx, c)
	}

	first, problem := newRequest(c, s.target, s.values)
	if problem != "" {
		return outcome{got: message{prefix: "no request, as " + problem}}
	}
	began := time.Now()
	resp, mismatch := s.follow(ctx, c, first)
	if mismatch != nil {
		mismatch.Took = time.Since(began)
		return *mismatch
	}
	defer func() { _ = resp.Body.Close() }()
	r := &response{summary: fmt.Sprintf("status %d", resp.StatusCode), header: resp.Header}
	defer r.discard()
	err := r.read(resp, c.readsBody)
	// The task's latency is measured here, so that it does not include the wait for bodyLock.
	r.took = time.Since(began)
	if err != nil {
		return outcome{got: s.runner.describeBodyError(ctx, err).withPrefix(r.summary + ", then "), Took: r.took}
	}
	if c.readsBody && c.Status.Match(resp.StatusCode) || len(c.captures) > 0 {
		if !s.runner.bodyLock.lock(runCtx) {
			return notRun(s.runner.TimeoutName + " ended while its response waited behind those of other tasks")
		}
		defer s.runner.bodyLock.unlock()
		if err := r.load(); err != nil {
			return outcome{got: s.runner.describeBodyError(runCtx, err).withPrefix(r.summary + ", then "), Took: r.took}
		}
	}
	return s.evaluate(c, resp, r)
}

func (s *session) evaluate(c *check, resp *http.Response, r *response) outcome {
	// Values are captured even from a response that fails, so that they can be masked on a terminal.
	captured := map[string]string{}
	for _, capture := range c.captures {
		if value, mismatch := capture.extract(r); mismatch == nil {
			captured[capture.name] = value
			s.sensitive = append(s.sensitive, value)
		}
	}
	switch status, location := resp.StatusCode, r.header.Get("Location"); {
	case c.Test != nil && fromLoadBalancer(c, resp):
		return outcome{got: message{prefix: r.summary + " from the load balancer itself"}, Took: r.took}
	case c.Protocol == reachability.GRPC:
		if mismatch := grpcMismatch(c, resp, r.body); mismatch != nil {
			return outcome{got: *mismatch, Took: r.took}
		}
		r.summary = c.status
	case c.Status.Match(status):
	case isRedirect(status) && location != "":
		return outcome{got: *withQuotedExcerpt(r.summary+", a redirect that only follow_redirects would follow, to ", []byte(location)), Took: r.took}
	default:
		got := r.excerpt().withPrefix(r.summary + " with ")
		if !c.TLS && asksForTLS(status, r.body) {
			got.suffixes = []message{{prefix: "; " + useHTTPS}}
		}
		return outcome{got: got, Took: r.took}
	}
	o := c.evaluate(r, s.values)
	maps.Copy(s.values.captured, captured)
	return o
}

// fromLoadBalancer reports whether the load balancer answered instead of a task, with a status that a wide matcher might
// accept. That happens if there is no target, if the protocol is wrong (464), or if a web application firewall blocks the
// health check.
func fromLoadBalancer(c *check, resp *http.Response) bool {
	status := resp.StatusCode
	return strings.HasPrefix(resp.Header.Get("Server"), "awselb/") &&
		(status >= http.StatusBadGateway || status == 464 || c.Health && status == http.StatusForbidden)
}

// follow sends a request and, if the check has follow_redirects, follows its redirects.
func (s *session) follow(ctx context.Context, c *check, r request) (resp *http.Response, mismatch *outcome) {
	for hop := 0; ; hop++ {
		sent, err := r.to(ctx, c.address(s.target))
		if err != nil {
			return nil, &outcome{got: message{prefix: "no request, as its address is not valid"}}
		}
		for _, cookie := range s.jar.Cookies(cookieURL(r.url)) {
			sent.AddCookie(cookie)
		}
		if c.Test != nil {
			if p := c.Test.Admit(reachability.Request{Method: sent.Method, Host: sent.Host, URL: sent.URL, HasBody: r.body != "", Header: sent.Header.Values}); p != nil {
				// A misrouted redirect is not final, because a task may redirect elsewhere only while it warms up.
				return nil, &outcome{Final: hop == 0, Misrouted: true, got: message{prefix: "no request, as it might not reach the new tasks: " + p.Error()}}
			}
		}
		if resp, err = s.transport(c, r.url.Hostname()).RoundTrip(sent); err != nil {
			return nil, &outcome{got: s.runner.describeRequestError(ctx, err, c.TLS)}
		}
		s.keepCookies(r.url, resp.Cookies())
		written := resp.Header.Get("Location")
		if !c.FollowRedirects || !isRedirect(resp.StatusCode) || written == "" {
			return resp, nil
		}
		_ = resp.Body.Close()

		location, err := r.url.Parse(written)
		if err != nil {
			return nil, &outcome{got: *withQuotedExcerpt("a redirect to the invalid address ", []byte(written))}
		}
		var sameHost bool
		if r, sameHost = r.redirected(resp.StatusCode, location, sent.URL); !sameHost {
			return nil, &outcome{got: *withQuotedExcerpt("a redirect to another host, which is never followed: ", []byte(location.Scheme+"://"+location.Host))}
		}
		if hop == maxRedirects {
			return nil, &outcome{got: *withQuotedExcerpt(fmt.Sprintf("a redirect loop, cut after %d, to ", maxRedirects), []byte(written))}
		}
	}
}

// cookieURL makes the cookie jar treat every URL of a task as one HTTPS site. The task sets Domain and Secure for its public
// address, which the checks don't use.
func cookieURL(u *url.URL) *url.URL { return &url.URL{Scheme: "https", Host: "task", Path: u.Path} }

func (s *session) keepCookies(from *url.URL, cookies []*http.Cookie) {
	for _, cookie := range cookies {
		if s.cookieBytes += len(cookie.Raw); s.cookieBytes > cookieLimit {
			return
		}
		if len(cookie.Value) >= minSecretCookie {
			s.sensitive = append(s.sensitive, cookie.Value)
		}
		cookie.Domain = ""
		s.jar.SetCookies(cookieURL(from), []*http.Cookie{cookie})
	}
}
