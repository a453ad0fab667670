package guard

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"path/filepath"

	"jrnl/internal/durable"
	"jrnl/pkg/logentry"
	"jrnl/pkg/segment"
)

// A TailError means that a file's last line is damaged, so that writing another
// after it would stop the application from ever opening the file.
type TailError struct {
	Path   string
	Damage *logentry.Damage
}

func (e *TailError) Error() string { return fmt.Sprintf("%s: in the last line, %v", e.Path, e.Damage) }
func (e *TailError) Unwrap() error { return e.Damage }

// A Mend is one repair to the end of a file.
type Mend struct {
	Offset  int64
	Bytes   int64  // that are cut; 0 if a whole record only needs its newline
	Cut     []byte // nil if they are not worth saving
	SavedAs string
}

// PlanMends returns what would make a plain file end in a whole line: cutting a
// torn tail or an unfinished write, or ending an unterminated record. With badLine, it also cuts a
// damaged last line, if that can hold nothing of value.
func (f *File) PlanMends(badLine bool, maxLine int) (mends []Mend, err error) {
	if end := f.Finished(); end < f.Size() {
		return []Mend{{Offset: end, Bytes: f.Size() - end}}, nil
	}
	for end := f.Size(); ; {
		l, start, err := segment.LastLine(f, end, maxLine)
		switch {
		case l == nil:
			return mends, err
		case l.Damage == nil && !l.Terminated():
			return append(mends, Mend{Offset: end}), nil
		case l.Damage == nil || len(l.Raw) == 0 || f.isForeign():
			return mends, nil
		case l.Damage.Code != segment.TornTail:
			before, _, err := segment.LastLine(f, start, maxLine)
			if !badLine || err != nil || !isDispensable(l, before) {
				return mends, err
			}
		}
		sum := sha256.Sum256(l.Raw)
		savedAs := statePath(f.Path(), fmt.Sprintf(".%d-%x.cut", start, sum[:4]))
		mends = append(mends, Mend{start, int64(len(l.Raw)), l.Raw, savedAs})
		end = start
	}
}

// isDispensable reports whether a damaged last line may be cut off.
func isDispensable(l, before *segment.Line) bool {
	if l.Damage.HidesRecord || l.Damage.Code == logentry.VersionTooNew {
		return false
	}
	if before != nil {
		return before.Damage == nil
	}
	// As a file's only line, it may be all there is of something that is no journal.
	return l.Plausible() && !l.Damage.Foreign && l.Damage.Code != logentry.NotAnEntry
}

// isForeign reports whether a plain file begins as UTF-16, an array or pretty-printed JSON does.
func (f *File) isForeign() bool {
	b := &segment.Block{Data: make([]byte, 512)}
	n, _ := f.ReadAt(b.Data, 0) // a short file is fine, and other reads report the rest
	b.Data = b.Data[:n]
	return b.Next() && b.Line.Damage != nil && b.Line.Damage.Foreign
}

// PlanAppend returns the mends that must come before a line is added to f, and the
// entry that is then the last, or nil. It fails if no line may be added.
func (g Guard) PlanAppend(f *File, maxLine int) (mends []Mend, last *segment.Line, err error) {
	if !f.IsPlain() {
		return nil, nil, fmt.Errorf("%s is not a plain file, so nothing can be appended to it", f.Path())
	}
	if err := g.CheckIdle(f); err != nil {
		return nil, nil, err
	}
	last, _, err = segment.LastLine(f, f.Size(), maxLine)
	if last != nil && !last.Terminated() || f.Finished() < f.Size() {
		mends, err = f.PlanMends(false, maxLine)
	}
	if err == nil && len(mends) > 0 {
		last, _, err = segment.LastLine(f, mends[len(mends)-1].Offset, maxLine)
	}
	if err == nil && last != nil && last.Damage != nil {
		err = &TailError{f.Path(), last.Damage}
	}
	return mends, last, err
}

// Apply makes the mends. It saves bytes before it cuts them, and asks just before
// each change whether a process is writing the file.
func (g Guard) Apply(f *File, mends []Mend) error {
	for _, m := range mends {
		if err := g.saveCut(f, m); err != nil {
			return err
		}
		size := f.Size()
		if err := errors.Join(g.CheckIdle(f), f.Refresh()); err != nil {
			return err
		}
		var err error
		switch {
		case f.Size() != size:
			err = &BusyError{Path: f.Path()}
		case m.Bytes > 0 && m.Cut == nil:
			err = g.cancel(f, m.Offset)
		case m.Bytes > 0:
			err = g.Disk.Truncate(f.Path(), m.Offset)
		default:
			err = g.Disk.Append(f.Path(), []byte("\n"))
		}
		if err := errors.Join(err, f.Refresh()); err != nil {
			return err
		}
	}
	return nil
}

func (g Guard) saveCut(f *File, m Mend) error {
	if m.Cut == nil {
		return nil
	}
	perm, err := durable.PermOf(f.Path())
	if err != nil {
		return err
	}
	if err := g.Disk.Mkdir(filepath.Dir(m.SavedAs), perm); err != nil {
		return err
	}
	return g.Disk.Replace(m.SavedAs, m.Cut, perm) // its name holds its hash
}
