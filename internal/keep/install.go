package keep

import (
	"cmp"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"jrnl/internal/fault"
	"jrnl/internal/journal"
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
