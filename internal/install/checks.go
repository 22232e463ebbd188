package install

import (
	"slices"
	"strings"

	"github.com/cutover/cutover/internal/config"
)

// SplitFunction splits a check's Lambda function, given by name or ARN, into the function and its alias. It drops a version
// qualifier.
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

// MissingStage returns an ECS lifecycle stage that the service's checks need and that the hook is not attached to. It returns
// "" if no stage is missing.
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

// These are cutover's own EventBridge events. When a deployment has no check report, deploy sends ChecksRequested to the hook,
// and the hook answers with ChecksEnded. An event only names the service: the receiver reads the rest from the table and from
// AWS.
const (
	ChecksSource    = "cutover.checks"
	ChecksRequested = "Checks Wanted"
	ChecksEnded     = "Checks Ended"
	// ChecksDelayed says that the hook is running, but can't use the table.
	ChecksDelayed = "Checks Delayed"
)

// ChecksDetail is the detail of an event from ChecksSource.
type ChecksDetail struct {
	Installation string `json:"installation"`
	Service      string `json:"service"`
}
