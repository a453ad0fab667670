package keep

import (
	"cmp"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"jrnl/internal/fault"
	"jrnl/internal/journal"
	"jrnl/pkg/segment"
)

// A swap replaces several files as one step. The new ones wait in stagedDir. A
// manifest that names that directory commits to them: from then on readers take
// each segment from there until it has been moved into place.
const (
	stagedDir    = "staged"
	planFile     = ".plan"
	nextActive   = ".active"
	formerActive = ".former"
	keptDir      = ".originals"
)

// A swapPlan is what is left to do after the commit.
type swapPlan struct {
	Format      int             `json:"format"`
	Manifest    json.RawMessage `json:"manifest,omitempty"` // to end with; empty for none
	ActiveBytes int64           `json:"activeBytes"`        // of the file that the staged one replaces
	Originals   string          `json:"originals"`          // the state directory to fill, or to remove
	Undo        bool            `json:"undo"`
}

// swap commits to what is staged, and moves it into place. during lists every staged segment.
func (s *session) swap(during, after *journal.Manifest, plan swapPlan) (err error) {
	if plan.Format = 1; after != nil {
		if plan.Manifest, err = after.Encode(); err != nil {
			return err
		}
	}
	data, err := json.Marshal(plan)
	if err != nil {
		return err
	}
	if err := s.Disk.Create(s.j.StatePath(stagedDir, planFile), data, s.perm); err != nil {
		return err
	}
	during.Staged = stagedDir
	if err := s.save(during); err != nil {
		return err
	}
	if err := s.relist(); err != nil {
		return err
	}
	return s.resumeSwap()
}

// resumeSwap completes a swap that was committed, and clears away one that was not.
func (s *session) resumeSwap() error {
	staged := s.j.StatePath(stagedDir)
	if s.j.Manifest == nil || s.j.Manifest.Staged == "" {
		return s.Disk.Remove(staged)
	}
	var plan swapPlan
	data, err := os.ReadFile(filepath.Join(staged, planFile))
	if err := cmp.Or(err, json.Unmarshal(data, &plan)); err != nil {
		return err
	}
	if plan.Format != 1 || !filepath.IsLocal(plan.Originals) {
		return fault.Damage.New("%s is of another version of jrnl, which has to finish that install", staged)
	}
	activeErr := s.swapActive(plan.ActiveBytes)
	if activeErr != nil && !isBusy(activeErr) {
		return activeErr
	}
	for _, seg := range s.j.Sealed() {
		if filepath.Dir(seg.Path) == staged {
			if err := s.place(seg); err != nil {
				return err
			}
		}
	}
	if err := s.endSwap(plan); err != nil {
		return err
	}
	if s.resumed = &plan; activeErr != nil {
		return fault.Busy.New("the sealed segments were replaced, but not the active file: %w", activeErr).
			WithHint("no entry is lost; stop the application, and rewrite the journal again")
	}
	return s.relist()
}

// place moves a staged segment over the one of its name, however that is compressed.
func (s *session) place(seg *journal.Segment) error {
	_, own := segment.SplitExt(seg.Path)
	plain := s.j.RecordPath(seg.Listed)
	for _, c := range segment.Compressions() {
		if c != own {
			if err := s.Disk.Remove(plain + c.Ext()); err != nil {
				return err
			}
		}
	}
	return s.Disk.RenameOver(seg.Path, plain+own.Ext())
}

func (s *session) endSwap(plan swapPlan) (err error) {
	kept, originals := s.j.StatePath(stagedDir, keptDir), s.j.StatePath(plan.Originals)
	if plan.Undo {
		err = s.Disk.Remove(originals)
	} else if err = s.Disk.Rename(kept, originals); errors.Is(err, fs.ErrNotExist) || errors.Is(err, fs.ErrExist) {
		err = nil // an earlier run has moved them
	}
	switch {
	case err != nil:
	case len(plan.Manifest) == 0:
		err = s.Disk.Remove(s.j.ManifestPath())
	default:
		var m journal.Manifest
		if err = json.Unmarshal(plan.Manifest, &m); err == nil {
			err = s.save(&m)
		}
	}
	if err != nil {
		return err
	}
	return s.Disk.Remove(s.j.StatePath(stagedDir))
}

// swapActive replaces the active file, unless the application has opened or added to it.
func (s *session) swapActive(size int64) error {
	next, former := s.j.StatePath(stagedDir, nextActive), s.j.StatePath(stagedDir, formerActive)
	staged, err := os.Stat(next)
	if active, _ := os.Stat(s.j.Active); errors.Is(err, fs.ErrNotExist) || os.SameFile(staged, active) {
		return nil // there is none, or it is in place
	}
	unlock, err := s.LockActive(s.j.Active, s.perm)
	if err != nil {
		return err
	}
	defer unlock()
	f, err := segment.Open(s.j.Active)
	if err != nil {
		return err
	}
	defer f.Close()
	untouched := func() error {
		err := cmp.Or(s.CheckIdle(f), f.Refresh())
		if info, _ := os.Stat(former); err == nil && (f.Size() != size || info == nil || !os.SameFile(info, f.Info())) {
			err = &segment.BusyError{Path: f.Path}
		}
		return err
	}
	if err := untouched(); err != nil {
		return err
	}
	if err := s.Disk.RenameOver(next, s.j.Active); err != nil {
		return err
	}
	if err := untouched(); err != nil { // a producer that was just starting has the old file
		return errors.Join(err, s.Disk.RenameOver(former, s.j.Active))
	}
	return nil
}
