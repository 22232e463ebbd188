package cli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/cutover/cutover/internal/cli/aws/account"
	"github.com/cutover/cutover/internal/cli/term"
	"github.com/cutover/cutover/internal/config"
	"github.com/cutover/cutover/internal/lib/clock"
)

// session holds the global flags, the streams and the clock that every command runs with.
type session struct {
	flags
	ctx            context.Context
	clock          clock.Clock
	stdin          *os.File
	stdout, stderr io.Writer
	// out and progress wrap stdout and stderr for human-readable text.
	out, progress *term.Screen
	// printed is set once JSON has been written to stdout, so that an error doesn't add a second document.
	printed bool
	// configFrom and nameFrom say where those two flags got their values.
	configFrom, nameFrom origin
	// opened is set by the first call of installation.
	opened *installation
}

func printJSON[T any](s *session, value T) error {
	s.printed = true
	encoder := json.NewEncoder(s.stdout)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	return encoder.Encode(value)
}

// connect loads the AWS credentials, and fails if the config names another account or region. The config may be empty.
func (s *session) connect(cfg *config.Config) (account.Account, error) {
	if err := cfg.CheckTarget("", s.Region); err != nil {
		return account.Account{}, usageError(err)
	}
	a, err := account.Connect(s.ctx, account.Options{Profile: s.Profile, Region: s.Region, DefaultRegion: cfg.Region}, s.clock)
	switch {
	case s.ctx.Err() != nil:
		return a, s.ctx.Err()
	case errors.Is(err, account.ErrSettings):
		return a, usageError(err)
	case err != nil:
		return a, exitError{exitNoAWS, err}
	}
	if err := cfg.CheckTarget(a.ID, a.Region); err != nil {
		return a, usageError(err)
	}
	return a, nil
}

// drawable is a command's result. It is drawn on a screen, or marshalled if --json was given.
type drawable interface{ draw(*term.Screen) }

func (s *session) show(p drawable) error {
	if s.JSON {
		return printJSON(s, p)
	}
	p.draw(s.out)
	return nil
}

func (s *session) warn(format string, args ...any) {
	s.progress.Labeled(term.Warn.Of("warning:"), 0, term.Plain.Of(fmt.Sprintf(format, args...)))
}
