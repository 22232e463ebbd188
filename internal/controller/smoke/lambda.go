package smoke

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"strconv"
	"time"

	"github.com/cutover/cutover/internal/config"
	"github.com/cutover/cutover/internal/domain/checkreport"
)

// Invoker invokes a Lambda function. It also returns an error if the function itself fails.
type Invoker interface {
	Invoke(ctx context.Context, function string, payload []byte) (reply []byte, err error)
}

// payload is the event that a user's function gets. Users depend on its JSON field names.
type payload struct {
	Service      string        `json:"service"`
	DeploymentID string        `json:"deployment_id"`
	When         config.When   `json:"when"`
	Image        payloadImage  `json:"image"`
	Tasks        []payloadTask `json:"tasks"`
}

type payloadImage struct {
	Tag    string `json:"tag"`
	Digest string `json:"digest"`
}

type payloadTask struct {
	ID   string `json:"id"`
	Host string `json:"host"`
	Port int    `json:"port"`
}

func (s *Suite) payload(targets []Target) []byte {
	p := payload{s.variables.Service, s.variables.DeploymentID, s.when, payloadImage{s.variables.ImageTag, s.variables.ImageDigest}, []payloadTask{}}
	for i, target := range targets {
		task := payloadTask{target.ID, target.Host, target.port(s.traffic)}
		if test := s.test; test != nil {
			task = payloadTask{fmt.Sprintf("%s-%d", checkreport.TestListener, i+1), test.Host, test.Port}
		}
		p.Tasks = append(p.Tasks, task)
	}
	encoded, _ := json.Marshal(p) // texts and numbers always encode
	return encoded
}

// callFunction invokes a lambda check's function once, for all the tasks.
func (run *Run) callFunction(ctx context.Context, c *check) outcome {
	return run.runner.renderOutcome(ctx, run.suite, run.evaluateFunction(ctx, c), nil)
}

func (run *Run) evaluateFunction(ctx context.Context, c *check) outcome {
	v := values{variables: run.suite.variables}
	if o, found := v.unset(c); found {
		return o
	}
	began := time.Now()
	body, err := run.runner.invoker.Invoke(ctx, c.Lambda, run.suite.payload(run.targets))
	reply := &response{summary: "a reply", body: body[:min(len(body), searchLimit)], partial: len(body) > searchLimit, took: time.Since(began)}
	switch {
	case err != nil && ctx.Err() != nil:
		return outcome{got: run.runner.describeError(ctx, err), Took: reply.took}
	case err != nil:
		return outcome{got: *withExcerpt("an error: ", []byte(err.Error()), errorLimit), Took: reply.took}
	}
	if fault := replyFailure(body, c.Status); fault != "" {
		return outcome{got: *withQuotedExcerpt(fault+": ", body), Took: reply.took}
	}
	return c.evaluate(reply, v)
}

// replyFailure describes how a function's reply reports a failure. It returns an empty string for a reply that passes.
func replyFailure(body []byte, statuses config.Statuses) string {
	if string(bytes.TrimSpace(body)) == "false" {
		return "a reply that says no"
	}
	// A map is used because a struct would also match "OK" and "statuscode". A reply that is not an object leaves the map
	// empty.
	var members map[string]json.RawMessage
	_ = json.Unmarshal(body, &members)
	if string(members["ok"]) == "false" {
		return "a reply that is not ok"
	}
	written, given := members["statusCode"]
	if !given {
		if len(statuses) > 0 {
			return "a reply with no statusCode"
		}
		return ""
	}
	if code, err := strconv.ParseFloat(string(bytes.Trim(written, `"`)), 64); err != nil || !statuses.Match(int(code)) {
		return "a reply whose statusCode is not " + statuses.String()
	}
	return ""
}
