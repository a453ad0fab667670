package discover

import (
	"cmp"
	"slices"
)

// A Span is what a file's first and last entries show. A 0 is not known.
type Span struct {
	FirstSeq, LastSeq uint64
	FirstMs, LastMs   int64
	// The times of the second and the second last entry, which one stray time cannot move.
	SecondMs, SecondLastMs int64
}

// A Candidate is a file whose place in a history is sought.
type Candidate struct {
	Name
	// Rank is its place in the manifest, from 1. It is 0 for an unlisted file.
	Rank int
	// IsEmpty is set if it is known to have no entries.
	IsEmpty bool
	// Span reads the file, or takes the manifest's word. Unless whole is set it leaves
	// out what would be slow: the end of a compressed file.
	Span func(whole bool) Span
	// Ends reads both ends of the file, even of a listed one.
	Ends func() Span

	span Span
}

func (c *Candidate) isFixed() bool { return c.Rank > 0 || c.Style == Own }

func allFixed(files []*Candidate) bool {
	return !slices.ContainsFunc(files, func(c *Candidate) bool { return !c.isFixed() })
}

// Order sorts sealed segments, oldest first. The manifest comes first, then jrnl's
// own numbers, then the entries' times and seq. Names only break ties, unless
// asNamed is set. active may be nil.
func Order(sealed []*Candidate, active *Candidate, asNamed bool) []*Candidate {
	all := bySeries(sealed)
	allListed := !slices.ContainsFunc(sealed, func(c *Candidate) bool { return c.Rank == 0 })
	if allListed || len(all) == 1 && allFixed(sealed) {
		return keepRanks(slices.Concat(all...))
	}
	o := ordering{active: active, isMixed: len(all) > 1}
	o.read(sealed, false)
	for i, files := range all {
		if !allFixed(files) && (!asNamed || files[0].Style == Counter) {
			all[i] = o.orderSeries(files, asNamed)
		}
	}
	merged := keepRanks(mergeByTime(all))
	listedFirst := slices.Clone(merged)
	slices.SortStableFunc(listedFirst, func(a, b *Candidate) int { return min(b.Rank, 1) - min(a.Rank, 1) })
	if !o.isMixed || !keepsOwnNumbers(listedFirst) {
		return merged
	}
	return ordering{active: active}.best(listedFirst, merged)
}

// bySeries returns each series in the order that its names suggest.
func bySeries(files []*Candidate) (all [][]*Candidate) {
	index := map[series]int{}
	for _, c := range files {
		i, seen := index[c.series()]
		if !seen {
			i, index[c.series()], all = len(all), len(all), append(all, nil)
		}
		all[i] = append(all[i], c)
	}
	for _, files := range all {
		slices.SortStableFunc(files, func(a, b *Candidate) int { return a.compare(b.Name) })
	}
	return all
}

// keepRanks puts the listed files in the manifest's order, in the slots that they have among
// the others. The slot of an empty one says nothing of where entries belong.
func keepRanks(files []*Candidate) []*Candidate {
	listed := slices.DeleteFunc(slices.Clone(files), func(c *Candidate) bool { return c.Rank == 0 })
	slices.SortFunc(listed, func(a, b *Candidate) int { return cmp.Compare(a.Rank, b.Rank) })
	ranked := make([]*Candidate, 0, len(files))
	for _, c := range files {
		take := 0
		switch {
		case c.Rank == 0:
			ranked = append(ranked, c)
		case !c.IsEmpty:
			take = 1 + slices.IndexFunc(listed, func(next *Candidate) bool { return !next.IsEmpty })
		case len(listed) > 0 && listed[0].IsEmpty:
			take = 1
		}
		ranked, listed = append(ranked, listed[:take]...), listed[take:]
	}
	return append(ranked, listed...)
}

func keepsOwnNumbers(files []*Candidate) bool {
	own := slices.DeleteFunc(slices.Clone(files), func(c *Candidate) bool { return c.Style != Own })
	return slices.IsSortedFunc(own, func(a, b *Candidate) int { return a.compare(b.Name) })
}

type ordering struct {
	active  *Candidate
	isMixed bool // another series may lie between the one at hand and the active file
}

func (o ordering) read(files []*Candidate, whole bool) {
	for _, c := range files {
		c.span = c.Span(whole)
	}
	if o.active != nil {
		o.active.span = o.active.Span(false)
	}
}

// orderSeries takes the names' order, or its reverse, if nothing speaks against
// it. Otherwise it reads more, and takes the order that the entries fit best.
func (o ordering) orderSeries(named []*Candidate, asNamed bool) []*Candidate {
	reversed := slices.Clone(named)
	slices.Reverse(reversed)
	if named[0].Style == Counter && seemsToFall(named) {
		named, reversed = reversed, named
	}
	named, reversed = keepRanks(named), keepRanks(reversed)
	forward, backward := o.fit(named), o.fit(reversed)
	countsOneWay := named[0].Style != Counter
	switch {
	case len(named) == 1, forward.isFlawless() && (countsOneWay || forward.links >= backward.links):
		return named
	case backward.isFlawless() && backward.links >= forward.links && !countsOneWay:
		return reversed
	}
	o.read(named, true)
	if asNamed {
		return o.best(named, reversed)
	}
	directions := [][]*Candidate{named, reversed}
	if countsOneWay {
		directions = directions[:1]
	}
	if agreed := o.agreedByTimes(directions); agreed != nil {
		return agreed
	}
	byTime := mergeByTime(slices.Collect(slices.Chunk(named, 1)))
	return o.best(named, reversed, keepRanks(byTime), keepRanks(chainBySeq(byTime)))
}

