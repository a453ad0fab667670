package filter

import (
	"context"
	"maps"
	"slices"
	"strings"

	"jrnl/internal/jsonpath"
	"jrnl/pkg/journal"
	"jrnl/pkg/logentry"
	"jrnl/pkg/segment"
)

// An Explanation is what a glance at some journals shows of why a filter matched nothing.
type Explanation struct {
	Sampled int64 // entries
	IsWhole bool  // the sample was every entry

	Paths []string // of conditions, which no sampled entry has
	Names []UnknownName
	Span  *Span // set if the filter's times lie outside it
}

// An UnknownName is a filter's value that no sampled entry has.
type UnknownName struct {
	Option, Value string
	Nearest       string // empty if none is near
}

// A Span is the times of a journal. Unless it is exact, they are only those of its first and last entries.
type Span struct {
	FirstMs, LastMs int64
	IsExact         bool
}

// The sample is the starts of a few segments, from the oldest to the newest.
const (
	sampleSegments = 4
	sampleBytes    = 1 << 20 // of each
	maxNameBytes   = 100     // a longer name is never suggested
)

// A sample collects what the filter asks about.
type sample struct {
	*Filter
	entries int64
	hasPath []bool // for each condition
	names   map[logentry.Field]map[string]bool
	picker  Picker
}

// Explain looks for reasons why f matches nothing in sel, which must not be a stream.
// It reads a few megabytes at most. What it cannot read, it makes no claim about.
func (f *Filter) Explain(ctx context.Context, sel journal.Selection) Explanation {
	var segments []*journal.Segment
	for _, r := range sel.Plan(journal.Query{}).Ranges {
		segments = append(segments, r.Segment)
	}
	s := &sample{Filter: f, hasPath: make([]bool, len(f.conditions)), names: map[logentry.Field]map[string]bool{}}
	for _, field := range [...]logentry.Field{logentry.ModelType, logentry.ActionType} {
		s.names[field] = map[string]bool{}
	}
	whole := map[*journal.Segment]journal.Tally{}
	n := min(sampleSegments, len(segments))
	for i := range n {
		seg := segments[i*(len(segments)-1)/max(1, n-1)]
		if tally, isWhole := s.read(ctx, seg); isWhole {
			whole[seg] = tally
		}
	}
	x := Explanation{Sampled: s.entries, IsWhole: len(whole) == len(segments)}
	if s.entries > 0 {
		x.Paths, x.Names = s.absentPaths(), s.unknownNames()
	}
	if !f.Timed() {
		return x
	}
	span := exactSpan(segments, whole)
	if span == nil && len(sel) == 1 {
		span = firstAndLast(ctx, segments)
	}
	if since, until := f.Span(); span != nil && (span.LastMs < since || span.FirstMs > until) {
		x.Span = span
	}
	return x
}

// glance calls visit for each entry of a plan, until it has read sampleBytes. It reports whether that was all.
func glance(ctx context.Context, p journal.Plan, visit func(*logentry.Entry)) bool {
	// With one worker, the calls come in order.
	p.Options = segment.Options{Workers: 1, BlockSize: sampleBytes / 8}
	size := 0
	newWorker := func() func(*journal.Block) bool {
		return func(b *journal.Block) (isCut bool) {
			for b.Next() {
				if size >= sampleBytes {
					return true
				}
				size += len(b.Line.Text)
				visit(&b.Line.Entry)
			}
			return false
		}
	}
	for isCut, err := range journal.Scan(ctx, p, newWorker) {
		if isCut || err != nil {
			return false
		}
	}
	return true
}

func (s *sample) read(ctx context.Context, seg *journal.Segment) (tally journal.Tally, isWhole bool) {
	isWhole = glance(ctx, seg.Plan(journal.ReadOptions{}), func(e *logentry.Entry) {
		s.entries++
		tally.Add(e)
		for i, c := range s.conditions {
			s.hasPath[i] = s.hasPath[i] || !s.picker.Each(&c.field, e, func(jsonpath.Value) bool { return false })
		}
		for field, names := range s.names {
			if text := *e.Text(field); !names[string(text.Value())] {
				names[text.String()] = true
			}
		}
	})
	return tally, isWhole && !seg.Missing
}

func (s *sample) absentPaths() (paths []string) {
	for i, c := range s.conditions {
		if !s.hasPath[i] && !slices.Contains(paths, c.field.Name) {
			paths = append(paths, c.field.Name)
		}
	}
	return paths
}

// unknownNames passes over an option of which any value was seen, since one is enough for a match.
// It looks only at models and actions: of entities or keys, a sample misses most.
func (s *sample) unknownNames() (unknown []UnknownName) {
	for _, o := range Options() {
		seen, wanted := s.names[o.field], s.Values[o.field]
		if seen == nil || slices.ContainsFunc(wanted, func(name string) bool { return seen[name] }) {
			continue
		}
		for _, name := range wanted {
			unknown = append(unknown, UnknownName{o.Name, name, nearest(name, slices.Sorted(maps.Keys(seen)))})
		}
	}
	return unknown
}

// exactSpan returns nil unless the manifest or the sample has the times of every segment.
func exactSpan(segments []*journal.Segment, whole map[*journal.Segment]journal.Tally) *Span {
	var all journal.Tally
	for _, seg := range segments {
		if tally, ok := whole[seg]; ok {
			all.Merge(tally)
		} else if seg.Row != nil {
			all.Merge(seg.Row.Tally())
		} else {
			return nil
		}
	}
	if all.MaxTimestampMs == 0 {
		return nil
	}
	return &Span{all.MinTimestampMs, all.MaxTimestampMs, true}
}

// firstAndLast returns nil where the last entry is in a sealed file, which may have to be decompressed whole.
func firstAndLast(ctx context.Context, segments []*journal.Segment) *Span {
	if len(segments) == 0 {
		return nil
	}
	newest := segments[len(segments)-1]
	if newest.Sealed || newest.PlainPath() != newest.Path {
		return nil
	}
	end, err := newest.Plan(journal.ReadOptions{}).Last(ctx, 1, nil)
	if err != nil {
		return nil
	}
	var span Span
	span.FirstMs, _ = segments[0].FirstTimestamp(ctx)
	reachedEnd := glance(ctx, end, func(e *logentry.Entry) { span.LastMs = e.TimestampMs })
	if !reachedEnd || span.FirstMs == 0 || span.LastMs < span.FirstMs {
		return nil
	}
	return &span
}

// nearest returns the first of the names that are fewest edits from a mistyped one, if that is few.
func nearest(typed string, names []string) (best string) {
	typed = strings.ToLower(typed)
	fewest := 2 + len(typed)/4
	for _, name := range names {
		if len(name) > maxNameBytes || len(typed) > maxNameBytes {
			continue
		}
		lower := strings.ToLower(name)
		n := edits(typed, lower)
		if len(typed) >= 3 && strings.Contains(lower, typed) {
			n = min(n, 1)
		}
		if n < fewest {
			best, fewest = name, n
		}
	}
	return best
}

// edits returns the Levenshtein distance, in bytes.
func edits(a, b string) int {
	row := make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range len(a) {
		diagonal := row[0]
		row[0]++
		for j := range len(b) {
			if a[i] != b[j] {
				diagonal++
			}
			diagonal, row[j+1] = row[j+1], min(diagonal, row[j]+1, row[j+1]+1)
		}
	}
	return row[len(b)]
}
