package handler

import (
	"time"

	"github.com/cutover/cutover/internal/controller/trigger"
	"github.com/cutover/cutover/internal/lib/fault"
)

// lastTryAge tells Lambda's third and last try at an event, which comes three minutes after the first, from the second.
const lastTryAge = 150 * time.Second

// LeaveToSweep drops the error of an event that is still throttled at Lambda's last try, which ended at now. A sweep
// will do its work, and has an alarm of its own, so a dead letter would give nobody anything to do.
func LeaveToSweep(err error, payload []byte, now time.Time) error {
	if fault.ThrottledOrTimedOut(err) && now.Sub(trigger.SentAt(payload)) >= lastTryAge {
		return nil
	}
	return err
}
