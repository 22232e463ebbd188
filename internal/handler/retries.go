package handler

import (
	"time"

	"github.com/cutover/cutover/internal/controller/trigger"
	"github.com/cutover/cutover/internal/lib/fault"
)

// lastTryAge separates Lambda's second try at an event from its third and last, which comes three minutes after the first.
const lastTryAge = 150 * time.Second

// LeaveToSweep drops the error if Lambda's last try at an event, which ended at now, was still throttled or timed out. The next
// sweep does the event's work, and has its own alarm, so a dead letter would give an operator nothing to do.
func LeaveToSweep(err error, payload []byte, now time.Time) error {
	if fault.ThrottledOrTimedOut(err) && now.Sub(trigger.SentAt(payload)) >= lastTryAge {
		return nil
	}
	return err
}
