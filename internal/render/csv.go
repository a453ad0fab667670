package render

import (
	"bytes"
	"slices"
	"unicode/utf8"
)

var needsQuotes = [256]bool{'"': true, ',': true, ';': true, '\t': true, '\r': true, '\n': true}

// appendCell appends one field of CSV. encoding/csv takes only strings, and making
// those took most of the time.
func appendCell(dst, text []byte, isString bool) []byte {
	quoted := slices.ContainsFunc(text, func(c byte) bool { return needsQuotes[c] })
	if quoted {
		dst = append(dst, '"')
	}
	if isString && isFormula(text) {
		dst = append(dst, '\'')
	}
	if !quoted {
		return append(dst, text...)
	}
	n := len(dst)
	dst = slices.Grow(dst, 2*len(text)+1)[:n+2*len(text)+1]
	for _, c := range text {
		dst[n], dst[n+1] = c, '"'
		if n++; c == '"' {
			n++
		}
	}
	return append(dst[:n], '"')
}

// isFormula reports whether a spreadsheet would run text.
func isFormula(text []byte) bool {
	if len(text) > 0 && text[0] == ' ' {
		text = bytes.TrimLeft(text, " ")
	}
	switch first, _ := utf8.DecodeRune(text); first {
	case '=', '+', '-', '@', '\t', '\r', '\n', '＝', '＋', '－', '＠':
		return true
	}
	return false
}
