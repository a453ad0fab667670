package journal

import (
	"context"
	"runtime"
	"sync"
)

// A Recall is a job that can do without reading a segment whose index says enough.
type Recall[T any] struct {
	// Read runs beside other calls. It reports whether the index has all that the job needs.
	Read func(*Segment, *Index) (T, bool)
	// Take is given what was read, in the segment's turn. If it declines, the segment is scanned.
	Take func(*Segment, T) bool
	// Scan scans a part of the plan.
	Scan func(Plan) error
}

// Run takes each range of a plan to Take or to Scan, in order.
func (r Recall[T]) Run(ctx context.Context, p Plan) error {
	ctx, cancel := context.WithCancel(ctx)
	var readers sync.WaitGroup
	defer readers.Wait()
	defer cancel()
	ahead := make(chan chan recalled[T], min(runtime.GOMAXPROCS(0), 16))
	readers.Go(func() {
		defer close(ahead)
		for i, at := range p.Ranges {
			if at.Row == nil || at.Row.IndexSHA256 == "" || at.From != 0 || at.To != 0 {
				continue
			}
			result := make(chan recalled[T], 1)
			select {
			case ahead <- result:
				readers.Go(func() { result <- r.read(ctx, p, i) })
			case <-ctx.Done():
				return
			}
		}
	})
	from, isFirst := 0, true
	for result := range ahead {
		known := <-result
		if !known.isEnough {
			continue
		}
		if isFirst || from < known.index {
			if err := r.Scan(p.part(from, known.index, isFirst)); err != nil {
				return err
			}
		}
		s := p.Ranges[known.index].Segment
		if from, isFirst = known.index, false; r.Take(s, known.value) {
			if from++; p.Progress != nil {
				p.Progress(s.Size())
			}
		}
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	return r.Scan(p.part(from, len(p.Ranges), isFirst))
}

type recalled[T any] struct {
	index    int
	value    T
	isEnough bool
}

func (r Recall[T]) read(ctx context.Context, p Plan, i int) (known recalled[T]) {
	s := p.Ranges[i].Segment
	if x := s.TrustIndex(ctx, p.ReadOptions); x != nil {
		defer x.Close()
		known.value, known.isEnough = r.Read(s, x)
	}
	known.index = i
	return known
}

// part returns the plan of some of p's ranges. The journals' own findings count only in the first.
func (p Plan) part(from, to int, isFirst bool) Plan {
	if p.Ranges = p.Ranges[from:to]; !isFirst {
		p.views = nil
	}
	return p
}
