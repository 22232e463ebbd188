package config

import "slices"

// ChecksGoVia returns the route by which the service's checks reach its new tasks.
func (s Service) ChecksGoVia(hasNetwork bool) CheckVia {
	switch {
	case s.CheckVia != "":
		return s.CheckVia
	case hasNetwork:
		return ViaTasks
	}
	return ViaTestListener
}

// UsesHealthCheck reports whether the service has no checks before the shift, so that the target group's health check runs in
// their place.
func (s Service) UsesHealthCheck() bool {
	return !slices.ContainsFunc(s.Checks, func(c Check) bool { return c.When != AfterShift })
}

// MakesRequests reports whether cutover has to reach the tasks itself. It does not if every check is a Lambda function.
func (s Service) MakesRequests() bool {
	return s.UsesHealthCheck() || slices.ContainsFunc(s.Checks, func(c Check) bool { return c.Lambda == "" })
}

// MayCallTasks reports whether the probe connects straight to the service's tasks or instances when it checks them.
func (s Service) MayCallTasks(hasNetwork bool) bool {
	return hasNetwork && s.MakesRequests() && s.ChecksGoVia(hasNetwork) == ViaTasks
}

// ChecksAfterShift reports whether any check runs once the traffic has moved.
func (s Service) ChecksAfterShift() bool {
	return slices.ContainsFunc(s.Checks, func(c Check) bool { return c.When == AfterShift || c.When == BeforeAndAfter })
}

// WithoutShift returns the service with every check set to run once, for a deployment that has no moment at which the traffic moves.
func (s Service) WithoutShift() Service {
	s.Checks = slices.Clone(s.Checks)
	for i := range s.Checks {
		s.Checks[i].When = BeforeShift
	}
	return s
}

// MayRequestChecks reports whether the deploy function may have to start the checks itself. It does for a rolling
// update, which calls no hook, and for an instance that goes into service without a report. The mode doesn't count,
// because a release that is under way outlives a change to mode: observe.
func (s Service) MayRequestChecks() bool {
	return s.ChecksEachInstance() || s.Platform() == PlatformECS && len(s.Checks) > 0
}

// ChecksEachInstance reports whether each new instance has a report of its own, so that no one report speaks for a release.
func (s Service) ChecksEachInstance() bool { return s.Platform() == PlatformASG }
