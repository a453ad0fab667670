package keep

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"jrnl/internal/exit"
	"jrnl/internal/shell"
	"jrnl/pkg/journal"
	"jrnl/pkg/segment"
)

// RejectsFile is where, in a repaired copy, the bytes that were left out are saved.
const RejectsFile = journal.StateDir + "/rejects.txt"

const (
	originalsPrefix = "originals-"
	formerManifest  = ".manifest"
)

func originalsOf(r journal.Rewrite) string {
	return originalsPrefix + r.At.Format("20060102T150405.000000000")
}

// Install puts a rewritten copy in place of the files that it was made from, and
// keeps those in the state directory.
func (k *Keeper) Install(ctx context.Context, rewritten, v *journal.View) error {
	if err := rewritten.BadManifest(); err != nil {
		return err
	}
	if err := checkRescued(rewritten, v); err != nil {
		return err
	}
	return k.with(ctx, v, func(s *session) error {
		m, err := s.manifest()
		if err != nil {
			return err
		}
		rewrites, err := s.newRewrites(m, rewritten)
		if err != nil || len(rewrites) == 0 {
			return err
		}
		// A copy of a copy replaces what the first of them was made from.
		sources, results := rewrites[0].Sources, rewrites[len(rewrites)-1].Results
		outgoing, err1 := s.match(s.v, sources, "since the copy was made")
		incoming, err2 := s.match(rewritten, results, "since it was written")
		if err := cmp.Or(err1, err2); err != nil {
			return err
		}
		if err := cmp.Or(s.checkFree(outgoing), s.checkCarried(outgoing, rewrites), s.noteOutboxes(m, rewrites)); err != nil {
			return err
		}
		defer s.indexAll()
		return s.replacing("replace", outgoing, results, func() error {
			if err := s.keepOriginals(outgoing, rewrites, rewritten.Dir); err != nil {
				return err
			}
			s.upgrade(m)
			for i, seg := range outgoing {
				if err := s.stageCopy(m, seg, incoming[i], results[i]); err != nil {
					return err
				}
			}
			m.Segments, m.Rewrites = s.rows(m), append(m.Rewrites, rewrites...)
			return s.commit(m, &installPlan{ActiveBytes: outgoing[len(outgoing)-1].Size(), Originals: originalsOf(rewrites[0])})
		})
	})
}

// newRewrites returns those that a copy has been through and the journal has not, as they will be once installed.
func (s *session) newRewrites(m *journal.Manifest, rewritten *journal.View) ([]journal.Rewrite, error) {
	all := rewritten.Rewrites()
	isSame := func(a, b journal.Rewrite) bool { return a.At.Equal(b.At) }
	switch {
	case len(all) == 0:
		return nil, exit.Usage.New("%s was not written by jrnl migrate, redact, compact or repair --out", rewritten.Dir)
	case !slices.EqualFunc(m.Rewrites, all[:min(len(all), len(m.Rewrites))], isSame):
		return nil, exit.Mismatch.New("%s has been rewritten since %s was made from it", s.v.Path(), rewritten.Dir).
			WithHint("run the rewrite again")
	}
	rewrites := slices.Clone(all[len(m.Rewrites):])
	for i := range rewrites {
		if len(rewrites[i].Results) != len(rewrites[0].Sources) || len(rewrites[i].Results) == 0 {
			return nil, exit.Mismatch.New("%s holds only some of the files of the first rewrite", rewritten.Dir).
				WithHint("install each rewrite in turn")
		}
		rewrites[i].EntriesLeft, rewrites[i].Partial = 0, false
	}
	return rewrites, nil
}

// replacing calls change, unless this is a dry run, and records a step for each segment that it has replaced.
func (s *session) replacing(action string, outgoing []*journal.Segment, rows []*journal.Row, change func() error) error {
	var err error
	if s.finished = nil; !s.DryRun {
		err = change()
	}
	for i, seg := range outgoing {
		if err == nil || s.finished != nil && seg.Sealed {
			s.done(Step{Action: action, Path: seg.Path, Entries: rows[i].Entries, Bytes: rows[i].Bytes})
		}
	}
	return err
}

// match returns the segments of v that have the rows' names, if they have their content too.
func (s *session) match(v *journal.View, rows []*journal.Row, since string) (segments []*journal.Segment, err error) {
	byName := map[string]*journal.Segment{}
	for _, seg := range v.Segments {
		byName[seg.FileName()] = seg
	}
	for _, r := range rows {
		seg, holds := byName[r.File], false
		if seg != nil {
			if holds, err = seg.Holds(s.ctx, r.Content); err != nil {
				return nil, err
			}
		}
		if !holds {
			path := filepath.Join(v.Dir, r.File)
			return nil, exit.Mismatch.New("%s has changed %s, so replacing it could lose entries", path, since).
				WithHint("nothing was changed; run a new rewrite on the journal as it is now")
		}
		segments = append(segments, seg)
	}
	return segments, nil
}

