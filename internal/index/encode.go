package index

import (
	"encoding/binary"
	"encoding/hex"
	"math"
	"slices"

	"github.com/zeebo/xxh3"

	"jrnl/internal/keyset"
)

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

// appendTable gives each row its count, its group, how much of its name is as in the row before,
// and the rest of that. The models, which are the groups of the entities, come first, with a count of 0.
func (w *Writer) appendTable(data []byte, which Table) []byte {
	var name, before []byte
	add := func(names *keyset.Names, id, count int32) {
		before, name = name, names.AppendText(before[:0], id)
		shared := 0
		for shared < min(len(name), len(before), math.MaxUint8) && name[shared] == before[shared] {
			shared++
		}
		data = binary.AppendUvarint(binary.AppendUvarint(data, uint64(count)), uint64(names.Group(id)))
		data = appendText(append(data, byte(shared)), name[shared:])
	}
	for id := int32(0); which == Entities && int(id) < w.models.Len(); id++ {
		add(&w.models, id, 0)
	}
	t := &w.tables[which]
	for id, r := range t.rows {
		add(&t.Names, int32(id), r.count)
	}
	return data
}

// writePostings sorts the records into their buckets by counting. It returns the buffer that it has used.
func (w *Writer) writePostings(data []byte) []byte {
	postings := append(append(w.tables[Kinds].postings, w.tables[Entities].postings...), w.tables[Principals].postings...)
	w.tables[Kinds].postings = postings // to keep the memory
	buckets := int64(len(postings)/bucketRecords + 1)
	ends := make([]uint32, buckets+1)
	for _, p := range postings {
		ends[p.bucket(buckets)+1] += recordSize
	}
	for i := range buckets {
		ends[i+1] += ends[i]
	}
	size := int(buckets)*bucketSize + len(postings)*recordSize
	data = slices.Grow(data, size)[:size]
	directory, records := data[:buckets*bucketSize], data[buckets*bucketSize:]
	for _, p := range postings {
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
