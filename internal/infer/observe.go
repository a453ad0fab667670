// Package infer recovers the shape behind a stamp. Payloads give the keys and the
// JSON types, and what they leave open is searched until the hash agrees.
package infer

import (
	"math/bits"
	"strconv"

	"jrnl/internal/jsonpath"
	"jrnl/pkg/fingerprint"
)

// An Observation sums up the values that were seen in one place. The zero value has seen none.
type Observation struct {
	seen                                                 int
	nulls, bools, ints, floats, strings, arrays, objects int

	negative bool
	intBits  int // that the largest integer needs, without its sign

	longest    int // string
	otherTexts int // strings that are not times

	element *Observation
	members map[string]*Observation
	values  *Observation // in place of members, once there are too many for a struct
	textKey bool         // some key is not a number
}

const maxMembers = 256

// Add observes a valid JSON document.
func (o *Observation) Add(doc []byte) { o.add(jsonpath.Root(doc), 0) }

// Seen returns how many documents were added.
func (o *Observation) Seen() int { return o.seen }

func (o *Observation) add(v jsonpath.Value, depth int) {
	if o.seen++; depth > fingerprint.MaxDepth {
		return
	}
	switch v.Kind() {
	case jsonpath.Null:
		o.nulls++
	case jsonpath.Bool:
		o.bools++
	case jsonpath.Number:
		o.addNumber(v)
	case jsonpath.String:
		text := v.Text()
		if o.strings, o.longest = o.strings+1, max(o.longest, len(text)); o.otherTexts > 0 || !fingerprint.IsDateTime(text) {
			o.otherTexts++
		}
	case jsonpath.Array:
		o.arrays++
		for m := range v.Members() {
			made(&o.element).add(m.Value, depth+1)
		}
	case jsonpath.Object:
		o.objects++
		for m := range v.Members() {
			o.member(m.Key.Value()).add(m.Value, depth+1)
		}
	}
}

func made(o **Observation) *Observation {
	if *o == nil {
		*o = new(Observation)
	}
	return *o
}

func (o *Observation) addNumber(v jsonpath.Value) {
	digits, negative := v.Raw, v.Raw[0] == '-'
	if negative {
		digits = digits[1:]
	}
	if !v.IsInteger() {
		o.floats++
		return
	}
	n, err := strconv.ParseUint(string(digits), 10, 64)
	if err != nil {
		o.floats++
		return
	}
	if negative && n > 0 {
		n--
	}
	o.ints, o.negative, o.intBits = o.ints+1, o.negative || negative, max(o.intBits, bits.Len64(n))
}

func (o *Observation) member(key []byte) *Observation {
	if m := o.members[string(key)]; m != nil {
		return m
	}
	o.textKey = o.textKey || len(key) == 0 || !(jsonpath.Value{Raw: key}).IsInteger()
	if o.values == nil && len(o.members) == maxMembers {
		o.values, o.members = o.asMap(), nil
	}
	if o.values != nil {
		return o.values
	}
	if o.members == nil {
		o.members = map[string]*Observation{}
	}
	o.members[string(key)] = new(Observation)
	return o.members[string(key)]
}

// asMap returns all members' values as one.
func (o *Observation) asMap() *Observation {
	all := new(Observation)
	all.Merge(o.values)
	for _, m := range o.members {
		all.Merge(m)
	}
	return all
}

// Merge adds what other has seen.
func (o *Observation) Merge(other *Observation) {
	if other == nil {
		return
	}
	o.seen, o.nulls, o.bools, o.ints = o.seen+other.seen, o.nulls+other.nulls, o.bools+other.bools, o.ints+other.ints
	o.floats, o.strings, o.arrays, o.objects = o.floats+other.floats, o.strings+other.strings, o.arrays+other.arrays, o.objects+other.objects
	o.negative, o.intBits, o.textKey = o.negative || other.negative, max(o.intBits, other.intBits), o.textKey || other.textKey
	o.longest, o.otherTexts = max(o.longest, other.longest), o.otherTexts+other.otherTexts
	if other.element != nil {
		made(&o.element).Merge(other.element)
	}
	if other.values != nil {
		o.values, o.members = o.asMap(), nil
		o.values.Merge(other.values)
	}
	for key, m := range other.members {
		o.member([]byte(key)).Merge(m)
	}
}
