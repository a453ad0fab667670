package stats

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"math/big"
	"slices"

	"jrnl/internal/exit"
	"jrnl/internal/filter"
	"jrnl/internal/jsonpath"
	"jrnl/pkg/journal"
	"jrnl/pkg/logentry"
)

// splitPaths are a grouping's paths, cut at the array that it groups by, if there is one.
// Each element then goes to its own group, with its own share of the sum.
type splitPaths struct {
	elements *filter.Field
	fields   []splitField // those of the key, and then that of the sum
}

type splitField struct {
	filter.Field
	inElement bool
	rest      jsonpath.Path // from the element on
}

func (g Grouping) splitPaths() (s splitPaths, err error) {
	for _, f := range g.By {
		for i, step := range slices.Backward(f.Inside) {
			if s.elements == nil && step.InArray && step.Index == jsonpath.Every {
				s.elements = new(f)
				s.elements.Inside = f.Inside[:i+1]
			}
		}
	}
	for i, f := range g.fields() {
		if f.Place() == "line" || f.Place() != "" && i == len(g.By) {
			return s, exit.Usage.New("%s says where an entry is stored, and cannot be used here", f.Name).
				WithHint(`for the entry's own key, write '"%s"'`, f.Name)
		}
		split := splitField{Field: f, inElement: s.elements != nil && f.Inside.Spreads()}
		if split.inElement {
			n := min(len(s.elements.Inside), len(f.Inside))
			split.rest = f.Inside[n:]
			sameArray := f.Key == s.elements.Key && slices.Equal(f.Inside[:n], s.elements.Inside)
			if !sameArray || i < len(g.By) && split.rest.Spreads() {
				return s, exit.Usage.New("%s and %s go through different arrays, so their values cannot be paired",
					s.elements.Name, f.Name)
			}
		}
		s.fields = append(s.fields, split)
	}
	return s, nil
}

// A grouper is one worker, with a table of its own. It allocates for groups, and not for entries.
type grouper struct {
	*Grouping
	paths splitPaths
	match journal.Matcher

	table      groupTable
	total      tally
	notNumbers int64
	found      []bool // for each path, whether an entry had it
	err        error  // why a sum cannot be exact

	picker, elementPicker filter.Picker
	journal, file         []byte // of the block
	recent                stretch
	name, text            []byte
	compact               bytes.Buffer
	waiting               []waitingEntry
	waitingNames          []byte
	common                [][]byte // the entry's values for the paths that lie outside its elements
}

// A waitingEntry is counted once its block has been read. The table outgrows the cache, and
// in a loop of nothing but look-ups the processor waits for several of them at a time.
type waitingEntry struct {
	tally
	nameEnd  int   // in waitingNames
	num, den int64 // den is 0 if there is nothing to add
	id       int32
}

func newGrouper(g *Grouping, paths splitPaths) *grouper {
	return &grouper{
		Grouping: g, paths: paths, match: g.NewMatcher(),
		found: make([]bool, len(paths.fields)), common: make([][]byte, len(g.By)),
	}
}

func (w *grouper) count(b *journal.Block) *grouper {
	w.journal, w.file = append(w.journal[:0], b.Range.View.Active...), append(w.file[:0], b.Range.Path...)
	for b.Next() {
		ok, err := w.match(b)
		if ok && w.err == nil {
			w.add(&b.Line.Entry)
		}
		b.Fail(err)
	}
	w.countWaiting()
	return w
}

func (w *grouper) add(e *logentry.Entry) {
	w.total = w.total.plus(tallyOf(e))
	if w.paths.elements != nil {
		w.addElements(e)
		return
	}
	w.startName(e)
	for i := range w.By {
		w.name = w.appendField(w.name, i, e)
	}
	entry, canWait := waitingEntry{tally: tallyOf(e)}, true
	if w.Sum != nil {
		canWait = w.picker.Each(w.Sum, e, func(v jsonpath.Value) bool {
			w.found[len(w.By)] = true
			isFirst := entry.den == 0
			n, isNumber := v.Exact()
			entry.num, entry.den = n.Num, n.Den
			return isFirst && (isNumber && n.Den != 0 || v.Kind() == jsonpath.Null)
		})
	}
	if !canWait { // there are several values, or one that is long or no number
		w.countIn(w.table.cell(w.name), e)
		return
	}
	w.waitingNames = append(w.waitingNames, w.name...)
	entry.nameEnd = len(w.waitingNames)
	w.waiting = append(w.waiting, entry)
}

func (w *grouper) countWaiting() {
	from := 0
	for i := range w.waiting {
		entry := &w.waiting[i]
		entry.id, from = w.table.id(w.waitingNames[from:entry.nameEnd]), entry.nameEnd
	}
	for _, entry := range w.waiting {
		c := &w.table.cells[entry.id]
		c.tally = c.plus(entry.tally)
		if entry.den != 0 && w.err == nil {
			w.err = c.sum.addShort(entry.num, entry.den)
		}
	}
	w.waiting, w.waitingNames = w.waiting[:0], w.waitingNames[:0]
}

