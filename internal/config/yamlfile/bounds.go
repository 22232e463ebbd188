package yamlfile

import "github.com/goccy/go-yaml/token"

// level is a list or mapping that is open at some token.
type level struct {
	column  int // 0 inside brackets
	list    bool
	entries int
	// hasValue is whether the current entry in braces has had its colon.
	hasValue bool
}

// withinBounds refuses, from the tokens alone, the shapes on which the parser would take minutes or gigabytes.
func (d *Document) withinBounds(tokens token.Tokens) bool {
	var (
		open            []level
		brackets, empty int
		properties      int // anchors, aliases and tags since the last entry began, each of which nests its value
	)
	for i, t := range tokens {
		pos := posOf(t)
		switch t.Type {
		case token.AnchorType, token.AliasType, token.TagType:
			if properties++; properties > maxDepth {
				d.tooDeep(pos)
				return false
			}
			continue
		case token.SequenceStartType, token.MappingStartType:
			open = append(open, level{list: t.Type == token.SequenceStartType, entries: 1})
			brackets++
		case token.SequenceEndType, token.MappingEndType:
			if brackets > 0 {
				if top := open[len(open)-1]; !top.list && !top.hasValue && tokens[i-1].Type != token.MappingStartType && tokens[i-1].Type != token.CollectEntryType {
					empty++
				}
				open = open[:len(open)-1]
				brackets--
			}
			if len(open) == 0 {
				continue
			}
		case token.CollectEntryType:
			if brackets == 0 {
				continue
			}
			top := &open[len(open)-1]
			if top.entries++; !top.list && !top.hasValue {
				empty++
			}
			top.hasValue = false
		case token.SequenceEntryType, token.MappingKeyType, token.MappingValueType:
			if t.Type == token.MappingValueType && i > 0 {
				pos = keyStart(tokens[:i])
				if len(tokens[i-1].Value) > maxKeyBytes {
					d.ReportAt(pos, "this key is longer than %d bytes", maxKeyBytes)
					return false
				}
			}
			if brackets == 0 {
				open = enterBlock(open, pos.Column, t.Type == token.SequenceEntryType)
			} else {
				open[len(open)-1].hasValue = true
			}
			if i+1 < len(tokens) && endsEmptyValue(tokens[i+1], t, pos) {
				empty++
			}
		default:
			continue
		}
		properties = 0
		switch {
		case len(open) > maxDepth:
			d.tooDeep(pos)
		case open[len(open)-1].entries > maxEntries:
			d.tooMany(pos)
		case empty > maxEmptyValues:
			d.ReportAt(pos, "more than %d keys or list entries have no value; give each one, or remove it", maxEmptyValues)
		default:
			continue
		}
		return false
	}
	return true
}

// keyStart returns where the key that ends the tokens starts, with any anchor, alias mark or tag before it.
func keyStart(tokens token.Tokens) Pos {
	i := len(tokens) - 1
	pos := posOf(tokens[i])
	for j := i - 1; j >= max(i-3, 0) && tokens[j].Position.Line == pos.Line; j-- {
		if t := tokens[j].Type; t == token.AnchorType || t == token.AliasType || t == token.TagType {
			pos = posOf(tokens[j])
		}
	}
	return pos
}

// enterBlock counts an entry that starts at a column, closing and opening levels as its indentation says.
func enterBlock(open []level, column int, list bool) []level {
	for len(open) > 0 {
		top := &open[len(open)-1]
		if top.column == column && top.list == list {
			top.entries++
			return open
		}
		// A list may stand in the same column as its key.
		if top.column < column || top.column == column && list {
			break
		}
		open = open[:len(open)-1]
	}
	return append(open, level{column: column, list: list, entries: 1})
}

// endsEmptyValue reports whether next, which follows the colon or dash of the entry at pos, is not that entry's value.
func endsEmptyValue(next, mark *token.Token, pos Pos) bool {
	if next.Type == token.CollectEntryType || next.Type == token.MappingEndType {
		return true
	}
	if next.Type == token.SequenceEntryType && mark.Type == token.MappingValueType {
		return next.Position.Column < pos.Column
	}
	return next.Position.Line > pos.Line && next.Position.Column <= pos.Column
}
