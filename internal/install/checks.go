package install

import (
	"slices"
	"strings"

	"github.com/cutover/cutover/internal/config"
)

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

// MissingStage names one of ECS's stages that the hook must be attached to and isn't, or is empty.
func MissingStage(hasNetwork bool, service config.Service, attached []string) string {
	first := PostScaleUp
	if service.MakesRequests() && service.ChecksGoVia(hasNetwork) == config.ViaTestListener {
		first = PostTestTrafficShift
	}
	switch {
	case !slices.Contains(attached, first) && !slices.Contains(attached, PreProductionTrafficShift):
		return first
	case service.ChecksAfterShift() && !slices.Contains(attached, PostProductionTrafficShift):
		return PostProductionTrafficShift
	}
	return ""
}

// Where a report is missing, deploy asks for the checks, and hears of their end, by these events.
// They are cutover's own, and only say where to look.
const (
	ChecksSource    = "cutover.checks"
	ChecksRequested = "Checks Wanted"
	ChecksEnded     = "Checks Ended"
	// ChecksDelayed says that the hook is alive, and can't use the table.
	ChecksDelayed = "Checks Delayed"
)

// ChecksDetail is the detail of those events.
type ChecksDetail struct {
	Installation string `json:"installation"`
	Service      string `json:"service"`
}