// addElements counts an entry once in the group of each of its elements.
func (w *grouper) addElements(e *logentry.Entry) {
	for i := range w.By {
		if !w.paths.fields[i].inElement {
			w.common[i] = w.appendField(w.common[i][:0], i, e)
		}
	}
	hasElements := false
	w.elementPicker.Each(w.paths.elements, e, func(element jsonpath.Value) bool {
		hasElements = true
		w.addElement(e, element)
		return w.err == nil
	})
	if !hasElements {
		w.addElement(e, jsonpath.Value{})
	}
}

func (w *grouper) addElement(e *logentry.Entry, element jsonpath.Value) {
	w.startName(e)
	for i := range w.By {
		f := &w.paths.fields[i]
		if !f.inElement {
			w.name = append(w.name, w.common[i]...)
			continue
		}
		var value jsonpath.Value
		if element.Raw != nil {
			f.rest.Each(element, func(v jsonpath.Value) bool { value = v; return false })
		}
		w.name = w.appendValue(w.name, i, value)
	}
	c := w.table.cell(w.name)
	if c.lastEntry != w.total.entries {
		c.lastEntry = w.total.entries
		w.countIn(c, e)
	}
	if last := &w.paths.fields[len(w.paths.fields)-1]; w.Sum != nil && last.inElement && element.Raw != nil {
		last.rest.Each(element, func(v jsonpath.Value) bool { return w.addTo(&c.sum, v) })
	}
}

// countIn adds to a cell what belongs to the entry as a whole.
func (w *grouper) countIn(c *cell, e *logentry.Entry) {
	c.tally = c.plus(tallyOf(e))
	if w.Sum != nil && !w.paths.fields[len(w.By)].inElement {
		w.picker.Each(w.Sum, e, func(v jsonpath.Value) bool { return w.addTo(&c.sum, v) })
	}
}

// addTo reports whether the sum can go on.
func (w *grouper) addTo(sum *Sum, v jsonpath.Value) bool {
	w.found[len(w.By)] = true
	if n, ok := v.Exact(); ok {
		w.err = sum.add(n)
	} else if v.Kind() != jsonpath.Null {
		w.notNumbers++
	}
	return w.err == nil
}

func (w *grouper) startName(e *logentry.Entry) {
	if w.name = w.name[:0]; w.Every.IsZero() {
		return
	}
	start := int64(noTime)
	if ms := e.TimestampMs; ms != 0 {
		if ms < w.recent.from || ms >= w.recent.to {
			w.recent = w.Every.around(ms)
		}
		start = w.recent.start
	}
	w.name = binary.LittleEndian.AppendUint64(w.name, uint64(start))
}

// appendField appends the part of a group's name that the ith path gives.
func (w *grouper) appendField(dst []byte, i int, e *logentry.Entry) []byte {
	if text := w.By[i].Stored(e); text != nil {
		w.found[i] = true
		return append(w.appendString(dst, text), 0)
	}
	if place := w.By[i].Place(); place != "" {
		path := w.file
		if place == "journal" {
			path = w.journal
		}
		w.found[i] = true
		return append(logentry.AppendString(dst, path), 0)
	}
	var value jsonpath.Value
	w.picker.Each(&w.By[i], e, func(v jsonpath.Value) bool { value = v; return false })
	return w.appendValue(dst, i, value)
}

// appendValue spells equal strings, and equal numbers, in one way. An absent value is null.
func (w *grouper) appendValue(dst []byte, i int, v jsonpath.Value) []byte {
	if v.Raw == nil {
		return append(dst, "null\x00"...)
	}
	w.found[i] = true
	switch v.Kind() {
	case jsonpath.String:
		dst = w.appendString(dst, v.Raw[1:len(v.Raw)-1])
	case jsonpath.Number:
		dst = appendNumber(dst, v.Raw)
	case jsonpath.Object, jsonpath.Array:
		w.compact.Reset()
		_ = json.Compact(&w.compact, v.Raw) // it is valid
		dst = append(dst, w.compact.Bytes()...)
	default:
		dst = append(dst, v.Raw...)
	}
	return append(dst, 0)
}

func (w *grouper) appendString(dst []byte, text logentry.Text) []byte {
	if bytes.IndexByte(text, '\\') < 0 {
		return append(append(append(dst, '"'), text...), '"')
	}
	w.text = text.AppendValue(w.text[:0])
	return logentry.AppendString(dst, w.text)
}

func appendNumber(dst, number []byte) []byte {
	if bytes.ContainsAny(number, "eE") {
		n, _ := jsonpath.ParseExact(number)
		if num, den, ok := n.Fraction(); ok {
			return append(dst, ratText(new(big.Rat).SetFrac(num, den))...)
		}
		return append(dst, number...)
	}
	if bytes.IndexByte(number, '.') >= 0 {
		number = bytes.TrimSuffix(bytes.TrimRight(number, "0"), []byte("."))
	}
	if string(number) == "-0" {
		number = number[1:]
	}
	return append(dst, number...)
}
