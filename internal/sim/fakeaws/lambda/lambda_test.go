package lambda_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/aws/aws-sdk-go-v2/credentials"
	sdk "github.com/aws/aws-sdk-go-v2/service/lambda"
	"github.com/aws/aws-sdk-go-v2/service/lambda/types"

	"github.com/cutover/cutover/internal/sim/fakeaws/cloud"
	"github.com/cutover/cutover/internal/sim/fakeaws/gateway"
	"github.com/cutover/cutover/internal/sim/fakeaws/lambda"
	"github.com/cutover/cutover/internal/sim/fakeaws/wire"
)

// unusedEndpoint is an endpoint that the functions in these tests never call.
const unusedEndpoint = "http://127.0.0.1:0"

var epoch = time.Unix(1e9, 0)

type fixture struct {
	*lambda.Service
	t     *testing.T
	cloud *cloud.Cloud
}

func start(t *testing.T, function lambda.Function) fixture {
	c := cloud.New(epoch, 1, cloud.Facts{})
	f := fixture{lambda.New(c, unusedEndpoint), t, c}
	t.Cleanup(f.Close)
	f.register(function)
	return f
}

func (f fixture) register(function lambda.Function) {
	function.Name = "f"
	if err := f.Register(function); err != nil {
		f.t.Fatal(err)
	}
}

func (f fixture) invokeAsync(payload string) {
	f.cloud.Lock()
	defer f.cloud.Unlock()
	if err := f.InvokeAsync(f.cloud.ARN("lambda", "function:f"), []byte(payload)); err != nil {
		f.t.Error(err)
	}
}

func (f fixture) assertFails(payload, cause string) {
	f.t.Helper()
	_, err := f.Invoke("f", []byte(payload))
	if _, ok := errors.AsType[*lambda.Error](err); !ok || !strings.Contains(err.Error(), cause) {
		f.t.Errorf("%s: got %v, want %q", payload, err, cause)
	}
}

func scriptedHandler(ctx context.Context, payload []byte) ([]byte, error) {
	switch string(payload) {
	case `"fail"`:
		return nil, errors.New("as asked")
	case `"panic"`:
		panic("as asked")
	case `"hang"`:
		<-ctx.Done()
	}
	_, err := fmt.Fprintf(lambda.Output(ctx), "got %s\n", payload)
	return payload, err
}

func TestAsyncFailuresAreRetriedTwiceThenKept(t *testing.T) {
	f := start(t, lambda.Function{Handler: scriptedHandler})
	f.invokeAsync(`"fail"`)
	f.cloud.Advance(time.Hour)
	var at []time.Duration
	for _, run := range f.Invocations() {
		at = append(at, run.At.Sub(epoch))
	}
	if dead := f.DeadLetters(); fmt.Sprint(at) != "[0s 1m0s 3m0s]" || len(dead) != 1 || dead[0].Err.Message != "as asked" {
		t.Errorf("ran at %v and left %+v", at, dead)
	}

	f.invokeAsync(`"fail"`)
	f.cloud.Advance(0)
	f.register(lambda.Function{Handler: func(context.Context, []byte) ([]byte, error) { return nil, nil }})
	f.cloud.Advance(time.Hour)
	if runs, dead := len(f.Invocations()), len(f.DeadLetters()); runs != 5 || dead != 1 {
		t.Errorf("after the fix there are %d runs and %d dead letters, want 5 and 1", runs, dead)
	}
}

func TestAHandlerThatPanicsOrHangsFails(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := start(t, lambda.Function{Handler: scriptedHandler, Timeout: 3 * time.Second})
		f.assertFails(`"panic"`, "Runtime.Panic: as asked")
		f.assertFails(`"hang"`, "timed out after 3.00 seconds")
	})
}

func TestTheClockWaitsForAnInvocationUnlessItSleeps(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var f fixture
		f = start(t, lambda.Function{Handler: func(ctx context.Context, _ []byte) ([]byte, error) {
			time.Sleep(time.Second)
			before := f.cloud.Now().Sub(epoch)
			err := lambda.Sleep(ctx, 10*time.Minute)
			time.Sleep(time.Second)
			return fmt.Append(nil, before, f.cloud.Now().Sub(epoch)), err
		}})
		go func() { _, _ = f.Invoke("f", nil) }() // read from Invocations below
		synctest.Wait()
		f.cloud.Advance(time.Hour)
		if runs := f.Invocations(); len(runs) != 1 || string(runs[0].Response) != "0s 10m0s" {
			t.Errorf("got %+v", runs)
		}
	})
}

func TestInvokeThroughTheSDK(t *testing.T) {
	f := start(t, lambda.Function{Handler: scriptedHandler})
	client := sdk.New(sdk.Options{
		Region: f.cloud.Region, BaseEndpoint: new(unusedEndpoint), Credentials: credentials.NewStaticCredentialsProvider("test", "test", ""),
		HTTPClient: &http.Client{Transport: gateway.New(f.cloud, map[string]wire.API{"lambda": f.API()}, gateway.Options{})},
	})
	arn := new(f.cloud.ARN("lambda", "function:f"))
	for want, in := range map[string]*sdk.InvokeInput{
		`200 false 1`:                         {FunctionName: arn, Qualifier: new("$LATEST"), Payload: []byte("1")},
		`200 true {"errorMessage":"as asked"`: {FunctionName: new("f"), Payload: []byte(`"fail"`)},
		`202 false`:                           {FunctionName: arn, InvocationType: types.InvocationTypeEvent, Payload: []byte("1")},
		`ResourceNotFoundException: Function not found`: {FunctionName: new("g")},
		`InvalidRequestContentException`:                {FunctionName: arn, Payload: []byte("{")},
	} {
		out, err := client.Invoke(t.Context(), in)
		got := fmt.Sprint(err)
		if err == nil {
			got = fmt.Sprintln(out.StatusCode, out.FunctionError != nil, string(out.Payload))
		}
		if !strings.Contains(got, want) {
			t.Errorf("got %s, want %s", got, want)
		}
	}
	f.cloud.Advance(0)
	if got := fmt.Sprint(f.Logs("f")); got != "[got 1 got 1]" {
		t.Errorf("logged %s", got)
	}
}

func TestBadFunctionsAreRefusedWithTheCause(t *testing.T) {
	f := start(t, lambda.Function{Handler: scriptedHandler})
	for cause, function := range map[string]lambda.Function{
		"a name is":  {Name: "a/b", Handler: scriptedHandler},
		"either":     {Name: "g"},
		"15 minutes": {Name: "g", Handler: scriptedHandler, Timeout: time.Hour},
		"no such":    {Name: "g", Command: []string{t.TempDir() + "/bootstrap"}},
		"reserved":   {Name: "g", Command: []string{"/bin/sh"}, Env: map[string]string{"AWS_ENDPOINT_URL_ECS": unusedEndpoint}},
	} {
		if err := f.Register(function); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("got %v, want %q", err, cause)
		}
	}
}
