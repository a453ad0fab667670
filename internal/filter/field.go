package filter

import (
	"fmt"
	"strings"
	"time"

	"jrnl/internal/jsonpath"
	"jrnl/pkg/logentry"
)

// A Field is a path into an entry. After payload or result it looks inside
// the JSON that they hold.
type Field struct {
	Name   string // as the user wrote it
	Key    string // of the entry, with any short name resolved
	Inside jsonpath.Path

	field logentry.Field
	place string
}

// timeKey gives timestampMs as RFC 3339 text.
const timeKey = "time"

var shortNames = map[string]logentry.Field{
	"model": logentry.ModelType, "entity": logentry.EntityKey, "action": logentry.ActionType, "stamp": logentry.Schema,
}

// ParseField reads one field.
func ParseField(text string) (Field, error) {
	path, err := jsonpath.Parse(text)
	if err != nil {
		return Field{}, err
	}
	return newField(text, path)
}

// ParseFields reads fields that commas separate.
func ParseFields(text string) (fields []Field, err error) {
	for rest, more := text, true; more; rest, more = strings.CutPrefix(strings.TrimSpace(rest), ",") {
		var f Field
		if f, rest, err = cutField(strings.TrimSpace(rest)); err != nil {
			return nil, err
		}
		if fields = append(fields, f); !strings.HasPrefix(strings.TrimSpace(rest)+",", ",") {
			return nil, fmt.Errorf("a comma must follow %s", f.Name)
		}
	}
	return fields, nil
}

func cutField(text string) (f Field, rest string, err error) {
	path, rest, err := jsonpath.Cut(text)
	if err == nil {
		f, err = newField(text[:len(text)-len(rest)], path)
	}
	return f, rest, err
}

func newField(name string, path jsonpath.Path) (Field, error) {
	f := Field{Name: name, Key: path[0].Key, Inside: path[1:], field: logentry.FieldOf([]byte(path[0].Key))}
	if short, ok := shortNames[f.Key]; ok && name[0] != '"' {
		f.Key, f.field = short.String(), short
	}
	if name == "journal" || name == "file" || name == "line" {
		f.place = name
	}
	switch {
	case path[0].InArray:
		return f, fmt.Errorf("%s must start with a key of the entry, such as payload", name)
	case len(f.Inside) > 0 && f.field != logentry.Unknown && !f.HoldsJSON():
		return f, fmt.Errorf("%s has nothing inside it; only payload and result do", f.Key)
	}
	return f, nil
}

// HoldsJSON reports whether the field starts at payload or result.
func (f *Field) HoldsJSON() bool { return f.field == logentry.Payload || f.field == logentry.Result }

// Place returns journal, file or line if the field is just that word, and otherwise "". In output those say
// where the entry is stored. In quotes, and to a Picker, they are keys of the entry like any other.
func (f *Field) Place() string { return f.place }

// IsTime reports whether the field is the entry's time as text.
func (f *Field) IsTime() bool { return f.Key == timeKey && len(f.Inside) == 0 }

// Stored returns f's text in e, if f is just one of the entry's text fields and is present.
func (f *Field) Stored(e *logentry.Entry) logentry.Text {
	if text := e.Text(f.field); text != nil && len(f.Inside) == 0 {
		return *text
	}
	return nil
}

// A Picker takes values out of entries. It serves one goroutine, and each
// result lasts until the next call.
type Picker struct {
	// Expand gives payload and result as the JSON that they hold, where they do.
	Expand bool

	decoder logentry.Decoder
	doc     []byte
	values  []jsonpath.Value
}

// Pick returns the values that f leads to in e.
func (p *Picker) Pick(f *Field, e *logentry.Entry) []jsonpath.Value {
	p.values = p.values[:0]
	p.Each(f, e, func(v jsonpath.Value) bool {
		p.values = append(p.values, v)
		return true
	})
	return p.values
}

// Each calls yield for the values that f leads to in e, until it returns false, and
// reports whether it got to the end. An array of any length costs no memory.
func (p *Picker) Each(f *Field, e *logentry.Entry, yield func(jsonpath.Value) bool) bool {
	if f.HoldsJSON() && len(f.Inside) > 0 && !f.Inside[0].InArray {
		if member, ok := storedMember(*e.Text(f.field), f.Inside[0].Key); ok {
			if member == nil {
				return true
			}
			value := jsonpath.Value{Raw: member}
			if isNumber := member[0] == '-' || member[0]-'0' <= 9; !isNumber { // a number has no escapes
				p.doc = member.AppendValue(p.doc[:0])
				value.Raw = p.doc
			}
			return f.Inside[1:].Each(value, yield)
		}
	}
	doc := p.document(f, e)
	return doc == nil || f.Inside.Each(jsonpath.Root(doc), yield)
}

// document returns the JSON in which f.Inside starts, or nil.
func (p *Picker) document(f *Field, e *logentry.Entry) (doc []byte) {
	switch {
	case f.HoldsJSON() && (len(f.Inside) > 0 || p.Expand):
		if doc = p.Inner(*e.Text(f.field)); doc != nil || len(f.Inside) > 0 {
			break
		}
		fallthrough
	case f.field != logentry.Unknown:
		p.doc = e.AppendField(p.doc[:0], f.field)
		doc = p.doc
	case f.Key == timeKey:
		p.doc = append(AppendTime(append(p.doc[:0], '"'), e.TimestampMs), '"')
		doc = p.doc
	default:
		for _, m := range e.Extra {
			if string(m.Key.Value()) == f.Key {
				doc = m.Value
			}
		}
	}
	return doc
}

// Inner returns the JSON that text holds, or nil if it holds something else.
func (p *Picker) Inner(text logentry.Text) []byte {
	if p.doc = text.AppendValue(p.doc[:0]); p.decoder.IsJSON(p.doc) {
		return p.doc
	}
	return nil
}

// AppendTime appends a timestamp as RFC 3339 in UTC, with milliseconds.
func AppendTime(dst []byte, ms int64) []byte {
	t := time.UnixMilli(ms).UTC()
	dst = t.AppendFormat(dst, time.RFC3339) // the one layout with a fast path
	n := t.Nanosecond() / 1e6
	return append(dst[:len(dst)-1], '.', byte('0'+n/100), byte('0'+n/10%10), byte('0'+n%10), 'Z')
}
