package infer

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"jrnl/pkg/fingerprint"
)

// A choice is a piece of a shape's text. The higher its cost, the less likely it is.
type choice struct {
	text string
	cost int
}

// A slot is the choices for one stretch of the text, cheapest first.
type slot []choice

func fixed(text string) slot { return slot{{text, 0}} }

// A grammar lists the shapes that could have written what was observed.
type grammar struct {
	scheme int
	limit  int // of the choices in one slot

	// spread takes an object that looks like a struct to be one, and gives each of
	// its members slots of its own. That reaches more of their types.
	spread bool
}

func (g grammar) cheapest(s slot) slot {
	slices.SortStableFunc(s, func(a, b choice) int { return cmp.Compare(a.cost, b.cost) })
	return s[:min(len(s), g.limit)]
}

// join returns the cheapest ways to fill the slots one after another.
func (g grammar) join(slots ...slot) slot {
	joined := fixed("")
	for _, s := range slots {
		var next slot
		for i, left := range joined {
			// A pair is behind all pairs that are no later on either side.
			for _, right := range s[:min(len(s), g.limit/(i+1))] {
				next = append(next, choice{left.text + right.text, left.cost + right.cost})
			}
		}
		joined = g.cheapest(next)
	}
	return joined
}

func (s slot) plus(cost int) slot {
	dearer := slices.Clone(s)
	for i := range dearer {
		dearer[i].cost += cost
	}
	return dearer
}

func (g grammar) named(name string) string {
	if g.scheme == 1 {
		return "x"
	}
	return "x{" + name + "}"
}

// slots returns the slots of a value. absent says that it was sometimes left out.
func (g grammar) slots(o *Observation, depth int, absent bool) []slot {
	optional := slot{{"", 0}, {"?", 2}}
	switch {
	case depth == 0:
		optional = fixed("")
	case o != nil && o.nulls > 0:
		optional = fixed("?")
	case absent:
		optional = slot{{"?", 0}, {"", 2}}
	}
	// Near the limit on depth, an optional changes what lies inside it.
	if o != nil && o.seen > o.nulls && depth < fingerprint.MaxDepth-2 && (g.spread || depth == 0) {
		if o.seen == o.nulls+o.objects && (o.structCost() == 0 || depth == 0 && g.spread) {
			return append([]slot{optional}, g.members(o, depth)...)
		}
		if o.seen == o.nulls+o.arrays {
			return slices.Concat([]slot{optional, fixed("[")}, g.slots(o.element, depth+1, false), []slot{fixed("]")})
		}
	}
	var all slot
	for _, c := range optional {
		all = append(all, g.join(slot{c}, g.plain(o, depth+len(c.text)))...)
	}
	all = append(all, choice{"x", 7})
	if o == nil || o.seen == o.nulls+o.strings && o.otherTexts == 0 {
		all = append(all, choice{g.named("timestamp"), 0})
	}
	if depth > fingerprint.MaxDepth {
		all = fixed("x")
	}
	return []slot{g.cheapest(all)}
}

func (g grammar) members(o *Observation, depth int) []slot {
	keys := slices.SortedFunc(maps.Keys(o.members), func(a, b string) int { return strings.Compare(a+":", b+":") })
	slots := []slot{fixed("(")}
	for i, key := range keys {
		m := o.members[key]
		label := fixed(","[:min(i, 1)] + key + ":")
		value := g.slots(m, depth+1, m.seen < o.objects)
		// A server stores what a client sent, with any keys that it added.
		if isRare := 4*m.seen < o.objects && len(keys) > 1 && len(value) == 1; isRare && i > 0 {
			slots = append(slots, g.cheapest(append(g.join(label, value[0]), choice{"", 3})))
		} else {
			slots = append(append(slots, label), value...)
		}
	}
	return append(slots, fixed(")"))
}

// structCost returns how unlike a struct an object is.
func (o *Observation) structCost() int {
	present, others := 0, 0
	for key, m := range o.members {
		if present += m.seen; key != "num" && key != "den" && key != "dp" {
			others++
		}
	}
	switch {
	case o.values != nil:
		return 100
	case len(o.members) > 0 && (!o.textKey || others == 0):
		return 6
	case 4*present < o.objects*len(o.members) && len(o.members) > 4:
		return 4
	}
	return 0
}

var enums = slot{{"e4", 2}, {"e1", 2}, {"e2", 5}, {"e8", 5}}

// plain returns the choices for a value that is not an optional.
func (g grammar) plain(o *Observation, depth int) (s slot) {
	if depth > fingerprint.MaxDepth {
		return fixed("x")
	}
	if o == nil {
		o = new(Observation)
	}
	// With nothing seen, every one of these holds.
	only := func(counts int) bool { return counts+o.nulls == o.seen }
	if only(o.strings) {
		if s = append(s, choice{"s", 0}); o.otherTexts == 0 {
			s = append(s, choice{g.named("datetime"), 0})
		}
		if o.longest <= 1 {
			s = append(s, choice{"c", 2})
		}
	}
	if only(o.bools) {
		s = append(s, choice{"b", 0})
	}
	if only(o.ints) {
		for _, t := range []struct {
			kind       byte
			size, cost int
		}{{'i', 8, 0}, {'i', 4, 0}, {'u', 8, 1}, {'u', 4, 2}, {'u', 1, 3}, {'u', 2, 3}, {'i', 2, 3}, {'i', 1, 3}} {
			if t.kind == 'i' && o.intBits < 8*t.size || t.kind == 'u' && !o.negative && o.intBits <= 8*t.size {
				s = append(s, choice{fmt.Sprintf("%c%d", t.kind, t.size), t.cost})
			}
		}
	}
	if only(o.ints + o.floats) {
		s = append(s, slot{{"f8", 0}, {"f4", 1}}.plus(3*(1-min(o.floats, 1)))...)
	}
	if only(o.ints + o.strings) {
		s = append(s, enums...)
	}
	if o.arrays > 0 && only(o.arrays) {
		s = append(s, g.join(slices.Concat([]slot{fixed("[")}, g.slots(o.element, depth+1, false), []slot{fixed("]")})...)...)
	}
	if only(o.objects) {
		s = append(s, g.object(o, depth)...)
	}
	return g.cheapest(append(s, choice{"x", 8}))
}

func (g grammar) object(o *Observation, depth int) (s slot) {
	cost := o.structCost()
	if o.values == nil {
		// A struct has so many forms that it would leave no room for the other readings.
		fewer := g
		fewer.limit = max(1, g.limit>>(2+cost))
		s = fewer.join(fewer.members(o, depth)...).plus(cost)
	}
	if cost == 6 && o.textKey || len(o.members) == 0 && o.values == nil {
		s = append(s, choice{g.named("rational"), min(o.objects, 1) - min(len(o.members), 1)})
	}
	if o.objects == 0 {
		return s.plus(4)
	}
	keys := append(slot{{"s", 0}}, enums.plus(2)...)
	if !o.textKey {
		keys = append(slot{{"i4", 0}, {"i8", 0}, {"u8", 1}, {"u4", 1}, {"u2", 3}, {"u1", 3}, {"i2", 3}, {"i1", 3}}, keys...)
	}
	if depth == fingerprint.MaxDepth {
		keys = fixed("x")
	}
	asMap := g.join(slices.Concat([]slot{fixed("{"), g.cheapest(keys), fixed(">")}, g.slots(o.asMap(), depth+1, false), []slot{fixed("}")})...)
	return append(s, asMap.plus(3-min(cost, 3))...)
}
