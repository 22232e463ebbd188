// Package cloud is what the simulated services stand on: one account and region, one lock, one
// virtual clock and one event bus.
package cloud

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"sync"
	"sync/atomic"
	"time"
)

// Cloud is one simulated account in one region.
//
// Its lock guards the state of every service, so services call each other freely. API handlers,
// timers and event subscribers run with the lock held; anything else takes it first.
type Cloud struct {
	sync.Mutex

	Partition, Account, Region string
	// Facts says how AWS behaves where its documentation doesn't.
	Facts Facts
	// Rand is the only source of chance, so that a seed replays.
	Rand *rand.Rand
	// NoHistory keeps none of the history that only tests read: calls, log lines, invocations and
	// events. A simulator that runs for hours sets it before the first call.
	NoHistory bool

	now         atomic.Int64
	timers      timerHeap
	timerCount  uint64
	working     int
	quiet       *sync.Cond
	subscribers []func(Event)
}

// New returns a cloud whose clock stands at start.
func New(start time.Time, seed uint64, facts Facts) *Cloud {
	c := &Cloud{
		Partition: "aws",
		Account:   "111122223333",
		Region:    "us-east-1",
		Facts:     facts,
		Rand:      rand.New(rand.NewPCG(seed, 0)),
	}
	c.now.Store(start.UnixNano())
	c.quiet = sync.NewCond(&c.Mutex)
	return c
}

// ARN names a regional resource of this account.
func (c *Cloud) ARN(service, resource string) string {
	return fmt.Sprintf("arn:%s:%s:%s:%s:%s", c.Partition, service, c.Region, c.Account, resource)
}

// Alphabets for ID.
const (
	Digits = "0123456789"
	Hex    = Digits + "abcdef"
	Upper  = Digits + "ABCDEFGHIJKLMNOPQRSTUVWXYZ"
)

// ID returns n random characters of the alphabet. The caller holds the lock.
func (c *Cloud) ID(alphabet string, n int) string {
	id := make([]byte, n)
	for i := range id {
		id[i] = alphabet[c.Rand.IntN(len(alphabet))]
	}
	return string(id)
}

// UUID returns a random id in the form that AWS gives events and requests. The caller holds the lock.
func (c *Cloud) UUID() string {
	return strings.Join([]string{c.ID(Hex, 8), c.ID(Hex, 4), c.ID(Hex, 4), c.ID(Hex, 4), c.ID(Hex, 12)}, "-")
}
