package verify

import (
	"fmt"
	"path/filepath"
	"slices"
	"time"

	"jrnl/internal/journal"
	"jrnl/pkg/logentry"
)

// compare checks what was read against the manifest that was kept elsewhere.
// Only hashes that this run worked out count as proof: whoever can change the
// journal can change the manifest beside it too.
func (v *verifier) compare(j *journal.Journal) {
	rest := j.Segments // those after the last one that matched
	pruned := j.Pruned()
	accounted := map[*journal.Segment]bool{}
	v.report.Covered = 0
	for _, want := range v.Copy.Segments {
		at := journal.Position{Path: filepath.Join(j.Dir, want.File)}
		if i := slices.IndexFunc(pruned, func(r *journal.Record) bool { return r.SHA256 == want.SHA256 }); i >= 0 {
			if !want.Pruned() {
				v.add(SegmentPruned, Warning, at, fmt.Sprintf("its %d entries were pruned on %s, after the copy was taken", want.Entries, day(pruned[i].PrunedAt)),
					"check that this agrees with your retention period; --strict makes it fail")
			}
			pruned = pruned[i+1:]
			continue
		}
		i := slices.IndexFunc(rest, func(s *journal.Segment) bool { return v.contents[s] == want.Content })
		if i < 0 {
			if !want.Pruned() {
				accounted[v.explain(j, want, at)] = true
			}
			continue
		}
		v.report.Covered += want.Entries
		for _, s := range rest[:i] {
			if !accounted[s] && !s.Missing && !v.inCopy(s) {
				v.addOnce(journal.SegmentChanged, journal.Position{Path: s.Path}, "it stands among the segments of the copy, which does not list it")
			}
		}
		rest = rest[i+1:]
	}
	for _, s := range rest {
		if s.Sealed && v.RequireManifest && j.Manifest == nil && !accounted[s] {
			v.add(SegmentUnlisted, Error, journal.Position{Path: s.Path}, "this sealed segment is in no manifest", "jrnl seal lists it")
		}
	}
}

func (v *verifier) inCopy(s *journal.Segment) bool {
	return slices.ContainsFunc(v.Copy.Segments, func(r *journal.Record) bool { return r.Content == v.contents[s] })
}

// explain reports a segment of the copy that is not where it was, and returns
// the segment that has its name.
func (v *verifier) explain(j *journal.Journal, want *journal.Record, at journal.Position) *journal.Segment {
	var namesake *journal.Segment
	code, message := journal.SegmentMissing, fmt.Sprintf("the copy lists this segment of %d entries, and it is gone", want.Entries)
	for _, s := range j.Segments {
		if !s.Missing && filepath.Base(s.PlainPath()) == filepath.Base(want.File) {
			namesake, at.Path = s, s.Path
			code, message = journal.SegmentChanged, "the content, or its place in the order, is not what the copy records"
		}
	}
	for _, rewrite := range j.Rewrites() {
		if slices.ContainsFunc(rewrite.Sources, func(r *journal.Record) bool { return r.SHA256 == want.SHA256 }) {
			code = journal.SegmentChanged
			message = fmt.Sprintf("the journal's manifest says that it was rewritten by jrnl %s on %s, so the copy no longer proves it", rewrite.Operation, day(rewrite.At))
		}
	}
	v.addOnce(code, at, message)
	return namesake
}

// addOnce leaves out what the journal's own manifest has already shown.
func (v *verifier) addOnce(code logentry.Code, at journal.Position, message string) {
	if !slices.ContainsFunc(v.report.Findings, func(f Finding) bool { return f.Code == code && f.Path == at.Path }) {
		v.add(code, Error, at, message, "if the change was approved, keep a new copy of the manifest; if not, restore the segment from a backup")
	}
}

func day(t time.Time) string { return t.Format(time.DateOnly) }
