package jsonpath

import (
	"bytes"
	"iter"
	"unsafe"

	"github.com/tidwall/gjson"

	"jrnl/pkg/logentry"
)

// A Value is a part of a document, as it is spelled there.
type Value struct {
	Raw   []byte
	Start int // where Raw starts in the document
}

// A Member is a key and its value. For an element of an array, Key is nil and
// KeyStart is where the value starts.
type Member struct {
	Key      logentry.Text
	KeyStart int // where its opening quote is
	Value
}

// Root returns a whole document as a Value.
func Root(doc []byte) Value {
	raw := bytes.TrimLeft(doc, " \t\r\n")
	return Value{bytes.TrimRight(raw, " \t\r\n"), len(doc) - len(raw)}
}

// End returns where v ends in the document.
func (v Value) End() int { return v.Start + len(v.Raw) }

// A Kind is a JSON type, named as messages name it.
type Kind string

// The kinds.
const (
	Null   Kind = "null"
	Bool   Kind = "a boolean"
	Number Kind = "a number"
	String Kind = "a string"
	Array  Kind = "an array"
	Object Kind = "an object"
)

// Kind returns the type of v.
func (v Value) Kind() Kind {
	switch v.Raw[0] {
	case 'n':
		return Null
	case 't', 'f':
		return Bool
	case '"':
		return String
	case '[':
		return Array
	case '{':
		return Object
	}
	return Number
}

// Text returns a string without its quotes, and any other value as it is spelled.
func (v Value) Text() []byte {
	if v.Raw[0] == '"' {
		return logentry.Text(v.Raw[1 : len(v.Raw)-1]).Value()
	}
	return v.Raw
}

// IsInteger reports whether v is a number without a fraction or an exponent.
func (v Value) IsInteger() bool {
	for i, c := range v.Raw {
		if c-'0' > 9 && (i > 0 || c != '-') {
			return false
		}
	}
	return true
}

// Members yields the members of an object, duplicates too, or the elements of an array.
func (v Value) Members() iter.Seq[Member] {
	return func(yield func(Member) bool) {
		if v.Raw[0] != '{' && v.Raw[0] != '[' {
			return
		}
		// Only gjson's offsets are used: its own paths and numbers are not exact.
		container := gjson.Result{Type: gjson.JSON, Raw: unsafe.String(&v.Raw[0], len(v.Raw))}
		container.ForEach(func(key, value gjson.Result) bool {
			m := Member{Value: Value{v.Raw[value.Index : value.Index+len(value.Raw)], v.Start + value.Index}}
			if m.KeyStart = m.Start; key.Raw != "" {
				m.Key, m.KeyStart = v.Raw[key.Index+1:key.Index+len(key.Raw)-1], v.Start+key.Index
			}
			return yield(m)
		})
	}
}

// Is reports whether m has that key.
func (m Member) Is(key string) bool {
	return len(m.Key) >= len(key) && m.Key != nil && string(m.Key.Value()) == key
}

// Get returns an object's last member with that key, which is the one that the producer reads.
func (v Value) Get(key string) (found Member, ok bool) {
	for m := range v.Members() {
		if m.Is(key) {
			found, ok = m, true
		}
	}
	return found, ok
}

// Each calls yield for the values that p leads to from v, in document order, until it
// returns false. It reports whether it got to the end. Unlike Find, it keeps none of them.
func (p Path) Each(v Value, yield func(Value) bool) bool { return p.each(v, false, yield) }

// Find appends the values that p leads to from v, in document order.
func (p Path) Find(dst []Value, v Value) []Value {
	p.Each(v, func(found Value) bool {
		dst = append(dst, found)
		return true
	})
	return dst
}

// each with hiddenToo also yields the values that a later duplicate key hides.
func (p Path) each(v Value, hiddenToo bool, yield func(Value) bool) bool {
	if len(p) == 0 {
		return yield(v)
	}
	if !p[0].InArray && !hiddenToo {
		m, ok := v.Get(p[0].Key)
		return !ok || p[1:].each(m.Value, false, yield)
	}
	i := 0
	for m := range v.Members() {
		if p[0].takes(m, i) && !p[1:].each(m.Value, hiddenToo, yield) {
			return false
		}
		i++
	}
	return true
}

// takes reports whether s leads to m, the ith member of its parent.
func (s Step) takes(m Member, i int) bool {
	if s.InArray {
		return s.Index == Every || m.Key == nil && s.Index == i
	}
	return m.Is(s.Key)
}
