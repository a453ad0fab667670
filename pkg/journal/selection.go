package journal

import (
	"cmp"
	"context"
	"math"
	"path/filepath"
	"slices"
	"strings"

	"jrnl/internal/shell"
)

// A Selection is the journals that some paths name, in the order of their first entries.
type Selection []*View

// Size returns the stored size of all segments.
func (sel Selection) Size() (size int64) {
	for _, v := range sel {
		size += v.Size()
	}
	return size
}

// HasStream reports whether some of the selection can be read only once.
func (sel Selection) HasStream() bool { return slices.ContainsFunc(sel, (*View).IsStream) }

// One returns the only journal, for a job that cannot take several.
func (sel Selection) One() (*View, error) {
	switch len(sel) {
	case 0:
		return nil, ErrNoJournal
	case 1:
		return sel[0], nil
	}
	return nil, sel.askForOne("this needs one journal, and there are %d", len(sel))
}

// Whole returns v for a job that cannot take a part of a journal. A lone file whose
// name only looks sealed counts as an active file.
func (v *View) Whole(ctx context.Context) (*View, error) {
	if !v.Partial {
		return v, nil
	}
	s := v.Segments[0]
	isSealed := s.Row != nil || s.Number() > 0 || s.Path != s.PlainPath()
	if len(v.Segments) > 1 || !s.Sealed && v.Omitted > 0 || v.IsStream() || isSealed {
		return nil, newError(ErrWrongPath, "this needs a whole journal, and not just %s", s.Path).
			withHint("name its active file or its directory, without --no-sealed")
	}
	return At(ctx, s.Path, v.opts)
}

// CheckSequential fails if the journals overlap in time, so that reading one
// after another would not give the order in which things happened.
func (sel Selection) CheckSequential(ctx context.Context) error {
	for i := 1; i < len(sel); i++ {
		before, next := sel[i-1], sel[i]
		last, err := before.Plan(Query{}).LastEntry(ctx)
		if err != nil {
			return err
		}
		if last != nil && last.TimestampMs > next.firstTimestamp(ctx) {
			return sel.askForOne("%s and %s overlap in time, so they have no common order", before.Path(), next.Path())
		}
	}
	return nil
}

func (sel Selection) askForOne(format string, args ...any) error {
	var names []string
	for _, v := range sel[:min(len(sel), 8)] {
		names = append(names, shell.Path(v.Active))
	}
	return newError(ErrWrongPath, format, args...).withHint("name one of them: %s", strings.Join(names, ", "))
}

func (sel Selection) sort(ctx context.Context) {
	if len(sel) < 2 {
		return
	}
	first := make(map[*View]int64, len(sel))
	for _, v := range sel {
		first[v] = v.firstTimestamp(ctx)
	}
	slices.SortStableFunc(sel, func(a, b *View) int { return cmp.Compare(first[a], first[b]) })
}

// firstTimestamp returns the end of time if there is no entry.
func (v *View) firstTimestamp(ctx context.Context) int64 {
	for _, s := range v.Segments {
		if ms, found := s.FirstTimestamp(ctx); found && !s.IsCopy {
			return ms
		}
	}
	return math.MaxInt64
}

// withoutStrays drops the files that a journal lists in another directory, and that
// were found there as well.
func (sel Selection) withoutStrays() Selection {
	elsewhere := map[fileKey][]*Segment{}
	for _, v := range sel {
		for _, s := range v.Segments {
			if s.Row != nil && !s.Missing && (s.isLink || filepath.Dir(s.Path) != filepath.Clean(v.Dir)) {
				elsewhere[s.fileKey()] = append(elsewhere[s.fileKey()], s)
			}
		}
	}
	return slices.DeleteFunc(sel, func(v *View) bool {
		v.Segments = slices.DeleteFunc(v.Segments, func(s *Segment) bool {
			return s.Row == nil && slices.ContainsFunc(elsewhere[s.fileKey()], func(listed *Segment) bool {
				return listed.View != v && listed.is(s.info)
			})
		})
		return len(v.Segments) == 0 && v.manifestInfo == nil
	})
}
