package awsapi

import (
	"context"
	"net/http"
	"sync"
	"time"

	"github.com/aws/smithy-go/middleware"
	smithyhttp "github.com/aws/smithy-go/transport/http"

	"github.com/cutover/cutover/internal/lib/clock"
)

// tolerance covers the Date header's whole seconds, and servers that reuse one for a second.
const tolerance = 2 * time.Second

// serverClock is the local clock, corrected where AWS's replies prove it wrong. Decisions compare
// our times with AWS's own, and claims expire by them, so they must not rest on one machine's clock.
type serverClock struct {
	clock.Clock
	mu     sync.Mutex
	offset time.Duration
}

func (c *serverClock) Now() time.Time {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.Clock.Now().Add(c.offset)
}

// correct takes in a reply that was dated between two local times.
func (c *serverClock) correct(sent, received, date time.Time) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if received.Add(c.offset).Before(date.Add(-tolerance)) || sent.Add(c.offset).After(date.Add(tolerance)) {
		c.offset = date.Sub(received)
	}
}

func (c *serverClock) addMiddleware(stack *middleware.Stack) error {
	return stack.Deserialize.Add(middleware.DeserializeMiddlewareFunc("cutoverClock",
		func(ctx context.Context, in middleware.DeserializeInput, next middleware.DeserializeHandler) (middleware.DeserializeOutput, middleware.Metadata, error) {
			sent := c.Clock.Now()
			out, metadata, err := next.HandleDeserialize(ctx, in)
			if response, ok := out.RawResponse.(*smithyhttp.Response); ok && response.Response != nil {
				if date, err := http.ParseTime(response.Header.Get("Date")); err == nil {
					c.correct(sent, c.Clock.Now(), date)
				}
			}
			return out, metadata, err
		}), middleware.After)
}
