package keep

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"jrnl/internal/fault"
	"jrnl/internal/journal"
	"jrnl/pkg/segment"
)

const (
	originalsPrefix = "originals-"
	formerManifest  = ".manifest"
)

func originalsOf(r journal.Rewrite) string {
	return originalsPrefix + r.At.Format("20060102T150405.000000000")
}

// Install puts a rewritten copy in place of the files that it was made from, and
// keeps those in the state directory.
func (k *Keeper) Install(rewritten, j *journal.Journal) error {
	if p := rewritten.ManifestProblem(); p != nil {
		return p.Fault()
	}
	return k.with(j, func(s *session) error {
		m, err := s.manifest()
		if err != nil {
			return err
		}
		all := rewritten.Rewrites()
		shared := slices.EqualFunc(m.Rewrites, all[:min(len(all), len(m.Rewrites))], func(a, b journal.Rewrite) bool { return a.At.Equal(b.At) })
		switch {
		case len(all) == 0:
			return fault.Usage.New("%s was not written by jrnl migrate, redact, compact or repair --out", rewritten.Dir)
		case !shared:
			return fault.Mismatch.New("%s has been rewritten since %s was made from it", s.j.Path(), rewritten.Dir).WithHint("run the rewrite again")
		case len(all) == len(m.Rewrites):
			return nil // installed already
		}
		// A copy of a copy replaces what the first of them was made from.
		steps := slices.Clone(all[len(m.Rewrites):])
		first, last := steps[0], steps[len(steps)-1]
		if len(first.Sources) != len(last.Results) {
			return fault.Mismatch.New("%s holds only some of the files of the first rewrite", rewritten.Dir).WithHint("install each rewrite in turn")
		}
		outgoing, err1 := s.match(s.j, first.Sources, "since the copy was made")
		incoming, err2 := s.match(rewritten, last.Results, "since it was written")
		if err := cmp.Or(err1, err2); err != nil {
			return err
		}
		if err := s.checkFree(outgoing, first.Sources); err != nil {
			return err
		}
		for i, seg := range outgoing {
			s.step(Step{Action: "replace", Path: seg.Path, Entries: last.Results[i].Entries, Bytes: last.Results[i].Bytes})
		}
		if s.DryRun {
			return nil
		}
		for i, seg := range outgoing {
			if last.Results[i].Entries < first.Sources[i].Entries {
				if err := s.keepKeys(seg, first.Sources[i]); err != nil {
					return err
				}
			}
		}
		if err := s.stage(outgoing, incoming, rewritten.Dir); err != nil {
			return err
		}
		for i := range steps {
			steps[i].EntriesLeft, steps[i].Partial = 0, false
		}
		s.relabel(outgoing, last.Results)
		after := journal.Manifest{Active: m.Active, Segments: s.records(), Rewrites: slices.Concat(m.Rewrites, steps)}
		during := after
		return s.swap(&during, &after, swapPlan{ActiveBytes: outgoing[len(outgoing)-1].Size(), Originals: originalsOf(first)})
	})
}

// match returns the segments of j that have the records' names, if they have their content too.
func (s *session) match(j *journal.Journal, records []*journal.Record, since string) (segments []*journal.Segment, err error) {
	byName := map[string]*journal.Segment{}
	for _, seg := range j.Segments {
		byName[filepath.Base(seg.PlainPath())] = seg
	}
	for _, r := range records {
		seg := byName[r.File]
		var content journal.Content
		if seg != nil {
			if content, _, err = (&pass{tolerates: anyDamage}).run(seg, s.Read); err != nil {
				return nil, err
			}
		}
		if seg == nil || content != r.Content {
			return nil, fault.Mismatch.New("%s has changed %s, so replacing it could lose entries", filepath.Join(j.Dir, r.File), since).
				WithHint("nothing was changed; run a new rewrite on the journal as it is now")
		}
		segments = append(segments, seg)
	}
	return segments, nil
}

