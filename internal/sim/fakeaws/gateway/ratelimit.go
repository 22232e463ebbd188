package gateway

import (
	"regexp"
	"time"

	"github.com/cutover/cutover/internal/sim/fakeaws/wire"
)

// rateLimit is the size and refill rate of a token bucket that some operations share across the account and region.
type rateLimit struct {
	calls            *regexp.Regexp
	burst, perSecond int
	code             string
}

// limits holds the quotas that are simulated. ECS publishes its figures. For Elastic Load Balancing, the burst is known
// and the rate is the commonly reported figure.
var limits = []*rateLimit{
	{regexp.MustCompile(`^ecs:(Register|Deregister)TaskDefinition$`), 20, 1, "ThrottlingException"},
	{regexp.MustCompile(`^ecs:(DescribeTaskDefinition|ListTaskDefinition(s|Families))$`), 50, 20, "ThrottlingException"},
	{regexp.MustCompile(`^ecs:(Create|Update|Delete)Service$`), 50, 5, "ThrottlingException"},
	{regexp.MustCompile(`^ecs:(Describe|List)Services$`), 100, 20, "ThrottlingException"},
	{regexp.MustCompile(`^ecs:(Describe|List)(Tasks|ContainerInstances)$`), 100, 20, "ThrottlingException"},
	{regexp.MustCompile(`^elasticloadbalancing:Describe`), 40, 10, "Throttling"},
}

// bucket is a token bucket. It stores the time at which it will be full again, which avoids fractions of tokens.
type bucket struct{ fullAt time.Time }

func (b *bucket) take(l *rateLimit, now time.Time) bool {
	token := time.Second / time.Duration(l.perSecond)
	owed := max(b.fullAt.Sub(now), 0) + token
	if owed > time.Duration(l.burst)*token {
		return false
	}
	b.fullAt = now.Add(owed)
	return true
}

func (g *Gateway) throttle(call *wire.Call) *wire.Error {
	if !g.options.RateLimits {
		return nil
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	for _, l := range limits {
		if !l.calls.MatchString(call.Service + ":" + call.Operation) {
			continue
		}
		if g.buckets[l] == nil {
			g.buckets[l] = &bucket{}
		}
		if !g.buckets[l].take(l, g.cloud.Now()) {
			return wire.Errorf(l.code, "Rate exceeded")
		}
	}
	return nil
}
