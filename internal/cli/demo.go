package cli

import "github.com/cutover/cutover/internal/sim/demo"

type demoCommand struct{}

// Help is the long part of --help.
func (demoCommand) Help() string {
	return `It needs no account and no config, and takes a few seconds.

Examples:

    cutover demo`
}

func (demoCommand) Run(s *session) error {
	command, err := functionCommandLine()
	if err != nil {
		return err
	}
	narration := s.stdout
	if s.JSON {
		narration = s.stderr
	}
	summary, err := demo.Run(s.ctx, narration, command)
	if err != nil || !s.JSON {
		return err
	}
	return printJSON(s, summary)
}
