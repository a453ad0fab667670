package verify

import (
	"fmt"
	"path/filepath"
	"slices"
	"time"

	"jrnl/pkg/journal"
	"jrnl/pkg/logentry"
)

// A comparison checks what was read against the manifest that was kept elsewhere.
// Only hashes that this run worked out count as proof: whoever can change the
// journal can change the manifest beside it too.
type comparison struct {
	*verifier
	view      *journal.View
	indexes   map[journal.Content][]int // in the view's segments, rising
	pruned    map[string][]*journal.Row // by SHA-256
	byName    map[string]*journal.Segment
	rewritten map[string]journal.Rewrite // by the SHA-256 of a source
	inCopy    map[journal.Content]bool
	explained map[*journal.Segment]bool
}

func (v *verifier) newComparison(view *journal.View) *comparison {
	c := &comparison{
		verifier: v, view: view, indexes: map[journal.Content][]int{}, pruned: map[string][]*journal.Row{},
		byName: map[string]*journal.Segment{}, rewritten: map[string]journal.Rewrite{},
		inCopy: map[journal.Content]bool{}, explained: map[*journal.Segment]bool{},
	}
	for i, s := range view.Segments {
		if content, isRead := v.contents[s]; isRead {
			c.indexes[content], c.byName[s.FileName()] = append(c.indexes[content], i), s
		}
	}
	for _, r := range view.Pruned() {
		c.pruned[r.SHA256] = append(c.pruned[r.SHA256], r)
	}
	for _, rewrite := range view.Rewrites() {
		for _, source := range rewrite.Sources {
			c.rewritten[source.SHA256] = rewrite
		}
	}
	for _, r := range v.Copy.Segments {
		c.inCopy[r.Content] = true
	}
	return c
}

func (v *verifier) compare(view *journal.View) {
	c, next := v.newComparison(view), 0 // next follows the last segment that matched
	v.report.Covered = 0
	for _, want := range v.Copy.Segments {
		if c.isPruned(want) {
			continue
		}
		indexes := c.indexes[want.Content]
		k, _ := slices.BinarySearch(indexes, next)
		if k == len(indexes) {
			c.explain(want)
			continue
		}
		v.report.Covered += want.Entries
		for _, s := range view.Segments[next:indexes[k]] {
			if content, isRead := v.contents[s]; isRead && !c.explained[s] && !c.inCopy[content] {
				c.addOnce(journal.SegmentChanged, s.Path, "it stands among the segments of the copy, which does not list it")
			}
		}
		next = indexes[k] + 1
	}
	for _, s := range view.Segments[next:] {
		if s.Sealed && v.RequireManifest && !view.HasListed() && !c.explained[s] {
			v.add(SegmentUnlisted, journal.SeverityError, journal.Position{Path: s.Path},
				"this sealed segment is in no manifest", "list it: jrnl seal "+view.Word())
		}
	}
}

// isPruned reports whether the journal has pruned a segment of the copy, and warns if the copy has not.
func (c *comparison) isPruned(want *journal.Row) bool {
	rows := c.pruned[want.SHA256]
	if len(rows) == 0 {
		return false
	}
	if !want.Pruned() {
		message := fmt.Sprintf("its %d entries were pruned on %s, after the copy was taken", want.Entries, day(rows[0].PrunedAt))
		c.add(SegmentPruned, journal.SeverityWarning, journal.Position{Path: c.view.RowPath(want)}, message,
			"check that this agrees with your retention period; --strict makes it fail")
	}
	c.pruned[want.SHA256] = rows[1:]
	return true
}

// explain reports a segment of the copy that is not where it was.
func (c *comparison) explain(want *journal.Row) {
	if want.Pruned() {
		return
	}
	code, path := journal.SegmentMissing, c.view.RowPath(want)
	message := fmt.Sprintf("the copy lists this segment of %d entries, and it is gone", want.Entries)
	if s := c.byName[filepath.Base(want.File)]; s != nil {
		c.explained[s], path = true, s.Path
		code, message = journal.SegmentChanged, "the content, or its place in the order, is not what the copy records"
	}
	if rewrite, isRewritten := c.rewritten[want.SHA256]; isRewritten {
		const format = "the journal's manifest says that it was rewritten by jrnl %s on %s, so the copy no longer proves it"
		code, message = journal.SegmentChanged, fmt.Sprintf(format, rewrite.Operation, day(rewrite.At))
	}
	c.addOnce(code, path, message)
}

// addOnce leaves out what the journal's own manifest has already shown.
func (c *comparison) addOnce(code logentry.Code, path, message string) {
	if !c.reported[place{code, path}] {
		c.add(code, journal.SeverityError, journal.Position{Path: path}, message,
			"if the change was approved, keep a new copy of the manifest; if not, restore the segment from a backup")
	}
}

func day(t time.Time) string { return t.Format(time.DateOnly) }
