// Package smoke runs checks against tasks. It knows nothing of AWS.
package smoke

import (
	"context"
	"net"
	"net/http"
	"slices"
	"strconv"
	"time"

	"github.com/cutover/cutover/internal/clock"
	"github.com/cutover/cutover/internal/config"
	"github.com/cutover/cutover/internal/parallel"
	"github.com/cutover/cutover/internal/verdict"
)

const (
	// concurrency bounds the tasks being checked at one moment.
	concurrency  = 64
	firstPause   = 250 * time.Millisecond
	longestPause = 4 * time.Second
	// passPause spreads out passes in a row, so that they say more than one would.
	passPause = time.Second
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

// Runner runs checks.
type Runner struct {
	// Retrying, if set, is told the first failure of each round that will be tried again, one call at a time.
	Retrying func(verdict.Result)
	// Deadline is what reports call the setting that ends a run: check_timeout, unless changed.
	Deadline string

	clock   clock.Clock
	invoker Invoker
	dial    func(ctx context.Context, network, address string) (net.Conn, error)
	// judging is held for work that needs much memory and no network: decoding JSON, and hiding secrets.
	judging turn
}

// turn is a lock whose wait a context can end.
type turn chan struct{}

func (t turn) take()    { t <- struct{}{} }
func (t turn) release() { <-t }

func (t turn) await(ctx context.Context) (taken bool) {
	select {
	case t <- struct{}{}:
		return true
	case <-ctx.Done():
		return false
	}
}

// LeastTime is what the pauses between a service's passes in a row take.
func LeastTime(service config.Service) time.Duration {
	return time.Duration(max(service.CheckPasses-1, 0)) * passPause
}

// NewRunner returns a runner that pauses by the clock. With no invoker, lambda checks are skipped and do not pass.
func NewRunner(c clock.Clock, invoker Invoker) *Runner {
	return &Runner{
		Deadline: "check_timeout", clock: c, invoker: invoker, dial: (&net.Dialer{Timeout: handshakeTimeout}).DialContext, judging: make(turn, 1),
	}
}

// Run tries the request checks on every target until all hold at once, as often in a row as the service asks, or the
// context ends. Then it calls the functions. It returns suite.Due results, by target and then by check. A failed check
// is no error.
func (r *Runner) Run(ctx context.Context, targets []Target, suite *Suite) ([]verdict.Result, error) {
	byTarget := make([][]verdict.Result, len(targets))
	slots := make(turn, concurrency)
	err := parallel.Each(targets, len(targets), func(i int, target Target) error {
		t := &trial{runner: r, suite: suite, target: target, slots: slots}
		return t.hiding(func() { byTarget[i] = t.run(ctx) })
	})
	results := slices.Concat(byTarget...)
	if err != nil {
		return results, err
	}
	_, failed := verdict.FirstFailure(results)
	err = (&trial{suite: suite}).hiding(func() { results = append(results, r.runLambdas(ctx, targets, suite, !failed)...) })
	return results, err
}
