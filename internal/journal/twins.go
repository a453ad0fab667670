package journal

import (
	"bytes"
	"errors"
	"io"
	"os"

	"jrnl/internal/holder"
	"jrnl/pkg/logentry"
	"jrnl/pkg/segment"
)

// distinct returns the sealed segments, less the files that only repeat another,
// as a compression or a rename leaves them while it is under way.
func (j *Journal) distinct(active *Segment) (sealed []*Segment, err error) {
	byName := map[string]*Segment{}
	if active != nil {
		byName[active.Path] = active
	}
	for _, s := range j.Sealed() { // sorted, so a plain file comes before its compressed twin
		if s.info, err = os.Stat(s.Path); err != nil {
			return nil, movedIfAbsent(s.Path, err)
		}
		if active != nil && active.is(s.info) {
			active.Twins = append(active.Twins, s.Path)
			continue
		}
		if first := byName[s.PlainPath()]; first != nil {
			switch inFirst, holdsFirst, err := s.overlap(first); {
			case err != nil:
				return nil, err
			case inFirst:
				first.Twins = append(first.Twins, s.Path)
				continue
			case holdsFirst && first.Sealed:
				s.Twins = append(first.Twins, first.Path)
				*first = *s
				continue
			}
		}
		byName[s.PlainPath()] = s
		sealed = append(sealed, s)
	}
	return sealed, nil
}

// probe returns s with its file open, while a listing is being taken. The caller calls done.
func (s *Segment) probe() (probe *Segment, done func(), err error) {
	if s.file != nil {
		return s, func() {}, nil
	}
	probe = new(*s)
	probe.file, err = s.openListed()
	return probe, probe.release, err
}

// overlap reports whether all that can be read of s is how other begins, or else the reverse.
func (s *Segment) overlap(other *Segment) (inOther, holdsOther bool, err error) {
	var readers [2]io.Reader
	var mine *segment.File
	for i, each := range []*Segment{other, s} {
		probe, done, err := each.probe()
		if err != nil {
			return false, false, err
		}
		defer done()
		content, err := probe.file.Content(0)
		if mine, readers[1-i] = probe.file, bytes.NewReader(nil); err == nil {
			defer content.Close() //nolint:errcheck // only read
			readers[1-i] = content
		}
	}
	bufs := [2][]byte{make([]byte, 64<<10), make([]byte, 64<<10)}
	for compared := 0; ; {
		var n [2]int
		for i, r := range readers {
			n[i], err = io.ReadFull(r, bufs[i])
			if _, isCut := errors.AsType[*logentry.Damage](err); err != nil && !isCut && !errors.Is(err, io.EOF) && !errors.Is(err, io.ErrUnexpectedEOF) {
				return false, false, err
			}
		}
		shared := min(n[0], n[1])
		switch compared += shared; {
		case !bytes.Equal(bufs[0][:shared], bufs[1][:shared]):
			return false, false, nil
		case n[0] > n[1]:
			return false, true, nil
		case shared < len(bufs[0]):
			// A file of which nothing can be read is damage, unless it has only just been begun.
			return compared > 0 || n[1] == 0 || mine.Size() == 0 || holder.Writing(mine.OS()) != holder.No, false, nil
		}
	}
}
