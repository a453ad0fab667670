package logentry

import "math/bits"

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
func (x *index) skipString(text []byte, i int) int {
	if byteAt(text, i) != '"' {
		return ^i
	}
	if i = x.stops.next(i + 1); byteAt(text, i) != '"' {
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
	// A string starts with open, and ends at the first bit of ends. When quoted,
	// both of those are backslashes, and a quote must follow each.
	open, ends, width := byte('"'), x.stops, 0
	if quoted {
		open, ends, width = '\\', x.backslashes, 1
	}
	if x.closers == nil {
		x.closers = make([]byte, MaxDepth)
	}
	var closer, c byte // closer is that of the innermost open container
	depth := 0

value:
	switch c = byteAt(text, i); {
	case c == open:
		if byteAt(text, i+width) != '"' {
			return ^i
		}
		if i = ends.next(i+width+1) + width; byteAt(text, i) != '"' {
			return ^i
		}
		i++
	case c-'1' <= 8 && i+9 <= len(text):
		// Most numbers are short integers.
		from := i
		if i += leadingDigits(load(text, i)); text[i] != ',' && text[i] != closer {
			if i = skipNumber(text, from); i < 0 {
				return i
			}
		}
	case c == '{' || c == '[':
		if depth == MaxDepth {
			x.tooDeep = true
			return ^i
		}
		x.closers[depth], closer = closer, c+2 // '}' or ']'
		depth++
		if i++; byteAt(text, i) <= ' ' {
			i = skipSpace(text, i)
		}
		if byteAt(text, i) != closer {
			goto member
		}
	case c-'0' <= 9 || c == '-':
		if i = skipNumber(text, i); i < 0 {
			return i
		}
	case isSpace(c):
		i++
		goto value
	default:
		if i = skipLiteral(text, i); i < 0 {
			return i
		}
	}
	for {
		if depth == 0 {
			return i
		}
		c = byteAt(text, i)
		if i++; c == ',' {
			break
		}
		if c == closer {
			depth--
			closer = x.closers[depth]
		} else if !isSpace(c) {
			return ^(i - 1)
		}
	}

member:
	if closer == ']' {
		goto value
	}
	if byteAt(text, i) != open {
		if i = skipSpace(text, i); byteAt(text, i) != open {
			return ^i
		}
	}
	if byteAt(text, i+width) != '"' {
		return ^i
	}
	if i = ends.next(i+width+1) + width; byteAt(text, i) != '"' {
		return ^i
	}
	if i++; byteAt(text, i) != ':' {
		if i = skipSpace(text, i); byteAt(text, i) != ':' {
			return ^i
		}
	}
	i++
	goto value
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
		i += leadingDigits(load(text, i))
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

// wordValue returns the number that the first n bytes of w spell. It adds up
// neighbouring digits, then pairs, then fours.
func wordValue(w uint64, n int) uint64 {
	w = w << (64 - 8*uint(n)) & (lowBits * 0x0F)
	w = w * (10<<8 + 1) >> 8 & 0x00FF00FF00FF00FF
	w = w * (100<<16 + 1) >> 16 & 0x0000FFFF0000FFFF
	return w * (10000<<32 + 1) >> 32
}

// readUint reads the JSON integer at text[from:]. It is not ok if there is none,
// or if it is too large or goes on as a fraction or an exponent.
func readUint(text []byte, from int) (value uint64, end int, ok bool) {
	i := from
	if i+16 <= len(text) {
		first, second := load(text, i), load(text, i+8)
		n := leadingDigits(first)
		if value, i = wordValue(first, n), i+n; n == 8 {
			n = leadingDigits(second)
			value, i = value*powersOfTen[n]+wordValue(second, n), i+n
		}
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
