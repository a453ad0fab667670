// Package segment reads and packs one run of bytes that holds lines: its blocks,
// its extents and its compression. It knows no paths and takes no locks. To read
// a whole journal, start with package journal.
package segment

import (
	"bytes"
	"errors"
	"io"
)

// A Blob is the stored bytes of one segment. Its size is fixed when it is opened,
// so that a reader ends even if a writer goes on.
type Blob interface {
	io.ReaderAt
	io.Closer
	Size() int64
}

// ErrShrank means that a blob was truncated while it was read.
var ErrShrank = errors.New("the file shrank while it was read")

// LineStart reads a plain blob backwards, and returns the offset that follows the
// last newline before offset, or 0.
func LineStart(b Blob, offset int64) (int64, error) {
	buf := make([]byte, min(offset, 4096))
	for offset > 0 {
		from := max(0, offset-int64(len(buf)))
		n, err := b.ReadAt(buf[:offset-from], from)
		if err != nil && !errors.Is(err, io.EOF) {
			return 0, err
		}
		if i := bytes.LastIndexByte(buf[:n], '\n'); i >= 0 {
			return from + int64(i) + 1, nil
		}
		offset = from
		if len(buf) < defaultBlockSize {
			buf = make([]byte, 2*len(buf))
		}
	}
	return 0, nil
}

// LastLine returns the last line of a plain blob that is not empty and starts
// before end, and its offset. It returns nil if there is none.
func LastLine(b Blob, end int64, maxLine int) (*Line, int64, error) {
	for end > 0 {
		start, err := LineStart(b, end-1)
		if err != nil {
			return nil, 0, err
		}
		if end-start-1 > int64(maxLine) {
			return &Line{Damage: TooLong(maxLine)}, start, nil
		}
		block := &Block{Data: make([]byte, end-start), Offset: start}
		_, err = b.ReadAt(block.Data, start)
		if errors.Is(err, io.EOF) {
			return nil, 0, ErrShrank
		} else if err != nil {
			return nil, 0, err
		}
		if block.Next() && len(block.Line.Text) > 0 {
			return &block.Line, start, nil
		}
		end = start
	}
	return nil, 0, nil
}
