package keep

import (
	"cmp"
	"encoding/json"
	"errors"
	"io/fs"
	"os"

	"jrnl/internal/guard"
)

// The files that an install or an undo has in the stage, besides segments.
const (
	nextActive   = ".active"
	formerActive = ".former"
	keptDir      = ".originals"
)

const planFormat = 2

// An installPlan is what an install or an undo has left to do after its commit,
// besides moving segments into place.
type installPlan struct {
	Format int `json:"format"`
	// Manifest is the one to end with, or empty for none, if the plan hasManifest.
	Manifest    json.RawMessage `json:"manifest,omitempty"`
	ActiveBytes int64           `json:"activeBytes"` // of the file that the staged one replaces
	Originals   string          `json:"originals"`   // the state directory to fill, or to remove
	Undo        bool            `json:"undo"`
}

func (p *installPlan) hasManifest() bool { return p.Undo || p.Format == 1 }

func (s *session) settleOriginals(plan *installPlan) error {
	switch {
	case plan.Originals == "":
		return nil
	case plan.Undo:
		return s.Disk.Remove(s.v.StatePath(plan.Originals))
	}
	err := s.Disk.Rename(s.v.StatePath(stagedDir, keptDir), s.v.StatePath(plan.Originals))
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, fs.ErrExist) {
		return nil // an earlier run has moved them
	}
	return err
}

// swapActive replaces the active file, unless the application has opened or added to it.
func (s *session) swapActive(size int64) error {
	next, former := s.v.StatePath(stagedDir, nextActive), s.v.StatePath(stagedDir, formerActive)
	staged, err := os.Stat(next)
	active, _ := os.Stat(s.v.Active)
	if errors.Is(err, fs.ErrNotExist) || os.SameFile(staged, active) {
		return nil // there is none, or it is in place
	}
	unlock, err := s.LockActive(s.v.Active, s.perm)
	if err != nil {
		return err
	}
	defer unlock()
	f, err := guard.Open(s.v.Active)
	if err != nil {
		return err
	}
	defer f.Close() //nolint:errcheck // only read
	checkUntouched := func() error {
		err := cmp.Or(s.CheckIdle(f), f.Refresh())
		info, _ := os.Stat(former)
		if err == nil && (f.Size() != size || !os.SameFile(info, f.Info)) {
			err = &guard.BusyError{Path: f.Path()}
		}
		return err
	}
	if err := checkUntouched(); err != nil {
		return err
	}
	if err := s.Disk.RenameOver(next, s.v.Active); err != nil {
		return err
	}
	if err := checkUntouched(); err != nil { // a producer that was just starting has the old file
		return errors.Join(err, s.Disk.RenameOver(former, s.v.Active))
	}
	return nil
}
