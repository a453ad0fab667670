package journal

import (
	"context"

	"jrnl/internal/guard"
)

// A LineCounter numbers the lines of one journal's blocks, also where a read has begun in the
// middle of a segment. It then reads what lies before, once.
type LineCounter struct {
	// Of the end of the last block:
	segment       string
	offset, lines int64
}

// Before returns how many lines of its segment lie before b. Call it in the body of the scan's loop.
func (c *LineCounter) Before(ctx context.Context, b *Block) (int64, error) {
	before := b.Position(0, 0).Line - 1
	if before < 0 && c.segment == b.Range.start() && c.offset == b.Offset {
		before = c.lines
	} else if before < 0 {
		var ends lineEnds
		if err := b.Range.withFile(ctx, func(f *guard.File) error { return copyContent(&ends, f, b.Offset) }); err != nil {
			return 0, err
		}
		before = ends.count
	}
	c.segment, c.offset, c.lines = b.Range.start(), b.Offset+int64(len(b.Data)), before+b.Lines()
	return before, nil
}
