package awsapi_test

import (
	"context"
	"io"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/service/ecs"

	"github.com/cutover/cutover/internal/aws/awsapi"
	"github.com/cutover/cutover/internal/lib/clock"
)

type failingHTTP struct {
	status, calls int
	code          string
}

func (r *failingHTTP) Do(*http.Request) (*http.Response, error) {
	r.calls++
	body := `{"__type": "` + r.code + `"}`
	return &http.Response{StatusCode: r.status, Header: http.Header{}, ContentLength: int64(len(body)), Body: io.NopCloser(strings.NewReader(body))}, nil
}

func TestOnlyAThrottledReadGetsMoreTries(t *testing.T) {
	read := func(ctx context.Context, client *ecs.Client) error {
		_, err := client.DescribeTaskDefinition(ctx, &ecs.DescribeTaskDefinitionInput{TaskDefinition: new("api")})
		return err
	}
	write := func(ctx context.Context, client *ecs.Client) error {
		_, err := client.UpdateService(ctx, &ecs.UpdateServiceInput{Service: new("api")})
		return err
	}
	throttle := failingHTTP{status: http.StatusBadRequest, code: "ThrottlingException"}
	for name, c := range map[string]struct {
		failingHTTP
		call    func(context.Context, *ecs.Client) error
		retries bool
		want    int
	}{
		"a throttled read":  {throttle, read, true, 9},
		"an urgent read":    {throttle, read, false, 3},
		"a throttled write": {throttle, write, true, 3},
		"another failure":   {failingHTTP{status: http.StatusInternalServerError, code: "ServerException"}, read, true, 3},
	} {
		synctest.Test(t, func(t *testing.T) {
			cfg := aws.Config{Region: "eu-west-1", BaseEndpoint: new("http://127.0.0.1:0"), Credentials: credentials.NewStaticCredentialsProvider("test", "test", ""), HTTPClient: &c.failingHTTP}
			connection := awsapi.NewConnection(cfg, clock.System{}).WithThrottleRetries(func(context.Context) bool { return c.retries })
			if err := c.call(t.Context(), ecs.NewFromConfig(connection.Config)); c.calls != c.want || !awsapi.HasCode(err, c.code) {
				t.Errorf("%s: %d calls, ending in %v", name, c.calls, err)
			}
		})
	}
}
