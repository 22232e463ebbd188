package smoke

import "github.com/cutover/cutover/shared/config"

// Facts are the values of a deployment's variables. One that is used but empty fails its check.
type Facts struct {
	Service, DeploymentID, ImageTag, ImageDigest string
	Secrets                                      map[string]string
}

// Suite is a service's checks on one side of the shift.
type Suite struct{ checks []Check }

// NewSuite prepares the service's checks for one side of the shift.
func NewSuite(service config.Service, when config.When, health HealthCheck, facts Facts) (*Suite, error) {
	if when == config.AfterShift {
		return &Suite{}, nil
	}
	checks, err := Checks(service.Checks, health)
	return &Suite{checks}, err
}

// Len counts the checks.
func (s *Suite) Len() int { return len(s.checks) }

// Due is how many results a complete run on that many targets gives.
func (s *Suite) Due(targets int) int { return targets * len(s.checks) }

// SecretsUsed names the secrets that the checks on that side of the shift use.
func SecretsUsed(service config.Service, when config.When) []string { return nil }

// Has reports whether any check is configured for that side of the shift.
func Has(service config.Service, when config.When) bool {
	return when != config.AfterShift && len(service.Checks) > 0
}
