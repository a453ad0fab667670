package segment

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path/filepath"

	"jrnl/internal/durable"
	"jrnl/pkg/logentry"
)

// LastLine returns the last line of a plain file that is not empty and starts
// before end, and its offset. It returns nil if there is none.
func (f *File) LastLine(end int64, maxLine int) (*Line, int64, error) {
	for end > 0 {
		start, err := f.LineStart(end - 1)
		if err != nil {
			return nil, 0, err
		}
		if end-start-1 > int64(maxLine) {
			return nil, 0, &TailError{f.Path, tooLong(maxLine)}
		}
		b := &Block{Data: make([]byte, end-start), Offset: start}
		if _, err := f.file.ReadAt(b.Data, start); errors.Is(err, io.EOF) {
			return nil, 0, &fs.PathError{Op: "read", Path: f.Path, Err: ErrShrank}
		} else if err != nil {
			return nil, 0, err
		}
		if b.Next() && len(b.Line.Text) > 0 {
			return &b.Line, start, nil
		}
		end = start
	}
	return nil, 0, nil
}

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
	Cut     []byte // nil if a whole record only needs its newline
	SavedAs string // where the cut bytes are kept
}

// PlanMends returns what would make a plain file end in a whole line: cutting a
// torn tail, or ending an unterminated record. With badLine, it also cuts a
// damaged last line, but never one that hides a record, is of a newer version, or
// follows more damage.
func (f *File) PlanMends(badLine bool, maxLine int) (mends []Mend, err error) {
	for end := f.Size(); ; {
		l, start, err := f.LastLine(end, maxLine)
		switch {
		case l == nil:
			return mends, err
		case l.Damage == nil && !l.Terminated():
			return append(mends, Mend{Offset: end}), nil
		case l.Damage == nil:
			return mends, nil
		case f.isForeign():
			return mends, nil
		case l.Damage.Code != TornTail:
			before, _, err := f.LastLine(start, maxLine)
			if !badLine || err != nil || l.Damage.HidesRecord || l.Damage.Code == logentry.VersionTooNew ||
				before == nil && (!l.Plausible() || l.Damage.Foreign || l.Damage.Code == logentry.NotAnEntry) || before != nil && before.Damage != nil {
				return mends, err
			}
		}
		sum := sha256.Sum256(l.Raw)
		mends, end = append(mends, Mend{start, l.Raw, statePath(f.Path, fmt.Sprintf(".%d-%x.cut", start, sum[:4]))}), start
	}
}

// PlanAppend returns the mends that must come before a line is added to f, and the
// entry that is then the last, or nil. It fails if no line may be added.
func (g Guard) PlanAppend(f *File, maxLine int) (mends []Mend, last *Line, err error) {
	if !f.IsPlain() {
		return nil, nil, fmt.Errorf("%s is not a plain file, so nothing can be appended to it", f.Path)
	}
	if err := g.CheckIdle(f); err != nil {
		return nil, nil, err
	}
	if last, _, err = f.LastLine(f.Size(), maxLine); last != nil && !last.Terminated() {
		if mends, err = f.PlanMends(false, maxLine); err == nil && len(mends) > 0 {
			last, _, err = f.LastLine(mends[len(mends)-1].Offset, maxLine)
		}
	}
	if err == nil && last != nil && last.Damage != nil {
		err = &TailError{f.Path, last.Damage}
	}
	return mends, last, err
}

// isForeign reports whether a plain file begins as UTF-16, an array or pretty-printed JSON does.
func (f *File) isForeign() bool {
	b := &Block{Data: make([]byte, 512)}
	n, _ := f.file.ReadAt(b.Data, 0) // a short file is fine, and other reads report the rest
	b.Data = b.Data[:n]
	return b.Next() && b.Line.Damage != nil && b.Line.Damage.Foreign
}

// Apply makes the mends. It saves bytes before it cuts them, and asks just before
// each change whether a process is writing the file.
func (g Guard) Apply(f *File, mends []Mend) error {
	perm := durable.PermOf(f.info)
	for _, m := range mends {
		if m.Cut != nil {
			if err := g.Disk.Mkdir(filepath.Dir(m.SavedAs), perm); err != nil {
				return err
			}
			if err := g.Disk.Replace(m.SavedAs, m.Cut, perm); err != nil { // its name holds its hash
				return err
			}
		}
		size := f.Size()
		if err := errors.Join(g.CheckIdle(f), f.Refresh()); err != nil {
			return err
		}
		var err error
		switch {
		case f.Size() != size:
			err = &BusyError{Path: f.Path}
		case m.Cut != nil:
			err = g.Disk.Truncate(f.Path, m.Offset)
		default:
			err = g.Disk.Append(f.Path, []byte("\n"))
		}
		if err = errors.Join(err, f.Refresh()); err != nil {
			return err
		}
	}
	return nil
}
