package yamlfile

import (
	"encoding/hex"
	"encoding/json"
	"regexp"
	"strings"
	"sync"
)

// yaml/v3 follows YAML 1.1, and refuses or misreads some text that is valid in YAML 1.2 and in JSON, such as
// {path: /search?q=1}. mask hides that text from the parser, and unmask restores it in each parsed value.

const (
	// maskPlane is added to a character to mask it. Unicode assigns nothing in this plane, and the parser reads
	// all of it as ordinary text. One character replaces one, so columns stay right.
	maskPlane       = 0xD0000
	maskedBackslash = string(rune(maskPlane + '\\'))
	// hexName starts a masked anchor name, which has to be made of ASCII letters, digits, - and _.
	hexName = "hex-0d0000-"
)

// lazyRegexp compiles on first use. The Lambda functions link this package, and should not pay for it at a cold start.
func lazyRegexp(pattern string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(pattern) })
}

var (
	// preamble matches the directives, document markers, comments and blank lines before the content.
	preamble = lazyRegexp(`^(?:(?:%.*|(?:---|\.\.\.)? *(?:#.*)?)\n)*`)
	// lateColon matches a colon that is on a later line than its JSON key.
	lateColon = lazyRegexp(`"( *\n\s*):`)
	// anchorName matches an anchor or an alias. It also matches text that looks like one, which unmask restores.
	anchorName = lazyRegexp(`(?:^|[\s\[{,])[&*][^\s\[\]{},"'\\]*[^\s\[\]{},"'\\:]`)
	// jsonEscape matches \/ and UTF-16 surrogates. It matches \\ too, so that the second backslash starts no escape.
	jsonEscape    = lazyRegexp(`\\[\\/]|\\u[dD][89a-fA-F][[:xdigit:]]{2}`)
	maskedEscapes = lazyRegexp(`(?:` + maskedBackslash + `(?:/|u[[:xdigit:]]{4}))+`)
	maskedName    = lazyRegexp(hexName + `[0-9a-f]+-`)
)

// mask prepares a text that has LF line ends and no tabs for the parser. Every line keeps its number.
func mask(text string) string {
	if json.Valid([]byte(text)) {
		text = lateColon().ReplaceAllString(text, `":$1`)
	}
	// The parser refuses %YAML 1.2, and nothing in the preamble bears on a config.
	head := preamble().FindString(text)
	text = strings.Repeat("\n", strings.Count(head, "\n")) + text[len(head):]
	text = anchorName().ReplaceAllStringFunc(text, func(match string) string {
		if i := strings.IndexAny(match, "&*") + 1; !isWord(match[i:]) {
			return match[:i] + hexName + hex.EncodeToString([]byte(match[i:])) + "-"
		}
		return match
	})
	text = jsonEscape().ReplaceAllStringFunc(text, func(escape string) string {
		if escape == `\\` {
			return escape
		}
		return maskedBackslash + escape[1:]
	})
	var out strings.Builder
	copied := 0
	for i, r := range text {
		if needsMask(r, text[:i], text[i:]) {
			out.WriteString(text[copied:i] + string(maskPlane+r))
			copied = i + len(string(r))
		}
	}
	return out.String() + text[copied:]
}

// needsMask reports whether the parser would misread r, which is the first character of rest.
func needsMask(r rune, before, rest string) bool {
	if r != '?' && r != ':' {
		// YAML 1.1 forbids these characters, or takes them for line breaks.
		return r >= 0x7F && r <= 0x9F || strings.ContainsRune("\u2028\u2029\uFEFF\uFFFE\uFFFF", r)
	}
	// Inside brackets, the parser takes every ? for the start of a key, and a colon that starts a value for the end of a key.
	endsWith := func(characters string) bool {
		trimmed := strings.TrimRight(before, " ")
		return trimmed == "" || strings.Contains(characters, trimmed[len(trimmed)-1:])
	}
	spaceFollows := len(rest) == 1 || rest[1] == ' ' || rest[1] == '\n'
	if r == '?' {
		return !spaceFollows || !endsWith("\n-[{,") || strings.HasSuffix(before, "-")
	}
	return !spaceFollows && endsWith("[,:")
}

// unmask restores a parsed value. In a value that was written in double quotes, it also decodes the masked escapes.
func unmask(value string, doubleQuoted bool) string {
	if strings.Contains(value, hexName) {
		value = maskedName().ReplaceAllStringFunc(value, func(masked string) string {
			name, _ := hex.DecodeString(masked[len(hexName) : len(masked)-1]) // mask wrote these digits
			return string(name)
		})
	}
	if doubleQuoted && strings.Contains(value, maskedBackslash) {
		value = maskedEscapes().ReplaceAllStringFunc(value, func(masked string) (decoded string) {
			_ = json.Unmarshal([]byte(`"`+strings.ReplaceAll(masked, maskedBackslash, `\`)+`"`), &decoded) // the pattern admits only valid escapes
			return decoded
		})
	}
	return strings.Map(func(r rune) rune {
		if r>>16 == maskPlane>>16 {
			return r - maskPlane
		}
		return r
	}, value)
}
