package index

import (
	"encoding/binary"
	"io"
	"slices"

	"github.com/zeebo/xxh3"

	"jrnl/internal/keyset"
	"jrnl/pkg/segment"
)

// An Index reads only what it is asked for. It serves one goroutine.
type Index struct {
	Summary
	file  io.ReaderAt
	size  int64
	parts []part
	buf   []byte
}

// A File holds an index.
type File interface {
	io.ReaderAt
	Size() int64
	// Binding is what the index must have been finished with.
	Binding() string
}

// Open reads the footer.
func Open(file File) (*Index, error) {
	size, binding := file.Size(), file.Binding()
	x := &Index{file: file, size: size}
	const usual = 1 << 10
	end, err := x.read(max(0, size-usual), min(size, usual))
	if err != nil || size < trailerSize {
		return nil, ErrUnusable
	}
	trailer := end[len(end)-trailerSize:]
	footerSize, seal := int64(order.Uint64(trailer)), order.Uint64(trailer[8:])
	var footer []byte
	if rest := int64(len(end) - trailerSize); 0 <= footerSize && footerSize <= rest {
		footer = end[rest-footerSize : rest]
	} else if footer, err = x.read(size-trailerSize-footerSize, footerSize); err != nil {
		return nil, err
	}
	n, err := binary.Decode(footer, order, &x.Summary)
	if err != nil || x.Format != format || xxh3.HashSeed(footer, xxh3.HashString(binding)) != seal {
		return nil, ErrUnusable
	}
	x.parts = make([]part, (len(footer)-n)/binary.Size(part{}))
	if _, err := binary.Decode(footer[n:], order, x.parts); err != nil {
		return nil, ErrUnusable
	}
	return x, nil
}

// read returns bytes that last until the next call.
func (x *Index) read(offset, size int64) ([]byte, error) {
	if offset < 0 || size < 0 || offset > x.size || size > x.size-offset {
		return nil, ErrUnusable
	}
	x.buf = slices.Grow(x.buf[:0], int(size))[:size]
	if n, _ := x.file.ReadAt(x.buf, offset); n < len(x.buf) {
		return nil, ErrUnusable
	}
	return x.buf, nil
}

func (x *Index) section(s section) ([]byte, error) {
	data, err := x.read(s.Offset, s.Size)
	if err != nil || xxh3.Hash(data) != s.Sum {
		return nil, ErrUnusable
	}
	return data, nil
}

// A Query wants the entries of a span of time that have, from each list, one of its terms.
type Query struct {
	Since, Until int64
	Terms        [][]Term
}

// An extentSet has a bit for each extent of a part.
type extentSet [maxPartExtents / 64]uint64

// Find returns the extents that may hold an entry for q. If that is not none, and the
// segment has to be read whole, it says so instead.
func (x *Index) Find(q Query) (picks []segment.Pick, isWhole bool, _ error) {
	for i := range x.parts {
		p := &x.parts[i]
		if p.MaxMs < q.Since || p.MinMs > q.Until {
			continue
		}
		wanted, err := x.holding(p, q.Terms)
		if err != nil {
			return nil, false, err
		}
		if wanted == (extentSet{}) {
			continue
		}
		if !x.IsAddressable {
			return nil, true, nil
		}
		data, err := x.section(p.Extents)
		if err != nil || len(data) > maxPartExtents*extentSize {
			return nil, false, ErrUnusable
		}
		for n := range len(data) / extentSize {
			if wanted[n/64]>>(n%64)&1 == 0 {
				continue
			}
			if e := decodeExtent(data[n*extentSize:]); e.maxMs >= q.Since && e.minMs <= q.Until {
				picks = append(picks, e.pick())
			}
		}
	}
	return picks, false, nil
}

func decodeExtent(data []byte) (e extent) {
	for i, word := range e.words() {
		*word = int64(order.Uint64(data[8*i:]))
	}
	return e
}

func (e extent) pick() segment.Pick {
	return segment.Pick{
		Stored:  segment.Extent{Offset: e.storedOffset, Size: e.storedSize},
		Content: segment.Extent{Offset: e.offset, Size: e.size}, LinesBefore: e.line, Sum: uint64(e.sum),
	}
}

// holding returns the extents that have one term of each list.
func (x *Index) holding(p *part, lists [][]Term) (all extentSet, _ error) {
	for i := range all {
		all[i] = 1<<64 - 1
	}
	for _, terms := range lists {
		var some extentSet
		for _, term := range terms {
			if err := x.lookUp(p, postingOf(term, 0), &some); err != nil {
				return all, err
			}
		}
		for i := range all {
			all[i] &= some[i]
		}
	}
	return all, nil
}

func (x *Index) lookUp(p *part, wanted posting, into *extentSet) error {
	bucket := wanted.bucket(p.Buckets)
	before := min(bucket, 1)
	entries, err := x.read(p.Postings.Offset+(bucket-before)*bucketSize, (before+1)*bucketSize)
	if err != nil || bucket < 0 {
		return ErrUnusable
	}
	own := entries[before*bucketSize:]
	from, end, sum := before*int64(order.Uint32(entries)), int64(order.Uint32(own)), order.Uint32(own[4:])
	records, err := x.read(p.Postings.Offset+p.Buckets*bucketSize+from, end-from)
	if err != nil || bucketSum(records, p.Postings.Sum, bucket) != sum {
		return ErrUnusable
	}
	for ; len(records) >= recordSize; records = records[recordSize:] {
		record := posting(records[0]) | posting(records[1])<<8 | posting(records[2])<<16
		if n := record & extentMask; record-n == wanted&recordMask {
			into[n/64] |= 1 << (n % 64)
		}
	}
	return nil
}

// eachSection gives use one section of each part.
func (x *Index) eachSection(choose func(*part) section, use func([]byte) bool) error {
	for i := range x.parts {
		if data, err := x.section(choose(&x.parts[i])); err != nil || !use(data) {
			return ErrUnusable
		}
	}
	return nil
}

// Keys returns the identity of each entry that has an idempotency key, in order.
func (x *Index) Keys() (keys []keyset.Hash, _ error) {
	const size = len(keyset.Digest{})
	err := x.eachSection(func(p *part) section { return p.Keys }, func(data []byte) bool {
		for keys = slices.Grow(keys, len(data)/size); len(data) >= size; data = data[size:] {
			keys = append(keys, keyset.Digest(data).Hash())
		}
		return len(data) == 0
	})
	return keys, err
}
