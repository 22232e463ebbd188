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

// clockTolerance allows for the Date header having only whole seconds, and for servers that reuse the same header for a second.
const clockTolerance = 2 * time.Second

// serverClock is the local clock, corrected whenever the Date header of an AWS reply proves it wrong. Decisions compare
// cutover's timestamps with AWS's, and claims expire by this clock, so it must not depend on one machine's time being right.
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

// correct adjusts the offset if a reply's date is not between the local times at which the request was sent and the reply was
// received.
func (c *serverClock) correct(sent, received, date time.Time) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if received.Add(c.offset).Before(date.Add(-clockTolerance)) || sent.Add(c.offset).After(date.Add(clockTolerance)) {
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
