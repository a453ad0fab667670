package segment

import (
	"bytes"
	"errors"
	"io"
	"math"

	"github.com/klauspost/compress/zstd"

	"jrnl/pkg/logentry"
)

// An Extent is a run of stored bytes that can be read alone: a block of a plain
// file, or a frame.
type Extent struct{ Offset, Size int64 }

// End returns the offset that follows e.
func (e Extent) End() int64 { return e.Offset + e.Size }

// A frame is one zstd frame, as its headers describe it.
type frame struct {
	Extent
	content int64 // its uncompressed size, or unknownSize
}

const unknownSize = math.MaxInt64

// frameAt walks the headers of the zstd frame at that offset, and decompresses
// nothing. It reports false if they are broken, or if the frame is stated to hold
// more than limit bytes or states no size, unless limit is unknownSize.
func frameAt(b Blob, offset, limit int64) (f frame, ok bool) {
	var buf [zstd.HeaderMaxSize + 3]byte
	var header zstd.Header
	n, _ := b.ReadAt(buf[:], offset) // decompressing meets any error again
	if header.Decode(buf[:n]) != nil {
		return f, false
	}
	f = frame{Extent{offset, int64(header.HeaderSize)}, unknownSize}
	if header.Skippable {
		f.Size, f.content = f.Size+int64(header.SkippableSize), 0
		return f, f.End() <= b.Size() && f.Size <= limit
	}
	if header.HasFCS {
		f.content = int64(min(header.FrameContentSize, unknownSize))
	}
	const blockHeader, runLength, checksum = 3, 1, 4
	for isLast := false; !isLast; {
		n, _ := b.ReadAt(buf[:blockHeader], f.End())
		if n < blockHeader || max(f.content, f.Size) > limit {
			return f, false
		}
		bits := int64(buf[0]) | int64(buf[1])<<8 | int64(buf[2])<<16
		size := bits >> 3
		if bits>>1&3 == runLength {
			size = 1
		}
		f.Size, isLast = f.Size+blockHeader+size, bits&1 == 1
	}
	if header.HasCheckSum {
		f.Size += checksum
	}
	return f, f.End() <= b.Size()
}

// A salvager reads a compressed blob one frame at a time, and gives nothing of a
// frame until all of it has passed its checksum. Past a bad one it goes on at the
// next that is sound. Only a last frame that is merely cut short is read unproven.
// A gzip member counts as a frame, and so does an xz or bzip2 stream.
type salvager struct {
	blob        Blob
	compression Compression
	next        int64 // where the next frame starts
	started     bool
	frame       *decompressor // nil between frames
}

// badFrames is the error with which a salvager passes over stored bytes. Reading can go on.
type badFrames struct {
	Extent
	*logentry.Damage
}

func (s *salvager) Read(p []byte) (int, error) {
	if s.frame == nil {
		if err := s.openFrame(); err != nil {
			return 0, err
		}
	}
	n, err := s.frame.Read(p)
	if errors.Is(err, io.EOF) {
		err = s.Close()
	}
	return n, err
}

func (s *salvager) Close() error {
	if s.frame != nil {
		_ = s.frame.Close()
		s.frame = nil
	}
	return nil
}

func (s *salvager) openFrame() error {
	from := s.next
	if from == s.blob.Size() && s.started {
		return io.EOF
	}
	s.started = true
	end, isCut, err := s.try(from)
	if damage, isBad := errors.AsType[*logentry.Damage](err); isBad {
		end, err = s.findSound(from + 1)
		isMerelyCut := isCut && end == s.blob.Size()
		if err == nil && !isMerelyCut {
			s.next = end
			return &badFrames{Extent{from, end - from}, damage}
		}
	}
	if err != nil {
		return err
	}
	s.frame, s.next = decompress(io.NewSectionReader(s.blob, from, end-from), s.compression), end
	return nil
}

// try decompresses the frame at that offset, and returns where it ends.
func (s *salvager) try(from int64) (end int64, isCut bool, err error) {
	end = s.blob.Size()
	switch s.compression {
	case Zstd:
		if f, ok := frameAt(s.blob, from, unknownSize); ok {
			end = f.End()
		}
	case XZ, Bzip2:
		if end, err = s.findStart(from + 1); err != nil {
			return 0, false, err
		}
	}
	stop, isCut, err := s.test(from, end)
	isCut = isCut && end == s.blob.Size()
	if s.compression == Gzip {
		return stop, isCut, err
	}
	// The stream may be sound, and only the header of the next one damaged.
	for _, n := range headerReads[s.compression] {
		if err != nil && stop-n > from {
			if _, _, err := s.test(from, stop-n); err == nil {
				return stop - n, false, nil
			}
		}
	}
	return end, isCut, err
}

// headerReads has how many bytes of a stream's header its decoder may have read when it rejects that.
var headerReads = map[Compression][]int64{XZ: {12}, Bzip2: {2, 3, 4, 10}}

// test decompresses some stored bytes, and returns where it has stopped.
func (s *salvager) test(from, to int64) (stop int64, isCut bool, err error) {
	d := decompress(io.NewSectionReader(s.blob, from, to-from), s.compression)
	d.oneMember = true
	defer d.Close() //nolint:errcheck // only read
	_, err = io.Copy(io.Discard, d)
	return from + d.used(), d.isCut, err
}

// findSound returns the first offset from there on at which a sound frame starts,
// or else the blob's size.
func (s *salvager) findSound(from int64) (int64, error) {
	for {
		start, err := s.findStart(from)
		if err != nil || start == s.blob.Size() {
			return start, err
		}
		_, _, err = s.try(start)
		if !logentry.IsDamage(err) {
			return start, err
		}
		from = start + 1
	}
}

// frameStarts has how a frame begins, as the bytes at an offset in it. Those of xz
// and bzip2 are too long to occur by chance, so they also tell where the one before ends.
var frameStarts = map[Compression]struct {
	offset int64
	magic  string
}{
	Zstd:  {0, "\x28\xb5\x2f\xfd"},
	Gzip:  {0, "\x1f\x8b\x08"},
	XZ:    {0, "\xfd7zXZ\x00\x00"},
	Bzip2: {4, "1AY&SY"}, // of the first block
}

// findStart returns the first offset from there on at which a frame seems to start, or else the blob's size.
func (s *salvager) findStart(from int64) (int64, error) {
	start := frameStarts[s.compression]
	magic, buf := []byte(start.magic), make([]byte, 64<<10)
	for from += start.offset; len(magic) > 0 && from+int64(len(magic)) <= s.blob.Size(); {
		n, err := s.blob.ReadAt(buf, from)
		if n < len(magic) || err != nil && !errors.Is(err, io.EOF) {
			return 0, err
		}
		i := bytes.Index(buf[:n], magic)
		if i < 0 {
			from += int64(n - len(magic) + 1)
			continue
		}
		if from += int64(i); s.compression != Bzip2 || s.hasAt(from-start.offset, "BZh") {
			return from - start.offset, nil
		}
		from++ // a later block of the same stream
	}
	return s.blob.Size(), nil
}

func (s *salvager) hasAt(offset int64, text string) bool {
	buf := make([]byte, len(text))
	n, _ := s.blob.ReadAt(buf, offset) // what cannot be read is no match
	return string(buf[:n]) == text
}
