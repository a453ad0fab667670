// Package keep changes a journal's files. Killed at any point, each operation
// leaves every entry readable exactly once, and run again it finishes the work.
package keep

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"time"

	"jrnl/internal/durable"
	"jrnl/internal/exit"
	"jrnl/internal/guard"
	"jrnl/internal/index"
	"jrnl/pkg/journal"
)

// A Keeper holds what all operations share, and records what they do.
type Keeper struct {
	guard.Guard
	Read   journal.ReadOptions
	DryRun bool
	// Archive, if set, is a directory outside the journal's in which segments may be deleted or replaced.
	Archive string
	// Outboxes, if set, returns how far each outbox of a journal has delivered.
	Outboxes func(*journal.View) ([]Outbox, error)
	// Note, if set, hears why something was left as it is.
	Note func(string)

	// Steps are the changes that are done or, in a dry run, would be.
	Steps []Step
	// Heads has the head of each chain that was looked at, by the manifest's path.
	Heads map[string]string
}

// A Step is one change to one file.
type Step struct {
	Action  string `json:"action"`
	Path    string `json:"path"`
	To      string `json:"to,omitempty"`
	Offset  int64  `json:"offset,omitempty"`
	Entries int64  `json:"entries,omitempty"`
	Bytes   int64  `json:"bytes,omitempty"`
}

func (k *Keeper) done(steps ...Step) { k.Steps = append(k.Steps, steps...) }

func (k *Keeper) notef(format string, args ...any) {
	if k.Note != nil {
		k.Note(fmt.Sprintf(format, args...))
	}
}

// OpenWriter returns a Writer that works as k does.
func (k *Keeper) OpenWriter(ctx context.Context, path string, isSink bool, mended func(Step)) (*journal.Writer, error) {
	return journal.OpenWriter(k.Disk.Into(ctx), path, journal.WriterOptions{
		AssumeIdle: k.AssumeIdle, MaxLine: k.Read.MaxLine, IsSink: isSink,
		Mended: func(m journal.Mend) { mended(mendStep(m)) },
	})
}

// A session is one operation on one journal, under its lock.
type session struct {
	*Keeper
	ctx    context.Context
	v      *journal.View
	perm   durable.Perm
	unlock func() // nil while there is no lock

	saved         *journal.Manifest // the last that was stored, if v may not have it yet
	indexer       index.Writer
	formerIndexes string

	freesSpace bool         // so it must go on where a full disk stops all else
	finished   *installPlan // the last change that was finished, which an earlier run may have left
}

// with calls operate on a fresh listing, under the lock, once interrupted work is finished.
func (k *Keeper) with(ctx context.Context, v *journal.View, operate func(*session) error) error {
	return (&session{Keeper: k, v: v}).run(ctx, operate)
}

func (s *session) run(ctx context.Context, operate func(*session) error) (err error) {
	s.ctx = s.Disk.Into(ctx)
	if s.perm, err = PermOf(s.v); err != nil {
		return err
	}
	defer s.release()
	if err := s.lock(); err != nil {
		return err
	}
	err = operate(s)
	if err != nil && s.unlock != nil {
		s.abandon()
	}
	return cmp.Or(err, s.sweepIndexes())
}

func (s *session) lock() error {
	if s.DryRun {
		return s.refresh()
	}
	unlock, err := s.Disk.Lock(s.v.StatePath("lock"), s.perm, 2*time.Second)
	if s.freesSpace && isFull(err) { // then there is no lock's file, so nobody else is at work
		return s.refresh()
	} else if err != nil {
		return err
	}
	s.unlock = unlock
	if err := s.refresh(); err != nil {
		return err
	}
	return s.resume()
}

func (s *session) release() {
	if s.unlock != nil {
		s.unlock()
	}
	s.unlock = nil
}

// unlocked lets other commands at the journal while it calls run.
func (s *session) unlocked(run func() error) error {
	s.release()
	if err := run(); err != nil {
		return err
	}
	return s.lock()
}

func (s *session) refresh() error {
	v, err := s.v.Refresh(s.ctx)
	if err == nil {
		s.v, s.saved, s.formerIndexes = v, nil, cmp.Or(v.FormerIndexes, s.formerIndexes)
	}
	return err
}

// PermOf returns the mode and owner of a journal's newest file, if this process can give them to others.
func PermOf(v *journal.View) (durable.Perm, error) {
	if v.IsStream() {
		err := exit.Usage.New("%s is not a file, so it cannot be changed", v.Name)
		return durable.Perm{}, err.WithHint("save it to a file first")
	}
	perm, err := durable.PermOf(v.NewestPath())
	if errors.Is(err, fs.ErrNotExist) {
		return perm, exit.NoJournal.New("no journal at %s", v.Active)
	}
	if err == nil {
		err = perm.CheckOwner()
	}
	if err != nil {
		return perm, fmt.Errorf("%s: %w", v.Path(), err)
	}
	return perm, nil
}

