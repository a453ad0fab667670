package index

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"hash"
	"io"
	"math"
	"slices"

	"github.com/zeebo/xxh3"

	"jrnl/internal/keyset"
	"jrnl/pkg/logentry"
	"jrnl/pkg/segment"
)

// A Writer makes the index of one segment from its blocks. The same stored bytes give the same index.
type Writer struct {
	out  io.Writer
	hash hash.Hash
	size int64
	err  error

	summary   Summary
	parts     []part
	isDamaged bool
	seq       uint64
	hasEntry  bool
	next      extent // where the next one starts

	// Of the part under way:
	part    part
	entries int
	extents []extent
	tables  [tableCount]table
	models  keyset.Names
	modelOf []int32 // for each kind
	times   []byte
	second  int64
	keys    []byte

	scratch []byte
	ids     []int32
}

// A table counts names, and knows the last extent that was listed for each.
type table struct {
	keyset.Names
	rows []row
	// Each table has its own, so that their order does not depend on where blocks end.
	postings []posting
}

type row struct {
	term   Term
	count  int32
	extent int32 // plus one
}

// Reset readies w for a segment, and keeps its memory.
func (w *Writer) Reset(out io.Writer) {
	w.out, w.hash, w.size, w.err = out, sha256.New(), 0, nil
	w.summary = Summary{Format: format, Checks: Checks, IsClean: true, IsAddressable: true}
	w.parts, w.isDamaged, w.seq, w.hasEntry, w.next = w.parts[:0], false, 0, false, extent{}
	w.resetPart()
}

func (w *Writer) resetPart() {
	w.part, w.entries, w.second = part{MinMs: math.MaxInt64, MaxMs: math.MinInt64}, 0, 0
	w.extents, w.modelOf, w.times, w.keys = w.extents[:0], w.modelOf[:0], w.times[:0], w.keys[:0]
	w.models.Reset()
	for i := range w.tables {
		w.tables[i].Reset()
		w.tables[i].rows, w.tables[i].postings = w.tables[i].rows[:0], w.tables[i].postings[:0]
	}
}

// Add takes in the next block, which is stored as those pieces. With none, it cannot be read alone.
func (w *Writer) Add(b *segment.Block, s *Survey, pieces []segment.Piece) {
	w.isDamaged = w.isDamaged || s.isDamaged || b.Unread != nil
	if w.isDamaged || len(b.Data) == 0 {
		return
	}
	w.summary.IsClean = w.summary.IsClean && !s.isFlawed
	w.summary.LongestLine = max(w.summary.LongestLine, int64(s.longestLine))
	rest := unread{Survey: s}
	if len(pieces) == 0 {
		w.summary.IsAddressable = false
		w.addEntries(&rest, len(b.Data), new(extent))
		return
	}
	from := 0
	for _, p := range pieces {
		if len(w.extents) == maxPartExtents || w.entries >= maxPartEntries {
			w.endPart()
		}
		e := w.next
		e.storedSize, e.size, e.sum = int64(len(p.Stored)), int64(p.Size), int64(xxh3.Hash(p.Stored))
		w.addEntries(&rest, from+p.Size, &e)
		w.extents = append(w.extents, e)
		lines := int64(bytes.Count(b.Data[from:][:p.Size], []byte("\n")))
		w.next = extent{storedOffset: e.storedOffset + e.storedSize, offset: e.offset + e.size, line: e.line + lines}
		from += p.Size
	}
}

// unread is how far a survey has been taken in.
type unread struct {
	*Survey
	entry, kind, key, term int
}

// addEntries takes in the entries that end by that byte of the block, which are those of e.
func (w *Writer) addEntries(u *unread, end int, e *extent) {
	e.minMs, e.maxMs = math.MaxInt64, math.MinInt64
	from := u.entry
	for ; u.entry < len(u.entries) && int(u.entries[u.entry].end) <= end; u.entry++ {
		if w.entries >= maxPartEntries && !w.summary.IsAddressable {
			w.addNames(u.entries[from:u.entry])
			w.endPart()
			from = u.entry
		}
		entry := &u.entries[u.entry]
		w.addSeq(entry.seq)
		w.addTime(entry.ms, entry.isFailed)
		e.minMs, e.maxMs = min(e.minMs, entry.ms), max(e.maxMs, entry.ms)
		entry.model = w.addKind(u.kinds[u.kind:entry.kindEnd])
		for _, term := range u.terms[u.term:][:entry.terms] {
			w.list(&w.tables[Kinds], term)
		}
		if entry.hasKey {
			w.keys, u.key = append(w.keys, u.keys[u.key][:]...), u.key+1
		}
		u.kind, u.term, w.entries = int(entry.kindEnd), u.term+int(entry.terms), w.entries+1
	}
	w.addNames(u.entries[from:u.entry])
}

