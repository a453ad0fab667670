// Package keep changes a journal's files. Killed at any point, each operation
// leaves every entry readable exactly once, and the next one first finishes the work.
package keep

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"jrnl/internal/durable"
	"jrnl/internal/fault"
	"jrnl/internal/journal"
	"jrnl/pkg/segment"
)

// A Keeper holds what all operations share, and records what they do.
type Keeper struct {
	segment.Guard
	Read   journal.Options
	DryRun bool

	// Outboxes, if set, returns how far each outbox of a journal has delivered, by target.
	Outboxes func(*journal.Journal) (map[string]journal.Cursor, error)

	// Steps are the changes that were made or, in a dry run, would be.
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

// A session is one operation on one journal, under its lock.
type session struct {
	*Keeper
	j      *journal.Journal
	perm   durable.Perm
	unlock func()

	resumed *swapPlan // the install or undo that an earlier run left, and this one finished
}

// with calls operate on a fresh listing, under the lock, once interrupted work is finished.
func (k *Keeper) with(j *journal.Journal, operate func(*session) error) (err error) {
	s := &session{Keeper: k}
	if s.perm, err = PermOf(j); err != nil {
		return err
	}
	s.j, s.unlock = &journal.Journal{Dir: j.Dir, Name: j.Name, Active: j.Active}, func() {}
	defer func() {
		s.j.Close()
		s.unlock()
	}()
	if err := s.lock(); err != nil {
		return err
	}
	return operate(s)
}

func (s *session) lock() error {
	if s.DryRun {
		return s.relist()
	}
	unlock, err := s.Disk.Lock(s.j.StatePath("lock"), s.perm, 2*time.Second)
	if err != nil {
		return err
	}
	s.unlock = unlock
	if err := s.relist(); err != nil || s.j.BadManifest != nil {
		return err
	}
	return s.resume()
}

// unlocked lets other commands at the journal while it calls run.
func (s *session) unlocked(run func() error) error {
	s.unlock()
	s.unlock = func() {}
	if err := run(); err != nil {
		return err
	}
	return s.lock()
}

// PermOf returns the mode and owner of a journal's newest file, if this process
// can give them to others.
func PermOf(j *journal.Journal) (durable.Perm, error) {
	info, _ := os.Stat(j.ManifestPath()) // all that is left of a journal may be its manifest
	for _, s := range j.Segments {
		if s.IsStream() {
			return durable.Perm{}, fault.Usage.New("%s is not a file, so it cannot be changed", s.Path).WithHint("save it to a file first")
		}
		if s.Info() != nil {
			info = s.Info()
		}
	}
	if info == nil {
		return durable.Perm{}, fault.NoJournal.New("no journal at %s", j.Active)
	}
	if !durable.PermOf(info).Grantable() {
		return durable.Perm{}, fmt.Errorf("%s: %w", j.Path(), segment.ErrNotOwner)
	}
	return durable.PermOf(info), nil
}

func (s *session) relist() error {
	j, err := s.j.Relist()
	if err == nil {
		s.j.Close()
		s.j = j
	}
	return err
}

// resume finishes what an earlier run left undone.
func (s *session) resume() error {
	// It may have died before its renames were synced.
	if err := s.Disk.SyncDir(s.j.Dir); err != nil {
		return err
	}
	if err := s.resumeSwap(); err != nil {
		return err
	}
	if err := errors.Join(s.Disk.Remove(s.j.StatePath(draftDir)), s.recordPruned()); err != nil {
		return err
	}
	changed := false
	for _, seg := range s.j.Segments {
		moved, err := s.settle(seg)
		if changed = changed || moved; err != nil {
			return err
		}
	}
	if changed {
		return s.relist()
	}
	return nil
}

// settle gives a segment one file, under the name that it is meant to have.
func (s *session) settle(seg *journal.Segment) (changed bool, err error) {
	for _, twin := range seg.Twins {
		info, _ := os.Stat(twin) // nil is no match
		switch {
		case !seg.Sealed && info != nil && os.SameFile(info, seg.Info()) && twin == s.j.NextSealedPath():
			return true, s.Disk.Remove(twin)
		case seg.Listed != nil && s.holds(twin, seg.Listed) && s.check(seg) == nil:
			return true, s.removeIdle(seg)
		}
	}
	// rotate --to lists the segment under its new name, and then moves it there.
	if r := seg.Listed; r != nil && !seg.Missing && seg.Number() > 0 && seg.Path == seg.PlainPath() && s.j.RecordPath(r) != seg.Path {
		if _, err := os.Stat(s.j.StatePath(movingMark)); err == nil {
			return true, s.move(seg)
		}
	}
	return false, nil
}

func (k *Keeper) step(step Step) { k.Steps = append(k.Steps, step) }

// manifest returns the journal's manifest, which may be a new one, for changing.
func (s *session) manifest() (*journal.Manifest, error) {
	if p := s.j.ManifestProblem(); p != nil {
		return nil, p.Fault()
	}
	if s.j.Manifest == nil {
		return &journal.Manifest{Active: filepath.Base(s.j.Active)}, nil
	}
	return s.j.Manifest, nil
}

func (s *session) save(m *journal.Manifest) error {
	data, err := m.Encode()
	if err != nil || s.DryRun {
		return err
	}
	return s.Disk.Replace(s.j.ManifestPath(), data, s.perm)
}

func (k *Keeper) checkIdle(seg *journal.Segment) error { return seg.With(k.CheckIdle) }

// removeIdle deletes a segment's file, unless someone is writing it or has since it was listed.
func (s *session) removeIdle(seg *journal.Segment) error {
	err := seg.With(func(f *segment.File) error {
		if f.Size() != seg.Size() || f.Path != seg.Path {
			return &segment.BusyError{Path: seg.Path}
		}
		return s.CheckIdle(f)
	})
	if err != nil {
		return err
	}
	return s.Disk.Remove(seg.Path)
}

func now() time.Time { return time.Now().UTC().Truncate(time.Millisecond) }
