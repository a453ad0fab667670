package logentry

import (
	"encoding/binary"
	"math/bits"
)

// An index lets a parser cross a string of text in one step.
type index struct {
	text []byte

	// stops marks where a string cannot go on: an unescaped quote, a control
	// byte or a faulty escape.
	stops       bitmap
	backslashes bitmap

	// All bytes outside text[highFrom:highTo] are ASCII.
	highFrom, highTo int

	classes [64]classes
	nesting []byte // the closing bracket of each open container
}

// A bitmap has one bit for each byte of a text, and ends in set bits.
type bitmap []byte

// next returns the first set bit from i on, which may lie past the text.
func (b bitmap) next(i int) int {
	for {
		if w := binary.LittleEndian.Uint64(b[i>>3:]) >> (i & 7); w != 0 {
			return i + bits.TrailingZeros64(w)
		}
		i += 56
	}
}

func (x *index) reset(text []byte) {
	const oddBits = 0xAAAAAAAAAAAAAAAA
	size := (len(text)+63)/64*8 + 16
	if len(x.stops) < size {
		x.stops, x.backslashes = make(bitmap, size+size/4), make(bitmap, size+size/4)
	}
	x.text, x.highFrom, x.highTo = text, len(text), 0
	stops, backslashes := x.stops[:size], x.backslashes[:size]
	var carry uint64 // 1 if the next byte is escaped
	at, pairEnd := 0, 0
	for at < len(text) {
		part := text[at:min(len(text), at+64*len(x.classes))]
		chunks := x.classes[:(len(part)+63)/64]
		classify(part, chunks)
		for k := range chunks {
			c := &chunks[k]
			// The subtraction borrows along each run of backslashes, which leaves
			// a bit on every second one and on the byte after an odd run.
			starts := c.backslash &^ carry
			runs := ((starts<<1 | oddBits) - starts) ^ oddBits
			escaped := runs ^ (c.backslash | carry)
			carry = (runs & c.backslash) >> 63

			stop := c.quote&^escaped | c.control
			if rare := escaped &^ (c.quote | c.backslash); rare|c.high != 0 {
				stop |= x.noteRare(at, rare, c.high, &pairEnd)
			}
			binary.LittleEndian.PutUint64(stops[at>>3:], stop)
			binary.LittleEndian.PutUint64(backslashes[at>>3:], c.backslash)
			at += 64
		}
	}
	binary.LittleEndian.PutUint64(stops[at>>3:], ^uint64(0))
	binary.LittleEndian.PutUint64(backslashes[at>>3:], ^uint64(0))
}

// noteRare records the non-ASCII bytes of the chunk at the given offset, and
// returns those of its escaped bytes that make no valid escape. An escape before
// pairEnd is the second half of a surrogate pair.
func (x *index) noteRare(at int, escaped, high uint64, pairEnd *int) (faulty uint64) {
	if high != 0 {
		x.highFrom = min(x.highFrom, at+bits.TrailingZeros64(high))
		x.highTo = at + bits.Len64(high)
	}
	for ; escaped != 0; escaped &= escaped - 1 {
		start := at + bits.TrailingZeros64(escaped) - 1
		if start < *pairEnd {
			continue
		}
		_, size := unescape(x.text[start:])
		if *pairEnd = start + size; size == 0 {
			faulty |= escaped & -escaped
		}
	}
	return faulty
}
