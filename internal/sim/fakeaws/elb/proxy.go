package elb

import (
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"io"
	"net"
	"net/http"
	"net/http/httputil"
	"net/url"
	"slices"
	"strconv"
	"strings"
)

const maxRequestBody = 32 << 20

var http1Transport = newTransport()

// newTransport keeps no connections, since a stopped task's port may go to another task.
func newTransport() *http.Transport {
	return &http.Transport{DialContext: dial, TLSClientConfig: targetTLS(), DisableKeepAlives: true, DisableCompression: true}
}

// proxy carries one listener's traffic. It holds the lock only to choose where a request goes.
type proxy struct {
	service  *Service
	listener *listener
}

// choice is where a request goes. What it reads of the action is never changed in place.
type choice struct {
	action   action
	settings listenerSettings
	// group is nil when no target can take the request.
	group   *targetGroup
	target  Target
	address string
}

// choose takes a nil request for a connection, which only the default rule can match.
func (p *proxy) choose(request *http.Request) choice {
	p.service.cloud.Lock()
	defer p.service.cloud.Unlock()
	for _, r := range p.listener.rules {
		if slices.ContainsFunc(r.conditions, func(c condition) bool { return !c.matches(request) }) {
			continue
		}
		current := p.service.inForce(r)
		c := choice{action: current.action, settings: p.listener.listenerSettings}
		// An empty group's share fails; it does not go to the other groups.
		if g := p.service.groups.byARN[current.nextGroup()]; g != nil && len(g.targets) > 0 {
			targets := g.routable()
			c.group, c.target = g, targets[g.turn%len(targets)].Target
			c.address = c.target.address()
			g.turn++
		}
		return c
	}
	return choice{}
}

// nextGroup is a smooth weighted round robin: exact shares, evenly spread, with no need for chance.
func (a applied) nextGroup() string {
	groups, best, total := a.action.groups(), -1, 0
	for i, g := range groups {
		a.credit[i] += *g.Weight
		total += *g.Weight
		if *g.Weight > 0 && (best < 0 || a.credit[i] > a.credit[best]) {
			best = i
		}
	}
	if best < 0 {
		return ""
	}
	a.credit[best] -= total
	return groups[best].ARN
}

// overtaken reports that the target left its group after it was chosen. Minutes of draining can
// pass on the virtual clock during one real dial, so such a failure is not one that AWS would
// have had, and the request is routed again as if it had come later.
func (p *proxy) overtaken(c choice) bool {
	p.service.cloud.Lock()
	defer p.service.cloud.Unlock()
	return find(c.group.targets, c.target) == nil
}

func (p *proxy) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxRequestBody))
	if err != nil {
		refuse(w, http.StatusBadRequest)
		return
	}
	for {
		switch c := p.choose(r); {
		case c.action.turnsAway():
			c.action.login.challenge(w, r)
		case c.action.Type == "redirect":
			c.action.Redirect.serve(w, r, c.settings)
		case c.action.Type == "fixed-response":
			c.action.FixedResponse.serve(w)
		case c.group == nil:
			refuse(w, http.StatusServiceUnavailable)
		case !c.group.takes(r):
			refuse(w, statusIncompatible)
		default:
			r.Body = io.NopCloser(bytes.NewReader(body))
			if err := c.forward(w, r); err != nil {
				if p.overtaken(c) {
					continue
				}
				refuse(w, http.StatusBadGateway)
			}
		}
		return
	}
}

func refuse(w http.ResponseWriter, status int) {
	w.Header().Set("Server", "awselb/2.0")
	http.Error(w, strconv.Itoa(status)+" "+http.StatusText(status), status)
}

// forward has written nothing if it fails.
func (c choice) forward(w http.ResponseWriter, r *http.Request) (err error) {
	(&httputil.ReverseProxy{
		Rewrite: func(request *httputil.ProxyRequest) {
			request.Out.URL.Scheme, request.Out.URL.Host = strings.ToLower(c.group.Protocol), c.address
			request.Out.Header["X-Forwarded-For"] = request.In.Header["X-Forwarded-For"]
			request.SetXForwarded()
			request.Out.Header.Del("X-Forwarded-Host")
			request.Out.Header.Set("X-Forwarded-Port", strconv.Itoa(*c.settings.Port))
		},
		Transport:    c.group.transport(),
		ErrorLog:     quiet,
		ErrorHandler: func(_ http.ResponseWriter, _ *http.Request, failure error) { err = failure },
	}).ServeHTTP(w, r)
	return err
}

func (d *redirect) serve(w http.ResponseWriter, r *http.Request, from listenerSettings) {
	fill := strings.NewReplacer(
		"#{protocol}", from.Protocol, "#{port}", strconv.Itoa(*from.Port), "#{host}", hostOf(r),
		"#{path}", strings.TrimPrefix(r.URL.EscapedPath(), "/"), "#{query}", r.URL.RawQuery,
	).Replace
	origin := url.URL{Scheme: strings.ToLower(fill(d.Protocol)), Host: net.JoinHostPort(fill(d.Host), fill(d.Port))}
	location := origin.String() + fill(d.Path)
	if query := fill(*d.Query); query != "" {
		location += "?" + query
	}
	w.Header().Set("Location", location)
	if d.StatusCode == "HTTP_301" {
		w.WriteHeader(http.StatusMovedPermanently)
	} else {
		w.WriteHeader(http.StatusFound)
	}
}

func (f *fixedResponse) serve(w http.ResponseWriter) {
	status, _ := strconv.Atoi(f.StatusCode) // checked when the rule was made
	w.Header().Set("Content-Type", cmp.Or(f.ContentType, "text/plain"))
	w.WriteHeader(status)
	_, _ = io.WriteString(w, f.MessageBody)
}

// relayAll is a Network Load Balancer's listener: it chooses a target for each connection.
func (p *proxy) relayAll(ctx context.Context, port net.Listener) {
	for {
		client, err := port.Accept()
		if err != nil {
			return
		}
		go p.relay(ctx, client)
	}
}

func (p *proxy) relay(ctx context.Context, client net.Conn) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	context.AfterFunc(ctx, func() { _ = client.Close() })
	target := p.connect(ctx)
	if target == nil {
		return
	}
	context.AfterFunc(ctx, func() { _ = target.Close() })
	go func() {
		_, _ = io.Copy(target, client)
		if half, ok := target.(interface{ CloseWrite() error }); ok {
			_ = half.CloseWrite()
		}
	}()
	_, _ = io.Copy(client, target)
}

// connect returns nil when no target answers.
func (p *proxy) connect(ctx context.Context) net.Conn {
	for {
		c := p.choose(nil)
		if c.group == nil {
			return nil
		}
		target, err := dial(ctx, "tcp", c.address)
		switch {
		case err == nil && c.group.Protocol == "TLS":
			return tls.Client(target, targetTLS())
		case err == nil:
			return target
		case !p.overtaken(c):
			return nil
		}
	}
}
