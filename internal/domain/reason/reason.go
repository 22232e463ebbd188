// Package reason is the catalogue of why cutover skips, waits or refuses. Codes are stable: people
// search logs and write alarms by them.
package reason

import (
	"context"
	"fmt"
	"log/slog"
	"maps"
	"slices"
)

// Code names one kind of reason.
type Code string

// Codes lists the catalogue.
func Codes() []Code { return slices.Sorted(maps.Keys(catalogue)) }

// Reason is a code, with what it means in this case.
type Reason struct {
	Code Code   `json:"code"`
	Text string `json:"text"`
}

// New words a reason.
func New(code Code, format string, args ...any) Reason {
	return Reason{Code: code, Text: fmt.Sprintf(format, args...)}
}

// NextStep is what a person can do about it.
func (r Reason) NextStep() string { return catalogue[r.Code].next }

// NeedsPerson reports whether it is unlikely to pass by itself.
func (r Reason) NeedsPerson() bool { return catalogue[r.Code].level >= warn }

// Log writes the reason as one line, with its code and next step.
func (r Reason) Log(ctx context.Context, log *slog.Logger, attrs ...slog.Attr) {
	log.LogAttrs(ctx, catalogue[r.Code].level, r.Text, append(attrs, slog.String("code", string(r.Code)), slog.String("next", r.NextStep()))...)
}
