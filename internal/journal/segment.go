package journal

import (
	"errors"
	"io"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"slices"

	"jrnl/internal/fault"
	"jrnl/internal/holder"
	"jrnl/pkg/logentry"
	"jrnl/pkg/segment"
)

// A Segment is one file of a journal.
type Segment struct {
	Journal *Journal
	Path    string
	Sealed  bool

	// Listed is its record in the manifest, or nil.
	Listed *Record

	// Missing is set if the manifest lists it and no file holds it.
	Missing bool

	// Misplaced is set if its name puts it elsewhere than the manifest does.
	Misplaced bool

	// Hole counts the numbers that jrnl's numbering skips just before it.
	Hole int

	// Twins are other files with the same content, as an interrupted compression
	// or rename leaves them.
	Twins []string

	name name
	info fs.FileInfo   // as listed; nil for a stream or a missing file
	file *segment.File // if it is held open
}

// errMoved means that a listing is out of date.
var errMoved = errors.New("the file was moved or deleted while the journal was read")

// Info describes the file as it was listed. It is nil for a stream or a missing file.
func (s *Segment) Info() fs.FileInfo { return s.info }

// Size returns the bytes that the file takes up.
func (s *Segment) Size() int64 {
	if s.info == nil {
		return 0
	}
	return s.info.Size()
}

// IsStream reports whether the segment can be read only once.
func (s *Segment) IsStream() bool { return s.file != nil && s.file.IsStream() }

// Number returns the number that jrnl gave the segment, or 0.
func (s *Segment) Number() int { return ownNumber(s.Journal.Name, s.Path) }

// PlainPath returns the path without a compression ending.
func (s *Segment) PlainPath() string {
	plain, _ := segment.SplitExt(s.Path)
	return plain
}

// Open opens the file that was listed, even if it has since been compressed or
// renamed. The caller closes it if Close is set.
func (s *Segment) Open() (segment.Part, error) {
	if s.file != nil {
		return segment.Part{File: s.file}, nil
	}
	f, err := s.openListed()
	for tries := 0; errors.Is(err, errMoved) && tries < 10; tries++ {
		f, err = s.openMoved()
	}
	if errors.Is(err, errMoved) {
		err = fault.Busy.New("%s: %w", s.Path, err).WithHint("run the command again")
	}
	return segment.Part{File: f, Close: true}, err
}

func (s *Segment) openListed() (*segment.File, error) {
	f, err := segment.Open(s.Path)
	if err == nil && !s.is(f.Info()) {
		f.Close()
		return nil, errMoved
	}
	if isAbsent(err) {
		return nil, errMoved
	}
	return f, err
}

// is reports whether info is of the listed file.
func (s *Segment) is(info fs.FileInfo) bool {
	return s.info != nil && info != nil && os.SameFile(s.info, info)
}

func (s *Segment) openMoved() (*segment.File, error) {
	now, err := s.Journal.Relist()
	if err != nil {
		return nil, err
	}
	defer now.Close()
	if len(now.Rewrites()) != len(s.Journal.Rewrites()) {
		return nil, errMoved
	}
	for _, other := range now.Segments {
		// Logrotate shifts names and keeps files. Compression keeps names.
		if s.is(other.info) && other.info.ModTime().Equal(s.info.ModTime()) || s.name.style != logrotateStyle && other.PlainPath() == s.PlainPath() {
			return other.openListed()
		}
	}
	return nil, errMoved
}

// With calls use with the open file.
func (s *Segment) With(use func(*segment.File) error) error {
	part, err := s.Open()
	if err != nil {
		return err
	}
	if part.Close {
		defer part.File.Close()
	}
	return use(part.File)
}

// hold keeps the file open until release.
func (s *Segment) hold() error {
	part, err := s.Open()
	s.file = part.File
	return err
}

func (s *Segment) release() {
	if s.file != nil {
		s.file.Close()
		s.file = nil
	}
}

// Writing tells whether some process has the file open for writing.
func (s *Segment) Writing() (answer holder.Answer) {
	_ = s.With(func(f *segment.File) error { // a failure leaves the answer unknown
		if !f.IsStream() {
			answer = holder.Writing(f.OS())
		}
		return nil
	})
	return answer
}

// slice returns up to n uncompressed bytes from offset on, or as many as come
// before a fault in the compression.
func (s *Segment) slice(offset, n int64) (data []byte, err error) {
	err = s.With(func(f *segment.File) error {
		content, err := f.Content(offset)
		if err != nil {
			return err
		}
		data, err = io.ReadAll(io.LimitReader(content, n))
		return errors.Join(err, content.Close())
	})
	if _, isDamage := errors.AsType[*logentry.Damage](err); isDamage {
		err = nil
	}
	return data, err
}

// startSum returns the hash of the first line, or "" if there is none.
func (s *Segment) startSum() (string, error) {
	data, err := s.slice(0, maxStart)
	return startSum(data), err
}

// FirstTimestamp returns the time of the first entry. If there is none, or it
// cannot be read, it returns the end of time, and leaves the fault to the scan.
func (s *Segment) FirstTimestamp() int64 {
	first := int64(math.MaxInt64)
	if s.Missing || s.IsStream() {
		return first
	}
	opts := Options{Scan: segment.Options{BlockSize: 4096, Workers: 1}, SkipDamaged: true}
	_ = Each([]Part{{Segment: s}}, opts, func(b *segment.Block) error {
		first = b.Line.TimestampMs
		return io.EOF
	})
	return first
}

// Compacted reports whether entries were dropped from the segment on purpose, so
// that only the final state survives.
func (s *Segment) Compacted() bool {
	return slices.ContainsFunc(s.Journal.Rewrites(), func(r Rewrite) bool {
		return r.Operation == "compact" && s.Listed != nil && slices.ContainsFunc(r.Sources, func(source *Record) bool {
			return filepath.Base(source.File) == filepath.Base(s.Listed.File)
		})
	})
}
