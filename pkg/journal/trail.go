package journal

import (
	"cmp"
	"slices"
	"strings"

	"jrnl/internal/shell"
)

// A cursor's trail has a mark for its own segment, and for each of the last few before
// that. A segment that stands among them and has no mark has arrived late, and was never read.
const (
	markLength = 8
	maxMarks   = 32
)

// A trail is what one view gives its cursors to remember.
type trail struct {
	steps     []step // oldest first, pruned segments included
	before    []int  // for each index of a segment, and one more: how many steps come before it
	inherited []string
	origins   []map[string]string // for each rewrite, newest first: a source's start by its result's
}

type step struct{ mark, path string }

// trail is worked out when the first cursor needs it.
func (v *View) trail() *trail {
	v.tracing.Do(func() {
		t := &v.traced
		for _, rewrite := range slices.Backward(v.Rewrites()) {
			origin := map[string]string{}
			for i, source := range rewrite.Sources {
				origin[rewrite.Results[i].StartSHA256] = cmp.Or(source.ListedStartSHA256, source.StartSHA256)
			}
			t.origins = append(t.origins, origin)
		}
		beforePruned := map[*Row]int{}
		for _, r := range v.rows() {
			if r.Pruned() {
				beforePruned[r] = len(t.steps)
				t.add(r.StartSHA256, v.RowPath(r))
			}
		}
		for _, s := range v.Segments {
			if n, isPutBack := beforePruned[s.Row]; isPutBack {
				t.before = append(t.before, n)
				continue
			}
			t.before = append(t.before, len(t.steps))
			if s.Row != nil {
				t.add(s.Row.StartSHA256, s.Path)
			} else if !s.IsCopy {
				t.add(s.start(), s.Path)
			}
		}
		t.before = append(t.before, len(t.steps))
	})
	return &v.traced
}

func (t *trail) add(start, path string) {
	if mark := t.mark(start); mark != "" {
		t.steps = append(t.steps, step{mark, path})
	}
}

// mark goes by the first line that a segment had before any rewrite, so no install or undo changes it.
func (t *trail) mark(start string) string {
	if start == "" {
		return ""
	}
	for _, origin := range t.origins {
		start = cmp.Or(origin[start], start)
	}
	return (start + strings.Repeat("0", markLength))[:markLength]
}

// of returns the trail of a cursor into the segment that has that index and start.
func (t *trail) of(index int, start string) string {
	var marks strings.Builder
	steps := t.steps[:t.before[index]]
	steps = steps[max(0, len(steps)+1-maxMarks):]
	for _, mark := range t.inherited[max(0, len(t.inherited)+len(steps)+1-maxMarks):] {
		marks.WriteString(mark)
	}
	for _, s := range steps {
		marks.WriteString(s.mark)
	}
	return marks.String() + t.mark(start)
}

// inherit keeps the marks of c whose segments have expired, in case they are put back.
func (t *trail) inherit(c Cursor) {
	t.inherited = slices.DeleteFunc(c.marks(), func(mark string) bool {
		return slices.ContainsFunc(t.steps, func(s step) bool { return s.mark == mark })
	})
}

func (c Cursor) marks() (marks []string) {
	for rest := c.Trail; len(rest) >= markLength; rest = rest[markLength:] {
		marks = append(marks, rest[:markLength])
	}
	return marks
}

// late returns the paths of the segments before a place that c has never passed.
func (t *trail) late(c Cursor, at Place) (paths []string) {
	marks := c.marks()
	if len(marks) == 0 {
		return nil
	}
	isFull := len(marks) >= maxMarks
	if at.Offset > 0 { // its own segment is not before the place
		marks = marks[:len(marks)-1]
	}
	var unknown []string
	for _, s := range slices.Backward(t.steps[:t.before[at.Index]]) {
		i := slices.Index(marks, s.mark)
		if i < 0 {
			unknown = append(unknown, s.path)
			continue
		}
		// Each mark counts once, since many segments may begin with one banner.
		marks, paths, unknown = slices.Delete(marks, i, i+1), append(paths, unknown...), nil
	}
	if isFull { // so what is older than all of its marks may well have been read
		return paths
	}
	return append(paths, unknown...)
}

// checkTrail fails if c has passed over a segment. Where the options say to go on all
// the same, it reports each, and the place's cursor has them as passed.
func (v *View) checkTrail(c Cursor, at Place) (Place, error) {
	if at.Cursor.Start == "" {
		return at, nil
	}
	t := v.trail()
	at.Cursor.Trail = c.Trail
	late := t.late(c, at)
	if len(late) == 0 {
		return at, nil
	}
	const what = "has turned up in a part of the history that was read already"
	if !v.opts.Partial && v.opts.OnDamage != Skip {
		var words []string
		for _, path := range slices.Backward(late) {
			words = append(words, shell.Path(path))
		}
		const hint = "jrnl cat %s prints what was missed; once that is dealt with, one run with --skip-damaged goes on"
		return at, newError(ErrIncomplete, "entries were missed: %s %s", late[0], what).
			withHint(hint, strings.Join(words, " "))
	}
	for _, path := range late {
		if v.opts.Report != nil {
			v.opts.Report(newFinding(SegmentOrder, SeverityWarning, path, "it %s, so it is not read", what))
		}
	}
	t.inherit(c)
	at.Cursor.Trail = t.of(at.Index, "")
	if at.Offset > 0 {
		at.Cursor.Trail = t.of(at.Index, at.Cursor.Start)
	}
	return at, nil
}
