package segment

import "bytes"

// A joiner makes blocks of whole lines from chunks that may end anywhere.
type joiner struct {
	maxLine int
	// maxSkip is how much of one overlong line is passed over in search of its end.
	// Without it, a small compressed file could keep a reader busy for hours.
	maxSkip int64

	offset  int64  // in the content, of the first byte of carry
	carry   []byte // the start of a line that has not ended yet
	skips   skip
	skipped int64
}

// A skip is what a joiner is passing over.
type skip int

const (
	nothing skip = iota
	restOfLine
	restOfHole
)

// A chunk is content, with room before it for the start of its first line.
type chunk struct {
	buf  []byte // the content is buf[from:]
	from int
}

func (c chunk) content() []byte { return c.buf[c.from:] }

// join fills b with the lines that end in c. With isLast, a line needs no newline.
// If those do not fit into c's buffer, b takes the joiner's, which takes *spare in return.
func (j *joiner) join(b *Block, c chunk, isLast bool, spare *[]byte) {
	c.from += j.skip(c.content())
	data := c.content()
	whole := len(data)
	if !isLast {
		whole = wholeLines(data)
	}
	b.Offset = j.offset
	switch {
	case whole == 0 && !isLast:
		j.hold(data)
		j.checkLength(b, spare)
		return
	case len(j.carry) <= c.from:
		start := c.from - len(j.carry)
		copy(c.buf[start:], j.carry)
		b.Data = c.buf[start : c.from+whole]
	default:
		j.hold(data[:whole])
		b.Data, j.carry, *spare = j.carry, *spare, j.carry
	}
	j.offset += int64(len(b.Data))
	j.carry = append(j.carry[:0], data[whole:]...)
}

// hold adds to the carry. A very long line gets all the room that it may need at
// once, since growing step by step would leave several times that as garbage.
func (j *joiner) hold(data []byte) {
	if size := len(j.carry) + len(data); size > cap(j.carry) && size > maxOwnBuffer {
		j.carry = append(make([]byte, 0, max(size, min(j.maxLine+2*len(data), 16*size))), j.carry...)
	}
	j.carry = append(j.carry, data...)
}

// wholeLines returns how much of data ends in a newline.
func wholeLines(data []byte) int {
	if bytes.IndexByte(data, '\n') < 0 { // which is far faster than the search backwards
		return 0
	}
	return bytes.LastIndexByte(data, '\n') + 1
}

// skip returns how much of data is still part of what is being passed over.
func (j *joiner) skip(data []byte) (n int) {
	switch j.skips {
	case nothing:
		return 0
	case restOfLine:
		if n = bytes.IndexByte(data, '\n') + 1; n > 0 {
			j.skips = nothing
		} else {
			n = len(data)
		}
	case restOfHole:
		if n = leadingNULs(data); n < len(data) {
			j.skips = nothing
		}
	}
	j.offset, j.skipped = j.offset+int64(n), j.skipped+int64(n)
	return n
}

func leadingNULs(data []byte) int {
	if bytes.Count(data, []byte{0}) == len(data) {
		return len(data)
	}
	return len(data) - len(bytes.TrimLeft(data, "\x00"))
}

// checkLength gives up on a line that has passed the limit. If a hole has made it
// so long, what stands on either side of that is still read.
func (j *joiner) checkLength(b *Block, spare *[]byte) {
	if j.skips != nothing && j.skipped > j.maxSkip {
		b.Unread, b.Last = TooLong(j.maxLine), true
		b.Unread.Cause += ", and the rest of the file was not read"
		return
	}
	if len(j.carry) <= j.maxLine {
		return
	}
	line, holeStart := j.carry, bytes.IndexByte(j.carry, 0)
	if holeStart < 0 {
		b.Unread = TooLong(j.maxLine)
		j.skips, j.skipped, j.offset, j.carry = restOfLine, 0, j.offset+int64(len(line)), line[:0]
		return
	}
	holeEnd := holeStart + leadingNULs(line[holeStart:])
	*spare = append((*spare)[:0], line[:holeStart+1]...)
	b.Data, b.Unread = *spare, hole(j.maxLine)
	j.offset, j.carry = j.offset+int64(holeEnd), append(line[:0], line[holeEnd:]...)
	if len(j.carry) == 0 {
		j.skips, j.skipped = restOfHole, 0
	}
}

// end returns how much content has been taken in.
func (j *joiner) end() int64 { return j.offset + int64(len(j.carry)) }

// drop forgets the line that a bad frame has cut off.
func (j *joiner) drop() { j.offset, j.carry, j.skips = j.end(), j.carry[:0], nothing }

// adopt takes a worker's buffer for the joiner's own, so that very long lines share one.
func (j *joiner) adopt(buf *[]byte) {
	j.carry, *buf = append((*buf)[:0], j.carry...), nil
}
