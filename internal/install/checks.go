package install

import (
	"slices"
	"strings"

	"github.com/cutover/cutover/internal/config"
)

// CheckVia is the way by which a service's checks reach its new tasks.
func CheckVia(hasNetwork bool, service config.Service) config.CheckVia {
	switch {
	case service.CheckVia != "":
		return service.CheckVia
	case hasNetwork:
		return config.ViaTasks
	}
	return config.ViaTestListener
}

// UsesHealthCheck reports whether the target group's health check stands in for checks before the shift.
func UsesHealthCheck(service config.Service) bool {
	return !slices.ContainsFunc(service.Checks, func(c config.Check) bool { return c.When != config.AfterShift })
}

// MakesRequests reports whether the hook itself has to reach the tasks.
func MakesRequests(service config.Service) bool {
	return UsesHealthCheck(service) || slices.ContainsFunc(service.Checks, func(c config.Check) bool { return c.Lambda == "" })
}

// MayCallTasks reports whether the probe connects to the service's tasks or instances itself, if it checks them.
func MayCallTasks(hasNetwork bool, service config.Service) bool {
	return hasNetwork && MakesRequests(service) && CheckVia(hasNetwork, service) == config.ViaTasks
}

// SplitFunction parts a check's function, by name or ARN, from its alias. A version is dropped.
func SplitFunction(reference string) (function, alias string) {
	name := reference
	if strings.HasPrefix(reference, "arn:") {
		_, name, _ = strings.Cut(reference, ":function:")
	}
	_, alias, _ = strings.Cut(name, ":")
	function = strings.TrimSuffix(reference, ":"+alias)
	if alias == "$LATEST" || strings.Trim(alias, "0123456789") == "" {
		alias = ""
	}
	return function, alias
}

// ChecksAfterShift reports whether the AfterAllowTraffic hook has checks to run for the service.
func ChecksAfterShift(service config.Service) bool {
	return slices.ContainsFunc(service.Checks, func(c config.Check) bool { return c.When == config.AfterShift || c.When == config.BeforeAndAfter })
}

// WithoutShift has every check run once, for a deployment that has no moment at which the traffic moves.
func WithoutShift(service config.Service) config.Service {
	service.Checks = slices.Clone(service.Checks)
	for i := range service.Checks {
		service.Checks[i].When = config.BeforeShift
	}
	return service
}

// MayAskForChecks reports whether deploy has checks to ask for, should an ECS service turn out to roll,
// or an instance go into service without a report. A release that is under way outlives a change to mode: observe.
func MayAskForChecks(service config.Service) bool {
	platform := PlatformOf(service)
	return platform == AutoScaling || platform == ECSController && len(service.Checks) > 0
}

// MissingStage names one of ECS's stages that the hook must be attached to and isn't, or is empty.
func MissingStage(hasNetwork bool, service config.Service, attached []string) string {
	first := PostScaleUp
	if MakesRequests(service) && CheckVia(hasNetwork, service) == config.ViaTestListener {
		first = PostTestTrafficShift
	}
	switch {
	case !slices.Contains(attached, first) && !slices.Contains(attached, PreProductionTrafficShift):
		return first
	case ChecksAfterShift(service) && !slices.Contains(attached, PostProductionTrafficShift):
		return PostProductionTrafficShift
	}
	return ""
}

// Where a report is missing, deploy asks for the checks, and hears of their end, by these events.
// They are cutover's own, and only say where to look.
const (
	ChecksSource = "cutover.checks"
	ChecksWanted = "Checks Wanted"
	ChecksEnded  = "Checks Ended"
	// ChecksDelayed says that the hook is alive, and can't use the table.
	ChecksDelayed = "Checks Delayed"
)

// Checks is the detail of those events.
type Checks struct {
	Installation string `json:"installation"`
	Service      string `json:"service"`
}
