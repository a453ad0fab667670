package journal

import (
	"bytes"
	"context"
	"slices"
	"time"

	"jrnl/internal/guard"
	"jrnl/internal/index"
	"jrnl/pkg/logentry"
	"jrnl/pkg/segment"
)

// A Query says which entries are wanted. The zero value wants all.
type Query struct {
	// Since and Until bound an entry's time, both included. A zero time is no bound.
	Since, Until time.Time
	// Values has, for some text fields, the values of which each must have one. The outcome counts as one.
	Values map[logentry.Field][]string
	// ReadsAll keeps indexes out of the plan, for a job that changes or checks each entry before it looks at it.
	ReadsAll bool
}

// Matcher returns a function that reports whether an entry is wanted. Any goroutine may call it.
func (q Query) Matcher() func(*logentry.Entry) bool {
	type filter struct {
		field  logentry.Field
		values map[string]bool
	}
	var filters []filter
	for field, values := range q.Values {
		f := filter{field, map[string]bool{}}
		for _, value := range values {
			f.values[value] = true
		}
		filters = append(filters, f)
	}
	since, until := q.Span()
	return func(e *logentry.Entry) bool {
		if e.TimestampMs < since || e.TimestampMs > until {
			return false
		}
		for _, f := range filters {
			if f.field == logentry.OutcomeField {
				if !f.values[e.Outcome.String()] {
					return false
				}
			} else if text := e.Text(f.field); text == nil || !f.values[string(text.Value())] {
				return false
			}
		}
		return true
	}
}

// Span returns the first and the last timestampMs that q wants.
func (q Query) Span() (since, until int64) {
	since, until = -1<<63, 1<<63-1
	if !q.Since.IsZero() {
		since = q.Since.UnixMilli()
	}
	if !q.Until.IsZero() {
		until = q.Until.UnixMilli()
	}
	return since, until
}

// rulesOut reports whether a row shows that its segment has no entry for q.
func (q Query) rulesOut(r *Row) bool {
	since, until := q.Span()
	// A row's span leaves out the entries that have no time, and count as 0.
	wantsUntimed := since <= 0 && 0 <= until
	return r != nil && !wantsUntimed && (r.MaxTimestampMs < since || r.MinTimestampMs > until)
}

// A Plan is the parts of some journals that can hold an answer, in order, and how to read them.
type Plan struct {
	ReadOptions
	Ranges []Range

	views       []*View      // whose own findings count too
	query       *index.Query // nil if no index can narrow it
	isAlone     bool         // not even the findings of its ranges count
	isUnchecked bool
}

// A Range is a segment from one of its lines on.
type Range struct {
	*Segment
	From int64
	To   int64 // 0 for the end
	// Line counts the lines before From. If it is 0, they are counted on demand.
	Line int64
}

// Plan returns what must be read to answer q. Its blocks may hold other entries too.
func (v *View) Plan(q Query) Plan { return Selection{v}.Plan(q) }

// Plan is View.Plan for one journal after another.
func (sel Selection) Plan(q Query) Plan {
	p := Plan{views: sel, query: q.forIndex()}
	for _, v := range sel {
		p.ReadOptions = v.opts.ReadOptions
		for _, s := range v.Segments {
			if len(s.Findings) > 0 || !s.IsCopy && !q.rulesOut(s.Row) {
				p.Ranges = append(p.Ranges, Range{Segment: s})
			}
		}
	}
	return p
}

// Plan returns the plan that reads just s, whatever else is wrong with its journal.
func (s *Segment) Plan(opts ReadOptions) Plan {
	return Plan{ReadOptions: opts, Ranges: []Range{{Segment: s}}, isAlone: true}
}

// HasStream reports whether some of p can be read only once.
func (p Plan) HasStream() bool {
	return slices.ContainsFunc(p.Ranges, func(r Range) bool { return r.stream != nil })
}

// With returns p with other options.
func (p Plan) With(opts ReadOptions) Plan {
	p.ReadOptions = opts
	return p
}

// unchecked returns p for a glance that judges nothing, and passes over damage.
func (p Plan) unchecked() Plan {
	opts := ReadOptions{Options: p.Options, OnDamage: Skip, Progress: p.Progress}
	return Plan{ReadOptions: opts, Ranges: p.Ranges, query: p.query, isAlone: true, isUnchecked: true}
}

// Admit returns the error with which the journals' listings alone would end a scan of p.
func (p Plan) Admit(ctx context.Context) error {
	return p.firstRefusal(p.listed(ctx, true))
}

func (p Plan) firstRefusal(findings []*Finding) error {
	for _, f := range findings {
		if err := p.refusal(f); err != nil {
			return err
		}
	}
	return nil
}

// Judge is Admit with a look for strays, and then reports the findings that p survives.
// It is for a job that goes on to read its segments one by one.
func (p Plan) Judge(ctx context.Context) error {
	findings := p.withStrays(p.listed(ctx, true))
	if err := p.firstRefusal(findings); err != nil {
		return err
	}
	for _, f := range findings {
		if p.Report != nil {
			p.Report(f)
		}
	}
	return nil
}

// listed returns the findings that need no reading.
func (p Plan) listed(ctx context.Context, withSegments bool) (findings []*Finding) {
	for _, v := range p.views {
		findings = append(findings, v.Findings...)
		if p.Need == Whole {
			findings = append(findings, v.Gaps(ctx)...)
		}
	}
	for _, r := range p.Ranges {
		if withSegments && r.From == 0 {
			findings = append(findings, r.Findings...)
		}
	}
	return findings
}

// source opens a range. A missing segment is empty, and so is a copy.
func (r Range) source(ctx context.Context) (segment.Source, error) {
	if r.stream != nil {
		return segment.Source{Stream: r.stream}, nil
	}
	wasEmpty := r.Row == nil && r.info != nil && r.head != nil && r.head.isPlain && r.Size() == 0
	if r.Missing || r.IsCopy || wasEmpty {
		return segment.Source{Blob: noBlob{bytes.NewReader(nil)}}, nil
	}
	source := segment.Source{From: r.From, To: r.To}
	if r.To == 0 && r.Row == nil && r.head != nil && r.head.isPlain {
		source.To = r.Size() // what was written since is for a later view
	}
	if r.held != nil {
		source.Blob, source.Compression = borrowed{r.held}, r.held.Compression
		return source, nil
	}
	f, err := r.open(ctx)
	if err == nil {
		source.Blob, source.Compression = f, f.Compression
	}
	return source, err
}

type noBlob struct{ *bytes.Reader }

func (noBlob) Close() error { return nil }

// borrowed is a file that its follower closes.
type borrowed struct{ *guard.File }

func (borrowed) Close() error { return nil }
