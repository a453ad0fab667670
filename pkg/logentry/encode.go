package logentry

import (
	"bytes"
	"strconv"
)

// Append appends e as the producer encodes it, followed by e's extra members.
// It adds no newline.
func (e *Entry) Append(dst []byte) []byte {
	separator := byte('{')
	for f := range Unknown {
		dst = append(append(append(dst, separator, '"'), fieldKeys[f]...), '"', ':')
		dst, separator = e.AppendField(dst, f), ','
	}
	for _, m := range e.Extra {
		dst = append(append(m.Key.appendQuoted(append(dst, ',')), ':'), m.Value...)
	}
	return append(dst, '}')
}

// AppendField appends the JSON value of one field, as the producer encodes it.
func (e *Entry) AppendField(dst []byte, f Field) []byte {
	switch f {
	case Seq:
		return strconv.AppendUint(dst, e.Seq, 10)
	case TimestampMs:
		return strconv.AppendInt(dst, e.TimestampMs, 10)
	case V:
		return strconv.AppendUint(dst, uint64(e.V), 10)
	case OutcomeField:
		return append(append(append(dst, '"'), e.Outcome.String()...), '"')
	}
	return e.Text(f).appendQuoted(dst)
}

func (t Text) appendQuoted(dst []byte) []byte {
	if t.Respelled() {
		return AppendString(dst, t.Value())
	}
	return append(append(append(dst, '"'), t...), '"')
}

// Respelled reports whether t may use an escape where the producer would not.
func (t Text) Respelled() bool {
	if bytes.IndexByte(t, '\\') < 0 {
		return false
	}
	rest := t[t.simplePrefix():]
	return bytes.Contains(rest, []byte(`\u`)) || bytes.Contains(rest, []byte(`\/`))
}
