// Package shell writes text into commands that a user may paste.
package shell

import (
	"strconv"
	"strings"
	"unicode"
)

// Quote returns s as one word of a shell command.
func Quote(s string) string {
	if strings.ContainsFunc(s, unicode.IsControl) {
		quoted := strconv.Quote(s)
		return "$'" + strings.ReplaceAll(quoted[1:len(quoted)-1], "'", `\'`) + "'"
	}
	if s != "" && !strings.ContainsFunc(s, isSpecial) {
		return s
	}
	return "'" + strings.ReplaceAll(s, "'", `'\''`) + "'"
}

// Path is Quote for a path, which no command then takes for a flag.
func Path(path string) string {
	if strings.HasPrefix(path, "-") {
		path = "./" + path
	}
	return Quote(path)
}

func isSpecial(r rune) bool {
	isWord := r < unicode.MaxASCII && (unicode.IsLetter(r) || unicode.IsDigit(r))
	return !isWord && !strings.ContainsRune("_@%+=:,./-", r)
}