// seemsToFall reports whether a counter, whose files are given by rising number, is best taken
// to fall with time where the entries fit either way. That decides where empty files go.
func seemsToFall(files []*Candidate) bool {
	filled := slices.DeleteFunc(slices.Clone(files), func(c *Candidate) bool { return c.IsEmpty })
	if len(filled) < 2 {
		return files[0].usuallyFalls() && files[0].Number <= 1
	}
	listed := slices.DeleteFunc(filled, func(c *Candidate) bool { return c.Rank == 0 })
	return len(listed) > 1 && listed[0].Rank > listed[len(listed)-1].Rank
}

// agreedByTimes returns the one of the names' orders that the times bear out, or nil. After
// a restart a seq may go on from another file's by chance, so it does not count against both.
func (o ordering) agreedByTimes(directions [][]*Candidate) []*Candidate {
	agreed := slices.DeleteFunc(slices.Clone(directions), func(order []*Candidate) bool {
		return o.fit(order).steps > 0 || ordering{}.fit(order).rises == 0
	})
	if len(agreed) == 0 {
		return nil
	}
	// Names do not say which way a counter runs, and two links are no chance.
	byTimes, bySeq := o.best(agreed...), o.best(directions...)
	if o.fit(bySeq).links > o.fit(byTimes).links+1 {
		return bySeq
	}
	return byTimes
}

// best returns the first of the orders that fit best.
func (o ordering) best(orders ...[]*Candidate) []*Candidate {
	return slices.MaxFunc(orders, func(a, b []*Candidate) int { return o.fit(a).compare(o.fit(b)) })
}

// A fit counts what neighbours in an order say of each other.
type fit struct {
	links  int // seq goes on from one to the next
	breaks int // seq neither goes on nor starts again
	steps  int // time goes back
	rises  int // time goes on
}

func (f fit) isFlawless() bool { return f.breaks == 0 && f.steps == 0 }

// compare trusts seq more than time, since clocks step and collectors mix times.
func (f fit) compare(other fit) int {
	return cmp.Or(f.links-other.links, other.steps-f.steps, other.breaks-f.breaks)
}

func (o ordering) fit(order []*Candidate) (f fit) {
	var before *Span
	for _, c := range append(slices.Clip(order), o.active) {
		if c == nil || c.span == (Span{}) {
			continue
		}
		if before != nil {
			f.add(*before, c.span, c == o.active && o.isMixed)
		}
		before = &c.span
	}
	return f
}

func (f *fit) add(a, b Span, mayBeApart bool) {
	switch {
	case b.FirstSeq <= 1:
	case a.LastSeq+1 == b.FirstSeq:
		f.links++
	case mayBeApart:
	case a.LastSeq != 0 || b.FirstSeq <= a.FirstSeq:
		f.breaks++
	}
	if end := cmp.Or(a.end(), a.start()); b.start() != 0 && b.start() < end {
		f.steps++
	} else if a.start() != 0 && b.start() > a.start() {
		f.rises++
	}
}

// start returns when a file was begun. A first time that is later than the second is a stray one.
func (s Span) start() int64 {
	if s.SecondMs != 0 && s.SecondMs < s.FirstMs {
		return s.SecondMs
	}
	return cmp.Or(s.FirstMs, s.SecondMs)
}

// end returns when a file was finished, at the earliest.
func (s Span) end() int64 {
	if s.SecondLastMs != 0 {
		return min(s.SecondLastMs, cmp.Or(s.LastMs, s.SecondLastMs))
	}
	return s.LastMs
}

// mergeByTime interleaves runs by when their files were begun, and keeps the order within each.
func mergeByTime(runs [][]*Candidate) []*Candidate {
	times := map[*Candidate]int64{}
	for _, run := range runs {
		next := int64(1<<63 - 1)
		for _, c := range slices.Backward(run) {
			next = min(next, cmp.Or(c.span.start(), next))
			times[c] = next
		}
	}
	merged := slices.Concat(runs...)
	slices.SortStableFunc(merged, func(a, b *Candidate) int { return cmp.Compare(times[a], times[b]) })
	return merged
}

// chainBySeq puts each file after the one whose seq it goes on from. Where several could follow, the first does.
func chainBySeq(files []*Candidate) (chained []*Candidate) {
	followers, ends := map[uint64][]*Candidate{}, map[uint64]bool{}
	for _, c := range files {
		if c.span.FirstSeq > 1 {
			followers[c.span.FirstSeq-1] = append(followers[c.span.FirstSeq-1], c)
		}
		ends[c.span.LastSeq] = true
	}
	taken := map[*Candidate]bool{}
	follow := func(c *Candidate) {
		for c != nil && !taken[c] {
			chained, taken[c] = append(chained, c), true
			next := followers[c.span.LastSeq]
			if len(next) == 0 {
				return
			}
			followers[c.span.LastSeq], c = next[1:], next[0]
		}
	}
	for _, c := range files {
		if startsAChain := c.span.FirstSeq <= 1 || !ends[c.span.FirstSeq-1]; startsAChain {
			follow(c)
		}
	}
	for _, c := range files {
		follow(c)
	}
	return chained
}
