package keep

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"jrnl/internal/discover"
	"jrnl/internal/durable"
	"jrnl/internal/exit"
	"jrnl/internal/guard"
	"jrnl/internal/shell"
	"jrnl/pkg/journal"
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
func (k *Keeper) Rotate(ctx context.Context, v *journal.View, r Rotation) error {
	return k.with(ctx, v, func(s *session) error {
		if err := s.v.BadManifest(); err != nil {
			return err
		}
		if err := s.v.CheckStrays(); err != nil {
			return err
		}
		if sameName(r.To, s.v.NextSealedPath()) {
			r.To = ""
		}
		renamed, err := s.rename(r)
		if err != nil || renamed && s.DryRun {
			return err
		}
		if len(s.renamed()) > 0 && !s.DryRun {
			if err := s.awaitRelease(renamed, r); err != nil {
				return err
			}
		}
		if fresh := s.renamed(); r.To != "" && len(fresh) > 0 {
			if err := s.sealAs(fresh[len(fresh)-1], r); err != nil {
				return err
			}
		}
		return s.seal(func(seg *journal.Segment) bool {
			if seg.Row == nil {
				return seg.Number() > 0
			}
			return r.Compress != segment.None && !seg.Missing && seg.Path == seg.PlainPath()
		}, r.Compress, "")
	})
}

func sameName(a, b string) bool {
	dirA, _ := os.Stat(filepath.Dir(a)) // nil is no match
	dirB, _ := os.Stat(filepath.Dir(b))
	return filepath.Base(a) == filepath.Base(b) && os.SameFile(dirA, dirB)
}

// renamed returns the segments that a rotation has renamed and not yet sealed.
func (s *session) renamed() []*journal.Segment {
	return slices.DeleteFunc(slices.Clone(s.v.Sealed()), func(seg *journal.Segment) bool {
		return seg.Row != nil || seg.Number() == 0
	})
}

// resumeRename mends a rotation that died in the middle of its rename.
func (s *session) resumeRename() (err error) {
	active := s.v.ActiveSegment()
	switch m := s.v.Manifest; {
	case s.v.IsRotating() && m != nil && !m.WithoutActive:
		err = s.Disk.Touch(s.v.Active, s.perm)
	case active != nil:
		// Where a rename takes a link and an unlink, the file may have both names.
		i := slices.IndexFunc(active.Copies, func(path string) bool {
			info, _ := os.Stat(path)
			return os.SameFile(info, active.Info()) && discover.OwnNumber(s.v.Name, filepath.Base(path)) > 0
		})
		if i < 0 {
			return nil
		}
		err = s.Disk.Remove(active.Copies[i])
	default:
		return nil
	}
	if err != nil {
		return err
	}
	return s.refresh()
}

func (s *session) isDue(r Rotation, active *journal.Segment) bool {
	if active == nil || active.Size() == 0 {
		return false
	}
	if r.MaxSize == 0 && r.MaxAge == 0 || r.MaxSize > 0 && active.Size() >= r.MaxSize {
		return true
	}
	first, hasEntry := active.FirstTimestamp(s.ctx)
	begun := time.UnixMilli(cmp.Or(first, active.Info().ModTime().UnixMilli()))
	return r.MaxAge > 0 && hasEntry && time.Since(begun) >= r.MaxAge
}

func (s *session) rename(r Rotation) (renamed bool, err error) {
	active, sealed := s.v.ActiveSegment(), s.v.NextSealedPath()
	if !s.isDue(r, active) {
		return false, nil
	}
	if err := s.checkTarget(sealed, r.To); err != nil {
		return false, err
	}
	if target, err := filepath.EvalSymlinks(active.Path); err == nil && isLink(active.Path) {
		return false, exit.Usage.New("%s is a link, and renaming it would leave the file as it is", active.Path).
			WithHint("rotate %s", shell.Path(target))
	}
	err = withFile(s.ctx, active, func(f *guard.File) error {
		if err := s.checkSealable(active, f); err != nil {
			return err
		}
		if s.DryRun {
			return s.mayRename(f, r)
		}
		unlock, err := s.LockActive(active.Path, s.perm)
		if err != nil {
			return err
		}
		defer unlock()
		if err := cmp.Or(s.mayRename(f, r), f.Refresh()); err != nil {
			return err
		}
		if f.Finished() < f.Size() { // which would count as finished under another name
			if err := s.mend(active, false); err != nil {
				return err
			}
		}
		return s.Swap(f, sealed, func() error { return s.mayRename(f, r) })
	})
	if err != nil {
		return false, err
	}
	s.done(Step{Action: "rotate", Path: active.Path, To: sealed, Bytes: active.Size()})
	return true, s.refresh()
}

