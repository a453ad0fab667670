package logentry

import (
	"bytes"
	"encoding/binary"
	"math/bits"
	"slices"
	"unicode/utf16"
	"unicode/utf8"
)

// Text is a JSON string as it is stored: without its quotes, and still escaped.
// Make one with Quote.
type Text []byte

// Quote returns s as the producer would store it.
func Quote(s string) Text { return AppendEscaped(Text{}, []byte(s)) }

// String returns the value. Bytes that are not UTF-8 are kept.
func (t Text) String() string { return string(t.Value()) }

// Value returns the value, which is t itself unless t holds an escape.
func (t Text) Value() []byte {
	if 0 < len(t) && len(t) <= 16 && cap(t) >= 16 { // most names are, and two words spare a call
		first, second := equalBytes(load(t, 0), '\\'), equalBytes(load(t, 8), '\\')
		if first&(1<<(8*uint(len(t)))-1)|second&(1<<(8*uint(max(0, len(t)-8)))-1) == 0 {
			return t
		}
	}
	if bytes.IndexByte(t, '\\') < 0 {
		return t
	}
	return t.AppendValue(nil)
}

// AppendValue appends the value to dst. A faulty escape is kept as it stands.
func (t Text) AppendValue(dst []byte) []byte {
	n := len(dst)
	dst = slices.Grow(dst, len(t))[:n+len(t)]
	for i := 0; i < len(t); {
		if i+8 <= len(t) {
			w := binary.LittleEndian.Uint64(t[i:])
			binary.LittleEndian.PutUint64(dst[n:], w)
			plain := bits.TrailingZeros64(equalBytes(w, '\\')) / 8
			i, n = i+plain, n+plain
			if plain == 8 {
				continue
			}
		}
		r, size := rune(t[i]), 1
		switch {
		case r != '\\':
		case i+1 < len(t) && (t[i+1] == '"' || t[i+1] == '\\'):
			r, size = rune(t[i+1]), 2
		default:
			if escaped, length := unescape(t[i:]); length > 0 {
				i, n = i+length, n+utf8.EncodeRune(dst[n:], escaped)
				continue
			}
		}
		dst[n] = byte(r)
		i, n = i+size, n+1
	}
	return dst[:n]
}

const (
	escapeLetters = `"\bfnrt/`
	escapedBytes  = "\"\\\b\f\n\r\t/"
)

// unescape reads the escape that starts s. Its size is 0 if it is cut, unknown,
// or half of a surrogate pair.
func unescape(s []byte) (r rune, size int) {
	if len(s) < 2 {
		return 0, 0
	}
	if i := bytes.IndexByte([]byte(escapeLetters), s[1]); i >= 0 {
		return rune(escapedBytes[i]), 2
	}
	if r = codeUnit(s); r < 0 {
		return 0, 0
	}
	if !utf16.IsSurrogate(r) {
		return r, 6
	}
	if r = utf16.DecodeRune(r, codeUnit(s[6:])); r == utf8.RuneError {
		return 0, 0
	}
	return r, 12
}

// codeUnit reads \uXXXX, or returns -1.
func codeUnit(s []byte) rune {
	if len(s) < 6 || s[0] != '\\' || s[1] != 'u' {
		return -1
	}
	var r rune
	for _, c := range s[2:6] {
		switch {
		case '0' <= c && c <= '9':
			r = r<<4 | rune(c-'0')
		case 'a' <= c|0x20 && c|0x20 <= 'f':
			r = r<<4 | rune(c|0x20-'a'+10)
		default:
			return -1
		}
	}
	return r
}

// AppendEscaped appends value with the producer's escapes, and without quotes.
func AppendEscaped(dst, value []byte) []byte {
	const hex = "0123456789ABCDEF"
	for i := 0; i < len(value); {
		if i+8 <= len(value) {
			w := binary.LittleEndian.Uint64(value[i:])
			plain := bits.TrailingZeros64(equalBytes(w, '"')|equalBytes(w, '\\')|controlBytes(w)) / 8
			dst = binary.LittleEndian.AppendUint64(dst, w)[:len(dst)+plain]
			if i += plain; plain == 8 {
				continue
			}
		}
		switch c := value[i]; {
		case c == '"' || c == '\\':
			dst = append(dst, '\\', c)
		case c >= ' ':
			dst = append(dst, c)
		default:
			if k := bytes.IndexByte([]byte(escapedBytes), c); k >= 0 {
				dst = append(dst, '\\', escapeLetters[k])
			} else {
				dst = append(dst, '\\', 'u', '0', '0', hex[c>>4], hex[c&15])
			}
		}
		i++
	}
	return dst
}

// AppendString appends value as a JSON string, with the producer's escapes.
func AppendString(dst, value []byte) []byte {
	return append(AppendEscaped(append(dst, '"'), value), '"')
}
