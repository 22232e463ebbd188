package awsapi_test

import (
	"context"
	"io"
	"log/slog"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/service/ecs"

	"github.com/cutover/cutover/internal/aws/awsapi"
	"github.com/cutover/cutover/internal/config"
	"github.com/cutover/cutover/internal/controller/dispatch"
	"github.com/cutover/cutover/internal/lib/clock"
	"github.com/cutover/cutover/internal/lib/priority"
)

type counter struct{ atomic.Int64 }

func (c *counter) Do(*http.Request) (*http.Response, error) {
	c.Add(1)
	return &http.Response{StatusCode: http.StatusOK, Header: http.Header{}, Body: io.NopCloser(strings.NewReader("{}"))}, nil
}

func TestBothSweepsTogetherLeavePartOfAQuotaAndEventsNeverWait(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		calls := &counter{}
		cfg := aws.Config{Region: "eu-west-1", BaseEndpoint: new("http://127.0.0.1:0"), Credentials: credentials.NewStaticCredentialsProvider("test", "test", ""), HTTPClient: calls}
		for _, binary := range []string{"deploy", "record"} {
			client := ecs.NewFromConfig(awsapi.NewConnection(cfg, clock.System{}).WithRateLimits(binary).Config)
			describe := func(ctx context.Context) error {
				_, err := client.DescribeTaskDefinition(ctx, &ecs.DescribeTaskDefinitionInput{TaskDefinition: new("api")})
				return err
			}
			ctx, cancel := context.WithTimeout(t.Context(), 20*time.Second)
			dispatch.Sweep{Config: &config.Config{Services: map[string]config.Service{"api": {}}}, Log: slog.New(slog.DiscardHandler), Prepare: func(context.Context, []config.Service) dispatch.Work {
				return func(ctx context.Context, _ config.Service) (err error) {
					for err == nil {
						err = describe(ctx)
					}
					return err
				}
			}}.Run(ctx)
			cancel()

			began := time.Now()
			if err := describe(t.Context()); err != nil || time.Since(began) != 0 {
				t.Errorf("a call outside the sweep waited %s: %v", time.Since(began), err)
			}
		}
		// The quota allows a burst of 50 calls and then 20 a second. A sweep reserves the last tenth of its time for finishing,
		// which leaves 18 seconds.
		if got, most := calls.Load()-2, int64(50+20*18)*3/4; got > most || got < most-4 {
			t.Errorf("the sweeps made %d calls in 20 seconds, want up to %d", got, most)
		}
	})
}

func TestASweepNeverWaitsWithRateLimitsOff(t *testing.T) {
	for _, off := range []bool{false, true} {
		synctest.Test(t, func(t *testing.T) {
			cfg := aws.Config{Region: "eu-west-1", BaseEndpoint: new("http://127.0.0.1:0"), Credentials: credentials.NewStaticCredentialsProvider("test", "test", ""), HTTPClient: &counter{}}
			connection := awsapi.NewConnection(cfg, clock.System{})
			connection.NoRateLimits = off
			client, began := ecs.NewFromConfig(connection.WithRateLimits("deploy").Config), time.Now()
			for range 40 {
				if _, err := client.DescribeTaskDefinition(priority.Background(t.Context()), &ecs.DescribeTaskDefinitionInput{TaskDefinition: new("api")}); err != nil {
					t.Fatal(err)
				}
			}
			if waited := time.Since(began); (waited == 0) != off {
				t.Errorf("with NoRateLimits %v, the sweep waited %s", off, waited)
			}
		})
	}
}
