// Package docs holds the docs to the code.
package docs

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

const root = "../../.."

func read(t *testing.T, path string) string {
	t.Helper()
	data, err := os.ReadFile(filepath.Join(root, path))
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

// glob takes and gives paths from the root.
func glob(t *testing.T, pattern string) []string {
	t.Helper()
	paths, err := filepath.Glob(filepath.Join(root, pattern))
	if err != nil || len(paths) == 0 {
		t.Fatalf("no file matches %s (%v)", pattern, err)
	}
	for i, path := range paths {
		paths[i] = strings.TrimPrefix(path, root+"/")
	}
	return paths
}

// passage is a heading, a paragraph, a list item, a table's row or a fenced block.
type passage struct {
	page string
	line int
	text string
	// level is a heading's, and zero for the others.
	level int
	// language is a fenced block's, or unlabelled. It is empty for the others.
	language string
}

const unlabelled = "none"

func (p passage) String() string { return fmt.Sprintf("%s:%d", p.page, p.line) }

var (
	headingLine = regexp.MustCompile(`^(#+) (.*)`)
	fenceLine   = regexp.MustCompile("^( *)(```+|~~~+) *(.*)")
	rowOrItem   = regexp.MustCompile(`^ *(\||[-*] |\d+\. )`)
	codeSpan    = regexp.MustCompile("`([^`]+)`")
)

func pages(t *testing.T) []string { return append(glob(t, "docs/*.md"), "README.md", "CHANGELOG.md") }

// manual returns the passages of every page.
func manual(t *testing.T) []passage {
	var all []passage
	for _, page := range pages(t) {
		all = append(all, passages(t, page)...)
	}
	return all
}

func passages(t *testing.T, page string) []passage {
	t.Helper()
	var (
		all           []passage
		fence, indent string
		goesOn        bool
	)
	for i, line := range strings.Split(read(t, page), "\n") {
		next := passage{page: page, line: i + 1}
		opening, heading := fenceLine.FindStringSubmatch(line), headingLine.FindStringSubmatch(line)
		switch trimmed := strings.TrimSpace(line); {
		case fence != "" && trimmed == fence:
			fence = ""
		case fence != "":
			all[len(all)-1].text += strings.TrimPrefix(line, indent) + "\n"
		case opening != nil:
			if indent, fence, next.language = opening[1], opening[2], opening[3]; next.language == "" {
				next.language = unlabelled
			}
			all, goesOn = append(all, next), false
		case heading != nil:
			next.level, next.text = len(heading[1]), heading[2]
			all, goesOn = append(all, next), false
		case trimmed == "":
			goesOn = false
		case goesOn && !rowOrItem.MatchString(line):
			all[len(all)-1].text += " " + trimmed
		default:
			next.text = trimmed
			all, goesOn = append(all, next), true
		}
	}
	if fence != "" {
		t.Fatalf("%s: the block is never closed", all[len(all)-1])
	}
	return all
}

// blocks returns the manual's fenced blocks in a language.
func blocks(t *testing.T, language string) []passage {
	t.Helper()
	found := slices.DeleteFunc(manual(t), func(p passage) bool { return p.language != language })
	if len(found) == 0 {
		t.Fatalf("the manual has no %s block", language)
	}
	return found
}

// spans returns the inline code of a passage.
func (p passage) spans() []string {
	var all []string
	for _, span := range codeSpan.FindAllStringSubmatch(p.text, -1) {
		all = append(all, strings.ReplaceAll(span[1], `\|`, "|"))
	}
	return all
}

// prose is a passage without its inline code.
func (p passage) prose() string { return codeSpan.ReplaceAllString(p.text, "code") }

// The other tests find a block by its language, so one with a mistyped language would go unchecked.
func TestEveryBlockSaysWhatItHolds(t *testing.T) {
	known := []string{"console", "go", "hcl", "json", "sh", "text", "yaml"}
	for _, p := range manual(t) {
		if p.language != "" && !slices.Contains(known, p.language) {
			t.Errorf("%s: the block's language is %s; write one of %s", p, p.language, known)
		}
	}
}
