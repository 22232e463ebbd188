package bench

import (
	"context"
	"io"
	"log/slog"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/cutover/cutover/internal/aws/awsapi"
	"github.com/cutover/cutover/internal/handler"
	deployfn "github.com/cutover/cutover/internal/handler/deploy"
	guardfn "github.com/cutover/cutover/internal/handler/guard"
	hookfn "github.com/cutover/cutover/internal/handler/hook"
	probefn "github.com/cutover/cutover/internal/handler/probe"
	recordfn "github.com/cutover/cutover/internal/handler/record"
	registryfn "github.com/cutover/cutover/internal/handler/registry"
	"github.com/cutover/cutover/internal/install"
	"github.com/cutover/cutover/internal/install/stack"
	"github.com/cutover/cutover/internal/lib/clock"
	"github.com/cutover/cutover/internal/sim/fakeaws"
	"github.com/cutover/cutover/internal/sim/fakeaws/lambda"
	"github.com/cutover/cutover/internal/sim/sandbox"
)

// tick is the most that the simulator's clock may lag behind the functions' clock.
const tick = 100 * time.Millisecond

// inVirtualTime runs the functions' handlers in this process, with AWS's rate limits on. Their latency, pacing, retries
// and deadlines all use synctest's clock, which advances only when every goroutine waits. So round trips are counted
// exactly, and minutes pass in seconds.
func inVirtualTime(t *testing.T, l layout, measure func(*account)) {
	synctest.Test(t, func(t *testing.T) {
		box, err := sandbox.Start(fakeaws.Options{InMemory: true, RateLimits: true}, nil)
		if err != nil {
			t.Fatal(err)
		}
		a := &account{Sandbox: box, t: t}
		var running sync.WaitGroup
		defer running.Wait()
		defer box.Close()
		a.advance = func(d time.Duration) {
			for end := time.Now().Add(d); time.Now().Before(end); {
				time.Sleep(tick)
				synctest.Wait()
				box.Advance(time.Since(box.Now()))
			}
		}
		box.InProcess = func(f stack.Function) handler.Handler { return whileTimePasses(&running, a.instances(f)) }
		a.build(l)
		box.Intercept(a.intercept)
		a.warmUp()
		measure(a)
	})
}

// warmUp sweeps until every service has its state and its record, and then lets the API rate limits refill.
func (a *account) warmUp() {
	a.deliver(allEvents)
	for _, service := range a.services {
		a.until("cutover has seen "+service.Service, func() bool {
			_, version, err := a.Table.LoadState(a.t.Context(), service.Service)
			a.must(err)
			stored, _, err := a.Table.ReadRecord(a.t.Context(), service.Service)
			a.must(err)
			return version > 0 && stored != nil
		})
	}
	a.deliver(noEvents)
	a.advance(2 * time.Minute)
	a.take()
}

// whileTimePasses runs the handler in another goroutine while its invocation sleeps in the simulator. The simulator's
// clock stands still while any invocation is awake.
func whileTimePasses(running *sync.WaitGroup, handler handler.Handler) handler.Handler {
	return func(ctx context.Context, payload []byte) ([]byte, error) {
		var (
			reply []byte
			err   error
			done  = make(chan struct{})
		)
		running.Go(func() { defer close(done); reply, err = handler(ctx, payload) })
		for {
			if stopped := lambda.Sleep(ctx, tick); stopped != nil {
				return nil, stopped
			}
			select {
			case <-done:
				return reply, err
			default:
			}
		}
	}
}

var factories = map[string]handler.Factory{
	install.BinaryDeploy: deployfn.New, install.BinaryGuard: guardfn.New, install.BinaryHook: hookfn.New, install.BinaryRecord: recordfn.New,
	install.BinaryProbe: probefn.New, install.BinaryRegistry: registryfn.New,
}

// instance is one of a function's Lambda execution environments.
type instance struct {
	handler handler.Handler
	// output is the log of the invocation that the instance is serving.
	output io.Writer
}

func (i *instance) Write(p []byte) (int, error) { return i.output.Write(p) }

// instances serves concurrent invocations with separate instances, as Lambda does, so that they share neither the SDK's
// retry budget nor the pacing of calls.
func (a *account) instances(f stack.Function) handler.Handler {
	var (
		mu   sync.Mutex
		warm []*instance
	)
	takeWarm := func() (i *instance) {
		mu.Lock()
		defer mu.Unlock()
		if last := len(warm) - 1; last >= 0 {
			i, warm = warm[last], slices.Delete(warm, last, last+1)
		}
		return i
	}
	return func(ctx context.Context, payload []byte) (reply []byte, err error) {
		i := takeWarm()
		if i == nil {
			i = &instance{}
			if i.handler, err = factories[f.Binary](handler.Env{
				AWS: awsapi.NewConnection(a.AWSConfig(f.Name), clock.System{}), Log: slog.New(slog.NewJSONHandler(i, nil)),
				Table: f.Environment[install.EnvTable], HookEvent: f.Environment[install.EnvHookEvent], Probe: f.Environment[install.EnvProbe], Config: a.Config,
			}); err != nil {
				return nil, err
			}
		}
		i.output = lambda.Output(ctx)
		reply, err = i.handler(ctx, payload)
		mu.Lock()
		defer mu.Unlock()
		warm = append(warm, i)
		return reply, err
	}
}
