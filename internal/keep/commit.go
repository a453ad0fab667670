package keep

import (
	"bytes"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"jrnl/internal/durable"
	"jrnl/internal/exit"
	"jrnl/internal/guard"
	"jrnl/pkg/journal"
	"jrnl/pkg/segment"
)

// Every change to sealed data takes three steps.
//
//  1. The new files are written to stagedDir. Nothing reads them yet.
//  2. The manifest is replaced by one that names that directory, and says which file
//     each new one supersedes. That commits the change: from now on readers take each
//     segment from the stage for as long as it waits there.
//  3. finish deletes what is superseded, and moves the new files into place.
//
// After a crash the next session calls finish, which clears away a stage that was not
// committed, and completes one that was.
const (
	stagedDir = "staged"
	draftDir  = "drafts" // for other files that are not yet whole
	planFile  = ".plan"
)

// stagedPath makes the stage, and returns where the new file of a row waits in it.
func (s *session) stagedPath(m *journal.Manifest, r *journal.Row, c segment.Compression) (string, error) {
	return s.v.StatePath(stagedDir, m.StagedName(r)+c.Ext()), s.Disk.Mkdir(s.v.StatePath(stagedDir), s.perm)
}

func (s *session) save(m *journal.Manifest) error {
	data, err := m.Encode()
	if err != nil || s.DryRun {
		return err
	}
	s.saved = m
	return s.Disk.Replace(s.v.ManifestPath(), data, s.perm)
}

// commit puts what is staged live. m lists every staged segment. plan may be nil.
func (s *session) commit(m *journal.Manifest, plan *installPlan) error {
	if plan != nil {
		plan.Format = planFormat
		data, err := json.Marshal(plan)
		if err == nil {
			err = s.Disk.Create(s.v.StatePath(stagedDir, planFile), bytes.NewReader(data), s.perm)
		}
		if err != nil {
			return err
		}
	}
	if err := s.Disk.SyncDir(s.v.StatePath(stagedDir)); err != nil {
		return err
	}
	m.Staged = stagedDir
	if err := s.save(m); err != nil {
		return err
	}
	if err := s.refresh(); err != nil {
		return err
	}
	return s.finish()
}

// abandon gives back the space of a stage that a failed operation has not committed.
// If it fails, the next session does that.
func (s *session) abandon() {
	m, err := journal.ReadManifest(s.v.ManifestPath())
	isUncommitted := errors.Is(err, fs.ErrNotExist) || err == nil && m.Staged == ""
	if _, err := os.Stat(s.v.StatePath(stagedDir)); err == nil && isUncommitted && s.Disk.SyncDir(s.v.Dir) == nil {
		_ = s.Disk.Remove(s.v.StatePath(stagedDir))
	}
}

func (s *session) finish() error {
	m := s.v.Manifest
	if m == nil || m.Staged == "" {
		return s.Disk.Remove(s.v.StatePath(stagedDir))
	}
	plan, err := s.readPlan()
	if err != nil {
		return err
	}
	activeErr := s.swapActive(plan.ActiveBytes)
	if activeErr != nil && !guard.IsBusy(activeErr) {
		return activeErr
	}
	if err := s.moveIntoPlace(); err != nil {
		return err
	}
	if err := s.settleOriginals(plan); err != nil {
		return err
	}
	err = s.saveFinal(m, plan)
	if s.freesSpace && isFull(err) && !plan.hasManifest() {
		return s.refresh() // the manifest is true as it is
	}
	if err == nil {
		err = s.Disk.Remove(s.v.StatePath(stagedDir))
	}
	if err != nil {
		return err
	}
	s.finished = plan
	if activeErr != nil {
		return exit.Busy.New("the sealed segments were replaced, but not the active file: %w", activeErr).
			WithHint("no entry is lost; stop the application, and rewrite the journal again")
	}
	return s.refresh()
}

func (s *session) moveIntoPlace() error {
	var superseded []string
	var moves []durable.Move
	for _, seg := range s.v.Segments {
		if seg.Staged == nil {
			continue
		}
		for _, former := range seg.Staged.Supersedes {
			files, err := s.filesOf(former)
			if err != nil {
				return err
			}
			superseded = append(superseded, files...)
		}
		moves = append(moves, durable.Move{From: seg.Path, To: seg.Staged.To})
	}
	if err := s.Disk.Remove(superseded...); err != nil {
		return err
	}
	return s.Disk.RenameAll(moves)
}

// saveFinal replaces the manifest that names the stage.
func (s *session) saveFinal(m *journal.Manifest, plan *installPlan) error {
	switch {
	case !plan.hasManifest():
		m.Staged = ""
		for _, r := range m.Segments {
			r.Supersedes = nil
		}
		return s.save(m)
	case len(plan.Manifest) == 0:
		return s.Disk.Remove(s.v.ManifestPath())
	}
	var final journal.Manifest
	if err := json.Unmarshal(plan.Manifest, &final); err != nil {
		return err
	}
	return s.save(&final)
}

// readPlan returns an empty plan for a change that is no install.
func (s *session) readPlan() (*installPlan, error) {
	plan, path := new(installPlan), s.v.StatePath(stagedDir, planFile)
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return plan, nil
	}
	if err == nil {
		err = json.Unmarshal(data, plan)
	}
	if err == nil && (plan.Format < 1 || plan.Format > planFormat || !filepath.IsLocal(plan.Originals)) {
		err = exit.Damage.New("%s is of another version of jrnl, which has to finish that install", path)
	}
	return plan, err
}
