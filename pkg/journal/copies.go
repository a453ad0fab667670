package journal

import (
	"cmp"
	"context"
	"path/filepath"
	"slices"
	"time"

	"jrnl/internal/discover"
	"jrnl/internal/shell"
	"jrnl/internal/writers"
)

// dropCopies leaves each entry in one file. A file that equals another, or is the
// start of it, is not read. One that starts alike and then differs is an error.
func (a *arrangement) dropCopies() error {
	files := a.byPreference()
	if len(files) == 0 || len(files) == 1 && a.Manifest == nil {
		return nil
	}
	for _, same := range groupBy(files, (*Segment).fileKey) {
		for i, s := range same {
			if k := slices.IndexFunc(same[:i], func(first *Segment) bool { return first.is(s.info) }); k >= 0 {
				a.drop(s, same[k])
			}
		}
	}
	for _, namesakes := range groupBy(remaining(files), (*Segment).PlainPath) {
		if err := a.compare(namesakes, false); err != nil {
			return err
		}
	}
	for _, alike := range startingAlike(a.ctx, remaining(files)) {
		if err := a.compare(alike, true); err != nil {
			return err
		}
	}
	if err := a.judgeAgainstThePast(remaining(files)); err != nil {
		return err
	}
	a.sealed, a.strangers = remaining(a.sealed), remaining(a.strangers)
	return nil
}

// byPreference returns the files that exist. Of two that are equal, the earlier is the segment.
func (a *arrangement) byPreference() []*Segment {
	files := slices.DeleteFunc(slices.Concat(a.sealed, a.strangers, []*Segment{a.active}), func(s *Segment) bool {
		return s == nil || s.info == nil
	})
	styles := map[discover.Style]int{}
	for _, s := range files {
		styles[s.name.Style]++
	}
	rank := func(s *Segment) int {
		return slices.Index([]bool{s.Row != nil, !s.Sealed, s.Number() > 0, !s.isStranger() && !s.isLink, true}, true)
	}
	slices.SortStableFunc(files, func(a, b *Segment) int {
		return cmp.Or(rank(a)-rank(b), styles[b.name.Style]-styles[a.name.Style])
	})
	return files
}

func (s *Segment) isStranger() bool { return s.name.Style == discover.Foreign }

func remaining(files []*Segment) []*Segment {
	return slices.DeleteFunc(slices.Clone(files), func(s *Segment) bool { return s.IsCopy })
}

// groupBy returns, in order, the groups of two or more files that share a key other than the zero one.
func groupBy[K comparable](files []*Segment, key func(*Segment) K) (groups [][]*Segment) {
	var zero K
	index := make(map[K]int, len(files))
	for i, s := range files {
		if k := key(s); k != zero {
			if _, seen := index[k]; !seen {
				index[k], groups = len(groups), append(groups, files[i:i+1:i+1])
			} else {
				groups[index[k]] = append(groups[index[k]], s)
			}
		}
	}
	return slices.DeleteFunc(groups, func(group []*Segment) bool { return len(group) < 2 })
}

// startingAlike groups the files that are the same up to their first entry with a
// time. Lines without one prove no copy, since many logs begin with one banner.
func startingAlike(ctx context.Context, files []*Segment) (groups [][]*Segment) {
	for _, sameLine := range groupBy(files, (*Segment).start) {
		groups = append(groups, groupBy(sameLine, func(s *Segment) string { return s.probe(ctx).mark })...)
	}
	return groups
}

// compare settles files that have one name or, with startAlike, one start.
func (a *arrangement) compare(files []*Segment, startAlike bool) error {
	if !slices.ContainsFunc(files, func(s *Segment) bool { return s.Row == nil }) {
		return nil // the manifest has the last word
	}
	holders, err := holdersOf(a.ctx, files, func(s *Segment) bool { return !s.isStranger() })
	if err != nil {
		return err
	}
	first := files[0]
	if first.Row == nil {
		first = cmp.Or(holders[first], first)
	}
	for _, s := range files {
		holder := holders[s]
		switch {
		case s == first || s.Row != nil:
		case holder != nil && (startAlike || a.isNamesakeCopy(s, holder)):
			a.drop(s, holder)
		case first.Row != nil && (startAlike || first.isSteady):
			a.reject(s, s.differs(first.Row))
		case s.isStranger() && holds(a.ctx, s, first): // it has more, and so is an unknown file
		case startAlike && !first.isStranger():
			a.reject(s, newFinding(SegmentRepeated, SeverityError, s.Path, "it starts as %s does, and then differs", first.Path).
				withHint("compare them; keep the one that the application wrote, and move the other elsewhere"))
		}
	}
	return nil
}

