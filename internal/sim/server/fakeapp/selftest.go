package fakeapp

import (
	"context"
	"errors"
	"net"
	"net/http"
	"slices"
	"time"

	"github.com/cutover/cutover/internal/config"
	"github.com/cutover/cutover/internal/controller/smoke"
	"github.com/cutover/cutover/internal/domain/checkreport"
	"github.com/cutover/cutover/internal/domain/reachability"
	"github.com/cutover/cutover/internal/lib/clock"
)

// SelfTest runs the service's checks once against an instance, as the hook would, and returns the results of the checks
// that fail.
func (p *Program) SelfTest(ctx context.Context, in Instance) ([]checkreport.Result, error) {
	service := p.service
	service.CheckPasses, service.Checks = 1, slices.DeleteFunc(slices.Clone(service.Checks), func(c config.Check) bool { return c.TCP != 0 })
	for i := range service.Checks {
		service.Checks[i].MaxLatency = 0 // A slow moment on this machine says nothing about the program.
		service.Checks[i].Port = 0
	}
	var failures []checkreport.Result
	for _, side := range []config.When{config.BeforeShift, config.AfterShift} {
		if len(service.ChecksOn(side)) == 0 {
			continue
		}
		in.Shifted = side == config.AfterShift
		results, err := selfTest{p, side, in}.run(ctx, service)
		if err != nil {
			return nil, err
		}
		for _, result := range results {
			reported := slices.ContainsFunc(failures, func(r checkreport.Result) bool { return r.Check == result.Check })
			if !result.Passed && !result.NotRun && !reported {
				failures = append(failures, result)
			}
		}
	}
	return failures, ctx.Err()
}

// selfTest acts as both the task and the Lambda functions for the checks of one side of the shift.
type selfTest struct {
	program  *Program
	side     config.When
	instance Instance
}

func (r selfTest) run(ctx context.Context, service config.Service) ([]checkreport.Result, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	server := &http.Server{Handler: r, ReadHeaderTimeout: time.Minute, Protocols: new(http.Protocols)}
	server.Protocols.SetHTTP1(true)
	server.Protocols.SetUnencryptedHTTP2(true)
	go func() { _ = server.Serve(listener) }() // Serve returns when Close is called.
	defer func() { _ = server.Close() }()
	suite, err := smoke.NewSuite(reachability.Direct(service, reachability.TargetGroup{Port: listener.Addr().(*net.TCPAddr).Port}), r.side, r.instance.Variables)
	if err != nil {
		return nil, err
	}
	return smoke.NewRunner(noRetries{}, r).Check(ctx, suite, time.Minute, smoke.Target{ID: "rehearsal", Host: "127.0.0.1"})
}

func (r selfTest) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	r.program.Serve(w, request, r.instance)
}

func (r selfTest) Invoke(_ context.Context, function string, _ []byte) ([]byte, error) {
	return r.program.Reply(function, r.side, r.instance), nil
}

// noRetries is a clock that refuses to sleep, so that a run ends instead of waiting to retry.
type noRetries struct{ clock.System }

func (noRetries) Sleep(context.Context, time.Duration) error { return errors.ErrUnsupported }
