package journal

import (
	"context"
	"io"
	"time"

	"jrnl/internal/guard"
	"jrnl/pkg/segment"
)

// Check reads a listed segment without decoding it. It returns a *Finding unless the
// segment is there, and as it was sealed.
func (s *Segment) Check(ctx context.Context, hash Hash) error {
	if s.Missing {
		return s.Findings[len(s.Findings)-1]
	}
	holds, err := s.holds(ctx, s.Row, hash)
	if err == nil && !holds {
		return s.changed()
	}
	return err
}

// Holds reports whether the segment's content is what c describes. A missing segment holds nothing.
func (s *Segment) Holds(ctx context.Context, c Content) (bool, error) {
	if s.Missing {
		return c.Bytes == 0, nil
	}
	return s.holds(ctx, &Row{Content: c}, HashListed)
}

// holds is the one test of a file against a row. A file that is stored in another
// way than the row says may have the same content all the same.
func (s *Segment) holds(ctx context.Context, r *Row, hash Hash) (bool, error) {
	if hash == HashStored && r.Stored.XXH128 != "" && r.Stored.Bytes == s.Size() {
		if stored, err := s.storedHash(ctx); err != nil || stored == r.Stored {
			return err == nil, err
		}
	}
	content, err := s.Sum(ctx)
	return content.SHA256 == r.SHA256, err
}

func (s *Segment) storedHash(ctx context.Context) (Stored, error) {
	var stored StoredHash
	err := s.withFile(ctx, func(f *guard.File) error {
		_, err := io.CopyBuffer(&stored, io.NewSectionReader(f, 0, f.Size()), make([]byte, min(256<<10, f.Size()+1)))
		return err
	})
	return stored.Stored(), err
}

// Sum hashes all that can be salvaged of the file, once. It counts no entries.
func (s *Segment) Sum(ctx context.Context) (Content, error) {
	s.summing.Lock()
	defer s.summing.Unlock()
	if s.content != nil {
		return *s.content, nil
	}
	content, isDamaged, err := s.hashContent(ctx, false)
	if isDamaged {
		content, _, err = s.hashContent(ctx, true)
	}
	if err == nil {
		s.content = &content
	}
	return content, err
}

func (s *Segment) hashContent(ctx context.Context, salvage bool) (_ Content, isDamaged bool, _ error) {
	var hash ContentHash
	open := func(int) (segment.Source, error) {
		source, err := Range{Segment: s}.source(ctx)
		source.Content, source.Salvage = &hash, salvage
		return source, err
	}
	isBad := func(b *segment.Block) bool { return b.Unread != nil && b.Unread.Code == segment.BadCompression }
	for bad, err := range segment.Scan(ctx, 1, open, segment.Options{}, func() func(*segment.Block) bool { return isBad }) {
		if err != nil {
			return Content{}, false, err
		}
		isDamaged = isDamaged || bad
	}
	return hash.Content(Tally{}), isDamaged, nil
}

// changed is the finding of a listed segment whose content is not what was sealed.
func (s *Segment) changed() *Finding {
	const message = "the content is not what was sealed on %s"
	f := newFinding(SegmentChanged, SeverityError, s.Path, message, s.Row.SealedAt.Format(time.DateOnly)).failing(Whole)
	if s.Row.Pruned() {
		return f.withHint("this segment was pruned, and what was put back differs; put back a true copy, or move it elsewhere")
	}
	return f.withHint("%s", s.View.restoreOrRepair())
}

// A check follows one range through a scan, and holds it to its row.
type check struct {
	content  *ContentHash // each is nil unless it is needed
	stored   *StoredHash
	tally    Tally
	isFailed bool // before the range was read
	isDone   bool // likewise
	hasGaps  bool // some of the file could not be read, which has been said
}

// begin decides how a range is checked. One that is not read whole is checked first.
func (c *check) begin(ctx context.Context, r Range, source *segment.Source, opts *ReadOptions) error {
	isWhole := r.From == 0 && r.To == 0
	isListed := r.Row != nil && !r.Missing
	if isListed && (opts.CheckFirst || !isWhole) {
		holds, err := r.holds(ctx, r.Row, opts.Hash)
		c.isFailed, c.isDone = !holds, true
		source.Salvage = source.Salvage && !holds
		return err
	}
	canHashStored := !source.Salvage || source.Compression == segment.None
	hasStored := isListed && r.Row.Stored.XXH128 != "" && r.Row.Stored.Bytes == source.Blob.Size()
	isQuick := opts.Hash == HashStored && hasStored && canHashStored
	if isQuick || opts.Hash == HashAll && canHashStored {
		c.stored = new(StoredHash)
		source.Stored = c.stored
	}
	if isListed && !isQuick || opts.Hash == HashAll {
		c.content = new(ContentHash)
		source.Content = c.content
	}
	return nil
}

// passes reports, after a range's last block, whether it was as its row says.
func (c *check) passes(ctx context.Context, s *Segment) (bool, error) {
	switch {
	case s.Row == nil || s.Missing || c.isDone || c.hasGaps:
		return true, nil
	case c.content != nil:
		return c.content.Content(c.tally) == s.Row.Content, nil
	case c.stored.Stored() == s.Row.Stored:
		return true, nil
	}
	return s.holds(ctx, s.Row, HashListed)
}
