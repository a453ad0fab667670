package logentry

import (
	"bytes"
	"slices"
)

// A Change gives a text field, or V, a new JSON value.
type Change struct {
	Field Field
	Value []byte
}

// AppendChanged appends the line that e was decoded from, with the changes made
// and every other byte as it was. A key that is absent is added at the end.
// It reorders changes.
func (e *Entry) AppendChanged(dst, line []byte, changes ...Change) []byte {
	slices.SortStableFunc(changes, func(a, b Change) int { return e.span(line, a.Field).From - e.span(line, b.Field).From })
	copied := 0
	for _, c := range changes {
		span := e.span(line, c.Field)
		dst, copied = append(dst, line[copied:span.From]...), span.To
		if span.From == span.To {
			dst = append(append(append(dst, ',', '"'), fieldKeys[c.Field]...), '"', ':')
		}
		dst = append(dst, c.Value...)
	}
	return append(dst, line[copied:]...)
}

// span returns where a field's value is in the line, or where it would be added.
func (e *Entry) span(line []byte, f Field) Span {
	view, quote := e.storedV, 0
	if f != V {
		view, quote = *e.Text(f), 1
	}
	if view == nil {
		end := bytes.LastIndexByte(line, '}')
		return Span{end, end}
	}
	from := cap(line) - cap(view) // both end where their buffer does
	return Span{from - quote, from + len(view) + quote}
}
