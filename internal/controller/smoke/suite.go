package smoke

import (
	"cmp"
	"crypto/x509"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/cutover/cutover/internal/config"
	"github.com/cutover/cutover/internal/config/vars"
	"github.com/cutover/cutover/internal/domain/reachability"
)

// Variables holds the values of a deployment's variables. A check that uses an empty variable fails.
type Variables struct {
	Service, DeploymentID, ImageTag, ImageDigest string
	Secrets                                      map[string]string
	// OnlyNew holds the variables whose values no old task has.
	OnlyNew []vars.Ref
}

// Suite is the checks that a service runs before the shift, or after it.
type Suite struct {
	when              config.When
	variables         Variables
	requests, lambdas []check
	// traffic is the port that is passed to functions. test is the listener that leads to that port, if the checks use a
	// listener.
	traffic reachability.Port
	test    *reachability.TestRoute
	// passes is the config's check_passes.
	passes int
	// tlsConfig is the config's check_tls. roots is nil if the system's certificate authorities are trusted.
	tlsConfig *config.CheckTLS
	roots     *x509.CertPool
	// confidential is set if any of the service's checks has a secret or a capture. Any response could repeat that value, even
	// the first, because the tasks may share a database with the tasks of an earlier release.
	confidential bool
}

// NewSuite prepares a service's checks for config.BeforeShift or config.AfterShift. Its error may be a *reachability.Problem.
func NewSuite(setup reachability.Setup, when config.When, variables Variables) (*Suite, error) {
	calls, problem := setup.PlanCalls(when)
	if problem != nil {
		return nil, problem
	}
	service := setup.Service
	variables.Service = cmp.Or(variables.Service, service.Name)
	s := &Suite{when: when, variables: variables, passes: service.CheckPasses, tlsConfig: service.CheckTLS}
	s.confidential = slices.ContainsFunc(service.Checks, config.Check.Confidential)
	s.traffic, s.test = setup.Traffic()
	for _, configured := range service.ChecksOn(when) {
		if configured.Lambda != "" {
			calls = append(calls, reachability.Call{Check: configured})
		}
	}
	if len(calls) == 0 {
		return nil, fmt.Errorf("there is no check to run %s the shift", when)
	}
	if err := s.prepare(calls); err != nil {
		return nil, err
	}
	return s, nil
}

func (s *Suite) prepare(calls []reachability.Call) error {
	if s.tlsConfig != nil && s.tlsConfig.CA != "" {
		if s.roots = x509.NewCertPool(); !s.roots.AppendCertsFromPEM([]byte(s.tlsConfig.CA)) {
			return errors.New("check_tls.ca holds no certificate")
		}
	}
	for _, call := range calls {
		c, err := prepare(call, s.variables)
		switch {
		case err != nil:
			return err
		case c.Lambda != "":
			s.lambdas = append(s.lambdas, c)
		default:
			s.requests = append(s.requests, c)
		}
	}
	return nil
}

// Len counts the checks.
func (s *Suite) Len() int { return len(s.requests) + len(s.lambdas) }

// listener returns the test listener that the first request goes through, or nil if requests go straight to the tasks.
func (s *Suite) listener() *reachability.TestRoute {
	if len(s.requests) == 0 {
		return nil
	}
	return s.requests[0].Test
}

// provesNewImage reports whether a round can pass only on the new image. If so, a listener that still routes to the old tasks
// can't pass it.
func (s *Suite) provesNewImage() bool {
	sent := func(ref vars.Ref) bool {
		return slices.ContainsFunc(s.requests, func(c check) bool { return slices.Contains(c.SentVariables(), ref) })
	}
	// Every listener needs its own proof, because each applies its new rule at a different time.
	return !slices.ContainsFunc(s.requests, func(c check) bool {
		return !slices.ContainsFunc(s.requests, func(other check) bool {
			// An old task could echo a value that it was sent.
			return other.Test == c.Test && slices.ContainsFunc(s.variables.OnlyNew, func(ref vars.Ref) bool { return other.requiresValue(ref) && !sent(ref) })
		})
	})
}

// requiresValue reports whether the check passes only on a response that has the variable's value. A tag such as 1.2 may be in
// a body by chance, so a tag counts only in a JSON equals comparison.
func (c *check) requiresValue(ref vars.Ref) bool {
	has := func(text string) bool {
		refs, _ := vars.Refs(text) // The config has been validated.
		return slices.Contains(refs, ref)
	}
	anywhere := []string{c.BodyContains}
	for _, text := range c.HeadersContain {
		anywhere = append(anywhere, text)
	}
	for _, j := range c.JSON {
		if j.Equals != nil && has(*j.Equals) && !strings.Contains(j.Path, "?") {
			return true
		}
		anywhere = append(anywhere, j.Contains)
	}
	return ref == vars.ImageDigest && slices.ContainsFunc(anywhere, has)
}
