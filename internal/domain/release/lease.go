package release

import "time"

// Lease is the Terraform applies that are changing a service's routes: each one's plan, and the whole
// second at which its hold ends. No deployment starts while there is one.
type Lease map[string]time.Time

// LongestLease is how long an apply can hold a service. Terraform gives no sign of life during an apply, so only a
// long lease covers a slow one.
const LongestLease = time.Hour

// Until is when the last hold ends, or zero.
func (l Lease) Until() time.Time {
	var last time.Time
	for _, until := range l {
		last = later(last, until)
	}
	return last
}