// checkFree refuses segments that are not ours to replace, or that someone is writing.
func (s *session) checkFree(segments []*journal.Segment) error {
	for _, seg := range segments {
		if err := s.checkReplaceable(seg); err != nil {
			return err
		}
	}
	return nil
}

func (s *session) checkReplaceable(seg *journal.Segment) error {
	switch {
	case seg.Missing:
		return nil
	case len(seg.Copies) > 0: // which would then read as more history, or as damage
		return exit.Exists.New("%s is a copy of %s, and would keep what that holds now", seg.Copies[0], seg.Path).
			WithHint("it has nothing that the segment lacks; move it out of the journal's directory")
	case !seg.Sealed && isLink(seg.Path):
		return exit.Usage.New("%s is a link, and replacing it would leave the file as it is", seg.Path).
			WithHint("rewrite %s", shell.Path(realPath(seg.Path)))
	}
	return cmp.Or(s.checkInside(seg), s.CheckIdleSegment(s.ctx, seg))
}

// keepOriginals gives the outgoing files a second name, and saves what else an undo or a sink needs.
func (s *session) keepOriginals(outgoing []*journal.Segment, rewrites []journal.Rewrite, copyDir string) error {
	sources, results := rewrites[0].Sources, rewrites[len(rewrites)-1].Results
	shiftsKeys := slices.ContainsFunc(rewrites, func(r journal.Rewrite) bool { return r.ShiftsKeys })
	kept := s.v.StatePath(stagedDir, keptDir)
	if err := s.Disk.Mkdir(kept, s.perm); err != nil {
		return err
	}
	for i, seg := range outgoing {
		var err error
		switch original := filepath.Join(kept, filepath.Base(seg.Path)); {
		case seg.Missing:
		case isLink(seg.Path):
			err = s.copyFile(seg.Path, original, seg.Path)
		default:
			err = s.Disk.Link(seg.Path, original)
		}
		losesKeys := results[i].Entries < sources[i].Entries || shiftsKeys && results[i].SHA256 != sources[i].SHA256
		if err == nil && losesKeys {
			err = s.keepKeys(seg)
		}
		if err != nil {
			return err
		}
	}
	others := map[string]string{s.v.ManifestPath(): formerManifest, filepath.Join(copyDir, RejectsFile): ".rejects"}
	for from, name := range others {
		err := s.copyFile(from, filepath.Join(kept, name), s.v.NewestPath())
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}

func (s *session) stageCopy(m *journal.Manifest, seg, incoming *journal.Segment, result *journal.Row) error {
	like := seg.Path
	if seg.Missing {
		like = s.v.NewestPath()
	}
	if incoming.Row != nil {
		result = &journal.Row{Content: result.Content, Stored: incoming.Row.Stored, SinceLatest: incoming.Row.SinceLatest}
	}
	path, err := s.relabel(m, seg, result, incoming.Path)
	if err != nil {
		return err
	}
	return s.copyFile(incoming.Path, path, like)
}

// relabel gives a sealed segment the row of the content that is about to replace it.
// It returns where a copy of the file at replacement must be staged.
func (s *session) relabel(
	m *journal.Manifest, seg *journal.Segment, r *journal.Row, replacement string,
) (_ string, err error) {
	if !seg.Sealed {
		return s.v.StatePath(stagedDir, nextActive), s.Disk.Link(seg.Path, s.v.StatePath(stagedDir, formerActive))
	}
	row := journal.Row{File: seg.FileName(), SealedAt: Now()}
	if seg.Row != nil {
		row = *seg.Row
	}
	row.Content, row.Stored, row.SinceLatest, row.IndexSHA256 = r.Content, r.Stored, r.SinceLatest, ""
	if !seg.Missing {
		if row.Supersedes, err = seg.AsFormer(s.ctx); err != nil {
			return "", err
		}
		former, err := seg.Sum(s.ctx)
		if err != nil {
			return "", err
		}
		row.Supersedes.SHA256 = former.SHA256
	}
	seg.Row = cmp.Or(seg.Row, new(journal.Row))
	*seg.Row = row
	_, compression := segment.SplitExt(replacement)
	return s.stagedPath(m, seg.Row, compression)
}

// copyFile gives the copy the mode and owner of the file at like.
func (s *session) copyFile(from, to, like string) error {
	source, err := os.Open(from)
	if err != nil {
		return err
	}
	defer source.Close() //nolint:errcheck // only read
	store := journal.Dir{Path: filepath.Dir(to), Like: like}
	return store.Create(s.ctx, filepath.Base(to), bufio.NewReaderSize(struct{ io.Reader }{source}, 256<<10))
}
