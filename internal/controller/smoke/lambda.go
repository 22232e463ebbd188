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

// Invoker calls a user's Lambda function. An error in the function is an error.
type Invoker interface {
	Invoke(ctx context.Context, function string, payload []byte) (reply []byte, err error)
}

// payload is what a user's function gets. Its field names are a contract.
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
	p := payload{s.facts.Service, s.facts.DeploymentID, s.when, payloadImage{s.facts.ImageTag, s.facts.ImageDigest}, []payloadTask{}}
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

// call calls a function once, for all the tasks.
func (run *Run) call(ctx context.Context, c *check) outcome {
	return run.runner.written(ctx, run.suite, run.judgeReply(ctx, c), nil)
}

func (run *Run) judgeReply(ctx context.Context, c *check) outcome {
	v := values{facts: run.suite.facts}
	if o, found := v.unset(c); found {
		return o
	}
	began := time.Now()
	body, err := run.runner.invoker.Invoke(ctx, c.Lambda, run.suite.payload(run.targets))
	reply := &response{summary: "a reply", body: body[:min(len(body), searchLimit)], partial: len(body) > searchLimit, took: time.Since(began)}
	switch {
	case err != nil && ctx.Err() != nil:
		return outcome{got: run.runner.trouble(ctx, err), Took: reply.took}
	case err != nil:
		return outcome{got: *citing("an error: ", []byte(err.Error()), errorLimit), Took: reply.took}
	}
	if fault := replyFault(body, c.Status); fault != "" {
		return outcome{got: *quoting(fault+": ", body), Took: reply.took}
	}
	return c.judge(reply, v)
}

// replyFault words the way in which a reply says that the function's test failed, if it does.
func replyFault(body []byte, statuses config.Statuses) string {
	if string(bytes.TrimSpace(body)) == "false" {
		return "a reply that says no"
	}
	// A struct would also take "OK" and "statuscode". A reply that is no object has no members.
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
