package smoke

import (
	"errors"
	"fmt"
	"strings"

	"github.com/cutover/cutover/internal/config"
	"github.com/cutover/cutover/internal/vars"
)

// HealthCheck is a target group's. Port is zero for the port that gets the traffic.
type HealthCheck struct {
	Protocol, Path, Matcher string
	Port                    int
}

func (h HealthCheck) check() (check, error) {
	if h.Protocol == "TCP" {
		return check{health: &h, label: "TCP", expected: "a connection"}, nil
	}
	if h.Matcher == "" {
		return check{}, errors.New("the target group's health check is not plain HTTP, so the service needs checks of its own")
	}
	configured := config.Check{Path: "/" + vars.Literal(strings.TrimPrefix(h.Path, "/"))}
	if configured.Status.UnmarshalText([]byte(h.Matcher)) != nil {
		return check{}, fmt.Errorf("the target group's health check has the matcher %q, which is not a list of status codes", h.Matcher)
	}
	c, err := prepare(configured, Facts{})
	c.health = &h
	return c, err
}

// connectOnly is true of a Network Load Balancer's TCP health check.
func (c *check) connectOnly() bool { return c.health != nil && c.health.Protocol == "TCP" }

// aim turns a target to the health check's own port and protocol.
func (c *check) aim(target Target) Target {
	if c.health != nil {
		target.TLS = c.health.Protocol == "HTTPS"
		if c.health.Port != 0 {
			target.Port = c.health.Port
		}
	}
	return target
}
