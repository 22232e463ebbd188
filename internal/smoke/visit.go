package smoke

import (
	"cmp"
	"context"
	"crypto/tls"
	"fmt"
	"maps"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"time"
)

const (
	// requestTimeout leaves time to try again after a connection that hangs.
	requestTimeout = 10 * time.Second
	// handshakeTimeout ends the dial or handshake of a request that was given up, which net/http leaves running.
	handshakeTimeout = requestTimeout + time.Second
	maxRedirects     = 10
	// headerLimit is also an Application Load Balancer's.
	headerLimit = 32 << 10
	// cookieLimit bounds the cookies that a visit takes. Values shorter than minSecretCookie are settings, not sessions.
	cookieLimit     = 64 << 10
	minSecretCookie = 8
)

// visit is one round of checks on one task, as by one user: it starts with no captures and no cookies.
type visit struct {
	runner *Runner
	suite  *Suite
	values values

	jar         *cookiejar.Jar
	cookieBytes int
	// learned is the values from responses that no report may show.
	learned []string
}

func (r *Runner) newVisit(suite *Suite) *visit {
	jar, _ := cookiejar.New(nil) // it never fails
	return &visit{runner: r, suite: suite, jar: jar, values: values{facts: suite.facts, captured: map[string]string{}}}
}

// try runs one check once.
func (v *visit) try(ctx context.Context, target Target, c *check) (o outcome) {
	defer func() {
		if !o.passed {
			for name := range c.Capture {
				delete(v.values.captured, name)
			}
		}
	}()
	if o, found := v.values.unset(c); found {
		return o
	}
	// A longer max_latency must get the chance to hold.
	limit := max(requestTimeout, time.Duration(c.MaxLatency)+time.Second)
	whole := ctx
	ctx, cancel := context.WithTimeoutCause(ctx, limit, tooSlow(limit))
	defer cancel()
	began := time.Now()

	if c.connectOnly() {
		conn, err := v.runner.dial(ctx, "tcp", target.address())
		if err != nil {
			return outcome{got: v.runner.trouble(ctx, err), took: time.Since(began)}
		}
		_ = conn.Close()
		return outcome{passed: true, got: remark{words: "a connection"}, took: time.Since(began)}
	}

	first, problem := newRequest(c, target, v.values)
	if problem != "" {
		return outcome{got: remark{words: "no request, as " + problem}}
	}
	answer, admitting, instead := v.follow(ctx, target, first, c.FollowRedirects)
	if instead != nil {
		return outcome{got: *instead, took: time.Since(began)}
	}
	defer func() { _ = answer.Body.Close() }()
	r := &response{
		summary: fmt.Sprintf("status %d", answer.StatusCode), header: answer.Header,
		private: len(c.captures) > 0 && answer.StatusCode < http.StatusBadRequest,
	}
	defer r.discard()
	err := r.read(answer, c.readsBody)
	// The task's time ends here. It has waited for nothing of ours, and the wait to be judged is not its own.
	r.took = time.Since(began) - admitting
	if err != nil {
		return outcome{got: v.runner.unfinished(ctx, err).after(r.summary + ", then "), took: r.took}
	}
	if c.readsBody && c.Status.Match(answer.StatusCode) || len(c.captures) > 0 {
		if !v.runner.judging.await(whole) {
			return notRun(v.runner.Deadline + " ended while its response waited behind those of other tasks")
		}
		defer v.runner.judging.release()
		if err := r.load(); err != nil {
			return outcome{got: v.runner.unfinished(whole, err).after(r.summary + ", then "), took: r.took}
		}
	}
	return v.judge(c, answer.StatusCode, r, target)
}

func (v *visit) judge(c *check, status int, r *response, target Target) outcome {
	// Values are taken even from a response that fails, to be hidden in its report.
	taken := map[string]string{}
	for _, capture := range c.captures {
		if value, instead := capture.take(r); instead == nil {
			taken[capture.name] = value
			v.learned = append(v.learned, value)
		}
	}
	if !c.Status.Match(status) {
		if location := r.header.Get("Location"); isRedirect(status) && location != "" && !r.private {
			return outcome{got: *quoting(r.summary+", a redirect that only follow_redirects would follow, to ", []byte(location)), took: r.took}
		}
		got := r.excerpt().after(r.summary + " with ")
		if !target.TLS && asksForTLS(status, r.body) {
			got.then = []remark{{words: "; " + useHTTPS}}
		}
		return outcome{got: got, took: r.took}
	}
	o := c.judge(r, v.values)
	maps.Copy(v.values.captured, taken)
	return o
}

// follow sends a request and, if asked, those that it is redirected to. admitting is the time that Admit took.
func (v *visit) follow(ctx context.Context, target Target, r request, redirects bool) (answer *http.Response, admitting time.Duration, instead *remark) {
	for hop := 0; ; hop++ {
		sent, err := r.to(ctx, target)
		if err != nil {
			return nil, 0, &remark{words: "no request, as its address is not valid"}
		}
		for _, cookie := range v.jar.Cookies(cookieURL(r.url)) {
			sent.AddCookie(cookie)
		}
		if target.Admit != nil {
			began := time.Now()
			if err := target.Admit(sent); err != nil {
				return nil, 0, citing("no request, as ", []byte(err.Error()), errorLimit)
			}
			admitting += time.Since(began)
		}
		if answer, err = v.transport(r.url.Hostname()).RoundTrip(sent); err != nil {
			return nil, 0, new(v.runner.unanswered(ctx, err, target))
		}
		v.keepCookies(r.url, answer.Cookies())
		written := answer.Header.Get("Location")
		if !redirects || !isRedirect(answer.StatusCode) || written == "" {
			return answer, admitting, nil
		}
		_ = answer.Body.Close()

		location, err := r.url.Parse(written)
		if err != nil {
			return nil, 0, quoting("a redirect to the invalid address ", []byte(written))
		}
		var sameHost bool
		if r, sameHost = r.redirected(answer.StatusCode, location, target); !sameHost {
			return nil, 0, quoting("a redirect to another host, which is never followed: ", []byte(location.Scheme+"://"+location.Host))
		}
		if hop == maxRedirects {
			return nil, 0, quoting(fmt.Sprintf("a redirect loop, cut after %d, to ", maxRedirects), []byte(written))
		}
	}
}

// transport uses no proxy and keeps no connection. The server's name can differ from one request to the next.
func (v *visit) transport(host string) *http.Transport {
	// Unless asked, no certificate is verified: none can name a task's address, and the load balancer verifies none either.
	secure := &tls.Config{ServerName: host, RootCAs: v.suite.roots, InsecureSkipVerify: v.suite.tls == nil} //nolint:gosec // see above
	if v.suite.tls != nil {
		secure.ServerName = cmp.Or(v.suite.tls.ServerName, host)
	}
	return &http.Transport{
		DialContext: v.runner.dial, TLSClientConfig: secure, TLSHandshakeTimeout: handshakeTimeout,
		DisableKeepAlives: true, DisableCompression: true, MaxResponseHeaderBytes: headerLimit,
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
