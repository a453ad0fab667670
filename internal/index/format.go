// Package index stores what sealing has learnt of a segment: where its extents are, which
// of them hold a given value, and its sums. An index is only a cache. Every byte that is
// read from one is under a checksum, and whoever meets an error reads the segment instead.
package index

import (
	"encoding/binary"
	"errors"

	"github.com/zeebo/xxh3"

	"jrnl/pkg/logentry"
)

// The file is a run of parts, then a footer that describes them, and a trailer with the
// footer's size and checksum. A part covers a bounded run of entries, so that neither making
// nor reading an index takes memory in proportion to its segment. Numbers are little-endian.
const (
	format      = 1
	trailerSize = 16

	// Checks is the version of what Summary.IsClean vouches for. Raise it when verify learns a check of lines.
	Checks = 1

	extentBits     = 9
	maxPartExtents = 1 << extentBits
	maxPartEntries = 200_000
)

var order = binary.LittleEndian

// ErrUnusable means that an index is damaged, of another format, or another segment's.
var ErrUnusable = errors.New("the index cannot be used")

// A Summary is what holds for all of a segment.
type Summary struct {
	Format, Checks uint16
	// IsClean is set if no line has a flaw, and seq has no gap.
	IsClean bool
	// IsAddressable is set if each extent can be read alone.
	IsAddressable bool
	FirstSeq      uint64
	Restarts      int64 // after the first entry
	LongestLine   int64
}

// A section is a run of the file's bytes.
type section struct {
	Offset, Size int64
	Sum          uint64
}

// A Table counts a part's entries by some of their fields.
type Table int

// The tables, and the fields of their rows.
const (
	Kinds      Table = iota // model, action, stamp, outcome, error
	Entities                // model, entity
	Principals              // principal
	tableCount
)

type part struct {
	MinMs, MaxMs int64 // an entry without a time counts as 0
	Extents      section
	Tables       [tableCount]section
	Times, Keys  section
	// Postings is a directory of Buckets, and then their records. Its sum seeds theirs.
	Postings section
	Buckets  int64
}

// An extent is stored as that many 64-bit words.
type extent struct {
	storedOffset, storedSize int64
	offset, size, line       int64 // in the content
	minMs, maxMs             int64
	sum                      int64 // of the stored bytes
}

const extentSize = 64

func (e *extent) words() [extentSize / 8]*int64 {
	return [...]*int64{&e.storedOffset, &e.storedSize, &e.offset, &e.size, &e.line, &e.minMs, &e.maxMs, &e.sum}
}

// A Term stands for one value of one field.
type Term uint64

// TermOf returns the term for a value, and whether entries that have it are listed under it.
func TermOf(field logentry.Field, value []byte) (_ Term, isListed bool) {
	switch field {
	case logentry.ModelType, logentry.EntityKey, logentry.ActionType, logentry.Schema, logentry.Principal, logentry.OutcomeField:
		isListed = true
	case logentry.IdempotencyKey, logentry.CausalParentID:
		isListed = len(value) > 0
	}
	return Term(xxh3.HashSeed(value, uint64(field))), isListed
}

// A posting is a term, with the number of an extent that holds it in place of its lowest bits.
// Its high bits choose a bucket, and its low three bytes are its record there. Terms that
// agree in both only make an extent be read in vain.
type posting uint64

const (
	recordSize    = 3
	bucketSize    = 8 // in the directory: where its records end, and their checksum
	bucketRecords = 64
	extentMask    = maxPartExtents - 1
	recordMask    = 1<<(8*recordSize) - 1
)

func postingOf(t Term, extent int) posting {
	return posting(t)&^extentMask | posting(extent&extentMask)
}

func (p posting) bucket(buckets int64) int64 { return int64(uint64(p>>32) * uint64(buckets) >> 32) }

func bucketSum(records []byte, seed uint64, bucket int64) uint32 {
	return uint32(xxh3.HashSeed(records, seed+uint64(bucket)))
}

func appendText(dst, text []byte) []byte {
	return append(binary.AppendUvarint(dst, uint64(len(text))), text...)
}

// cutText undoes appendText.
func cutText(data []byte) (text, rest []byte, ok bool) {
	size, n := binary.Uvarint(data)
	if n <= 0 || size > uint64(len(data)-n) {
		return nil, nil, false
	}
	return data[n:][:size], data[n:][size:], true
}
