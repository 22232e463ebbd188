package tagpolicy

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"regexp/syntax"
	"slices"
	"strings"
)

// pattern is the scheme that accepts the tags that match a regular expression.
type pattern struct {
	re       *regexp.Regexp
	byNumber bool
	// anyLetters says, for each group, whether it matches letters that it doesn't spell out.
	anyLetters []bool
}

// CheckPattern returns the error that New would return for a pattern. It only parses the pattern, because compiling expands
// every repeat.
func CheckPattern(text string, byNumber bool) error {
	_, err := parsePattern(text, byNumber)
	return err
}

func parsePattern(text string, byNumber bool) (*syntax.Regexp, error) {
	tree, err := syntax.Parse(text, syntax.Perl)
	if err != nil {
		return nil, explainSyntaxError(err)
	}
	if byNumber && tree.MaxCap() == 0 {
		return nil, errors.New(`order by number needs a group in the pattern; put parentheses around the digits, as in '^main-(\d+)$'`)
	}
	return tree, nil
}

func newPattern(text string, byNumber bool) (*pattern, error) {
	tree, err := parsePattern(text, byNumber)
	if err != nil {
		return nil, err
	}
	re, err := regexp.Compile(text)
	if err != nil {
		return nil, explainSyntaxError(err)
	}
	p := &pattern{re, byNumber, make([]bool, re.NumSubexp())}
	markAnyLetters(tree, p.anyLetters)
	return p, nil
}

// explainSyntaxError rewords the regexp package's error, which holds the user's text unescaped.
func explainSyntaxError(err error) error {
	var wrong *syntax.Error
	if !errors.As(err, &wrong) {
		return fmt.Errorf("compile the pattern: %w", err)
	}
	advice := `write one in Go's syntax, such as '^main-(\d+)$'`
	switch {
	case wrong.Code == syntax.ErrMissingRepeatArgument:
		advice = "write .* for any text"
	case wrong.Code == syntax.ErrInvalidPerlOp, strings.HasPrefix(wrong.Expr, "(?<!"), strings.HasPrefix(wrong.Expr, "(?<="):
		advice = `Go's syntax has no lookaround, so list the unwanted tags under "ignore"`
	}
	return fmt.Errorf("pattern is not a regular expression (%s in %.80q); %s", wrong.Code, wrong.Expr, advice)
}

func (p *pattern) sortKey(tagged Tagged) (SortKey, string) {
	if !p.re.MatchString(tagged.Tag) {
		return SortKey{}, fmt.Sprintf("does not match the pattern %#q", p.re.String())
	}
	if !p.byNumber {
		return SortKey{tagged: tagged}, ""
	}
	if group := p.re.FindStringSubmatch(tagged.Tag)[1]; group == "" || strings.Trim(group, "0123456789") != "" {
		return SortKey{}, fmt.Sprintf("has %q where the pattern's first group should find a number", group)
	}
	return SortKey{numbers: p.numbers(tagged.Tag)}, ""
}

func (p *pattern) compare(a, b *SortKey) int {
	if !p.byNumber {
		return cmp.Or(a.tagged.PushedAt.Compare(b.tagged.PushedAt), cmp.Compare(a.tagged.Tag, b.tagged.Tag))
	}
	return slices.CompareFunc(a.numbers, b.numbers, compareNumbers)
}

func (p *pattern) spellings(tag string) []string { return []string{tag} }
