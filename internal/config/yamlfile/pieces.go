package yamlfile

import (
	"maps"
	"regexp"
	"strings"

	"github.com/goccy/go-yaml/ast"
)

// The library holds some 300 bytes for each token of what it parses. So a large text is parsed as an outline, and
// each value that was cut from it is parsed only when the resolver gets there. If a cut goes wrong, some piece fails
// to parse or is never reached, and the file is read whole.

// pieceBytes is the most that is parsed whole, where it can be cut.
const pieceBytes = 64 << 10

const (
	// standIn takes the place of a value that was cut out.
	standIn = "~"
	// maxCutDepth is enough to reach inside a service's checks.
	maxCutDepth = 8
	plainKey    = `(?:\w[\w.-]*|"[\w.-]+"|'[\w.-]+'):`
)

var (
	// entryHead is a line up to the end of its dash or key.
	entryHead = regexp.MustCompile(`^ *(?:-|` + plainKey + `)`)
	// collectionStart is how a list or a mapping begins. Only these read the same alone as in their place.
	collectionStart = regexp.MustCompile(`^(?:[\[{]|-\s|(?:<<:|` + plainKey + `)\s)`)
)

// piece is a value's text in its own columns, and the number of lines before it.
type piece struct {
	text   string
	offset int
}

// cutOut returns the outline of a block list or mapping, and the values that it lacks by their line in the file.
func cutOut(p piece) (rest string, values map[int]piece) {
	lines := strings.SplitAfter(p.text, "\n")
	values = map[int]piece{}
	var kept strings.Builder
	for i := 0; i < len(lines); {
		entry := lines[i : i+entryLength(lines[i:])]
		if head := entryHead.FindString(entry[0]); holdsCollection(head, entry) {
			text := strings.Repeat(" ", len(head)) + strings.Join(entry, "")[len(head):]
			if i+len(entry) < len(lines) {
				// The lexer treats a value that ends the text unlike one that something follows.
				text += "---\n"
			}
			values[p.offset+i+1] = piece{text, p.offset + i}
			kept.WriteString(head + " " + standIn + strings.Repeat("\n", len(entry)))
		} else {
			kept.WriteString(strings.Join(entry, ""))
		}
		i += len(entry)
	}
	return kept.String(), values
}

// content returns a line's indentation and the rest, which is empty if it is blank or a comment.
func content(line string) (indent int, rest string) {
	rest = strings.TrimLeft(line, " ")
	if rest == "" || rest[0] == '\n' || rest[0] == '#' {
		return 0, ""
	}
	return len(line) - len(rest), rest
}

func isItem(rest string) bool { return strings.HasPrefix(rest, "- ") || rest == "-\n" }

// entryLength is how many of the lines belong to the entry that the first begins.
func entryLength(lines []string) int {
	column, first := content(lines[0])
	if first == "" || strings.HasPrefix(first, "---") {
		return 1
	}
	for i, line := range lines[1:] {
		indent, rest := content(line)
		// A key's list, and a closing bracket, may stand in the key's own column.
		goesOn := rest == "" || indent > column || indent == column && (isItem(rest) && !isItem(first) || rest[0] == ']' || rest[0] == '}')
		if !goesOn {
			return i + 1
		}
	}
	return len(lines)
}

func holdsCollection(head string, entry []string) bool {
	after := entry[0][len(head):]
	if head == "" || after == "" || after[0] != ' ' && after[0] != '\n' {
		return false
	}
	if _, rest := content(after); rest != "" {
		// On a key's own line, only brackets can begin one.
		return rest[0] == '[' || rest[0] == '{' || strings.HasSuffix(head, "-") && collectionStart.MatchString(rest)
	}
	for _, line := range entry[1:] {
		if _, rest := content(line); rest != "" {
			return collectionStart.MatchString(rest)
		}
	}
	return false
}

// readInPieces returns false, and reports nothing, if the text must be read whole.
func (d *Document) readInPieces(text string, most int) (root *Node, ok bool) {
	trial := &Document{limits: d.limits, problems: map[Problem]string{}}
	r := resolver{doc: trial, anchors: map[string]*Node{}, bytes: len(text), most: most}
	if root = r.piece(piece{text: text}, Pos{}); r.miscut {
		return nil, false
	}
	maps.Copy(d.problems, trial.problems)
	if r.tooLarge() {
		return nil, true
	}
	return root, true
}

// piece is value, for one that has yet to be parsed.
func (r *resolver) piece(p piece, key Pos) *Node {
	if r.miscut {
		return &Node{}
	}
	outer := r.within
	defer func() { r.within = outer }()
	r.within = outline{offset: p.offset, depth: outer.depth + 1}
	if len(p.text) > r.most && outer.depth < maxCutDepth {
		p.text, r.within.values = cutOut(p)
	}
	alone := &Document{limits: r.doc.limits, problems: map[Problem]string{}}
	body, ok := alone.parse(p.text)
	if !ok || len(alone.problems) > 0 {
		r.miscut = true
		return &Node{}
	}
	value := r.value(body, key)
	r.miscut = r.miscut || len(r.within.values) > 0
	return value
}

// outline is the piece that is being resolved.
type outline struct {
	offset, depth int
	// values holds those that were cut from it and have not been reached.
	values map[int]piece
}

// cutAt returns the value that a null stands in for, if it does.
func (r *resolver) cutAt(null *ast.NullNode) (piece, bool) {
	line := r.pos(null.Token).Line
	p, cut := r.within.values[line]
	if !cut || null.Token.Value != standIn {
		return piece{}, false
	}
	delete(r.within.values, line)
	return p, true
}
