package logentry

import (
	"bytes"
	"encoding/binary"
	"fmt"
)

// Check returns a *Damage unless e, once encoded, is one line that reads back as e.
// An entry that was decoded always passes.
func (e *Entry) Check() error {
	if damage := e.damage(Unknown); damage != nil {
		return damage
	}
	for f := range Unknown {
		if text := e.Text(f); text != nil && !text.isEscaped() {
			return badField("%s is not escaped as a JSON string is; make it with logentry.Quote", f)
		}
	}
	for _, m := range e.Extra {
		switch {
		case !m.Key.isEscaped() || FieldOf(m.Key.Value()) != Unknown:
			return badField("the key of an extra member is not escaped, or is one that the format defines")
		case !new(Decoder).IsJSON(m.Value) || bytes.IndexByte(m.Value, '\n') >= 0:
			return badField("the extra member %q is not JSON on one line", m.Key)
		}
	}
	return nil
}

func badField(format string, args ...any) error {
	return &Damage{Code: BadField, Cause: fmt.Sprintf(format, args...)}
}

// isEscaped reports whether t can stand between two quotes.
func (t Text) isEscaped() bool {
	for t = t[t.simplePrefix():]; len(t) > 0; t = t[t.simplePrefix():] {
		if t[0] != '\\' {
			return false
		}
		_, size := unescape(t)
		if size == 0 {
			return false
		}
		t = t[size:]
	}
	return true
}

// simplePrefix returns how much of t has no bare quote, no control byte, and no
// escape but that of a quote. That is all of most payloads.
func (t Text) simplePrefix() (i int) {
	for i < len(t) {
		if i+8 <= len(t) {
			w := binary.LittleEndian.Uint64(t[i:])
			backslashes := equalBytes(w, '\\')
			if backslashes<<8^equalBytes(w, '"')|controlBytes(w) == 0 {
				i += 8 - int(backslashes>>63) // a backslash at the end starts the next word
				continue
			}
		}
		switch c := t[i]; {
		case c == '\\' && i+1 < len(t) && t[i+1] == '"':
			i += 2
		case c == '\\' || c == '"' || c < ' ':
			return i
		default:
			i++
		}
	}
	return i
}
