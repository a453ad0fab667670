package index

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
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
	part     part
	entries  int
	extents  []extent
	tables   [tableCount]table
	models   keyset.Names
	modelOf  []int32 // for each kind
	postings []posting
	times    []byte
	second   int64
	keys     []byte

	scratch []byte
}

// A table counts names, and knows the last extent that was listed for each.
type table struct {
	keyset.Names
	rows []row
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
	w.extents, w.modelOf, w.postings, w.times, w.keys = w.extents[:0], w.modelOf[:0], w.postings[:0], w.times[:0], w.keys[:0]
	w.models.Reset()
	for i := range w.tables {
		w.tables[i].Reset()
		w.tables[i].rows = w.tables[i].rows[:0]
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
	for ; u.entry < len(u.entries) && int(u.entries[u.entry].end) <= end; u.entry++ {
		if w.entries >= maxPartEntries && !w.summary.IsAddressable {
			w.endPart()
		}
		entry := &u.entries[u.entry]
		w.addSeq(entry.seq)
		w.addTime(entry.ms, entry.isFailed)
		e.minMs, e.maxMs = min(e.minMs, entry.ms), max(e.maxMs, entry.ms)
		model := w.addKind(u.kinds[u.kind:entry.kindEnd])
		w.addName(Entities, logentry.EntityKey, model, entry.entity)
		w.addName(Principals, logentry.Principal, 0, entry.principal)
		for _, term := range u.terms[u.term:][:entry.terms] {
			w.list(term)
		}
		if entry.hasKey {
			w.keys, u.key = append(w.keys, u.keys[u.key][:]...), u.key+1
		}
		u.kind, u.term, w.entries = int(entry.kindEnd), u.term+int(entry.terms), w.entries+1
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
func (w *Writer) list(t Term) {
	w.postings = append(w.postings, postingOf(t, len(w.extents)&extentMask))
}

// count counts a name, and reports whether it is the first of its kind in the extent under way.
func (w *Writer) count(t *table, id int32) (isFirst bool) {
	r, extent := &t.rows[id], int32(len(w.extents))+1
	isFirst = r.extent != extent
	r.count, r.extent = r.count+1, extent
	return isFirst
}

func (w *Writer) addName(which Table, field logentry.Field, group int32, name []byte) {
	t := &w.tables[which]
	id := t.ID(group, name)
	if int(id) == len(t.rows) {
		term, _ := TermOf(field, name)
		t.rows = append(t.rows, row{term: term})
	}
	if w.count(t, id) {
		w.list(t.rows[id].term)
	}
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
		isListed := slices.Contains(w.postings[max(0, len(w.postings)-bucketRecords):], postingOf(term, len(w.extents)))
		if !isListed {
			w.list(term)
		}
	}
	return w.modelOf[id]
}

func (w *Writer) endPart() {
	data := w.scratch[:0]
	for i := range w.extents {
		for _, word := range w.extents[i].words() {
			data = order.AppendUint64(data, uint64(*word))
		}
	}
	w.part.Extents = w.write(data)
	for which := range tableCount {
		data = w.appendTable(data[:0], which)
		w.part.Tables[which] = w.write(data)
	}
	w.part.Times, w.part.Keys = w.write(w.times), w.write(w.keys)
	w.scratch = w.writePostings(data[:0])
	w.parts = append(w.parts, w.part)
	w.resetPart()
}

// appendTable gives each row its count, its group and its name. The models, which
// are the groups of the entities, come first, with a count of 0.
func (w *Writer) appendTable(data []byte, which Table) []byte {
	var name []byte
	for id := int32(0); which == Entities && int(id) < w.models.Len(); id++ {
		name = w.models.AppendText(name[:0], id)
		data = appendText(append(data, 0, 0), name)
	}
	t := &w.tables[which]
	for id, r := range t.rows {
		name = t.AppendText(name[:0], int32(id))
		data = binary.AppendUvarint(binary.AppendUvarint(data, uint64(r.count)), uint64(t.Group(int32(id))))
		data = appendText(data, name)
	}
	return data
}

// writePostings sorts the records into their buckets by counting. It returns the buffer that it has used.
func (w *Writer) writePostings(data []byte) []byte {
	buckets := int64(len(w.postings)/bucketRecords + 1)
	ends := make([]uint32, buckets+1)
	for _, p := range w.postings {
		ends[p.bucket(buckets)+1] += recordSize
	}
	for i := range buckets {
		ends[i+1] += ends[i]
	}
	size := int(buckets)*bucketSize + len(w.postings)*recordSize
	data = slices.Grow(data, size)[:size]
	directory, records := data[:buckets*bucketSize], data[buckets*bucketSize:]
	for _, p := range w.postings {
		at := &ends[p.bucket(buckets)]
		records[*at], records[*at+1], records[*at+2] = byte(p), byte(p>>8), byte(p>>16)
		*at += recordSize
	}
	seed, from := xxh3.Hash(records), uint32(0)
	for i, end := range ends[:buckets] {
		order.PutUint32(directory[i*bucketSize:], end)
		order.PutUint32(directory[i*bucketSize+4:], bucketSum(records[from:end], seed, int64(i)))
		from = end
	}
	w.part.Postings, w.part.Buckets = w.write(data), buckets
	w.part.Postings.Sum = seed
	return data
}

func (w *Writer) write(data []byte) section {
	s := section{w.size, int64(len(data)), xxh3.Hash(data)}
	_, _ = w.hash.Write(data) // which never fails
	if w.size += s.Size; w.err == nil {
		_, w.err = w.out.Write(data)
	}
	return s
}

// Finish ties the index to its segment, by any text that names that, and returns its SHA-256.
// It returns "" for a segment that is empty or has a damaged line, which gets no index.
func (w *Writer) Finish(binding string) (sum string, _ error) {
	if w.isDamaged || !w.hasEntry {
		return "", nil
	}
	w.endPart()
	footer, err := binary.Append(nil, order, w.summary)
	if err == nil {
		footer, err = binary.Append(footer, order, w.parts)
	}
	if err != nil {
		return "", err
	}
	seal := xxh3.HashSeed(footer, xxh3.HashString(binding))
	w.write(order.AppendUint64(order.AppendUint64(footer, uint64(len(footer))), seal))
	return hex.EncodeToString(w.hash.Sum(nil)), w.err
}

// IsAddressable reports whether all blocks so far came with their pieces.
func (w *Writer) IsAddressable() bool { return w.summary.IsAddressable }
