package awsapi

import (
	"context"
	"errors"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/service/codedeploy"

	"github.com/cutover/cutover/internal/lib/clock"
	"github.com/cutover/cutover/internal/lib/fault"
)

// server stands in for both the network and the local clock. If status is zero, the connection breaks.
type server struct {
	clock.System
	status     int
	code, date string
	local      time.Time
	latency    time.Duration
}

func (s *server) Now() time.Time { return s.local }

func (s *server) Do(*http.Request) (*http.Response, error) {
	s.local = s.local.Add(s.latency)
	if s.status == 0 {
		return nil, io.ErrUnexpectedEOF
	}
	return &http.Response{
		StatusCode: s.status, ContentLength: -1,
		Header: http.Header{"Date": {s.date}, "X-Amzn-Requestid": {"differs-each-time"}},
		Body:   io.NopCloser(strings.NewReader(`{"__type": "` + s.code + `", "message": "why"}`)),
	}, nil
}

func (s *server) call(ctx context.Context) (clock.Clock, error) {
	connection := NewConnection(aws.Config{
		Region: "eu-west-1", BaseEndpoint: new("http://127.0.0.1:0"), HTTPClient: s, RetryMaxAttempts: 1,
		Credentials: credentials.NewStaticCredentialsProvider("test", "test", ""),
	}, s)
	_, err := codedeploy.NewFromConfig(connection.Config).ListApplications(ctx, nil)
	return connection.Clock, Wrap(err, "list %s", "them")
}

func TestOnlyAFailureThatHadNoEffectHasAKind(t *testing.T) {
	for _, c := range []struct {
		status int
		code   string
		want   error
	}{
		{400, "DeploymentGroupDoesNotExistException", fault.ErrNotFound},
		{400, "DeploymentLimitExceededException", fault.ErrBusy},
		{400, "ConditionalCheckFailedException", fault.ErrConflict},
		{400, "AccessDeniedException", fault.ErrDenied},
		{400, "ThrottlingException", fault.ErrThrottled},
		{429, "NotInventedYet", fault.ErrThrottled},
		{400, "NotInventedYet", fault.ErrRefused},
		{400, "RequestTimeoutException", nil},
		{408, "NotInventedYet", nil},
		{500, "InternalFailure", nil},
		{503, "ServiceUnavailable", nil},
		{0, "", nil},
	} {
		_, err := (&server{status: c.status, code: c.code}).call(t.Context())
		if err == nil || fault.HadNoEffect(err) != (c.want != nil) || c.want != nil && !errors.Is(err, c.want) {
			t.Fatalf("%d %s: error %v, had no effect %t; want the kind %v", c.status, c.code, err, fault.HadNoEffect(err), c.want)
		}
		if want := "list them: " + c.code + ": why"; c.status != 0 && (err.Error() != want || !HasCode(err, c.code)) {
			t.Errorf("error = %q, want %q with its code", err, want)
		}
	}
}

func TestTheClockIsCorrectedOnlyByAReplyThatProvesItWrong(t *testing.T) {
	start := time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)
	date := func(d time.Duration) string { return start.Add(d).Format(http.TimeFormat) }
	for name, c := range map[string]struct {
		server server
		want   time.Duration
	}{
		"a second apart":      {server{status: 200, date: date(-time.Second)}, 0},
		"a slow reply":        {server{status: 200, date: date(0), latency: 9 * time.Second}, 9 * time.Second},
		"behind":              {server{status: 200, date: date(time.Hour)}, time.Hour},
		"ahead, by a refusal": {server{status: 400, date: date(-time.Hour)}, -time.Hour},
		"an unreadable date":  {server{status: 200, date: "soon"}, 0},
		"no reply":            {server{}, 0},
	} {
		c.server.local = start
		corrected, err := c.server.call(t.Context())
		if got := corrected.Now().Sub(start); got != c.want || (err == nil) != (c.server.status == http.StatusOK) {
			t.Errorf("%s: the clock moved by %s, want %s (error: %v)", name, got, c.want, err)
		}
	}
}