// mayRename refuses a file that is being written, unless the application can be made to let go.
func (s *session) mayRename(f *guard.File, r Rotation) error {
	if f.Path() != s.v.Active {
		return journal.ErrMoved
	}
	switch err := s.CheckIdle(f); {
	case !errors.Is(err, guard.ErrWriting):
		return err
	case r.Reopen == nil:
		return exit.Busy.New("%w, which would go on writing it under its new name", err).
			WithHint("stop the application, or let jrnl do it: --reopen 'systemctl restart app'")
	}
	return nil
}

// checkSealable reads the active file as sealing will, less a torn tail. A file that
// is renamed and then cannot be sealed would be left unlisted, and block pruning.
func (s *session) checkSealable(active *journal.Segment, f *guard.File) error {
	if err := s.v.CheckActive(); err != nil {
		return err
	}
	read := s.Read
	read.OnDamage = journal.StopAtBlemish
	plan := active.Plan(read)
	if f.IsPlain() {
		mends, err := f.PlanMends(false, cmp.Or(read.MaxLine, segment.DefaultMaxLine))
		if err != nil {
			return err
		}
		plan.Ranges[0].To = f.Size()
		if len(mends) > 0 {
			plan.Ranges[0].To = mends[len(mends)-1].Offset
		}
		if plan.Ranges[0].To == 0 {
			return nil
		}
	}
	newWorker := func() func(*journal.Block) bool { return func(*journal.Block) bool { return true } }
	for _, err := range journal.Scan(s.ctx, plan, newWorker) {
		if err != nil {
			return fmt.Errorf("%w; it could not be sealed, so it is not rotated", err)
		}
	}
	return nil
}

// checkTarget finds out, before anything is changed, whether a numbered segment could be moved there.
func (s *session) checkTarget(from, to string) error {
	if to == "" {
		return nil
	}
	for _, c := range segment.Compressions() {
		if _, err := os.Lstat(to + c.Ext()); err == nil {
			return exit.Exists.New("%s already exists", to+c.Ext()).WithHint("jrnl never replaces a file; choose another name")
		}
	}
	number := discover.OwnNumber(s.v.Name, filepath.Base(to))
	if number > 0 && number != discover.OwnNumber(s.v.Name, filepath.Base(from)) {
		return exit.Usage.New("%s would break the numbering, in which this segment is %s", to, filepath.Base(from)).
			WithHint("leave out --to, or choose a name without such a number")
	}
	here, err1 := os.Stat(s.v.Dir)
	there, err2 := os.Stat(realDir(to))
	if err := cmp.Or(err1, err2); err != nil {
		return err
	}
	if !there.IsDir() || !durable.SameDevice(here, there) {
		return exit.IO.New("%s is not a directory on the journal's file system", filepath.Dir(to))
	}
	return nil
}

// awaitRelease waits until nobody writes the renamed files, and repairs their tails.
func (s *session) awaitRelease(justRenamed bool, r Rotation) error {
	if err := s.Disk.Touch(s.v.Active, s.perm); err != nil { // absent if an earlier run died after its rename
		return err
	}
	if r.Reopen != nil && (justRenamed || s.checkReleased() != nil) {
		newest := s.renamed()[len(s.renamed())-1].Path
		if err := s.unlocked(r.Reopen); err != nil { // a restart may run jrnl repair
			return exit.IO.New("--reopen failed: %w", err).
				WithHint("nothing is lost: the application may go on writing %s; run jrnl rotate again to finish", newest)
		}
		for start := time.Now(); s.checkReleased() != nil && time.Since(start) < r.Wait; {
			if r.Waiting != nil && time.Since(start) > time.Second {
				r.Waiting(s.checkReleased())
				r.Waiting = nil
			}
			time.Sleep(50 * time.Millisecond)
		}
	}
	if err := s.checkReleased(); err != nil {
		return exit.Busy.New("%w, so it is renamed but not yet sealed", err).
			WithHint("nothing is lost; once the application has restarted, run jrnl rotate again to finish")
	}
	for _, seg := range s.renamed() {
		if err := s.mend(seg, false); err != nil {
			return err
		}
	}
	return s.refresh()
}

func (s *session) checkReleased() error {
	for _, seg := range s.renamed() {
		if err := s.CheckIdleSegment(s.ctx, seg); err != nil {
			return err
		}
	}
	return nil
}

// sealAs lists a segment under another name, and moves it there.
func (s *session) sealAs(seg *journal.Segment, r Rotation) error {
	if err := s.checkTarget(seg.Path, r.To); err != nil {
		return err
	}
	return s.seal(func(other *journal.Segment) bool { return other == seg }, r.Compress, r.To)
}
