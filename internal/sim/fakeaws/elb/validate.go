package elb

import (
	"reflect"
	"regexp"
	"slices"
	"strings"

	"github.com/cutover/cutover/internal/sim/fakeaws/wire"
)

// none is the result of an operation that returns nothing.
type none struct{}

func invalid(format string, args ...any) error {
	return wire.Errorf("ValidationError", format, args...)
}

func misconfigured(format string, args ...any) error {
	return wire.Errorf("InvalidConfigurationRequest", format, args...)
}

func valueOr[T any](p *T, fallback T) T {
	if p == nil {
		return fallback
	}
	return *p
}

// inRange returns a ValidationError if the value is out of range. A nil value passes.
func inRange(name string, value *int, low, high int) error {
	if value != nil && (*value < low || *value > high) {
		return invalid("Value '%d' at '%s' must be from %d to %d", *value, name, low, high)
	}
	return nil
}

func oneOf(name, value string, allowed ...string) error {
	if !slices.Contains(allowed, value) {
		return invalid("Value '%s' at '%s' must be one of [%s]", value, name, strings.Join(allowed, ", "))
	}
	return nil
}

var namePattern = regexp.MustCompile(`^[A-Za-z0-9]([A-Za-z0-9-]{0,30}[A-Za-z0-9])?$`)

func (k resourceKind) checkName(name string) error {
	if !namePattern.MatchString(name) {
		return invalid("The %s name '%s' must be 1 to 32 letters, digits and hyphens, with no hyphen at either end", k.noun, name)
	}
	return nil
}

func countTrue(conditions ...bool) int {
	n := 0
	for _, holds := range conditions {
		if holds {
			n++
		}
	}
	return n
}

// same compares settings, to tell a repeated Create call, which succeeds, from a call that clashes with an existing
// resource.
func same[T any](a, b T) bool { return reflect.DeepEqual(a, b) }

func isHTTP(protocol string) bool { return protocol == "HTTP" || protocol == "HTTPS" }

func isStream(protocol string) bool { return protocol == "TCP" || protocol == "TLS" }

func isSecure(protocol string) bool { return protocol == "HTTPS" || protocol == "TLS" }
