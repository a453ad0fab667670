package render

import (
	"fmt"
	"io"
	"strings"
	"unicode"
	"unicode/utf8"
)

// isUnsafe reports whether r could move the cursor, or reorder what is shown.
func isUnsafe(r rune) bool {
	return unicode.IsControl(r) || r >= 0x2028 && (r <= 0x2029 || unicode.Is(unicode.Bidi_Control, r))
}

// Safe returns s with control characters and invalid bytes written as escapes.
func Safe(s string) string { return escape(s, false) }

// escape with inData set keeps line ends and tabs, and writes only JSON's escapes.
func escape(s string, inData bool) string {
	if utf8.ValidString(s) && !strings.ContainsFunc(s, isUnsafe) {
		return s
	}
	var out []byte
	for i, r := range s {
		invalid := r == utf8.RuneError && !strings.HasPrefix(s[i:], "\uFFFD")
		switch k := strings.IndexRune("\n\t\r", r); {
		case invalid && !inData:
			out = fmt.Appendf(out, `\x%02x`, s[i])
		case !isUnsafe(r) || inData && (r == '\n' || r == '\t'):
			out = utf8.AppendRune(out, r)
		case k >= 0:
			out = append(out, '\\', "ntr"[k])
		default:
			out = fmt.Appendf(out, `\u%04x`, r)
		}
	}
	return string(out)
}

// A safeWriter must be given whole characters.
type safeWriter struct{ io.Writer }

func (w safeWriter) Write(p []byte) (int, error) {
	if _, err := io.WriteString(w.Writer, escape(string(p), true)); err != nil {
		return 0, err
	}
	return len(p), nil
}
