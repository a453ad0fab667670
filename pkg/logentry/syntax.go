package logentry

import (
	"encoding/binary"
	"math/bits"
)

// The functions that skip something return the offset after it or, if it is
// faulty, the complement of the offset at which it goes wrong.

func isSpace(c byte) bool { return c <= ' ' && (c == ' ' || c == '\t' || c == '\r' || c == '\n') }

func skipSpace(text []byte, i int) int {
	for i < len(text) && isSpace(text[i]) {
		i++
	}
	return i
}

// byteAt returns text[i], or 0 past the end.
func byteAt(text []byte, i int) byte {
	if uint(i) < uint(len(text)) {
		return text[i]
	}
	return 0
}

// skipString skips the string that starts at i.
func (x *index) skipString(i int) int {
	if byteAt(x.text, i) != '"' {
		return ^i
	}
	if i = x.stops.next(i + 1); byteAt(x.text, i) != '"' {
		return ^i
	}
	return i + 1
}

// skipValue skips the JSON value at text[i:], where text is a prefix of x.text.
//
// With quoted set, the value lies inside a string and is read as it is stored.
// That spares unescaping it, but serves only values that have no escapes of
// their own: a fault then means "unescape it and ask again".
func (x *index) skipValue(text []byte, i int, quoted bool) int {
	quote := byte('"')
	if quoted {
		quote = '\\'
	}
	x.nesting = x.nesting[:0]
	var closer byte // of the innermost open container
	isKey := false
	for {
		switch c := byteAt(text, i); {
		case c == quote:
			if !quoted {
				i = x.skipString(i)
			} else if end := x.backslashes.next(i + 2); byteAt(text, i+1) == '"' && byteAt(text, end+1) == '"' {
				i = end + 2
			} else {
				return ^i
			}
			if isKey && i >= 0 {
				if byteAt(text, i) != ':' {
					if i = skipSpace(text, i); byteAt(text, i) != ':' {
						return ^i
					}
				}
				i, isKey = i+1, false
				continue
			}
		case isSpace(c):
			i++
			continue
		case isKey:
			return ^i
		case c-'0' <= 9 || c == '-':
			i = skipNumber(text, i)
		case c == '{' || c == '[':
			if len(x.nesting) == MaxDepth {
				return ^i
			}
			if i = skipSpace(text, i+1); byteAt(text, i) != c+2 { // '}' or ']'
				x.nesting = append(x.nesting, closer)
				closer, isKey = c+2, c == '{'
				continue
			}
			i++
		default:
			i = skipLiteral(text, i)
		}
		for {
			if i < 0 || closer == 0 {
				return i
			}
			c := byteAt(text, i)
			if c == ',' {
				i, isKey = i+1, closer == '}'
				break
			}
			if c == closer {
				last := len(x.nesting) - 1
				closer, x.nesting = x.nesting[last], x.nesting[:last]
			} else if !isSpace(c) {
				return ^i
			}
			i++
		}
	}
}

func skipLiteral(text []byte, i int) int {
	word := "null"
	switch byteAt(text, i) {
	case 't':
		word = "true"
	case 'f':
		word = "false"
	}
	for k := range len(word) {
		if byteAt(text, i+k) != word[k] {
			return ^(i + k)
		}
	}
	return i + len(word)
}

func skipNumber(text []byte, i int) int {
	if text[i] == '-' {
		i++
	}
	if byteAt(text, i) == '0' {
		i++
	} else {
		i = skipDigits(text, i)
	}
	if byteAt(text, i) == '.' {
		i = skipDigits(text, i+1)
	}
	if byteAt(text, i)|0x20 == 'e' {
		if c := byteAt(text, i+1); c == '+' || c == '-' {
			i++
		}
		i = skipDigits(text, i+1)
	}
	return i
}

// leadingDigits counts the digits with which the eight bytes of w begin.
func leadingDigits(w uint64) int {
	w ^= lowBits * '0'
	return bits.TrailingZeros64((w+lowBits*0x76|w)&highBits) / 8
}

// skipDigits skips one digit or more.
func skipDigits(text []byte, from int) int {
	i := from
	if i+8 <= len(text) {
		i += leadingDigits(binary.LittleEndian.Uint64(text[i:]))
	}
	for byteAt(text, i)-'0' <= 9 {
		i++
	}
	if i == from {
		return ^i
	}
	return i
}

var powersOfTen = [...]uint64{1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8}

// readUint reads the JSON integer at text[from:]. It is not ok if there is none,
// or if it is too large or goes on as a fraction or an exponent.
func readUint(text []byte, from int) (value uint64, end int, ok bool) {
	i := from
	for n := 8; n == 8 && i-from < 16 && i+8 <= len(text); i += n {
		w := binary.LittleEndian.Uint64(text[i:])
		n = leadingDigits(w)
		// Add up neighbouring digits, then pairs, then fours.
		w = (w ^ lowBits*'0') << (64 - 8*uint(n))
		w = (w*10 + w>>8) & 0x00FF00FF00FF00FF
		w = (w*100 + w>>16) & 0x0000FFFF0000FFFF
		value = value*powersOfTen[n] + (w*10000+w>>32)&0xFFFFFFFF
	}
	c := byteAt(text, i)
	for ; c-'0' <= 9; c = byteAt(text, i) {
		high, low := bits.Mul64(value, 10)
		if value = low + uint64(c-'0'); high != 0 || value < low {
			return 0, i, false
		}
		i++
	}
	return value, i, i > from && (text[from] != '0' || i == from+1) && c != '.' && c|0x20 != 'e'
}
