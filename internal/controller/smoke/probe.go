package smoke

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	"github.com/cutover/cutover/internal/config"
	"github.com/cutover/cutover/internal/domain/reachability"
)

// A probe is a function inside the tasks' VPC that runs rounds for a hook outside it. It keeps no state between batches, and
// returns no raw response: only the text that a report may hold. A stack update reaches the probe before the hook, so the probe
// must still read the batches of cutover's previous version.

// batch is the payload that the hook sends to a probe. An empty batch only keeps the function active.
type batch struct {
	// Dial is a test listener's address. If it is set, the probe only reports whether it can connect there.
	Dial string `json:"dial,omitempty"`

	Rounds []roundRequest `json:"errands,omitempty"`
	// Left is the time until the whole run ends, or zero for no limit.
	Left time.Duration `json:"left,omitempty"`

	Calls        []reachability.Call `json:"calls,omitempty"`
	TLS          *config.CheckTLS    `json:"tls,omitempty"`
	Confidential bool                `json:"confidential,omitempty"`
	DeploymentID string              `json:"deployment_id,omitempty"`
	ImageTag     string              `json:"image_tag,omitempty"`
	ImageDigest  string              `json:"image_digest,omitempty"`
	// Secrets are sent as bytes, since a secret need not be valid UTF-8.
	Secrets map[string][]byte `json:"secrets,omitempty"`
}

// batchReply is a probe's reply to a batch.
type batchReply struct {
	Connected bool          `json:"connected,omitempty"`
	Rounds    []roundResult `json:"rounds,omitempty"`
}

type roundResult struct {
	Tries [][]outcome `json:"tries"`
	// After is the time from the batch's arrival to the round's end.
	After       time.Duration `json:"after"`
	Interrupted bool          `json:"cut,omitempty"`
}

const (
	// dialTimeout is long enough to connect from any subnet that has a route to the internet.
	dialTimeout = 3 * time.Second
	// Lambda limits a reply to 6 MB. These limits keep it to half of that.
	maxBatchTries = 10_000
	maxBatchText  = 512 << 10
)

// Serve is the probe function's handler. It runs a batch and returns the reply.
func (r *Runner) Serve(ctx context.Context, payload []byte) ([]byte, error) {
	var b batch
	if err := json.Unmarshal(payload, &b); err != nil {
		return nil, fmt.Errorf("read the hook's request: %w", err)
	}
	if b.Dial != "" {
		return json.Marshal(batchReply{Connected: r.connects(ctx, b.Dial)})
	}
	suite, err := b.suite()
	if err != nil {
		return nil, err
	}
	if b.Left != 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, b.Left)
		defer cancel()
	}
	arrived := r.clock.Now()
	rounds, err := r.send(ctx, suite, b.Rounds)
	if err != nil {
		return nil, suite.redactPanic(err)
	}
	return json.Marshal(newBatchReply(rounds, arrived))
}

func (r *Runner) connects(ctx context.Context, address string) bool {
	ctx, cancel := context.WithTimeout(ctx, dialTimeout)
	defer cancel()
	conn, err := r.dialAnyNode(ctx, "tcp", address)
	if err == nil {
		_ = conn.Close()
	}
	return err == nil
}

// batch returns a batch with the suite's requests and variables, and no rounds yet.
func (s *Suite) batch() batch {
	b := batch{
		TLS: s.tlsConfig, Confidential: s.confidential,
		DeploymentID: s.variables.DeploymentID, ImageTag: s.variables.ImageTag, ImageDigest: s.variables.ImageDigest, Secrets: map[string][]byte{},
	}
	for _, c := range s.requests {
		b.Calls = append(b.Calls, c.Call)
	}
	for name, value := range s.variables.Secrets {
		b.Secrets[name] = []byte(value)
	}
	return b
}

func (b batch) suite() (*Suite, error) {
	variables := Variables{DeploymentID: b.DeploymentID, ImageTag: b.ImageTag, ImageDigest: b.ImageDigest, Secrets: map[string]string{}}
	for name, value := range b.Secrets {
		variables.Secrets[name] = string(value)
	}
	s := &Suite{variables: variables, tlsConfig: b.TLS, confidential: b.Confidential}
	return s, s.prepare(b.Calls)
}

func newBatchReply(rounds []round, arrived time.Time) (reply batchReply) {
	room := maxBatchText
	for _, r := range rounds {
		result := roundResult{After: r.ended.Sub(arrived), Interrupted: r.interrupted, Tries: make([][]outcome, len(r.tries))}
		for i, tries := range r.tries {
			for _, o := range tries {
				if room -= len(o.Text) + len(o.Expected); room < 0 && !o.Passed {
					// Dropping this text loses little, because a report has room for far fewer failures.
					o.Expected, o.Text = "", "one of too many failures to quote"
				}
				result.Tries[i] = append(result.Tries[i], o)
			}
		}
		reply.Rounds = append(reply.Rounds, result)
	}
	return reply
}
