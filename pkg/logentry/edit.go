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
// and every other byte as it was. A key that is absent is added at the end. A copy
// of that line does as well, and a line that holds no entry is appended as it is.
// It reorders changes.
func (e *Entry) AppendChanged(dst, line []byte, changes ...Change) []byte {
	if !e.IsIn(line) || slices.ContainsFunc(changes, func(c Change) bool { return !e.isViewOf(line, c.Field) }) {
		if e = new(Entry); new(Decoder).Decode(line, e) != nil {
			return append(dst, line...)
		}
	}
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

// IsIn reports whether e's fields are views into that very line.
func (e *Entry) IsIn(line []byte) bool { return len(e.ActionType) > 0 && e.isViewOf(line, ActionType) }

// view returns a field as it is stored, or nil.
func (e *Entry) view(f Field) []byte {
	if text := e.Text(f); text != nil {
		return *text
	}
	return e.storedV
}

// isViewOf reports whether a field is absent, or lies in line.
func (e *Entry) isViewOf(line []byte, f Field) bool {
	view := e.view(f)
	if view == nil {
		return true
	}
	from := cap(line) - cap(view) // if it does, both end where their buffer does
	return cap(view) > 0 && from >= 0 && from+len(view) < len(line) && &line[from] == &view[:1][0]
}

// span returns where a field's value is in the line, or where it would be added.
func (e *Entry) span(line []byte, f Field) Span {
	view, quote := e.view(f), 1
	if view == nil {
		end := bytes.LastIndexByte(line, '}')
		return Span{end, end}
	}
	if f == V {
		quote = 0
	}
	from := cap(line) - cap(view)
	return Span{from - quote, from + len(view) + quote}
}
