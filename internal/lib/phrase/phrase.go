// Package phrase formats counts and lists for messages.
package phrase

import (
	"fmt"
	"strings"
)

// Count returns a number with its noun, as in "2 tasks".
func Count(n int, noun string) string { return fmt.Sprintf("%d %s", n, plural(n, noun)) }

// Named returns a noun followed by names, as in "ports 80 and 443".
func Named(noun string, names []string) string { return plural(len(names), noun) + " " + List(names) }

// List joins words as a sentence does.
func List(words []string) string {
	if len(words) < 2 {
		return strings.Join(words, "")
	}
	return strings.Join(words[:len(words)-1], ", ") + " and " + words[len(words)-1]
}

func plural(n int, noun string) string {
	if n == 1 {
		return noun
	}
	return noun + "s"
}
