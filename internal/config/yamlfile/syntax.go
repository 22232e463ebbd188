package yamlfile

import (
	"errors"
	"strings"
	"unicode/utf8"

	"github.com/goccy/go-yaml/ast"
	"github.com/goccy/go-yaml/parser"
	"github.com/goccy/go-yaml/token"
)

// syntaxError is what the parser's errors offer. Their type is internal to it.
type syntaxError interface {
	GetToken() *token.Token
	GetMessage() string
}

// parse returns the syntax tree of the file's one document, which is nil if that is empty.
func (d *Document) parse(text string) (body ast.Node, ok bool) {
	// A fault in the library must not take the caller down.
	defer func() {
		if recover() != nil {
			d.ReportAt(start, "this is not valid YAML; look for an unfinished bracket, quote, anchor or tag")
			body, ok = nil, false
		}
	}()
	tokens, ok := d.tokenize(text)
	if len(tokens) == 0 {
		return nil, ok
	}
	if !d.withinBounds(tokens) || d.reportLoneStars(tokens) {
		return nil, false
	}
	file, err := parser.Parse(tokens, 0, parser.AllowDuplicateMapKey())
	if err != nil {
		d.reportSyntax(text, tokens, err)
		return nil, false
	}
	return file.Docs[0].Body, true
}

// reportSyntax names the usual causes itself, as the parser's messages seldom do.
func (d *Document) reportSyntax(text string, tokens token.Tokens, err error) {
	pos, message := start, err.Error()
	var syntax syntaxError
	if errors.As(err, &syntax) {
		pos, message = posOf(syntax.GetToken()), syntax.GetMessage()
	}
	lines := strings.Split(text, "\n")
	number := min(pos.Line, len(lines))
	if d.reportNoBreakSpaces(lines) || d.reportVariable(tokens, number) || d.reportJoinedKey(lines, number) {
		return
	}
	line := strings.TrimSpace(lines[number-1])
	advice := "check the indentation, brackets and quotes here and on the lines around"
	switch {
	case strings.HasPrefix(line, "```"):
		advice = "remove the Markdown fence lines"
	case strings.HasPrefix(line, "//"):
		advice = "start a comment with #"
	case strings.Contains(message, "alias") || strings.Contains(message, "reserved"):
		advice = "put quotes around a value that starts with *, @ or `"
	case strings.Contains(message, "escape"):
		advice = "put single quotes around a value that has backslashes"
	case strings.Count(line, ": ") > 1 && !strings.ContainsAny(line, "{[#"):
		advice = "put single quotes around a value that has a colon and a space, or give each key its own line"
	case strings.Contains(message, "key name"):
		advice = "put a colon and a space after each key"
	}
	// The message may hold the user's text.
	printable := strings.ReplaceAll(strings.Trim(Quote(message), `"`), `\"`, `"`)
	d.ReportAt(pos, "this is not valid YAML (%s); %s", printable, advice)
}

// reportNoBreakSpaces finds what copying from a web page leaves in indentation and after keys.
func (d *Document) reportNoBreakSpaces(lines []string) (found bool) {
	for i, line := range lines {
		before, _, has := strings.Cut(line, "\u00a0")
		if has && (strings.Trim(before, " -") == "" || strings.Index(before, ":") == len(before)-1) {
			d.ReportAt(Pos{i + 1, utf8.RuneCountInString(before) + 1}, "this is a no-break space (U+00A0); replace it with a plain space")
			found = true
		}
	}
	return found
}

func posOf(t *token.Token) Pos {
	if t == nil || t.Position == nil {
		return start
	}
	return Pos{max(t.Position.Line, 1), max(t.Position.Column, 1)}
}
