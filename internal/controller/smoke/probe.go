package smoke

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	"github.com/cutover/cutover/internal/config"
	"github.com/cutover/cutover/internal/domain/reachability"
)

// A probe makes rounds for a run that is outside the tasks' network. It keeps nothing between two batches, and no
// response leaves it: only what a report may say. An update of the stack reaches the probe before the hook, so it
// must go on reading the batches of the release before.

// batch is what a probe is sent. One that asks for nothing only keeps the function active.
type batch struct {
	// Dial is a test listener's address, to learn whether the probe has a way there.
	Dial string `json:"dial,omitempty"`

	Errands []errand `json:"errands,omitempty"`
	// Left is the time until the whole run ends, or zero.
	Left time.Duration `json:"left,omitempty"`

	Calls        []reachability.Call `json:"calls,omitempty"`
	TLS          *config.CheckTLS    `json:"tls,omitempty"`
	Confidential bool                `json:"confidential,omitempty"`
	DeploymentID string              `json:"deployment_id,omitempty"`
	ImageTag     string              `json:"image_tag,omitempty"`
	ImageDigest  string              `json:"image_digest,omitempty"`
	// Secrets are bytes, since one need not be text.
	Secrets map[string][]byte `json:"secrets,omitempty"`
}

// findings is a probe's reply.
type findings struct {
	Connected bool          `json:"connected,omitempty"`
	Rounds    []roundResult `json:"rounds,omitempty"`
}

type roundResult struct {
	Tries [][]outcome `json:"tries"`
	// After is the time from the batch's arrival to the round's end.
	After time.Duration `json:"after"`
	Cut   bool          `json:"cut,omitempty"`
}

const (
	// dialTime is how long a subnet with a way to the internet needs at most to connect.
	dialTime = 3 * time.Second
	// A reply may have 6 MB. These keep it to half of that.
	triesInABatch = 10_000
	textInABatch  = 512 << 10
)

// Serve is the probe function's job: it answers a batch.
func (r *Runner) Serve(ctx context.Context, payload []byte) ([]byte, error) {
	var b batch
	if err := json.Unmarshal(payload, &b); err != nil {
		return nil, fmt.Errorf("read the hook's request: %w", err)
	}
	if b.Dial != "" {
		return json.Marshal(findings{Connected: r.connects(ctx, b.Dial)})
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
	rounds, err := r.send(ctx, suite, b.Errands)
	if err != nil {
		return nil, suite.discreet(err)
	}
	return json.Marshal(findingsOf(rounds, arrived))
}

func (r *Runner) connects(ctx context.Context, address string) bool {
	ctx, cancel := context.WithTimeout(ctx, dialTime)
	defer cancel()
	conn, err := r.dialAnyNode(ctx, "tcp", address)
	if err == nil {
		_ = conn.Close()
	}
	return err == nil
}

// batch has the suite's requests, and no errand yet.
func (s *Suite) batch() batch {
	b := batch{
		TLS: s.trust, Confidential: s.confidential,
		DeploymentID: s.facts.DeploymentID, ImageTag: s.facts.ImageTag, ImageDigest: s.facts.ImageDigest, Secrets: map[string][]byte{},
	}
	for _, c := range s.requests {
		b.Calls = append(b.Calls, c.Call)
	}
	for name, value := range s.facts.Secrets {
		b.Secrets[name] = []byte(value)
	}
	return b
}

func (b batch) suite() (*Suite, error) {
	facts := Variables{DeploymentID: b.DeploymentID, ImageTag: b.ImageTag, ImageDigest: b.ImageDigest, Secrets: map[string]string{}}
	for name, value := range b.Secrets {
		facts.Secrets[name] = string(value)
	}
	s := &Suite{facts: facts, trust: b.TLS, confidential: b.Confidential}
	return s, s.prepare(b.Calls)
}

func findingsOf(rounds []round, arrived time.Time) (f findings) {
	room := textInABatch
	for _, r := range rounds {
		result := roundResult{After: r.ended.Sub(arrived), Cut: r.cut, Tries: make([][]outcome, len(r.tries))}
		for i, tries := range r.tries {
			for _, o := range tries {
				if room -= len(o.Text) + len(o.Expected); room < 0 && !o.Passed {
					// A report has room for far fewer.
					o.Expected, o.Text = "", "one of too many failures to quote"
				}
				result.Tries[i] = append(result.Tries[i], o)
			}
		}
		f.Rounds = append(f.Rounds, result)
	}
	return f
}
