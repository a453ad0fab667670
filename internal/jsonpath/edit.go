package jsonpath

import (
	"fmt"

	"jrnl/pkg/logentry"
)

// An Edit appends what is to stand in place of a value.
type Edit func(dst []byte, v Value) ([]byte, error)

// Map appends v with each value that p leads to edited, under duplicate keys too.
func (p Path) Map(dst []byte, v Value, edit Edit) (_ []byte, err error) {
	if len(p) == 0 {
		return edit(dst, v)
	}
	copied := 0
	p.each(v, true, func(found Value) bool {
		dst, err = edit(append(dst, v.Raw[copied:found.Start-v.Start]...), found)
		copied = found.End() - v.Start
		return err == nil
	})
	if err != nil {
		return nil, err
	}
	return append(dst, v.Raw[copied:]...), nil
}

// Rename appends v with each member of one key under another. It is an error if
// both keys are there.
func (v Value) Rename(dst []byte, from, to string) ([]byte, error) {
	copied, taken := 0, false
	for m := range v.Members() {
		if m.Is(from) {
			dst = logentry.AppendEscaped(append(dst, v.Raw[copied:m.KeyStart+1-v.Start]...), []byte(to))
			copied = m.KeyStart + 1 + len(m.Key) - v.Start
		} else if m.Is(to) {
			taken = true
		}
	}
	if taken && copied > 0 {
		return nil, fmt.Errorf("%s is there already", Path{{Key: to}})
	}
	return append(dst, v.Raw[copied:]...), nil
}

// Remove appends v without the members or elements that p leads to.
func (p Path) Remove(dst []byte, v Value) ([]byte, error) {
	last := p[len(p)-1]
	return p[:len(p)-1].Map(dst, v, func(dst []byte, parent Value) ([]byte, error) {
		end, i, kept := -1, 0, false // end is that of the member before
		for m := range parent.Members() {
			from := m.KeyStart - parent.Start
			if end < 0 {
				dst = append(dst, parent.Raw[:from]...)
			} else if kept {
				from = end // with its comma
			}
			if end = m.End() - parent.Start; !last.takes(m, i) {
				dst, kept = append(dst, parent.Raw[from:end]...), true
			}
			i++
		}
		return append(dst, parent.Raw[max(end, 0):]...), nil
	})
}

// Insert appends v with a value at p, a path of keys that leads to nothing yet.
// It makes the objects that are missing on the way, but replaces no other value by one.
func (p Path) Insert(dst []byte, v Value, value []byte) ([]byte, error) {
	if v.Kind() != Object {
		return nil, fmt.Errorf("%s cannot be put into %s", p, v.Kind())
	}
	end := 1
	for m := range v.Members() {
		end = m.End() - v.Start
	}
	if m, ok := v.Get(p[0].Key); ok {
		if len(p) == 1 {
			return nil, fmt.Errorf("%s is there already", p)
		}
		dst, err := p[1:].Insert(append(dst, v.Raw[:m.Start-v.Start]...), m.Value, value)
		return append(dst, v.Raw[m.End()-v.Start:]...), err
	}
	dst = append(append(dst, v.Raw[:end]...), ","[:min(end-1, 1)]...)
	for i, step := range p {
		dst = append(logentry.AppendString(append(dst, "{"[:min(i, 1)]...), []byte(step.Key)), ':')
	}
	dst = append(dst, value...)
	for range p[1:] {
		dst = append(dst, '}')
	}
	return append(dst, v.Raw[end:]...), nil
}
