package segment

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"

	"jrnl/pkg/logentry"
)

// ErrShrank means that a file was truncated while it was read.
var ErrShrank = errors.New("the file shrank while it was read")

// maxSkip is how much of one overlong line is passed over in search of its end.
// Without it, a small compressed file could keep a reader busy for hours.
const maxSkip = 2 << 30

// A splitter cuts one Part into blocks.
type splitter struct {
	Part
	maxLine int
	offset  int64 // of the next block

	// A plain file is read again from each block's first line, so that no line is
	// joined from two reads: the producer may cut it and write another in between.
	// Other files come through content, and carry holds what was read too far.
	content io.ReadCloser
	carry   []byte
	stored  int64
	err     error // that ended content
}

// split fills b. grow returns a buffer of at least the size that it is asked for.
func (s *splitter) split(b *Block, blockSize int, grow func(int) []byte) error {
	b.Offset = s.offset
	defer func() { b.Stored, s.stored = s.stored, 0 }()
	size := blockSize
	if s.File.IsPlain() {
		size = int(min(int64(size), max(0, s.end()-s.offset)+1))
	}
	for size = max(size, len(s.carry)); ; {
		size = min(size, s.maxLine+1)
		buf := grow(size)[:size]
		n, err := s.fill(buf)
		whole := bytes.LastIndexByte(buf[:n], '\n') + 1
		switch {
		case errors.Is(err, io.EOF) && n <= s.maxLine:
			whole, b.Last = n, true
		case whole > 0:
		case n > s.maxLine:
			return s.skipLine(b, buf)
		case err != nil:
			return s.fail(b, err)
		default:
			s.keep(buf[:n], 0)
			size *= 16
			continue
		}
		b.Data = buf[:whole]
		s.keep(buf[:n], whole)
		return nil
	}
}

func (s *splitter) end() int64 {
	if s.To > 0 {
		return s.To
	}
	return s.File.Size()
}

// fill reads from s.offset until buf is full, the Part ends, or a pipe pauses
// after a whole line.
func (s *splitter) fill(buf []byte) (n int, err error) {
	if s.File.IsPlain() {
		left := max(0, s.end()-s.offset)
		n, err = s.File.file.ReadAt(buf[:min(int64(len(buf)), left)], s.offset)
		if errors.Is(err, io.EOF) {
			// Cutting a torn tail is harmless, but not cutting what was already read.
			if info, statErr := s.File.file.Stat(); statErr != nil || n == 0 && info.Size() < s.offset {
				err = &fs.PathError{Op: "read", Path: s.File.Path, Err: ErrShrank}
			}
		} else if err == nil && int64(n) == left {
			err = io.EOF
		}
		return n, err
	}
	if s.content == nil && s.err == nil {
		s.content, s.err = s.File.content(s.offset, &s.stored)
	}
	n = copy(buf, s.carry)
	for paused := false; n < len(buf) && s.err == nil && !paused; {
		var read int
		read, s.err = s.content.Read(buf[n:])
		n += read
		paused = s.File.IsStream() && bytes.IndexByte(buf[:n][max(0, n-read-defaultBlockSize):], '\n') >= 0
	}
	return n, s.err
}

// keep moves past the first used bytes of what fill returned.
func (s *splitter) keep(filled []byte, used int) {
	s.offset += int64(used)
	if s.File.IsPlain() {
		s.stored += int64(used)
	} else {
		s.carry = append(s.carry[:0], filled[used:]...)
	}
}

func tooLong(maxLine int) *logentry.Damage {
	return &logentry.Damage{Code: LineTooLong, Cause: fmt.Sprintf("the line is longer than the limit of %d bytes", maxLine)}
}

// skipLine passes over a line that fills buf and goes on.
func (s *splitter) skipLine(b *Block, buf []byte) error {
	b.Fault = tooLong(s.maxLine)
	s.keep(buf, len(buf))
	buf = buf[:min(len(buf), defaultBlockSize)]
	for s.offset-b.Offset < maxSkip {
		n, err := s.fill(buf)
		if i := bytes.IndexByte(buf[:n], '\n'); i >= 0 {
			s.keep(buf[:n], i+1)
			return nil
		}
		if s.keep(buf[:n], n); err != nil {
			return nil //nolint:nilerr // the next block meets the same end
		}
	}
	b.Fault.Cause += ", and the rest of the file was not read"
	b.Last = true
	return nil
}

func (s *splitter) fail(b *Block, err error) error {
	damage, ok := errors.AsType[*logentry.Damage](err)
	if !ok {
		return err
	}
	b.Fault, b.Last = damage, true
	return nil
}

func (s *splitter) close() {
	if s.content != nil {
		_ = s.content.Close() // its faults were reported by Read
	}
	if s.Close {
		s.File.Close()
	}
}