// PermLike returns what a file that is made from a segment gets: the segment's own
// mode and owner, or the journal's if it is missing.
func PermLike(seg *journal.Segment) (durable.Perm, error) {
	perm, err := durable.PermOf(seg.Path)
	if errors.Is(err, fs.ErrNotExist) {
		return PermOf(seg.View)
	}
	return perm, err
}

// resume finishes what an earlier run left undone.
func (s *session) resume() error {
	if s.v.BadManifest() != nil {
		return nil //nolint:nilerr // what needs the manifest reports it
	}
	// It may have died before its renames were synced.
	if err := s.Disk.SyncDir(s.v.Dir); err != nil {
		return err
	}
	if err := s.finish(); err != nil {
		return err
	}
	if err := s.Disk.Remove(s.v.StatePath(draftDir), s.v.StatePath("moving")); err != nil {
		return err
	}
	if err := cmp.Or(s.keyFiles().Expire(s.Disk), s.recordTombstones()); err != nil {
		return err
	}
	return s.resumeRename()
}

// manifest returns the journal's manifest, which may be a new one, for changing.
func (s *session) manifest() (*journal.Manifest, error) {
	if err := s.v.BadManifest(); err != nil {
		return nil, err
	}
	if s.v.Manifest != nil {
		return s.v.Manifest, nil
	}
	return &journal.Manifest{Active: filepath.Base(s.v.Active), WithoutActive: s.v.ActiveSegment() == nil}, nil
}

// upgrade brings a manifest up to date with the newest format, the outboxes and the files'
// names, and reports whether that changed it.
func (s *session) upgrade(m *journal.Manifest) (changed bool) {
	wasCopy := m.Format == 1 && len(m.Rewrites) > 0
	withoutActive := (m.WithoutActive || wasCopy) && s.v.ActiveSegment() == nil
	changed = m.Upgrade() || withoutActive != m.WithoutActive
	m.WithoutActive = withoutActive
	changed = s.noteOtherKeys(m) || changed
	for _, seg := range s.v.Segments {
		isRenamed := seg.Row != nil && seg.Staged == nil && s.v.RowPath(seg.Row) != seg.PlainPath()
		isInOrder := !slices.ContainsFunc(seg.Findings, func(f *journal.Finding) bool { return f.Path == seg.Path })
		if isRenamed && isInOrder {
			seg.Row.File, changed = seg.FileName(), true
		}
	}
	return changed
}

// rows returns the rows of the pruned and the listed segments, in order.
func (s *session) rows(m *journal.Manifest) []*journal.Row {
	rows := slices.DeleteFunc(slices.Clone(m.Segments), func(r *journal.Row) bool { return !r.Pruned() })
	for _, seg := range s.v.Segments {
		if seg.Row != nil && !seg.Row.Pruned() {
			rows = append(rows, seg.Row)
		}
	}
	return rows
}

// withFile calls use with a segment's open file.
func withFile(ctx context.Context, seg *journal.Segment, use func(*guard.File) error) error {
	blob, err := seg.Open(ctx)
	if err != nil {
		return err
	}
	defer blob.Close() //nolint:errcheck // only read
	return use(blob.(*guard.File))
}

// CheckIdleSegment returns a *guard.BusyError unless nobody is writing a segment.
func (k *Keeper) CheckIdleSegment(ctx context.Context, seg *journal.Segment) error {
	return withFile(ctx, seg, k.CheckIdle)
}

// filesOf returns the paths that deleting a segment takes: its own and, for a link,
// the target's. It fails if someone is writing the file, or has since it was listed.
func (s *session) filesOf(seg *journal.Segment) ([]string, error) {
	err := withFile(s.ctx, seg, func(f *guard.File) error {
		if f.Size() != seg.Size() || !os.SameFile(f.Info, seg.Info()) || f.Path() != filepath.Clean(seg.Path) {
			return &guard.BusyError{Path: seg.Path}
		}
		return s.CheckIdle(f)
	})
	if err != nil || !isLink(seg.Path) {
		return []string{seg.Path}, err
	}
	target, err := filepath.EvalSymlinks(seg.Path)
	return []string{seg.Path, target}, err
}

func isLink(path string) bool {
	info, _ := os.Lstat(path)
	return info != nil && info.Mode()&fs.ModeSymlink != 0
}

func isFull(err error) bool { return errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT) }

// Now returns the time as a manifest records it.
func Now() time.Time { return time.Now().UTC().Truncate(time.Millisecond) }
