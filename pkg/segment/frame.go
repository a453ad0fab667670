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
// A gzip member counts as a frame, and so does a whole xz or bzip2 file.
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
	if s.compression == Zstd {
		if f, ok := frameAt(s.blob, from, unknownSize); ok {
			end = f.End()
		}
	}
	d := decompress(io.NewSectionReader(s.blob, from, end-from), s.compression)
	d.oneMember = true
	defer d.Close() //nolint:errcheck // only read
	_, err = io.Copy(io.Discard, d)
	if s.compression == Gzip {
		end = from + d.used()
	}
	return end, d.isCut, err
}

// findSound returns the first offset from there on at which a sound frame starts,
// or else the blob's size.
func (s *salvager) findSound(from int64) (int64, error) {
	magic := map[Compression][]byte{Zstd: []byte("\x28\xb5\x2f\xfd"), Gzip: []byte("\x1f\x8b\x08")}[s.compression]
	buf := make([]byte, 64<<10)
	for magic != nil && from+int64(len(magic)) <= s.blob.Size() {
		n, err := s.blob.ReadAt(buf, from)
		if n < len(magic) || err != nil && !errors.Is(err, io.EOF) {
			return 0, err
		}
		i := bytes.Index(buf[:n], magic)
		if i < 0 {
			from += int64(n - len(magic) + 1)
			continue
		}
		from += int64(i)
		_, _, err = s.try(from)
		if _, isBad := errors.AsType[*logentry.Damage](err); !isBad {
			return from, err
		}
		from++
	}
	return s.blob.Size(), nil
}
