package redact

import (
	"encoding/hex"
	"encoding/json"
	"html"
	"strconv"
	"strings"
	"unicode/utf8"
)

// view is a text with some of its escapes undone. Byte i stands for the original's bytes from[i] up to to[i].
// Decoding the text, unlike encoding the secret, does not depend on which characters an encoder chose to escape.
type view struct {
	text     []byte
	from, to []int
}

func plain(text string) view {
	v := view{text: []byte(text), from: make([]int, len(text)), to: make([]int, len(text))}
	for i := range len(text) {
		v.from[i], v.to[i] = i, i+1
	}
	return v
}

// escaping reads one escape at the start of text. Its size is zero if there is none.
type escaping func(text string) (decoded string, size int)

var escapings = []escaping{percent, form, backslash, entity}

func (v view) decode(read escaping) (out view, changed bool) {
	text := string(v.text)
	for i := 0; i < len(text); {
		decoded, size := read(text[i:])
		if size == 0 {
			decoded, size = text[i:i+1], 1
		} else {
			changed = true
		}
		out.text = append(out.text, decoded...)
		for range len(decoded) {
			out.from, out.to = append(out.from, v.from[i]), append(out.to, v.to[i+size-1])
		}
		i += size
	}
	return out, changed
}

func percent(text string) (string, int) {
	if text[0] == '%' && len(text) >= 3 {
		if decoded, err := hex.DecodeString(text[1:3]); err == nil {
			return string(decoded), 3
		}
	}
	return "", 0
}

func form(text string) (string, int) {
	if text[0] == '+' {
		return " ", 1
	}
	return percent(text)
}

// backslash reads JSON's escapes, and Go's, in which net/http quotes a malformed response.
func backslash(text string) (string, int) {
	if text[0] != '\\' || len(text) < 2 {
		return "", 0
	}
	if text[1] == '/' || text[1] == '\'' {
		return text[1:2], 2
	}
	if r, wide, rest, err := strconv.UnquoteChar(text, '"'); err == nil {
		if wide {
			return string(r), len(text) - len(rest)
		}
		return string([]byte{byte(r)}), len(text) - len(rest)
	}
	const surrogatePair = len(`\ud83d\ude00`)
	var decoded string
	if len(text) >= surrogatePair && json.Unmarshal([]byte(`"`+text[:surrogatePair]+`"`), &decoded) == nil && utf8.RuneCountInString(decoded) == 1 {
		return decoded, surrogatePair
	}
	return "", 0
}

func entity(text string) (string, int) {
	const longest = len("&#x10ffff;")
	if text[0] != '&' {
		return "", 0
	}
	size := strings.IndexByte(text[:min(len(text), longest)], ';') + 1
	if decoded := html.UnescapeString(text[:size]); decoded != text[:size] {
		return decoded, size
	}
	return "", 0
}