// addNames takes one table at a time, and looks up before it counts, so that fetches from memory overlap.
func (w *Writer) addNames(entries []surveyed) {
	w.ids = w.ids[:0]
	for i := range entries {
		w.ids = append(w.ids, w.tables[Entities].id(logentry.EntityKey, entries[i].model, entries[i].entity))
	}
	for i := range entries {
		w.ids = append(w.ids, w.tables[Principals].id(logentry.Principal, 0, entries[i].principal))
	}
	for i, which := range [...]Table{Entities, Principals} {
		t := &w.tables[which]
		for _, id := range w.ids[i*len(entries):][:len(entries)] {
			if w.count(t, id) {
				w.list(t, t.rows[id].term)
			}
		}
	}
}

func (w *Writer) addSeq(seq uint64) {
	switch s := &w.summary; {
	case !w.hasEntry:
		s.FirstSeq, w.hasEntry = seq, true
	case seq == 1:
		s.Restarts++
	case w.seq != 0 && !logentry.Follows(w.seq, seq):
		s.IsClean = false
	}
	w.seq = seq
}

// addTime stores the step in seconds from the entry before, and two flags.
func (w *Writer) addTime(ms int64, isFailed bool) {
	w.part.MinMs, w.part.MaxMs = min(w.part.MinMs, ms), max(w.part.MaxMs, ms)
	step := int64(untimed)
	if ms != 0 {
		second := ms / 1000
		if ms%1000 < 0 {
			second--
		}
		step, w.second = (second-w.second)<<flagBits, second
	}
	if isFailed {
		step |= failed
	}
	w.times = binary.AppendVarint(w.times, step)
}

const (
	failed   = 1
	untimed  = 2
	flagBits = 2
)

// list notes that the extent under way holds a term.
func (w *Writer) list(t *table, term Term) {
	t.postings = append(t.postings, postingOf(term, len(w.extents)))
}

// count counts a name, and reports whether it is the first of its kind in the extent under way.
func (w *Writer) count(t *table, id int32) (isFirst bool) {
	r, extent := &t.rows[id], int32(len(w.extents))+1
	isFirst = r.extent != extent
	r.count, r.extent = r.count+1, extent
	return isFirst
}

func (t *table) id(field logentry.Field, group int32, name []byte) int32 {
	id := t.ID(group, name)
	if int(id) == len(t.rows) {
		term, _ := TermOf(field, name)
		t.rows = append(t.rows, row{term: term})
	}
	return id
}

// addKind returns the number of the kind's model.
func (w *Writer) addKind(kind []byte) int32 {
	t := &w.tables[Kinds]
	id := t.ID(0, kind)
	if int(id) == len(t.rows) {
		model, _, _ := cutText(kind)
		t.rows, w.modelOf = append(t.rows, row{}), append(w.modelOf, w.models.ID(0, model))
	}
	if !w.count(t, id) {
		return w.modelOf[id]
	}
	for _, field := range [...]logentry.Field{logentry.ModelType, logentry.ActionType, logentry.Schema, logentry.OutcomeField} {
		var value []byte
		if value, kind, _ = cutText(kind); field == logentry.OutcomeField {
			value = []byte(logentry.Outcome(value[0]).String())
		}
		term, _ := TermOf(field, value)
		isListed := slices.Contains(t.postings[max(0, len(t.postings)-bucketRecords):], postingOf(term, len(w.extents)))
		if !isListed {
			w.list(t, term)
		}
	}
	return w.modelOf[id]
}

// IsAddressable reports whether all blocks so far came with their pieces.
func (w *Writer) IsAddressable() bool { return w.summary.IsAddressable }