// checkFree refuses segments that someone is writing, or that an outbox still needs.
func (s *session) checkFree(segments []*journal.Segment, records []*journal.Record) error {
	for _, seg := range segments {
		if len(seg.Twins) > 0 && seg.Sealed {
			return fault.Exists.New("%s and %s stand for one segment", seg.Path, seg.Twins[0]).WithHint("the second has nothing that the first lacks; move it away")
		}
		if !seg.Missing {
			if err := s.checkIdle(seg); err != nil {
				return err
			}
		}
	}
	for i, seg := range slices.Backward(segments) {
		if records[i].Bytes > 0 {
			return s.checkDelivered(seg, records[i].Bytes)
		}
	}
	return nil
}

// relabel gives sealed segments the records of the content that is about to replace theirs.
func (s *session) relabel(segments []*journal.Segment, records []*journal.Record) {
	for i, seg := range segments {
		if seg.Sealed {
			r := journal.Record{File: records[i].File, Content: records[i].Content, SealedAt: now()}
			if seg.Listed != nil {
				if r.SealedAt = seg.Listed.SealedAt; s.j.RecordPath(seg.Listed) == seg.PlainPath() {
					r.File = seg.Listed.File // which may be in another directory
				}
			}
			seg.Listed = &r
		}
	}
}

// stagedName returns what a file that replaces seg is called while it waits.
func (s *session) stagedName(seg *journal.Segment, replacement string) (string, error) {
	if seg.Sealed {
		return filepath.Base(replacement), nil
	}
	return nextActive, s.Disk.Link(seg.Path, s.j.StatePath(stagedDir, formerActive))
}

