package logentry

import (
	"encoding/binary"
	"math/bits"
	"unsafe"
)

// An index lets a parser cross a string of text in one step.
type index struct {
	text []byte

	// stops marks where a string cannot go on: an unescaped quote, a control
	// byte or a faulty escape.
	stops       bitmap
	backslashes bitmap
	high        bitmap // the bytes that are not ASCII

	classes [64]classes
	closers []byte // the closing bracket of each open container
	tooDeep bool   // skipValue met the limit
}

// A bitmap has one bit for each byte of a text, and then 128 more that are set.
type bitmap []byte

// next returns the first set bit from i on, which may lie past the text. i must
// not be negative, or more than 64 past the text.
func (b bitmap) next(i int) int {
	for {
		if w := load(b, i>>3) >> (i & 7); w != 0 {
			return i + bits.TrailingZeros64(w)
		}
		i += 56
	}
}

// load returns b[i:i+8] as a word. The caller answers for the bounds.
func load(b []byte, i int) uint64 {
	return binary.LittleEndian.Uint64((*[8]byte)(unsafe.Add(unsafe.Pointer(unsafe.SliceData(b)), i))[:])
}

func (x *index) reset(text []byte) {
	size := (len(text)+63)/64*8 + 16
	if len(x.stops) < size {
		room := size + size/4
		x.stops, x.backslashes, x.high = make(bitmap, room), make(bitmap, room), make(bitmap, room)
	}
	x.text = text
	var carry uint64
	at, pairEnd := 0, 0
	for at < len(text) {
		part := text[at:min(len(text), at+64*len(x.classes))]
		if len(part) < 64 {
			var padded [64]byte // with NULs, which stop a string as the end does
			part = padded[:copy(padded[:], part)]
		}
		chunks := x.classes[:max(1, len(part)/64)]
		classify(part[:64*len(chunks)], chunks)
		var rare uint64
		if carry, rare = x.mark(at, chunks, carry); rare != 0 {
			x.checkEscapes(at, chunks, &pairEnd)
		}
		at += 64 * len(chunks)
	}
	for _, b := range [...]bitmap{x.stops, x.backslashes, x.high} {
		binary.LittleEndian.PutUint64(b[size-16:], ^uint64(0))
		binary.LittleEndian.PutUint64(b[size-8:], ^uint64(0))
	}
}

// mark fills the bitmaps from offset at on. carry is 1 if the first byte is
// escaped. It leaves in each chunk's control the escaped bytes other than quotes
// and backslashes, and returns whether there are any.
func (x *index) mark(at int, chunks []classes, carry uint64) (nextCarry, rare uint64) {
	const oddBits = 0xAAAAAAAAAAAAAAAA
	word := func(b bitmap) unsafe.Pointer { return unsafe.Pointer(&b[at/8:][:8*len(chunks)][0]) }
	put := func(p unsafe.Pointer, k int, w uint64) {
		binary.LittleEndian.PutUint64((*[8]byte)(unsafe.Add(p, 8*k))[:], w)
	}
	stops, backslashes, high := word(x.stops), word(x.backslashes), word(x.high)
	for k := range chunks {
		c := &chunks[k]
		quote, backslash := c.quote, c.backslash
		// The subtraction borrows along each run of backslashes, which leaves
		// a bit on every second one and on the byte after an odd run.
		starts := backslash &^ carry
		runs := ((starts<<1 | oddBits) - starts) ^ oddBits
		escaped := runs ^ (backslash | carry)
		carry = (runs & backslash) >> 63

		put(stops, k, quote&^escaped|c.control)
		put(backslashes, k, backslash)
		put(high, k, c.high)
		c.control = escaped &^ (quote | backslash)
		rare |= c.control
	}
	return carry, rare
}

// checkEscapes adds a stop at each escaped byte that makes no valid escape. An
// escape before pairEnd is the second half of a surrogate pair.
func (x *index) checkEscapes(at int, chunks []classes, pairEnd *int) {
	for k := range chunks {
		for escaped := chunks[k].control; escaped != 0; escaped &= escaped - 1 {
			i := at + 64*k + bits.TrailingZeros64(escaped)
			if i <= *pairEnd {
				continue
			}
			_, size := unescape(x.text[i-1:])
			if *pairEnd = i - 1 + size; size == 0 {
				x.stops[i>>3] |= 1 << (i & 7)
			}
		}
	}
}
