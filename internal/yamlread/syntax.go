package yamlread

import (
	"errors"
	"strings"

	"github.com/goccy/go-yaml/ast"
	"github.com/goccy/go-yaml/lexer"
	"github.com/goccy/go-yaml/parser"
	"github.com/goccy/go-yaml/token"
)

// syntaxError is what the parser's errors offer. Their type is internal to it.
type syntaxError interface {
	GetToken() *token.Token
	GetMessage() string
}

// parse returns the syntax tree of the file's one document, or nil.
func (d *Document) parse(text string) (body ast.Node) {
	// The parser dereferences nil on some truncated input.
	defer func() {
		if recover() != nil {
			d.ReportAt(start, "this is not valid YAML; look for an unfinished bracket, quote, anchor or tag")
			body = nil
		}
	}()
	tokens := d.firstDocument(lexer.Tokenize(text))
	if len(tokens) == 0 {
		return &ast.NullNode{BaseNode: &ast.BaseNode{}, Token: token.New("", "", &token.Position{Line: 1, Column: 1})}
	}
	if !d.withinBounds(tokens) {
		return nil
	}
	file, err := parser.Parse(tokens, 0, parser.AllowDuplicateMapKey())
	if err != nil {
		d.reportSyntax(text, err)
		return nil
	}
	return file.Docs[0].Body
}

// firstDocument returns the tokens of the first document that has any, without comments, directives or markers.
func (d *Document) firstDocument(all token.Tokens) token.Tokens {
	var (
		kept          = make(token.Tokens, 0, len(all))
		end           *token.Token
		directiveLine int
	)
	for _, t := range all {
		switch {
		case t.Type == token.CommentType || t.Position.Line == directiveLine:
		case t.Type == token.DirectiveType && len(kept) == 0:
			directiveLine = t.Position.Line
		case t.Type == token.DocumentHeaderType || t.Type == token.DocumentEndType:
			if len(kept) > 0 {
				end = t
			}
		case end != nil:
			d.ReportAt(posOf(end), "a second YAML document starts here; remove the %q and join the two", end.Value)
			return kept
		default:
			kept = append(kept, t)
		}
	}
	return kept
}

func (d *Document) reportSyntax(text string, err error) {
	pos, message := start, err.Error()
	var syntax syntaxError
	if errors.As(err, &syntax) {
		pos, message = posOf(syntax.GetToken()), syntax.GetMessage()
	}
	lines := strings.Split(text, "\n")
	if d.reportIndentation(lines) && strings.Contains(message, "tab") {
		return
	}
	advice := "check the indentation, brackets and quotes here and on the line before"
	if strings.Contains(message, "alias") || strings.Contains(message, "reserved") {
		advice = "put quotes around a value that starts with * or @"
	}
	if strings.Contains(message, "escape") {
		advice = "put single quotes around a value that has backslashes"
	}
	quoted := Quote(message)
	d.ReportAt(pos, "this is not valid YAML (%s); %s", strings.ReplaceAll(strings.Trim(quoted, `"`), `\"`, `"`), advice)
}

// reportIndentation reports each line that is indented with a tab, and whether there was one.
func (d *Document) reportIndentation(lines []string) (found bool) {
	for i, line := range lines {
		rest := strings.TrimLeft(line, " ")
		if content := strings.TrimSpace(rest); content != "" && content[0] != '#' && rest[0] == '\t' {
			d.ReportAt(Pos{i + 1, len(line) - len(rest) + 1}, "this line is indented with a tab; YAML needs spaces")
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
