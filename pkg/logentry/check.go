package logentry

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math/bits"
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
	for i := 0; i < len(t); {
		if i+8 <= len(t) {
			w := binary.LittleEndian.Uint64(t[i:])
			plain := bits.TrailingZeros64(equalBytes(w, '"')|equalBytes(w, '\\')|controlBytes(w)) / 8
			if i += plain; plain == 8 {
				continue
			}
		}
		size := 1
		switch c := t[i]; {
		case c == '\\' && i+1 < len(t) && t[i+1] == '"':
			size = 2
		case c == '\\':
			_, size = unescape(t[i:])
		case c == '"' || c < ' ':
			size = 0
		}
		if size == 0 {
			return false
		}
		i += size
	}
	return true
}
