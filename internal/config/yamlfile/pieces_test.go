package yamlfile

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

const manyStyles = `---
# A comment.
x-shared: &shared
  path: /
x-text: |
  looks:
    like: [a, mapping]
defaults:   # Another.

  ecs: {cluster: shop}
  roles: [arn:aws:iam::1:role/a,
    b]
services:
  api:
    images:
    - repository: shop/api
      ignore: [
        a, b
      ]
    - {repository: shop/web, tag: ~}
    -
      pattern: '^a: b$'
    -
    checks:
      - <<: *shared
        body: |
          one
           two

      # Between two entries.
      - body: >-
          folded
          text
      - - nested
        - "quoted
          text"
      - body: |+
          kept
          twice

  "web": &web {images: [a]}
  wörker: {a: é, b: *web}
  empty:
  null:
    twice: 1
    twice: [é, *missing]
  last:
    plain
    text
name: end
`

func flat(n *Node) (lines []string) {
	if n == nil {
		return nil
	}
	lines = []string{fmt.Sprintf("%v kind %d size %d %q", n.Pos, n.Kind, n.size, n.Text)}
	for _, item := range n.Items {
		lines = append(lines, flat(item)...)
	}
	for _, p := range n.Pairs {
		lines = append(append(lines, fmt.Sprint(p.Pos, p.Key)), flat(p.Value)...)
	}
	return lines
}

// inPieces fails the test if the text can be read in pieces, and that gives anything else than reading it whole.
func inPieces(t *testing.T, text string, most int) bool {
	fresh := func() *Document { return &Document{limits: Limits{Bytes: 1 << 20}, problems: map[Problem]string{}} }
	whole, pieces := fresh(), fresh()
	want := whole.readYAML(text)
	got, ok := pieces.readInPieces(text, most)
	if diff := cmp.Diff(flat(want), flat(got)) + cmp.Diff(whole.Problems(), pieces.Problems()); ok && diff != "" {
		t.Fatalf("in pieces of %d bytes:\n%s\n%s", most, diff, text)
	}
	return ok
}

func TestAFileReadsTheSameInPieces(t *testing.T) {
	for _, most := range []int{0, 40, 200, 500} {
		if !inPieces(t, manyStyles, most) {
			t.Errorf("it could not be read in pieces of %d bytes", most)
		}
	}
}

func TestAMangledFileReadsTheSameInPiecesOrIsReadWhole(t *testing.T) {
	lines := strings.SplitAfter(manyStyles, "\n")
	for i, line := range lines {
		for _, mangled := range []string{"", " " + line, "  " + line, strings.TrimPrefix(line, " "), strings.TrimPrefix(line, "  ")} {
			text := strings.Join(lines[:i], "") + mangled + strings.Join(lines[i+1:], "")
			inPieces(t, text, 0)
			inPieces(t, text, 500)
		}
	}
}
