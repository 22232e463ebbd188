package yamlfile

import (
	"cmp"
	"encoding/json"
	"errors"
	"io"
	"sort"
	"strings"

	"go.yaml.in/yaml/v3"
)

// parse returns the syntax tree of the file's one document. If the text is not valid YAML, it reports why and returns nil.
func (d *Document) parse(text string) *yaml.Node {
	if !json.Valid([]byte(text)) && d.reportTabIndents(text) {
		return nil
	}
	// yaml/v3 refuses a tab on a blank line, before a comment or after a dash, so it is given spaces in their place.
	spaced := strings.ReplaceAll(text, "\t", " ")
	masked := mask(spaced)
	documents, consumed, err := parseDocuments(masked)
	switch {
	case err != nil:
		d.reportSyntax(spaced, errorLine(masked[:consumed], err), err)
		return nil
	case len(documents) == 0:
		return &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!null"}
	case len(documents) > 1:
		d.ReportAt(posOf(documents[1]), `a second YAML document starts here; remove the "---" and join the two`)
	}
	if spaced != text {
		if wide, _, _ := parseDocuments(mask(strings.ReplaceAll(text, "\t", "  "))); len(wide) > 0 {
			d.reportTabsInValues(documents[0], wide[0])
		}
	}
	return documents[0].Content[0]
}

// parseDocuments returns the first two documents that are not empty, and how many bytes the parser consumed.
func parseDocuments(text string) (documents []*yaml.Node, consumed int, err error) {
	// yaml/v3 leaves the line out of its errors for the first line, so the text starts on the second. posOf corrects for it.
	input := &lineReader{rest: text}
	decoder := yaml.NewDecoder(io.MultiReader(strings.NewReader("\n"), input))
	for err == nil && len(documents) < 2 {
		document := &yaml.Node{}
		if err = decoder.Decode(document); err == nil {
			if root := document.Content[0]; root.Tag != "!!null" || root.Value != "" {
				documents = append(documents, document)
			}
		}
	}
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return documents, len(text) - len(input.rest), err
}

func posOf(n *yaml.Node) Pos { return Pos{max(n.Line-1, 1), cmp.Or(n.Column, 1)} }

// lineReader hands out at most one line for each Read, so that rest shows how far the parser got.
type lineReader struct{ rest string }

func (r *lineReader) Read(p []byte) (int, error) {
	if r.rest == "" {
		return 0, io.EOF
	}
	chunk := r.rest[:min(len(p), len(r.rest))]
	if end := strings.IndexByte(chunk, '\n'); end >= 0 {
		chunk = chunk[:end+1]
	}
	r.rest = r.rest[len(chunk):]
	return copy(p, chunk), nil
}

// errorLine returns the line that caused err, given the text that the parser had consumed by then. The line in yaml/v3's
// own message is often the start of the enclosing mapping, and bad bytes and unknown anchors get no line. So errorLine
// drops lines from the end for as long as the error stays the same.
func errorLine(consumed string, err error) int {
	lines := strings.SplitAfter(strings.TrimSuffix(consumed, "\n"), "\n")
	budget := 8 << 20 // bytes to parse again, after which a later line has to do
	failsWithin := func(count int) bool {
		if budget -= len(consumed); budget < 0 {
			return false
		}
		_, _, again := parseDocuments(strings.Join(lines[:count], ""))
		return again != nil && again.Error() == err.Error()
	}
	last, step := len(lines), 1
	for last > step && failsWithin(last-step) {
		last, step = last-step, step*2
	}
	first := max(last-step, 0) + 1
	return first + sort.Search(last-first, func(i int) bool { return failsWithin(first + i) })
}

// reportTabIndents reports each line that is indented with a tab, and returns whether there was such a line.
func (d *Document) reportTabIndents(text string) (found bool) {
	number := 0
	for line := range strings.Lines(text) {
		number++
		rest := strings.TrimLeft(line, " ")
		if content := strings.TrimSpace(rest); content != "" && content[0] != '#' && rest[0] == '\t' {
			d.ReportAt(Pos{number, len(line) - len(rest) + 1}, "this line is indented with a tab; YAML needs spaces")
			found = true
		}
	}
	return found
}

// reportTabsInValues compares two parses of the file, with one space and with two for each tab. Only a value that
// holds a tab differs. It is refused, because the tab would otherwise turn into a space unnoticed.
func (d *Document) reportTabsInValues(narrow, wide *yaml.Node) {
	if narrow.Value != wide.Value {
		d.ReportAt(posOf(narrow), `this value has a tab in it; remove it, or write it as \t inside double quotes`)
	}
	for i := range min(len(narrow.Content), len(wide.Content)) {
		d.reportTabsInValues(narrow.Content[i], wide.Content[i])
	}
}
