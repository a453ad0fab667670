package journal

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"io"
	"os"
	"slices"

	"jrnl/internal/index"
	"jrnl/pkg/segment"
)

// IndexDir is the directory, in a journal's state directory, that has its segments' indexes.
const IndexDir = "index"

// IndexName returns the name of the index for the file that the row describes.
func (r *Row) IndexName() string { return r.Stored.XXH128 }

// IndexBinding ties an index to a segment's content, to how that is stored, and to the envelope.
func (r *Row) IndexBinding() string { return morph + " " + r.SHA256 + " " + r.Stored.XXH128 }

// An Index is the open file of a segment's index. Its format is jrnl's own.
type Index struct {
	file    *os.File
	info    os.FileInfo
	binding string
	reader  *index.Index
}

// ReadAt reads the file.
func (x *Index) ReadAt(p []byte, offset int64) (int, error) { return x.file.ReadAt(p, offset) }

// Size returns the size of the file.
func (x *Index) Size() int64 { return x.info.Size() }

// Binding returns the IndexBinding of the segment's row.
func (x *Index) Binding() string { return x.binding }

// Close closes the index.
func (x *Index) Close() { _ = x.file.Close() } // it was only read

// IsListed reads all of the index, and reports whether it is the one that a row names,
// and was made under the checks of this build.
func (x *Index) IsListed(r *Row) bool {
	if x.reader.Checks != index.Checks {
		return false
	}
	hash := sha256.New()
	_, err := io.Copy(hash, io.NewSectionReader(x.file, 0, x.info.Size()))
	return err == nil && hex.EncodeToString(hash.Sum(nil)) == r.IndexSHA256
}

// OpenIndex returns nil unless s is listed, has the size that it was sealed with, and has an index.
func (s *Segment) OpenIndex() *Index {
	r := s.Row
	if r == nil || r.IndexSHA256 == "" || s.Missing || s.IsCopy || r.Stored.Bytes != s.Size() || len(s.Findings) > 0 {
		return nil
	}
	file, err := os.Open(s.View.StatePath(IndexDir, r.IndexName()))
	if err != nil {
		return nil
	}
	x := &Index{file: file, binding: r.IndexBinding()}
	if x.info, err = file.Stat(); err == nil {
		x.reader, err = index.Open(x)
	}
	if err != nil {
		x.Close()
		return nil
	}
	return x
}

// TrustIndex is OpenIndex for a read that is to take the index's word for what the segment
// holds. A small segment is first held to its stored hash, and so is one that has been
// written to since it was indexed. With HashListed or HashAll, every one is.
func (s *Segment) TrustIndex(ctx context.Context, opts ReadOptions) *Index {
	const small = 64 << 10
	x := s.OpenIndex()
	if x == nil {
		return nil
	}
	maxLine := int64(opts.MaxLine)
	if maxLine <= 0 {
		maxLine = segment.DefaultMaxLine
	}
	needsHash := opts.Hash != HashStored || s.Size() < small || s.info.ModTime().After(x.info.ModTime())
	if x.reader.LongestLine > maxLine || needsHash && !s.isStoredAs(ctx, s.Row) {
		x.Close()
		return nil
	}
	return x
}

func (s *Segment) isStoredAs(ctx context.Context, r *Row) bool {
	stored, err := s.storedHash(ctx)
	return err == nil && stored == r.Stored // reading it reports any error
}

// forIndex returns what an index can tell of q, or nil if that is nothing.
func (q Query) forIndex() *index.Query {
	x := new(index.Query)
	x.Since, x.Until = q.Span()
	for field, values := range q.Values {
		var terms []index.Term
		for _, value := range values {
			if term, isListed := index.TermOf(field, []byte(value)); isListed {
				terms = append(terms, term)
			}
		}
		if len(terms) == len(values) {
			x.Terms = append(x.Terms, terms)
		}
	}
	if q.ReadsAll || len(x.Terms) == 0 && q.Since.IsZero() && q.Until.IsZero() {
		return nil
	}
	return x
}

// pick returns the extents of a range that may hold what the plan wants, if its index can tell.
func (r *reading) pick(at Range) (picks []segment.Pick, isPicked bool) {
	// A read that skips damage, or checks first, must not meet a changed extent half way.
	isPlain := r.OnDamage != Skip && r.OnDamage != Salvage && !r.CheckFirst && r.Hash == HashStored
	if r.query == nil || !isPlain || at.From != 0 || at.To != 0 {
		return nil, false
	}
	x := at.TrustIndex(r.ctx, r.ReadOptions)
	if x == nil {
		return nil, false
	}
	defer x.Close()
	picks, isWhole, err := x.reader.Find(*r.query)
	isOutside := func(p segment.Pick) bool {
		return min(p.Stored.Offset, p.Stored.Size, p.Content.Size) < 0 || p.Stored.End() > at.Size() || p.Content.Size > at.Row.Bytes
	}
	return picks, err == nil && !isWhole && !slices.ContainsFunc(picks, isOutside)
}
