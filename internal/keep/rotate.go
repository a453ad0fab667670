package keep

import (
	"cmp"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"time"

	"jrnl/internal/durable"
	"jrnl/internal/fault"
	"jrnl/internal/journal"
	"jrnl/pkg/segment"
)

// A Rotation says when and how to rotate.
type Rotation struct {
	To       string // in place of the next number
	Compress segment.Compression

	// With either of these set, a file that has reached neither is left alone.
	MaxSize int64
	MaxAge  time.Duration

	// Reopen, if set, makes the application let go of its file, within Wait.
	Reopen  func() error
	Wait    time.Duration
	Waiting func(error) // if set, hears why, once the wait has lasted a second
}

// Rotate renames the active file and puts an empty one in its place. Once nobody
// writes the renamed file, it is repaired, sealed and compressed.
func (k *Keeper) Rotate(j *journal.Journal, r Rotation) error {
	return k.with(j, func(s *session) error {
		if _, err := s.manifest(); err != nil {
			return err
		}
		if sameName(r.To, s.j.NextSealedPath()) {
			r.To = ""
		}
		renamed, err := s.rename(r)
		if err != nil || renamed && s.DryRun {
			return err
		}
		fresh := s.unlistedOwn()
		if len(fresh) > 0 && !s.DryRun {
			if err := s.release(fresh, renamed, r); err != nil {
				return err
			}
		}
		if fresh = s.unlistedOwn(); r.To != "" && len(fresh) > 0 && !s.DryRun {
			if err := s.sealAs(fresh[len(fresh)-1], r.To); err != nil {
				return err
			}
		}
		due := slices.DeleteFunc(slices.Clone(s.j.Sealed()), func(seg *journal.Segment) bool {
			if seg.Listed == nil {
				return seg.Number() == 0
			}
			return r.Compress == segment.None || seg.Missing || seg.Path != seg.PlainPath()
		})
		return s.seal(due, r.Compress)
	})
}

func sameName(a, b string) bool {
	dirA, _ := os.Stat(filepath.Dir(a)) // nil is no match
	dirB, _ := os.Stat(filepath.Dir(b))
	return filepath.Base(a) == filepath.Base(b) && os.SameFile(dirA, dirB)
}

// unlistedOwn returns the segments that a rotation has renamed and not yet sealed.
func (s *session) unlistedOwn() []*journal.Segment {
	return slices.DeleteFunc(slices.Clone(s.j.Sealed()), func(seg *journal.Segment) bool { return seg.Listed != nil || seg.Number() == 0 })
}

func (r Rotation) isDue(active *journal.Segment) bool {
	return active != nil && active.Size() > 0 && (r.MaxSize == 0 && r.MaxAge == 0 ||
		r.MaxSize > 0 && active.Size() >= r.MaxSize ||
		r.MaxAge > 0 && cmp.Or(active.FirstTimestamp(), active.Info().ModTime().UnixMilli()) <= time.Now().Add(-r.MaxAge).UnixMilli())
}

func (s *session) rename(r Rotation) (renamed bool, err error) {
	active, sealed := s.j.ActiveSegment(), s.j.NextSealedPath()
	if !r.isDue(active) {
		return false, nil
	}
	if err := s.checkTarget(r.To); err != nil {
		return false, err
	}
	if target, err := os.Readlink(active.Path); err == nil {
		return false, fault.Usage.New("%s is a link, and renaming it would leave the file as it is", active.Path).WithHint("rotate %s", fault.Word(target))
	}
	if !s.DryRun {
		unlock, err := s.LockActive(active.Path, s.perm)
		if err != nil {
			return false, err
		}
		defer unlock()
	}
	err = active.With(func(f *segment.File) error {
		allowed := func() error {
			err := s.CheckIdle(f)
			if busy, ok := errors.AsType[*segment.BusyError](err); ok && !busy.Unsure {
				if r.Reopen != nil {
					return nil
				}
				return fault.Busy.New("%w, which would go on writing it under its new name", err).
					WithHint("stop the application, or let jrnl do it: --reopen 'systemctl restart app'")
			}
			return err
		}
		if err := allowed(); err != nil || s.DryRun {
			return err
		}
		return s.Swap(f, sealed, allowed)
	})
	if err != nil {
		return false, err
	}
	s.step(Step{Action: "rotate", Path: active.Path, To: sealed, Bytes: active.Size()})
	return true, s.relist()
}

