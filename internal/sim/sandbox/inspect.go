package sandbox

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	"github.com/cutover/cutover/internal/domain/reason"
	"github.com/cutover/cutover/shared/record"
)

const (
	// idleTime is longer than an event takes to arrive and start the next deployment.
	idleTime       = 5 * time.Second
	maxWaitForIdle = 3 * time.Hour
)

// AdvanceUntilIdle advances the clock until no deployment has run for idleTime. It calls tick, unless that is nil, at every
// virtual second.
func (s *Sandbox) AdvanceUntilIdle(ctx context.Context, tick func()) error {
	lastBusy := s.Now()
	return s.AdvanceUntil(maxWaitForIdle, func() bool {
		if tick != nil {
			tick()
		}
		if s.Deploying() {
			lastBusy = s.Now()
		}
		return s.Now().Sub(lastBusy) >= idleTime || ctx.Err() != nil
	})
}

// Record reads a service's record, which must exist.
func (s *Sandbox) Record(ctx context.Context, service string) (record.Record, error) {
	stored, _, err := s.Table.ReadRecord(ctx, service)
	if err != nil {
		return record.Record{}, err
	}
	if stored == nil {
		return record.Record{}, fmt.Errorf("service %s has no record", service)
	}
	return *stored, nil
}

// LogLine is a line of a function's log.
type LogLine struct {
	Level   string      `json:"level"`
	Message string      `json:"msg"`
	Code    reason.Code `json:"code"`
	Next    string      `json:"next"`
	Service string      `json:"service"`
}

// ParseLogLine parses a line of a function's log. A line that isn't JSON, such as a panic's, becomes the message of an error.
func ParseLogLine(text string) LogLine {
	var line LogLine
	if json.Unmarshal([]byte(text), &line) != nil {
		return LogLine{Level: "ERROR", Message: text}
	}
	return line
}