// isNamesakeCopy reports whether a file that holds no more than the start of its namesake is a copy of it.
func (a *arrangement) isNamesakeCopy(s, holder *Segment) bool {
	// A compressed file of which nothing can be read may be an older active file, unless it has only just been begun.
	isDamage := s.head.start == "" && !holder.Sealed && s.Size() > 0 && s.writing(a.ctx) == writers.No
	return s.Sealed && !isDamage
}

// drop makes s a copy of another file.
func (a *arrangement) drop(s, of *Segment) {
	if s.Row != nil {
		return
	}
	s.IsCopy, a.leftOut = true, append(a.leftOut, s.name)
	if !s.isLink && !of.isLink || !s.is(of.info) {
		of.Copies = append(of.Copies, s.Path)
		a.add(s.repeats(of.Path))
	}
}

func (s *Segment) repeats(path string) *Finding {
	f := newFinding(SegmentRepeated, SeverityWarning, s.Path, "it holds nothing that %s lacks, so it is not read", path)
	if !s.Sealed && s.View.Claims(filepath.Base(path)) && filepath.Dir(path) == filepath.Dir(s.Path) {
		return f.withHint("this active file is from before a rotation; move it elsewhere before the application adds to it")
	}
	return f.withHint("if it is a backup, keep it outside the journal's directory")
}

// reject reports a file that cannot be part of the history as it is. The active file is read all the same.
func (a *arrangement) reject(s *Segment, f *Finding) {
	s.IsCopy, a.leftOut = s.Sealed, append(a.leftOut, s.name)
	a.add(f.failing(Accounted))
}

// differs is the finding of a file that has a row's name or start, and is not that segment.
func (s *Segment) differs(r *Row) *Finding {
	const message = "it has the name or the start of %s, but not the content that was sealed on %s"
	f := newFinding(SegmentChanged, SeverityError, s.Path, message, r.File, r.SealedAt.Format(time.DateOnly))
	if !s.Sealed {
		return f.withHint("stop the application, keep this file elsewhere, and jrnl append only the entries that are new")
	}
	return f.withHint("it is not what the manifest vouches for; keep it outside the journal's directory, not at %s",
		shell.Path(s.Path))
}

// judgeAgainstThePast finds unlisted files with the start of a segment that was pruned or rewritten.
func (a *arrangement) judgeAgainstThePast(files []*Segment) error {
	unlisted := map[string][]*Segment{}
	for _, s := range files {
		if s.Row == nil && s.head.startsWithTime {
			unlisted[s.head.start] = append(unlisted[s.head.start], s)
		}
	}
	for _, r := range a.pruned {
		for _, s := range unlisted[r.StartSHA256] {
			content, err := s.Sum(a.ctx)
			if err != nil {
				return err
			}
			if content.SHA256 == r.SHA256 || s.Sealed && content.Bytes < r.Bytes {
				s.IsCopy = true
				a.add(s.repeats(a.RowPath(r)).saying("it is a copy of %s, which was pruned, so it is not read", r.File))
			} else {
				a.reject(s, s.differs(r))
			}
		}
		delete(unlisted, r.StartSHA256)
	}
	for _, rewrite := range a.Rewrites() {
		for i, source := range rewrite.Sources {
			wasActive := rewrite.WithActive && i == len(rewrite.Sources)-1
			for _, s := range unlisted[source.StartSHA256] {
				// An install that meets a running application leaves its active file as it was.
				if !wasActive && source.StartSHA256 != rewrite.Results[i].StartSHA256 && !s.IsCopy {
					a.reject(s, s.differs(source).saying("it is %s as it was before jrnl %s", source.File, rewrite.Operation))
				}
			}
		}
	}
	return nil
}
