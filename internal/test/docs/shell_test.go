package docs

import (
	"path"
	"reflect"
	"regexp"
	"strings"
	"testing"
)

// command is a program and its arguments, without their quotes.
type command []string

func (c command) program() string { return path.Base(c[0]) }

func (c command) String() string { return strings.Join(c, " ") }

var (
	substitution = regexp.MustCompile(`\$\(([^()]*)\)`)
	shellToken   = regexp.MustCompile(`#.*|\d?[<>]+ *[^\s|;]+|[|&;\n]+|(?:"[^"]*"|'[^']*'|[^\s"'|&;<>])+`)
	redirection  = regexp.MustCompile(`^\d?[<>]`)
	assignment   = regexp.MustCompile(`^\w+=`)
	unquote      = strings.NewReplacer(`"`, "", `'`, "")
)

// shellCommands splits a script into commands. It understands only as much shell syntax as the docs use.
func shellCommands(script string) []command {
	script = strings.ReplaceAll(script, "\\\n", " ")
	var all []command
	for _, inner := range substitution.FindAllStringSubmatch(script, -1) {
		all = append(all, shellCommands(inner[1])...)
	}
	var current command
	for _, token := range shellToken.FindAllString(substitution.ReplaceAllString(script, "OUTPUT")+"\n", -1) {
		switch {
		case strings.ContainsAny(token[:1], "|&;\n"):
			if current != nil {
				all, current = append(all, current), nil
			}
		case token[0] == '#', redirection.MatchString(token), current == nil && assignment.MatchString(token):
		default:
			current = append(current, unquote.Replace(token))
		}
	}
	return all
}

// commands returns the commands in a fenced block. For any other passage, it parses each span of inline code as a
// command.
func (p passage) commands(t *testing.T) []command {
	var scripts []string
	switch {
	case p.language == "":
		scripts = p.spans()
	case p.language == "sh":
		scripts = []string{p.text}
	case isWorkflow(p):
		scripts = []string{workflowScript(t, p)}
	default:
		for _, prompted := range regexp.MustCompile(`(?m)^\$ (.*)`).FindAllStringSubmatch(p.text, -1) {
			scripts = append(scripts, prompted[1])
		}
	}
	var all []command
	for _, script := range scripts {
		all = append(all, shellCommands(script)...)
	}
	return all
}

func TestEveryCommandOfAScriptIsFound(t *testing.T) {
	for script, want := range map[string][]command{
		"a --x && b 'c d' # e --y":         {{"a", "--x"}, {"b", "c d"}},
		"A=1 a \\\n  --x > file\nb | c":    {{"a", "--x"}, {"b"}, {"c"}},
		`eval "$(a --x)" 2>&1 || b "#; |"`: {{"a", "--x"}, {"eval", "OUTPUT"}, {"b", "#; |"}},
	} {
		if got := shellCommands(script); !reflect.DeepEqual(got, want) {
			t.Errorf("%q gives %q, not %q", script, got, want)
		}
	}
}
