package yamlfile

import (
	"bytes"
	"encoding/binary"
	"unicode/utf16"
	"unicode/utf8"
)

// toUTF8 returns the file as UTF-8 with LF line ends and no byte order mark.
func (d *Document) toUTF8(data []byte) ([]byte, bool) {
	switch {
	case bytes.HasPrefix(data, []byte{0xFF, 0xFE}):
		data = fromUTF16(data, binary.LittleEndian)
	case bytes.HasPrefix(data, []byte{0xFE, 0xFF}):
		data = fromUTF16(data, binary.BigEndian)
	}
	data = bytes.TrimLeft(data, "\uFEFF")
	if bytes.IndexByte(data, '\r') >= 0 {
		data = bytes.ReplaceAll(data, []byte("\r\n"), []byte("\n"))
		data = bytes.ReplaceAll(data, []byte("\r"), []byte("\n"))
	}
	pos := start
	for i := 0; i < len(data); {
		r, width := utf8.DecodeRune(data[i:])
		switch {
		case r == 0 || r == utf8.RuneError && width == 1:
			d.ReportAt(pos, "this is not UTF-8 text; save the file as UTF-8")
			return nil, false
		case r == '\n':
			pos = Pos{pos.Line + 1, 0}
		case r < ' ' && r != '\t':
			d.ReportAt(pos, "control character %U is not allowed; remove it", r)
			return nil, false
		}
		pos.Column++
		i += width
	}
	return data, true
}

// fromUTF16 stops at the first damaged character, and leaves there a byte that is not valid UTF-8.
func fromUTF16(data []byte, order binary.ByteOrder) []byte {
	const invalid = 0xFF
	out := make([]byte, 0, len(data))
	for len(data) >= 2 {
		r := rune(order.Uint16(data))
		data = data[2:]
		if utf16.IsSurrogate(r) {
			if len(data) < 2 {
				return append(out, invalid)
			}
			if r = utf16.DecodeRune(r, rune(order.Uint16(data))); r == utf8.RuneError {
				return append(out, invalid)
			}
			data = data[2:]
		}
		out = utf8.AppendRune(out, r)
	}
	if len(data) > 0 {
		return append(out, invalid)
	}
	return out
}
