package journal

import (
	"context"
	"path/filepath"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"

	"jrnl/internal/discover"
	"jrnl/internal/shell"
	"jrnl/pkg/segment"
)

// An arrangement accounts for each file of one journal. It ends as a segment, as a
// copy of one, as a finding, or as plainly no journal.
type arrangement struct {
	*View
	ctx context.Context

	active    *Segment // may be nil
	sealed    []*Segment
	strangers []*Segment      // named as no segment is
	leftOut   []discover.Name // of files that are no segment, but explain a number
	ranks     map[*Row]int    // from 1
}

// arrange fills in the view. If the files prove to be several journals, it returns them.
func (a *arrangement) arrange() ([]*Segment, error) {
	if a.active != nil {
		if err := a.active.probe(a.ctx).err; err != nil {
			return nil, movedIfAbsent(a.active.Path, err)
		}
	}
	for _, step := range []func() error{a.matchManifest, a.probeUnlisted, a.dropCopies} {
		if err := step(); err != nil {
			return nil, err
		}
	}
	if apart, err := a.order(); apart != nil || err != nil {
		return apart, err
	}
	a.Segments = a.sealed
	if a.active != nil {
		a.Segments = append(a.Segments, a.active)
	}
	a.reportStrangers()
	if !a.Partial {
		a.findHoles()
	}
	for i, s := range a.Segments {
		s.index = i
		a.findListedFlaws(s)
	}
	a.compacted, a.isListed = a.madeBy("compact"), true
	return nil, nil
}

// probeUnlisted reads the start of each file that the manifest does not explain.
func (a *arrangement) probeUnlisted() error {
	unlisted := slices.DeleteFunc(slices.Clone(a.sealed), func(s *Segment) bool { return s.Row != nil })
	if err := probeAll(a.ctx, unlisted); err != nil {
		return err
	}
	a.strangers = slices.DeleteFunc(a.strangers, func(s *Segment) bool {
		h := s.probe(a.ctx)
		isUnreadable := h.err != nil && !isAbsent(h.err) || h.damage != nil
		isPacked := discover.LooksPacked(s.Path) && s.Size() > 0
		return !h.holdsEntries && !isUnreadable && !isPacked && (!h.hasNUL || !s.hidesEntries(a.ctx))
	})
	return nil
}

// probeAll fails only for a file that is gone. One that cannot be read fails when it is needed.
func probeAll(ctx context.Context, segments []*Segment) error {
	const perWorker = 64
	var next atomic.Int64
	work := func() {
		for i := next.Add(1); i <= int64(len(segments)); i = next.Add(1) {
			segments[i-1].probe(ctx)
		}
	}
	var others sync.WaitGroup
	for range min(runtime.GOMAXPROCS(0)-1, len(segments)/perWorker) {
		others.Go(work)
	}
	work()
	others.Wait()
	for _, s := range segments {
		if err := s.head.err; isAbsent(err) {
			return movedIfAbsent(s.Path, err)
		}
	}
	return nil
}

// order sorts the sealed segments, and looks for files that were written side by side.
func (a *arrangement) order() (apart []*Segment, _ error) {
	segments := map[*discover.Candidate]*Segment{}
	candidate := func(s *Segment) *discover.Candidate {
		c := &discover.Candidate{
			Name: s.name, Rank: a.ranks[s.Row], IsEmpty: s.isEmpty(a.ctx),
			Span: func(whole bool) discover.Span { return s.span(a.ctx, whole) },
			Ends: func() discover.Span { return s.ends(a.ctx, true) },
		}
		segments[c] = s
		return c
	}
	var sealed []*discover.Candidate
	var active *discover.Candidate
	// Of two files with one number, the compressed one is the older.
	for _, s := range slices.Backward(a.sealed) {
		sealed = append(sealed, candidate(s))
	}
	if a.active != nil && !a.active.IsCopy {
		active = candidate(a.active)
	}
	sealed = discover.Order(sealed, active, a.opts.AsNamed)
	for i, c := range sealed {
		a.sealed[i] = segments[c]
	}
	if err := a.rejectOverlaps(); err != nil || a.opts.AsNamed {
		return nil, err
	}
	sealed = slices.DeleteFunc(sealed, func(c *discover.Candidate) bool { return segments[c].IsCopy })
	doubted, isPlain := discover.SideBySide(sealed, active, a.manifestInfo != nil)
	for _, c := range doubted {
		if s := segments[c]; isPlain {
			apart = append(apart, s)
		} else {
			s.Doubted = true
		}
	}
	return apart, nil
}

func (a *arrangement) reportStrangers() {
	for _, s := range a.strangers {
		what := "it holds entries"
		if !s.head.holdsEntries {
			what = "it cannot be read, and may hold entries"
		}
		_, compression := segment.SplitExt(s.Path)
		name := filepath.Join(a.Dir, a.Name+"-"+s.day().Format("20060102-150405")+".jsonl"+compression.Ext())
		f := newFinding(UnknownFile, SeverityWarning, s.Path, "%s, but its name is that of no segment, so it is not read", what)
		f = f.withHint("if it is part of the history, unpack it and give it a name such as %s; if not, move it elsewhere",
			shell.Path(name))
		a.add(f.failing(Accounted))
		s.Findings, a.unknown = []*Finding{f}, append(a.unknown, s)
	}
	for _, s := range a.sealed {
		if s.Doubted {
			const message = "its name makes it a segment of %s, but it was written at the same time as another"
			a.add(newFinding(SegmentOrder, SeverityWarning, s.Path, message, a.Name).failing(Accounted).
				withHint("if one application wrote them, run jrnl seal --as-named %[1]s; if two did, jrnl seal --apart %[1]s",
					a.Word()))
		}
	}
}
