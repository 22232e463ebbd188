package cli

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	"github.com/alecthomas/kong"

	"github.com/cutover/cutover/internal/config"
)

// completeCommand prints one line for each word that could come next, with a tab before any description. It prints
// :files instead if the shell should list file names. After --flag= it prints only the values, without the flag.
type completeCommand struct {
	Line string `arg:"" help:"The command line, up to the cursor."`
}

type suggestion struct{ word, description string }

func (c completeCommand) Run(s *session, parsed *kong.Context) error {
	words := shellWords(c.Line)
	if len(words) < 2 {
		return nil
	}
	at := linePosition{node: parsed.Model.Node, config: s.Config}
	for _, word := range words[1 : len(words)-1] {
		at.advance(word)
	}
	typed := words[len(words)-1]
	if name, value, joined := strings.Cut(typed, "="); joined && at.pendingFlag == nil && at.flag(name) != nil {
		at.pendingFlag, typed = at.flag(name), value
	}
	if at.pendingFlag != nil && at.pendingFlag.PlaceHolder == "FILE" {
		fmt.Fprintln(s.stdout, ":files")
		return nil
	}
	for _, next := range at.suggestions(strings.HasPrefix(typed, "-")) {
		if strings.HasPrefix(next.word, typed) {
			fmt.Fprintln(s.stdout, strings.TrimSuffix(next.word+"\t"+next.description, "\t"))
		}
	}
	return nil
}

// linePosition is the place in kong's grammar that the words typed so far lead to.
type linePosition struct {
	node      *kong.Node
	arguments int
	// pendingFlag is the flag whose value comes next.
	pendingFlag *kong.Flag
	flagsOver   bool
	config      string
}

func (p *linePosition) flag(word string) *kong.Flag {
	for _, f := range slices.Concat(p.node.AllFlags(false)...) {
		if !p.flagsOver && (word == "--"+f.Name || f.Short != 0 && word == "-"+string(f.Short)) {
			return f
		}
	}
	return nil
}

func (p *linePosition) advance(word string) {
	name, value, joined := strings.Cut(word, "=")
	switch f := p.flag(name); {
	case p.pendingFlag != nil:
		if p.pendingFlag.Name == "config" {
			p.config = word
		}
		p.pendingFlag = nil
	case f != nil && joined:
		p.pendingFlag = f
		p.advance(value)
	case f != nil && !f.IsBool() && !f.IsCounter():
		p.pendingFlag = f
	case word == "--":
		p.flagsOver = true
	case strings.HasPrefix(word, "-") && !p.flagsOver:
	default:
		i := slices.IndexFunc(p.node.Children, func(n *kong.Node) bool { return n.Name == word || slices.Contains(n.Aliases, word) })
		if i >= 0 && p.arguments == 0 {
			p.node = p.node.Children[i]
		} else {
			p.arguments++
		}
	}
}

func (p *linePosition) suggestions(dashed bool) []suggestion {
	var all []suggestion
	switch last := len(p.node.Positional) - 1; {
	case p.pendingFlag != nil:
		return p.values(p.pendingFlag.Value)
	case dashed && !p.flagsOver:
		for _, f := range slices.Concat(p.node.AllFlags(true)...) {
			all = append(all, suggestion{"--" + f.Name, f.Help})
		}
	case p.arguments <= last || last >= 0 && p.node.Positional[last].IsCumulative():
		return p.values(p.node.Positional[min(p.arguments, last)])
	case p.arguments == 0:
		for _, child := range p.node.Children {
			if !child.Hidden {
				all = append(all, suggestion{child.Name, child.Help})
			}
		}
	}
	return all
}

func (p *linePosition) values(of *kong.Value) []suggestion {
	var words []string
	if of.Enum != "" {
		words = of.EnumSlice()
	} else if of.Name == "service" {
		words = serviceNamesIn(p.config)
	}
	var all []suggestion
	for _, word := range words {
		if word != "" {
			all = append(all, suggestion{word: word})
		}
	}
	return all
}

// serviceNamesIn lists the services in a config file. It returns nothing for an invalid config, because an error would
// be printed in the middle of the user's command line.
func serviceNamesIn(path string) []string {
	if home, err := os.UserHomeDir(); err == nil && strings.HasPrefix(path, "~/") {
		path = filepath.Join(home, path[2:])
	}
	// Reading a pipe would hang the shell.
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return nil
	}
	cfg, err := config.Load(path)
	if err != nil {
		return nil
	}
	return slices.Sorted(maps.Keys(cfg.Services))
}

// shellWords splits a command line into words and removes their quotes. The last word is the word being typed, so it
// may be unfinished or empty.
func shellWords(line string) []string {
	var (
		words          []string
		word           []rune
		quote          rune
		begun, escaped bool
	)
	for _, r := range line {
		switch {
		case escaped:
			escaped = false
			if r != '\n' {
				word, begun = append(word, r), true
			}
		case r == '\\' && quote != '\'':
			escaped = true
		case quote != 0 && r == quote:
			quote = 0
		case quote == 0 && (r == '"' || r == '\''):
			quote, begun = r, true
		case quote == 0 && unicode.IsSpace(r):
			if begun {
				words, word, begun = append(words, string(word)), nil, false
			}
		default:
			word, begun = append(word, r), true
		}
	}
	return append(words, string(word))
}
