package smoke

import (
	"bytes"
	"context"
	"encoding/json"
	"strconv"
	"time"

	"github.com/cutover/cutover/internal/config"
	"github.com/cutover/cutover/internal/verdict"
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
	for _, target := range targets {
		p.Tasks = append(p.Tasks, payloadTask{target.ID, target.Host, target.Port})
	}
	encoded, _ := json.Marshal(p) // texts and numbers always encode
	return encoded
}

// runLambdas calls each function in turn until it passes, as long as all before it have passed.
func (r *Runner) runLambdas(ctx context.Context, targets []Target, suite *Suite, passed bool) []verdict.Result {
	var results []verdict.Result
	secrets := suite.secrets(nil)
	for i := range suite.lambdas {
		c := &suite.lambdas[i]
		s := r.newStanding(c)
		switch {
		case r.invoker == nil:
			s.last = outcome{got: remark{words: "a function is called only in a deployment"}}
		case !passed:
			s.last = notRun("an earlier check failed")
		default:
			for pause := firstPause; ctx.Err() == nil; pause = min(2*pause, longestPause) {
				if !s.note(ctx, r.call(ctx, c, suite, targets)) || s.last.passed || s.last.final || r.clock.Sleep(ctx, pause) != nil {
					break
				}
			}
		}
		result := s.result("", c.Lambda, secrets)
		result.Skipped = r.invoker == nil
		results = append(results, result)
		passed = passed && result.Passed
	}
	return results
}

func (r *Runner) call(ctx context.Context, c *check, suite *Suite, targets []Target) outcome {
	v := values{facts: suite.facts}
	if o, found := v.unset(c); found {
		return o
	}
	began := time.Now()
	body, err := r.invoker.Invoke(ctx, c.Lambda, suite.payload(targets))
	reply := &response{summary: "a reply", body: body[:min(len(body), searchLimit)], partial: len(body) > searchLimit, took: time.Since(began)}
	switch {
	case err != nil && ctx.Err() != nil:
		return outcome{got: r.trouble(ctx, err), took: reply.took}
	case err != nil:
		return outcome{got: *citing("an error: ", []byte(err.Error()), errorLimit), took: reply.took}
	}
	if fault := replyFault(body, c.Status); fault != "" {
		return outcome{got: *quoting(fault+": ", body), took: reply.took}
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
