// Package smoke runs checks against tasks. It knows nothing of AWS.
package smoke

import (
	"context"
	"crypto/tls"
	"net"
	"net/http"
	"slices"
	"strconv"
	"time"

	"github.com/cutover/cutover/internal/clock"
	"github.com/cutover/cutover/internal/parallel"
	"github.com/cutover/cutover/internal/verdict"
)

const (
	// concurrency bounds the tasks being checked at one moment.
	concurrency = 64
	// requestTimeout leaves time to try again after a connection that hangs.
	requestTimeout = 10 * time.Second
	firstPause     = 250 * time.Millisecond
	longestPause   = 4 * time.Second
)

// Target is one task, at the address where the load balancer would reach it.
type Target struct {
	ID, Host string
	Port     int
	TLS      bool
	// HostHeader is the Host of a check that names none. Empty, it is the address.
	HostHeader string
	// Admit, if set, is asked before every request, redirects included. Its error fails the check.
	Admit func(*http.Request) error
}

func (t Target) address() string { return net.JoinHostPort(t.Host, strconv.Itoa(t.Port)) }

// Invoker calls a user's Lambda function. An error in the function is an error.
type Invoker interface {
	Invoke(ctx context.Context, function string, payload []byte) (reply []byte, err error)
}

// Runner runs checks.
type Runner struct {
	clock  clock.Clock
	client *http.Client
}

// NewRunner returns a runner that pauses by the clock.
func NewRunner(c clock.Clock, _ Invoker) *Runner {
	return &Runner{clock: c, client: &http.Client{
		Transport: &http.Transport{
			// No certificate can name a task's address, and the load balancer verifies none either.
			TLSClientConfig:        &tls.Config{InsecureSkipVerify: true}, //nolint:gosec // see above
			DisableKeepAlives:      true,
			MaxResponseHeaderBytes: 64 << 10,
		},
		// A redirect would lead to the production listener, and so to the old tasks.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}
}

// Run tries the checks on every target until all hold at once or the context ends. It returns a
// result for each target and check.
func (r *Runner) Run(ctx context.Context, targets []Target, suite *Suite) ([]verdict.Result, error) {
	checks := suite.checks
	results := make([][]verdict.Result, len(targets))
	slots := make(chan struct{}, concurrency)
	err := parallel.Each(targets, len(targets), func(i int, target Target) error {
		results[i] = r.runOn(ctx, slots, target, checks)
		return nil
	})
	return slices.Concat(results...), err
}

func (r *Runner) runOn(ctx context.Context, slots chan struct{}, target Target, checks []Check) []verdict.Result {
	results := make([]verdict.Result, len(checks))
	for i, check := range checks {
		results[i] = verdict.Result{Task: target.ID, Address: check.aim(target).address(), Check: check.String(), Expected: check.expected(), Got: "no answer before check_timeout"}
	}
	for pause := firstPause; ; pause = min(2*pause, longestPause) {
		if r.round(ctx, slots, target, checks, results) || r.clock.Sleep(ctx, pause) != nil {
			return results
		}
	}
}

// round tries every check once, and reports whether all held.
func (r *Runner) round(ctx context.Context, slots chan struct{}, target Target, checks []Check, results []verdict.Result) bool {
	slots <- struct{}{}
	defer func() { <-slots }()
	passed := true
	for i, check := range checks {
		began := time.Now()
		got, ok := r.try(ctx, check.aim(target), check)
		if !ok && ctx.Err() != nil {
			// Our own deadline cut this try short, so the last one says more.
			return false
		}
		results[i].Passed, results[i].Got, results[i].Millis = ok, got, time.Since(began).Milliseconds()
		results[i].Tries++
		passed = passed && ok
	}
	return passed
}
