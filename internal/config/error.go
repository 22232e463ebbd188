package config

import (
	"fmt"
	"strings"
)

// maxProblems limits the problems that an Error lists. Nobody fixes more than this at once.
const maxProblems = 100

// Error lists what is wrong with a config file.
type Error struct {
	File string
	// Problems are in the file's order. There is at least one, and at most 100.
	Problems []Problem
	// Omitted counts the further problems that are not listed.
	Omitted int
}

// Problem is one mistake in a config file. Line and Column count from 1.
type Problem struct {
	Line, Column int
	Message      string
}

// Error returns one line for each problem, in the form file:line:column: message.
func (e *Error) Error() string {
	lines := make([]string, len(e.Problems))
	for i, p := range e.Problems {
		lines[i] = fmt.Sprintf("%s:%d:%d: %s", e.File, p.Line, p.Column, p.Message)
	}
	if e.Omitted > 0 {
		lines = append(lines, fmt.Sprintf("%s: and %d more", e.File, e.Omitted))
	}
	return strings.Join(lines, "\n")
}