// stage copies the incoming files beside the journal, and gives the outgoing ones a second name.
func (s *session) stage(outgoing, incoming []*journal.Segment, dir string) error {
	kept := filepath.Join(stagedDir, keptDir)
	if err := s.Disk.Mkdir(s.j.StatePath(kept), s.perm); err != nil {
		return err
	}
	for i, seg := range outgoing {
		name, err := s.stagedName(seg, incoming[i].Path)
		if err == nil {
			err = s.copyFile(incoming[i].Path, stagedDir, name)
		}
		if err == nil && !seg.Missing {
			err = s.Disk.Link(seg.Path, s.j.StatePath(kept, filepath.Base(seg.Path)))
		}
		if err != nil {
			return err
		}
	}
	for from, name := range map[string]string{s.j.ManifestPath(): formerManifest, filepath.Join(dir, RejectsFile): ".rejects"} {
		if err := s.copyFile(from, kept, name); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}

func (s *session) copyFile(from, dir, name string) error {
	source, err := os.Open(from)
	if err != nil {
		return err
	}
	defer source.Close() //nolint:errcheck // only read
	draft, err := s.draft(dir, ".draft")
	if err != nil {
		return err
	}
	defer draft.Discard()
	if _, err := io.CopyBuffer(draft, struct{ io.Reader }{source}, make([]byte, 512<<10)); err != nil {
		return err
	}
	return draft.Create(s.j.StatePath(dir, name))
}

// Originals returns the directories in which installs have kept a journal's former files.
func Originals(j *journal.Journal) (dirs []string) {
	entries, _ := os.ReadDir(j.StatePath()) // no directory, no originals
	for _, entry := range entries {
		if matches, _ := filepath.Match(originalsPrefix+"*", entry.Name()); matches {
			dirs = append(dirs, j.StatePath(entry.Name()))
		}
	}
	return dirs
}

// Copies returns the files and directories in which jrnl holds entries of a
// journal, or pieces of them, outside its segments.
func Copies(j *journal.Journal) (paths []string) {
	for _, dir := range []string{filepath.Join(j.Dir, segment.StateDir), j.StatePath()} {
		entries, _ := os.ReadDir(dir) // no directory, no copies
		for _, entry := range entries {
			name := entry.Name()
			isCut := strings.HasSuffix(name, ".cut") && strings.HasPrefix(name, j.Name)
			if isCut || name == filepath.Base(RejectsFile) || dir == j.StatePath() && entry.IsDir() && name != draftDir && name != keysDir {
				paths = append(paths, filepath.Join(dir, name))
			}
		}
	}
	return paths
}

// Forget deletes the originals that installs have kept.
func (k *Keeper) Forget(j *journal.Journal) error {
	return k.with(j, func(s *session) error {
		for _, dir := range Originals(s.j) {
			// Under another name first, so that a crash cannot leave half of them to be restored.
			if doomed := s.j.StatePath(draftDir); !s.DryRun {
				if err := s.Disk.Rename(dir, doomed); err != nil {
					return err
				}
				if err := s.Disk.Remove(doomed); err != nil {
					return err
				}
			}
			s.step(Step{Action: "delete", Path: dir})
		}
		return nil
	})
}

// Undo restores the files that the last install replaced.
func (k *Keeper) Undo(j *journal.Journal) error {
	return k.with(j, func(s *session) error {
		m, err := s.manifest()
		if err != nil || s.resumed != nil && s.resumed.Undo {
			return err
		}
		kept := Originals(s.j)
		n := -1
		for i, r := range m.Rewrites {
			if slices.Contains(kept, s.j.StatePath(originalsOf(r))) {
				n = i
			}
		}
		if n < 0 {
			return fault.NoJournal.New("%s has no originals to restore", s.j.Path())
		}
		first, last := m.Rewrites[n], m.Rewrites[len(m.Rewrites)-1]
		outgoing, err := s.match(s.j, last.Results, "since the install")
		if err != nil {
			return err
		}
		if err := cmp.Or(s.checkFree(outgoing, last.Results), s.checkCursorsSurvive(outgoing)); err != nil {
			return err
		}
		for i, seg := range outgoing {
			s.step(Step{Action: "restore", Path: seg.Path, Entries: first.Sources[i].Entries, Bytes: first.Sources[i].Bytes})
		}
		if s.DryRun {
			return nil
		}
		return s.restore(outgoing, m, n)
	})
}

// checkCursorsSurvive refuses if an outbox knows its place only by the installed content.
func (s *session) checkCursorsSurvive(outgoing []*journal.Segment) error {
	return s.eachOutbox(func(target string, index int, _ journal.Cursor, carried bool) error {
		if carried || index < 0 || !slices.Contains(outgoing, s.j.Segments[index]) {
			return nil
		}
		return fault.PendingChanges.New("the outbox for %s would lose its place", target).WithHint("jrnl outbox close %s ends it", fault.Word(s.j.Path()))
	})
}

// restore swaps in the originals of the rewrites from the nth on.
func (s *session) restore(outgoing []*journal.Segment, m *journal.Manifest, n int) error {
	first := m.Rewrites[n]
	dir := s.j.StatePath(originalsOf(first))
	former, err := journal.ReadManifest(filepath.Join(dir, formerManifest))
	if errors.Is(err, fs.ErrNotExist) {
		former, err = &journal.Manifest{}, nil
	}
	if err := cmp.Or(err, s.Disk.Mkdir(s.j.StatePath(stagedDir), s.perm)); err != nil {
		return err
	}
	for i, seg := range outgoing {
		if err := s.stageOriginal(seg, filepath.Join(dir, first.Sources[i].File), first.Sources[i]); err != nil {
			return err
		}
	}
	s.relabel(outgoing, first.Sources)
	during := journal.Manifest{Active: m.Active, Segments: s.records(), Rewrites: m.Rewrites[:n]}
	for _, seg := range outgoing {
		if restored := seg.Listed; restored != nil {
			seg.Listed = nil
			if i := slices.IndexFunc(former.Segments, func(r *journal.Record) bool {
				return r.File == restored.File || r.Content == restored.Content && r.SealedAt.Equal(restored.SealedAt)
			}); i >= 0 {
				seg.Listed = former.Segments[i]
			}
		}
	}
	after := &journal.Manifest{Active: m.Active, Segments: s.records(), Rewrites: during.Rewrites}
	if len(after.Segments) == 0 && n == 0 {
		after = nil
	}
	return s.swap(&during, after, swapPlan{ActiveBytes: outgoing[len(outgoing)-1].Size(), Originals: originalsOf(first), Undo: true})
}

func (s *session) stageOriginal(seg *journal.Segment, plain string, r *journal.Record) error {
	for _, c := range []segment.Compression{segment.None, segment.Gzip, segment.Zstd} {
		if _, err := os.Stat(plain + c.Ext()); err == nil {
			name, err := s.stagedName(seg, plain+c.Ext())
			return cmp.Or(err, s.Disk.Link(plain+c.Ext(), s.j.StatePath(stagedDir, name)))
		}
	}
	if r.Bytes == 0 {
		return nil // it was missing when the copy was made
	}
	return fmt.Errorf("the original %s is gone", plain)
}
