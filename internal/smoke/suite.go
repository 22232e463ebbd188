package smoke

import (
	"cmp"
	"crypto/x509"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/cutover/cutover/internal/config"
	"github.com/cutover/cutover/internal/redact"
	"github.com/cutover/cutover/internal/vars"
)

// Facts are the values of a deployment's variables. One that is used but empty fails its check.
type Facts struct {
	Service, DeploymentID, ImageTag, ImageDigest string
	Secrets                                      map[string]string
}

// Suite is a service's checks on one side of the shift.
type Suite struct {
	when              config.When
	facts             Facts
	requests, lambdas []check
	passes            int
	// tls is nil where no certificate is verified, and roots where the system's are trusted.
	tls   *config.CheckTLS
	roots *x509.CertPool
}

// NewSuite prepares a service's checks for config.BeforeShift or config.AfterShift. With none before the shift, the
// health check stands in.
func NewSuite(service config.Service, when config.When, health HealthCheck, facts Facts) (*Suite, error) {
	if when != config.BeforeShift && when != config.AfterShift {
		return nil, fmt.Errorf("%q is not a side of the shift", when)
	}
	facts.Service = cmp.Or(facts.Service, service.Name)
	s := &Suite{when: when, facts: facts, passes: max(service.CheckPasses, 1), tls: service.CheckTLS}
	if s.tls != nil && s.tls.CA != "" {
		if s.roots = x509.NewCertPool(); !s.roots.AppendCertsFromPEM([]byte(s.tls.CA)) {
			return nil, errors.New("check_tls.ca holds no certificate")
		}
	}
	for _, configured := range checksOn(service, when) {
		c, err := prepare(configured, facts)
		switch {
		case err != nil:
			return nil, err
		case c.Lambda != "":
			s.lambdas = append(s.lambdas, c)
		default:
			s.requests = append(s.requests, c)
		}
	}
	if s.Len() == 0 && when == config.BeforeShift {
		c, err := health.check()
		if err != nil {
			return nil, err
		}
		s.requests = []check{c}
	}
	return s, nil
}

// Len counts the checks.
func (s *Suite) Len() int { return len(s.requests) + len(s.lambdas) }

// Due is how many results a complete run on that many targets gives.
func (s *Suite) Due(targets int) int { return targets*len(s.requests) + len(s.lambdas) }

// Has reports whether any check is configured for that side of the shift.
func Has(service config.Service, when config.When) bool { return len(checksOn(service, when)) > 0 }

// SecretsUsed names, in order, the secrets that the checks on that side of the shift use.
func SecretsUsed(service config.Service, when config.When) []string {
	var names []string
	for _, ref := range Variables(service, when) {
		if name, ok := ref.Secret(); ok {
			names = append(names, name)
		}
	}
	return names
}

// Variables lists, in order, the variables that the checks on that side of the shift use.
func Variables(service config.Service, when config.When) []vars.Ref {
	var all []vars.Ref
	for _, c := range checksOn(service, when) {
		// NewSuite reports a text that cannot be read.
		refs, _ := refsOf(c)
		all = append(all, refs...)
	}
	slices.Sort(all)
	return slices.Compact(all)
}

func checksOn(service config.Service, when config.When) []config.Check {
	return slices.DeleteFunc(slices.Clone(service.Checks), func(c config.Check) bool {
		return c.When != config.BeforeAndAfter && cmp.Or(c.When, config.BeforeShift) != when
	})
}

func refsOf(c config.Check) ([]vars.Ref, error) {
	texts := []string{c.Path, c.Host, c.Body, c.BodyContains, c.BodyMatches}
	texts = slices.AppendSeq(texts, maps.Values(c.Headers))
	texts = slices.AppendSeq(texts, maps.Values(c.HeadersContain))
	for _, j := range c.JSON {
		for _, comparison := range comparisonsOf(j) {
			texts = append(texts, comparison.with)
		}
	}
	var all []vars.Ref
	for _, text := range texts {
		refs, err := vars.Refs(text)
		if err != nil {
			return nil, err
		}
		all = append(all, refs...)
	}
	slices.Sort(all)
	return slices.Compact(all), nil
}

// secrets returns what a report must hide. The set is built on first use, as a run that passes needs none.
func (s *Suite) secrets(learned []string) func() *redact.Set {
	return sync.OnceValue(func() *redact.Set {
		all := slices.AppendSeq(slices.Clone(learned), maps.Values(s.facts.Secrets))
		slices.Sort(all)
		return redact.New(slices.Compact(all)...)
	})
}
