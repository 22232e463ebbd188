package config

import (
	"fmt"
	"strings"
)

// Error lists all that is wrong with a config file.
type Error struct {
	File string
	// Problems are in the file's order. There is at least one.
	Problems []Problem
}

// Problem is one thing to mend. Line and Column count from 1.
type Problem struct {
	Line, Column int
	Message      string
}

// Error gives each problem a line: file:line:column: message.
func (e *Error) Error() string {
	lines := make([]string, len(e.Problems))
	for i, p := range e.Problems {
		lines[i] = fmt.Sprintf("%s:%d:%d: %s", e.File, p.Line, p.Column, p.Message)
	}
	return strings.Join(lines, "\n")
}
