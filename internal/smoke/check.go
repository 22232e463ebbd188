package smoke

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"github.com/cutover/cutover/shared/config"
)

const (
	// bodyLimit is how much of a body is searched.
	bodyLimit = 1 << 20
	// excerptLimit is how much of it a report shows.
	excerptLimit = 200
)

// Check is a configured check, or a target group's health check.
type Check struct {
	config.Check
	// health is set for the latter, which may use another port or protocol than the traffic.
	health *HealthCheck
}

// HealthCheck is a target group's. Port is zero for the port that gets the traffic.
type HealthCheck struct {
	Protocol, Path, Matcher string
	Port                    int
}

// Checks returns the configured checks or, with none, the health check.
func Checks(configured []config.Check, health HealthCheck) ([]Check, error) {
	var checks []Check
	for _, check := range configured {
		checks = append(checks, Check{Check: check})
	}
	if len(checks) > 0 {
		return checks, nil
	}
	check := Check{Check: config.Check{Path: health.Path}, health: &health}
	if check.connectOnly() {
		return []Check{check}, nil
	}
	if health.Matcher == "" {
		return nil, errors.New("the target group's health check is not plain HTTP, so the service needs checks of its own")
	}
	for part := range strings.SplitSeq(health.Matcher, ",") {
		from, to, isRange := strings.Cut(strings.TrimSpace(part), "-")
		if !isRange {
			to = from
		}
		low, lowErr := strconv.Atoi(from)
		high, highErr := strconv.Atoi(to)
		if lowErr != nil || highErr != nil {
			return nil, fmt.Errorf("the target group's health check has the matcher %q, which is not a list of status codes", health.Matcher)
		}
		check.Status = append(check.Status, config.StatusRange{From: low, To: high})
	}
	return []Check{check}, nil
}

// connectOnly is true of a Network Load Balancer's TCP health check.
func (c Check) connectOnly() bool { return c.health != nil && c.health.Protocol == "TCP" }

func (c Check) aim(target Target) Target {
	if c.health != nil {
		target.TLS = c.health.Protocol == "HTTPS"
		if c.health.Port != 0 {
			target.Port = c.health.Port
		}
	}
	return target
}

func (c Check) String() string {
	if c.connectOnly() {
		return "TCP"
	}
	return fmt.Sprintf("GET %.*s", excerptLimit, c.Path)
}

func (c Check) expected() string {
	switch {
	case c.connectOnly():
		return "a connection"
	case c.BodyContains != "":
		return fmt.Sprintf("status %s with %.*q in the body", c.Status, excerptLimit, c.BodyContains)
	}
	return "status " + c.Status.String()
}

// try makes one request, and says what came of it.
func (r *Runner) try(ctx context.Context, target Target, check Check) (got string, ok bool) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	if check.connectOnly() {
		conn, err := new(net.Dialer).DialContext(ctx, "tcp", target.address())
		if err != nil {
			return describe(err), false
		}
		_ = conn.Close()
		return "a connection", true
	}

	scheme := "http"
	if target.TLS {
		scheme = "https"
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, scheme+"://"+target.address()+"/"+strings.TrimPrefix(check.Path, "/"), nil)
	if err != nil {
		return describe(err), false
	}
	request.Header.Set("User-Agent", "cutover")
	response, err := r.client.Do(request)
	if err != nil {
		return describe(err), false
	}
	defer func() { _ = response.Body.Close() }()
	body, err := io.ReadAll(io.LimitReader(response.Body, bodyLimit))
	got = fmt.Sprintf("status %d", response.StatusCode)
	switch {
	case err != nil:
		return got + ", then " + describe(err), false
	case check.Status.Match(response.StatusCode) && bytes.Contains(body, []byte(check.BodyContains)):
		return got, true
	}
	return fmt.Sprintf("%s with the body %.*q", got, excerptLimit, bytes.TrimSpace(body)), false
}

func describe(err error) string {
	if errors.Is(err, context.DeadlineExceeded) {
		return fmt.Sprintf("no answer within %s", requestTimeout)
	}
	if wrapped, ok := errors.AsType[*url.Error](err); ok {
		err = wrapped.Err
	}
	return fmt.Sprintf("%.*s", excerptLimit, err)
}
