package filter

import (
	"bytes"

	"jrnl/pkg/logentry"
)

// storedMember finds the last member with a key in a payload, and checks that the
// payload is JSON, in one pass over the text as it is stored. The value is still
// escaped, and nil if there is none.
//
// It reads only what the producer usually writes: an object without spaces, exponents,
// \u escapes or escaped keys. For all else ok is false, which says nothing of the payload.
func storedMember(text logentry.Text, key string) (value logentry.Text, ok bool) {
	if len(text) == 0 || text[0] != '{' {
		return nil, false
	}
	value, end := storedObject(text, 0, key, 0)
	return value, end == len(text)
}

// The functions below take the offset where a value starts, and return the offset after it, or gaveUp.
const gaveUp = -1

const maxStoredDepth = 16

func storedObject(text []byte, at int, key string, depth int) (value []byte, end int) {
	if at+1 < len(text) && text[at+1] == '}' {
		return nil, at + 2
	}
	for {
		colon := storedString(text, at+1, false)
		if colon == gaveUp || colon == len(text) || text[colon] != ':' {
			return nil, gaveUp
		}
		name := text[at+3 : colon-2]
		if at = storedValue(text, colon+1, depth); at == gaveUp || at == len(text) {
			return nil, gaveUp
		}
		if string(name) == key {
			value = text[colon+1 : at]
		}
		if text[at] == '}' {
			return value, at + 1
		} else if text[at] != ',' {
			return nil, gaveUp
		}
	}
}

func storedArray(text []byte, at, depth int) int {
	if at+1 < len(text) && text[at+1] == ']' {
		return at + 2
	}
	for {
		if at = storedValue(text, at+1, depth); at == gaveUp || at == len(text) {
			return gaveUp
		}
		if text[at] == ']' {
			return at + 1
		} else if text[at] != ',' {
			return gaveUp
		}
	}
}

func storedValue(text []byte, at, depth int) int {
	if at == len(text) || depth == maxStoredDepth {
		return gaveUp
	}
	switch text[at] {
	case '\\':
		return storedString(text, at, true)
	case '{':
		_, end := storedObject(text, at, "", depth+1)
		return end
	case '[':
		return storedArray(text, at, depth+1)
	case 't', 'f', 'n':
		for _, word := range [...]string{"true", "false", "null"} {
			if bytes.HasPrefix(text[at:], []byte(word)) {
				return at + len(word)
			}
		}
		return gaveUp
	case '-':
		at++
	}
	end := storedDigits(text, at)
	switch {
	case end == gaveUp || text[at] == '0' && end > at+1:
		return gaveUp
	case end < len(text) && text[end] == '.':
		return storedDigits(text, end+1)
	}
	return end
}

func storedDigits(text []byte, at int) int {
	end := at
	for end < len(text) && text[end]-'0' <= 9 {
		end++
	}
	if end == at {
		return gaveUp
	}
	return end
}

// storedString need not look for control characters, since stored text has those only as escapes.
func storedString(text []byte, at int, mayHaveEscapes bool) int {
	if at+1 >= len(text) || text[at] != '\\' || text[at+1] != '"' {
		return gaveUp
	}
	for at += 2; ; {
		length := bytes.IndexByte(text[at:], '\\')
		if at += length; length < 0 || at+1 == len(text) {
			return gaveUp
		}
		if text[at+1] == '"' {
			return at + 2
		}
		size := storedEscape(text[at:])
		if size == 0 || !mayHaveEscapes {
			return gaveUp
		}
		at += size
	}
}

// storedEscape returns the size of the payload's own escape that starts text, or 0.
func storedEscape(text []byte) int {
	for _, escape := range [...]string{`\\\"`, `\\\\`, `\\n`, `\\t`, `\\r`} {
		if bytes.HasPrefix(text, []byte(escape)) {
			return len(escape)
		}
	}
	return 0
}
