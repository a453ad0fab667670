// Package stats sums up a history.
package stats

import (
	"context"

	"jrnl/pkg/journal"
	"jrnl/pkg/logentry"
)

// A Report sums up the entries that were selected.
type Report struct {
	Entries          int64 `json:"entries"`
	Failed           int64 `json:"failed"`
	Restarts         int64 `json:"restarts"` // times that seq began again at 1
	FirstTimestampMs int64 `json:"firstTimestampMs"`
	LastTimestampMs  int64 `json:"lastTimestampMs"`
	Bytes            int64 `json:"bytes"`
	StoredBytes      int64 `json:"storedBytes"`
	PrunedEntries    int64 `json:"prunedEntries"`
	Entities         int   `json:"entities"`
	Principals       int   `json:"principals"`

	Segments      []Segment   `json:"segments"`
	Models        []Action    `json:"models"`
	Actions       []Action    `json:"actions"`
	TopEntities   []Entity    `json:"topEntities"`
	TopPrincipals []Principal `json:"topPrincipals"`
	TopErrors     []Failure   `json:"topErrors"`
	Activity      Activity    `json:"activity"`
}

// A Segment is one file.
type Segment struct {
	Path    string `json:"path"`
	Sealed  bool   `json:"sealed"`
	Entries int64  `json:"entries"`
	Bytes   int64  `json:"bytes"`
}

// An Action counts the entries of one action, or of a whole model.
type Action struct {
	Model   string `json:"model"`
	Action  string `json:"action,omitempty"`
	Entries int64  `json:"entries"`
	Failed  int64  `json:"failed"`
}

// An Entity counts the entries of one entity.
type Entity struct {
	Model   string `json:"model"`
	Entity  string `json:"entity"`
	Entries int64  `json:"entries"`
}

// A Principal counts the entries of one principal.
type Principal struct {
	Principal string `json:"principal"`
	Entries   int64  `json:"entries"`
}

// Options say what is counted.
type Options struct {
	NewMatcher func() journal.Matcher
	MatchesAll bool // so that a segment's sums can come from its index
	Top        int  // how many entities, principals and errors to name
	Buckets    int  // the most that Activity may have
}

// Run counts a history.
func Run(ctx context.Context, sel journal.Selection, read journal.ReadOptions, opts Options) (*Report, error) {
	t := &totals{activity: histogram{limit: int64(max(opts.Buckets, 2))}}
	t.report.Segments = []Segment{}
	scan := func(p journal.Plan) error { return t.scan(ctx, p, opts.NewMatcher) }
	var err error
	if plan := sel.Plan(journal.Query{}).With(read); opts.MatchesAll {
		err = t.recallAll(ctx, plan, scan)
	} else {
		err = scan(plan)
	}
	if err != nil {
		return nil, err
	}
	r := &t.report
	r.StoredBytes, r.Activity = sel.Size(), t.activity.result()
	r.FirstTimestampMs, r.LastTimestampMs = t.activity.first, t.activity.last
	for _, v := range sel {
		for _, pruned := range v.Pruned() {
			r.PrunedEntries += pruned.Entries
		}
	}
	t.all.fill(r, opts.Top)
	r.TopErrors = t.failures.top(opts.Top)
	return r, nil
}

func (t *totals) scan(ctx context.Context, p journal.Plan, newMatcher func() journal.Matcher) error {
	var counters []*counter
	newWorker := func() func(*journal.Block) *counter {
		c := &counter{match: newMatcher()}
		counters = append(counters, c)
		return c.count
	}
	for c, err := range journal.Scan(ctx, p, newWorker) {
		if err != nil {
			return err
		}
		t.add(c)
	}
	for _, c := range counters {
		t.all.drain(&c.own)
	}
	return nil
}

// totals holds what spans blocks.
type totals struct {
	report   Report
	all      counts
	idle     chan *counts // for the names of indexes
	activity histogram
	failures failures
	current  *journal.Segment
	started  bool // the journal being read has had an entry
}

// A counter counts in tables of its own, until they grow large.
type counter struct {
	match journal.Matcher
	own   counts

	// Of the block:
	block      *journal.Block
	times      []moment
	errors     []logentry.Text // of the failed entries
	restarts   int64
	firstSeq   uint64
	hasEntries bool
}

// A moment is when an entry was made.
type moment struct {
	ms int64
	tally
}

const maxOwnNames = 100_000

func (c *counter) count(b *journal.Block) *counter {
	c.block, c.times, c.restarts, c.hasEntries = b, c.times[:0], 0, false
	c.errors = c.errors[:0]
	for l := &b.Line; b.Next(); {
		if !c.hasEntries {
			c.firstSeq, c.hasEntries = l.Seq, true
		} else if l.Seq == 1 {
			c.restarts++
		}
		ok, err := c.match(b)
		if ok {
			c.own.add(&l.Entry)
			c.times = append(c.times, moment{l.TimestampMs, tallyOf(&l.Entry)})
			if l.Outcome == logentry.Failed {
				c.errors = append(c.errors, l.Error)
			}
		}
		b.Fail(err)
	}
	return c
}

func (t *totals) enter(s *journal.Segment) {
	if t.current != s {
		t.started = t.started && t.current.View == s.View
		t.current, t.report.Segments = s, append(t.report.Segments, Segment{Path: s.Path, Sealed: s.Sealed})
	}
}

// addRun adds some lines of the current segment. Its restarts are those after its first entry.
func (t *totals) addRun(entries, bytes, restarts int64, startsAt1 bool) {
	if startsAt1 && t.started {
		restarts++
	}
	r, s := &t.report, &t.report.Segments[len(t.report.Segments)-1]
	s.Entries, s.Bytes = s.Entries+entries, s.Bytes+bytes
	r.Entries, r.Bytes, r.Restarts = r.Entries+entries, r.Bytes+bytes, r.Restarts+restarts
}

// add takes in a counter's block, in its turn.
func (t *totals) add(c *counter) {
	t.enter(c.block.Range.Segment)
	t.addRun(int64(len(c.times)), int64(len(c.block.Data)), c.restarts, c.hasEntries && c.firstSeq == 1)
	t.started = t.started || c.hasEntries
	for _, m := range c.times {
		t.activity.add(m.ms, m.tally)
	}
	for _, text := range c.errors {
		t.failures.add(text, 1)
	}
	t.all.settle(&c.own)
	if c.own.actions.Len()+c.own.principals.Len() > maxOwnNames {
		t.all.drain(&c.own)
	}
}
