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
	// cookieLimit bounds the cookies that a visit takes. Values shorter than minSecretCookie are settings, not sessions.
	cookieLimit     = 64 << 10
	minSecretCookie = 8
)

// visit is one round of checks on one task, as by one user: it starts with no captures and no cookies.
type visit struct {
	runner *Runner
	suite  *Suite
	target Target
	values values

	jar         *cookiejar.Jar
	cookieBytes int
	// learned holds the values of its cookies and captures, which are masked in any text that is shown.
	learned []string
}

func (r *Runner) newVisit(suite *Suite, target Target) *visit {
	jar, _ := cookiejar.New(nil) // it never fails
	return &visit{runner: r, suite: suite, target: target, jar: jar, values: values{facts: suite.facts, captured: map[string]string{}}}
}

// try runs one check once.
func (v *visit) try(whole context.Context, c *check) (o outcome) {
	defer func() {
		if !o.Passed {
			for name := range c.Capture {
				delete(v.values.captured, name)
			}
		}
	}()
	if o, found := v.values.unset(c); found {
		return o
	}
	if whole.Err() != nil {
		return notRun(v.runner.TimeoutName + " ended first")
	}
	if c.Test == nil && v.target.port(c.To) == 0 {
		return outcome{Final: true, got: remark{words: fmt.Sprintf("no request, as ECS reports no host port for port %d", c.To.Number)}}
	}
	// A longer max_latency must get the chance to hold.
	limit := max(requestTimeout, time.Duration(c.MaxLatency)+time.Second)
	ctx, cancel := context.WithTimeoutCause(whole, limit, tooSlow(limit))
	defer cancel()
	if c.Protocol == reachability.TCP {
		return v.connect(ctx, c)
	}

	first, problem := newRequest(c, v.target, v.values)
	if problem != "" {
		return outcome{got: remark{words: "no request, as " + problem}}
	}
	began := time.Now()
	answer, instead := v.follow(ctx, c, first)
	if instead != nil {
		instead.Took = time.Since(began)
		return *instead
	}
	defer func() { _ = answer.Body.Close() }()
	r := &response{summary: fmt.Sprintf("status %d", answer.StatusCode), header: answer.Header}
	defer r.discard()
	err := r.read(answer, c.readsBody)
	// The task's time ends here. It has waited for nothing of ours, and the wait to be judged is not its own.
	r.took = time.Since(began)
	if err != nil {
		return outcome{got: v.runner.unfinished(ctx, err).after(r.summary + ", then "), Took: r.took}
	}
	if c.readsBody && c.Status.Match(answer.StatusCode) || len(c.captures) > 0 {
		if !v.runner.judging.await(whole) {
			return notRun(v.runner.TimeoutName + " ended while its response waited behind those of other tasks")
		}
		defer v.runner.judging.release()
		if err := r.load(); err != nil {
			return outcome{got: v.runner.unfinished(whole, err).after(r.summary + ", then "), Took: r.took}
		}
	}
	return v.judge(c, answer, r)
}

func (v *visit) judge(c *check, answer *http.Response, r *response) outcome {
	// Values are taken even from a response that fails, to be masked on a terminal.
	taken := map[string]string{}
	for _, capture := range c.captures {
		if value, instead := capture.take(r); instead == nil {
			taken[capture.name] = value
			v.learned = append(v.learned, value)
		}
	}
	switch status, location := answer.StatusCode, r.header.Get("Location"); {
	case c.Test != nil && fromLoadBalancer(c, answer):
		return outcome{got: remark{words: r.summary + " from the load balancer itself"}, Took: r.took}
	case c.Protocol == reachability.GRPC:
		if instead := grpcFault(c, answer, r.body); instead != nil {
			return outcome{got: *instead, Took: r.took}
		}
		r.summary = c.status
	case c.Status.Match(status):
	case isRedirect(status) && location != "":
		return outcome{got: *quoting(r.summary+", a redirect that only follow_redirects would follow, to ", []byte(location)), Took: r.took}
	default:
		got := r.excerpt().after(r.summary + " with ")
		if !c.TLS && asksForTLS(status, r.body) {
			got.then = []remark{{words: "; " + useHTTPS}}
		}
		return outcome{got: got, Took: r.took}
	}
	o := c.judge(r, v.values)
	maps.Copy(v.values.captured, taken)
	return o
}

// fromLoadBalancer reports whether no task answered, though a wide matcher might accept the status: none was there,
// the protocol was wrong (464), or a firewall turned the health check away.
func fromLoadBalancer(c *check, answer *http.Response) bool {
	status := answer.StatusCode
	return strings.HasPrefix(answer.Header.Get("Server"), "awselb/") &&
		(status >= http.StatusBadGateway || status == 464 || c.Health && status == http.StatusForbidden)
}

// follow sends a request and, if the check asks, those that it is redirected to.
func (v *visit) follow(ctx context.Context, c *check, r request) (answer *http.Response, instead *outcome) {
	for hop := 0; ; hop++ {
		sent, err := r.to(ctx, c.address(v.target))
		if err != nil {
			return nil, &outcome{got: remark{words: "no request, as its address is not valid"}}
		}
		for _, cookie := range v.jar.Cookies(cookieURL(r.url)) {
			sent.AddCookie(cookie)
		}
		if c.Test != nil {
			if p := c.Test.Admit(reachability.Request{Method: sent.Method, Host: sent.Host, URL: sent.URL, HasBody: r.body != "", Header: sent.Header.Values}); p != nil {
				// A task may redirect elsewhere only while it warms up.
				return nil, &outcome{Final: hop == 0, Misrouted: true, got: remark{words: "no request, as it might not reach the new tasks: " + p.Error()}}
			}
		}
		if answer, err = v.transport(c, r.url.Hostname()).RoundTrip(sent); err != nil {
			return nil, &outcome{got: v.runner.unanswered(ctx, err, c.TLS)}
		}
		v.keepCookies(r.url, answer.Cookies())
		written := answer.Header.Get("Location")
		if !c.FollowRedirects || !isRedirect(answer.StatusCode) || written == "" {
			return answer, nil
		}
		_ = answer.Body.Close()

		location, err := r.url.Parse(written)
		if err != nil {
			return nil, &outcome{got: *quoting("a redirect to the invalid address ", []byte(written))}
		}
		var sameHost bool
		if r, sameHost = r.redirected(answer.StatusCode, location, sent.URL); !sameHost {
			return nil, &outcome{got: *quoting("a redirect to another host, which is never followed: ", []byte(location.Scheme+"://"+location.Host))}
		}
		if hop == maxRedirects {
			return nil, &outcome{got: *quoting(fmt.Sprintf("a redirect loop, cut after %d, to ", maxRedirects), []byte(written))}
		}
	}
}

// cookieURL makes all of a task one secure site: it writes Domain and Secure for the public's view of it, not ours.
func cookieURL(u *url.URL) *url.URL { return &url.URL{Scheme: "https", Host: "task", Path: u.Path} }

func (v *visit) keepCookies(from *url.URL, cookies []*http.Cookie) {
	for _, cookie := range cookies {
		if v.cookieBytes += len(cookie.Raw); v.cookieBytes > cookieLimit {
			return
		}
		if len(cookie.Value) >= minSecretCookie {
			v.learned = append(v.learned, cookie.Value)
		}
		cookie.Domain = ""
		v.jar.SetCookies(cookieURL(from), []*http.Cookie{cookie})
	}
}
