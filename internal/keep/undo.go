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
	"strings"

	"jrnl/internal/exit"
	"jrnl/internal/keyfile"
	"jrnl/internal/shell"
	"jrnl/pkg/journal"
	"jrnl/pkg/segment"
)

// Originals returns the directories in which installs have kept a journal's former files.
func Originals(v *journal.View) (dirs []string) {
	entries, _ := os.ReadDir(v.StatePath()) // no directory, no originals
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), originalsPrefix) {
			dirs = append(dirs, v.StatePath(entry.Name()))
		}
	}
	return dirs
}

// Copies returns the files and directories that hold entries of a journal, or pieces
// of them, outside its segments.
func Copies(v *journal.View) (paths []string) {
	for _, seg := range v.Segments {
		paths = append(paths, seg.Copies...)
	}
	for _, dir := range []string{filepath.Join(v.Dir, journal.StateDir), v.StatePath()} {
		entries, _ := os.ReadDir(dir) // no directory, no copies
		for _, entry := range entries {
			name := entry.Name()
			isCut := strings.HasSuffix(name, ".cut") && strings.HasPrefix(name, v.Name)
			holdsKeys := name == keyfile.SinkDir || name == keyfile.RecentDir
			holdsEntries := dir == v.StatePath() && entry.IsDir() && name != draftDir && !holdsKeys
			if isCut || holdsEntries || name == filepath.Base(RejectsFile) {
				paths = append(paths, filepath.Join(dir, name))
			}
		}
	}
	return paths
}

// Forget deletes the originals that installs have kept.
func (k *Keeper) Forget(ctx context.Context, v *journal.View) error {
	return k.with(ctx, v, func(s *session) error {
		for _, dir := range Originals(s.v) {
			// Under another name first, so that a crash cannot leave half of them to be restored.
			if doomed := s.v.StatePath(draftDir); !s.DryRun {
				if err := s.Disk.Rename(dir, doomed); err != nil {
					return err
				}
				if err := s.Disk.Remove(doomed); err != nil {
					return err
				}
			}
			s.done(Step{Action: "delete", Path: dir})
		}
		return nil
	})
}

// Undo restores the files that the last install replaced.
func (k *Keeper) Undo(ctx context.Context, v *journal.View) error {
	return k.with(ctx, v, func(s *session) error {
		m, err := s.manifest()
		if err != nil || s.finished != nil && s.finished.Undo {
			return err
		}
		if err := s.v.CheckStrays(); err != nil { // whose entries the install may have rescued
			return err
		}
		kept, n := Originals(s.v), -1
		for i, r := range m.Rewrites {
			if slices.Contains(kept, s.v.StatePath(originalsOf(r))) {
				n = i
			}
		}
		if n < 0 {
			return exit.NoJournal.New("%s has no originals to restore", s.v.Path())
		}
		results := m.Rewrites[len(m.Rewrites)-1].Results
		outgoing, err := s.match(s.v, results, "since the install")
		if err != nil {
			return err
		}
		if err := cmp.Or(s.checkFree(outgoing), s.checkAllDelivered(outgoing, results), s.checkCursorsSurvive(outgoing, m)); err != nil {
			return err
		}
		return s.replacing("restore", outgoing, m.Rewrites[n].Sources, func() error { return s.restore(outgoing, m, n) })
	})
}

// checkCursorsSurvive refuses if an outbox knows its place only by the installed content.
// One that has caught up with the install knows the way back.
func (s *session) checkCursorsSurvive(outgoing []*journal.Segment, m *journal.Manifest) error {
	installed := m.Rewrites[len(m.Rewrites)-1].ID()
	return s.eachOutbox(func(o Outbox, at journal.Place, _ bool) error {
		if slices.Contains(o.Seen, installed) {
			return nil
		}
		if isCarried := at.Cursor != o.Cursor; isCarried || at.Offset == 0 || !slices.Contains(outgoing, s.v.Segments[at.Index]) {
			return nil
		}
		return exit.PendingChanges.New("the outbox for %s would lose its place", o.Target).
			WithHint("jrnl outbox close %s --to %s ends it", s.v.Word(), shell.Quote(o.Target))
	})
}