// checkTarget finds out, before anything is changed, whether a segment could be moved there.
func (s *session) checkTarget(to string) error {
	if to == "" {
		return nil
	}
	for _, c := range segment.Compressions() {
		if _, err := os.Lstat(to + c.Ext()); err == nil {
			return fault.Exists.New("%s already exists", to+c.Ext()).WithHint("jrnl never replaces a file; choose another name")
		}
	}
	here, err1 := os.Stat(s.j.Dir)
	there, err2 := os.Stat(filepath.Dir(to))
	if err := cmp.Or(err1, err2); err != nil {
		return err
	}
	if !there.IsDir() || !durable.SameDevice(here, there) {
		return fault.IO.New("%s is not a directory on the journal's file system", filepath.Dir(to))
	}
	return nil
}

// release waits until nobody writes the renamed files, and repairs their tails.
func (s *session) release(renamed []*journal.Segment, justNow bool, r Rotation) error {
	if err := s.Disk.Touch(s.j.Active, s.perm); err != nil { // absent if an earlier run died after its rename
		return err
	}
	idle := func() (err error) {
		for _, seg := range s.unlistedOwn() {
			err = cmp.Or(err, s.checkIdle(seg))
		}
		return err
	}
	if r.Reopen != nil && (justNow || idle() != nil) {
		if err := s.unlocked(r.Reopen); err != nil { // a restart may run jrnl repair
			return fault.IO.New("--reopen failed: %w", err).
				WithHint("nothing is lost: the application may go on writing %s; run jrnl rotate again to finish", renamed[len(renamed)-1].Path)
		}
		for start := time.Now(); idle() != nil && time.Since(start) < r.Wait; time.Sleep(50 * time.Millisecond) {
			if r.Waiting != nil && time.Since(start) > time.Second {
				r.Waiting(idle())
				r.Waiting = nil
			}
		}
	}
	if err := idle(); err != nil {
		return fault.Busy.New("%w, so it is renamed but not yet sealed", err).
			WithHint("nothing is lost; once the application has restarted, run jrnl rotate again to finish")
	}
	if err := s.relist(); err != nil {
		return err
	}
	for _, seg := range s.unlistedOwn() {
		if err := s.mend(seg, false); err != nil {
			return err
		}
	}
	return s.relist()
}

// sealAs lists a segment under another name, and then moves it there. In between,
// readers find it by its first line.
func (s *session) sealAs(seg *journal.Segment, to string) error {
	dir, err1 := filepath.Abs(s.j.Dir)
	abs, err2 := filepath.Abs(to)
	file, err3 := filepath.Rel(dir, abs)
	m, err4 := s.manifest()
	if err := cmp.Or(err1, err2, err3, err4, s.checkTarget(to)); err != nil {
		return err
	}
	if _, err := s.examine(seg, segment.None); err != nil {
		return err
	}
	seg.Listed.File = filepath.ToSlash(file)
	if err := s.Disk.Touch(s.j.StatePath(movingMark), s.perm); err != nil {
		return err
	}
	if err := s.publish(m, true, nil, segment.None); err != nil {
		return err
	}
	if err := s.move(seg); err != nil {
		return err
	}
	return s.relist()
}

func (s *session) move(seg *journal.Segment) error {
	to := s.j.RecordPath(seg.Listed)
	if err := s.Disk.Rename(seg.Path, to); err != nil {
		return err
	}
	s.step(Step{Action: "move", Path: seg.Path, To: to})
	return s.Disk.Remove(s.j.StatePath(movingMark))
}
