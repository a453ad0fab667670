package journal

import (
	"container/heap"
	"context"
	"iter"
	"runtime"
)

// A Run is what a job has made of some entries of one journal.
type Run interface {
	// Times returns the timestampMs of each entry, in the journal's order.
	Times() []int64
}

// A Part is the entries of a run from From up to To. Source is the index of its journal.
type Part[T Run] struct {
	Run              T
	Source, From, To int
}

// Merge interleaves journals by time. The next entry is always the earliest of those that come next
// in each journal, so each keeps its own order even where its clock went back. Of equal times, the
// earlier source goes first.
//
// It holds one run of each source, until the body of the loop has run for its last part. The first
// error ends it, since no later entry can be placed.
func Merge[T Run](sources []iter.Seq2[T, error]) iter.Seq2[Part[T], error] {
	return func(yield func(Part[T], error) bool) {
		var waiting fronts[T]
		for i, source := range sources {
			next, stop := iter.Pull2(source)
			defer stop()
			f := &front[T]{Part: Part[T]{Source: i}, next: next}
			if err := f.advance(); err != nil {
				yield(Part[T]{}, err)
				return
			}
			if !f.isEnded() {
				heap.Push(&waiting, f)
			}
		}
		for len(waiting) > 0 {
			f, rival := waiting[0], waiting.second()
			for f.To = f.From + 1; f.To < len(f.times) && (rival == nil || f.precedes(f.To, rival)); {
				f.To++
			}
			if !yield(f.Part, nil) {
				return
			}
			if err := f.advance(); err != nil {
				yield(Part[T]{}, err)
				return
			}
			if f.isEnded() {
				heap.Pop(&waiting)
			} else {
				heap.Fix(&waiting, 0)
			}
		}
	}
}

// A front is how far one source has been merged.
type front[T Run] struct {
	Part[T]
	times []int64
	next  func() (T, error, bool)
}

func (f *front[T]) isEnded() bool { return f.From == len(f.times) }

// advance goes on to the entry after the part.
func (f *front[T]) advance() error {
	for f.From = f.To; f.isEnded(); {
		run, err, ok := f.next()
		if !ok || err != nil {
			return err
		}
		f.Run, f.times, f.From, f.To = run, run.Times(), 0, 0
	}
	return nil
}

// precedes reports whether entry i of f's run goes before the next entry of other.
func (f *front[T]) precedes(i int, other *front[T]) bool {
	own, others := f.times[i], other.times[other.From]
	return own < others || own == others && f.Source < other.Source
}

// fronts is a heap, with the earliest entry first.
type fronts[T Run] []*front[T]

func (h *fronts[T]) Len() int           { return len(*h) }
func (h *fronts[T]) Less(i, j int) bool { return (*h)[i].precedes((*h)[i].From, (*h)[j]) }
func (h *fronts[T]) Swap(i, j int)      { (*h)[i], (*h)[j] = (*h)[j], (*h)[i] }
func (h *fronts[T]) Push(f any)         { *h = append(*h, f.(*front[T])) }

func (h *fronts[T]) Pop() any {
	*h = (*h)[:len(*h)-1]
	return nil
}

// second returns the front that follows the first, or nil.
func (h *fronts[T]) second() *front[T] {
	switch {
	case len(*h) < 2:
		return nil
	case len(*h) > 2 && h.Less(2, 1):
		return (*h)[2]
	}
	return (*h)[1]
}

// SharedBy returns the options for each of n scans that run side by side, so that together they
// take little more memory than one.
func (o ReadOptions) SharedBy(n int) ReadOptions {
	const fewScans, smallBlock = 16, 32 << 10
	cores := min(runtime.GOMAXPROCS(0), 16)
	o.Workers = max(1, min(cores, 4*cores/n))
	if n > fewScans {
		o.BlockSize = smallBlock
	}
	return o
}

type timesRun []int64

func (t timesRun) Times() []int64 { return t }

// Surplus returns how many matches to leave out at the start of each plan, so that n remain once they
// are merged. The plans are results of Last, and have no stream. Reading them reports any damage.
func Surplus(ctx context.Context, plans []Plan, n int, newMatcher func() Matcher) ([]int, error) {
	newWorker := func() func(*Block) timesRun {
		match := newMatcher()
		return func(b *Block) (times timesRun) {
			for b.Next() {
				if ok, err := match(b); ok || err != nil {
					times = append(times, b.Line.TimestampMs)
				}
			}
			return times
		}
	}
	var sources []iter.Seq2[timesRun, error]
	excess := -n
	for _, p := range plans {
		var all timesRun
		for times, err := range Scan(ctx, p.unchecked(), newWorker) {
			if err != nil {
				return nil, err
			}
			all = append(all, times...)
		}
		excess += len(all)
		sources = append(sources, func(yield func(timesRun, error) bool) { yield(all, nil) })
	}
	surplus := make([]int, len(plans))
	for part, err := range Merge(sources) {
		if err != nil || excess <= 0 {
			return surplus, err
		}
		taken := min(excess, part.To-part.From)
		surplus[part.Source] += taken
		excess -= taken
	}
	return surplus, nil
}