// restore swaps in the originals of the rewrites from the nth on.
func (s *session) restore(outgoing []*journal.Segment, m *journal.Manifest, n int) error {
	first := m.Rewrites[n]
	dir := s.v.StatePath(originalsOf(first))
	former, err := journal.ReadManifest(filepath.Join(dir, formerManifest))
	if errors.Is(err, fs.ErrNotExist) {
		former, err = &journal.Manifest{}, nil
	}
	if err := cmp.Or(err, s.Disk.Mkdir(s.v.StatePath(stagedDir), s.perm)); err != nil {
		return err
	}
	s.upgrade(m)
	for i, seg := range outgoing {
		if err := s.stageOriginal(m, seg, filepath.Join(dir, first.Sources[i].File), first.Sources[i]); err != nil {
			return err
		}
	}
	// What was relayed while the rewrites were live has keys that the originals do not give again.
	if m.Relayed != "" && slices.ContainsFunc(m.Rewrites[n:], func(r journal.Rewrite) bool { return r.ShiftsKeys }) {
		m.Relayed = journal.UnderOtherKeys
	}
	for i, result := range m.Rewrites[len(m.Rewrites)-1].Results {
		if m.RelayedFrom != "" && m.RelayedFrom == result.StartSHA256 {
			m.RelayedFrom = first.Sources[i].StartSHA256
		}
	}
	m.Segments, m.Rewrites = s.rows(m), m.Rewrites[:n]
	plan := &installPlan{ActiveBytes: outgoing[len(outgoing)-1].Size(), Originals: originalsOf(first), Undo: true}
	hadNoManifest := former.Format == 0 && n == 0 && m.Relayed == ""
	if final := withFormerRows(m, former, outgoing); len(final.Segments) > 0 || !hadNoManifest {
		if plan.Manifest, err = final.Encode(); err != nil {
			return err
		}
	}
	return s.commit(m, plan)
}

// withFormerRows returns m with the rows that the restored segments had, if they had any.
func withFormerRows(m, former *journal.Manifest, restored []*journal.Segment) *journal.Manifest {
	formerRows, isRestored := map[int64][]*journal.Row{}, map[*journal.Row]bool{}
	for _, r := range former.Segments {
		formerRows[r.SealedAt.UnixNano()] = append(formerRows[r.SealedAt.UnixNano()], r)
	}
	for _, seg := range restored {
		isRestored[seg.Row] = true
	}
	final := *m
	final.Segments = nil
	for _, r := range m.Segments {
		row, sealedThen := *r, formerRows[r.SealedAt.UnixNano()]
		i := slices.IndexFunc(sealedThen, func(old *journal.Row) bool { return old.Content == r.Content })
		if i < 0 { // it had changed, or gone, when the copy was made
			i = slices.IndexFunc(sealedThen, func(old *journal.Row) bool { return old.File == r.File })
		}
		if isRestored[r] && i < 0 {
			continue
		}
		if row.Supersedes = nil; isRestored[r] {
			row.Content, row.Stored, row.SinceLatest = sealedThen[i].Content, sealedThen[i].Stored, sealedThen[i].SinceLatest
		}
		final.Segments = append(final.Segments, &row)
	}
	isAsItWas := slices.EqualFunc(final.Segments, former.Segments, func(a, b *journal.Row) bool {
		return a.File == b.File && a.Content == b.Content && a.PrunedAt.Equal(b.PrunedAt)
	})
	isRelayedAlike := former.Relayed == m.Relayed && former.RelayedFrom == m.RelayedFrom
	if isAsItWas && isRelayedAlike && former.Format > 0 && former.Staged == "" {
		return former
	}
	return &final
}

func (s *session) stageOriginal(m *journal.Manifest, seg *journal.Segment, plain string, r *journal.Row) error {
	for _, c := range segment.Compressions() {
		if _, err := os.Stat(plain + c.Ext()); err == nil {
			path, err := s.relabel(m, seg, r, plain+c.Ext())
			if err != nil {
				return err
			}
			return s.Disk.Link(plain+c.Ext(), path)
		}
	}
	if r.Bytes == 0 {
		return nil // it was missing when the copy was made
	}
	return fmt.Errorf("the original %s is gone", plain)
}
