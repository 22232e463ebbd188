package cli

import (
	"fmt"
	"os"

	"github.com/cutover/cutover/internal/demo"
)

type demoCommand struct{}

// Help is the long part of --help.
func (demoCommand) Help() string {
	return `It needs no account and no config, and takes a few seconds.

Examples:

    cutover demo`
}

func (demoCommand) Run(s *session) error {
	self, err := os.Executable()
	if err != nil {
		return fmt.Errorf("find this program, to start it as each function: %w", err)
	}
	story := s.stdout
	if s.JSON {
		story = s.stderr
	}
	summary, err := demo.Run(s.ctx, story, func(binary string) []string { return []string{self, "function", binary} })
	if err != nil || !s.JSON {
		return err
	}
	return printJSON(s, summary)
}
