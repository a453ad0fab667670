package journal

import (
	"jrnl/pkg/logentry"
	"jrnl/pkg/segment"
)

// A Block is a run of whole lines of one segment. It, and all views into it, last
// until the body of the scan's loop has run for it.
type Block struct {
	*segment.Block
	Range *Range

	onDamage OnDamage
	check    *check
	tally    Tally
	lines    int // that are not blank
	damaged  []damagedLine
	isEnded  bool
	err      error // of the job, at Line
}

type damagedLine struct {
	damage *logentry.Damage
	index  int64
	start  int

	isFirst, isFollowed bool // in the block
	isRead, isPlausible bool
}

func (b *Block) reset(raw *segment.Block, r *Range, c *check) {
	*b = Block{Block: raw, Range: r, onDamage: b.onDamage, check: c, damaged: b.damaged[:0]}
}

// Next decodes the next entry into b.Line, and reports whether there was one. Damaged
// lines are the scan's business, unless its options say to deliver them.
func (b *Block) Next() bool {
	l := &b.Line
	for !b.isEnded && b.Block.Next() {
		damage := l.Damage
		if b.onDamage == StopAtBlemish && l.HasBOM() {
			damage = segment.BOMDamage()
		}
		if damage != nil && b.onDamage.delivers() {
			return true
		}
		if damage != nil && damage.Code == logentry.BlankLine && b.onDamage != StopAtBlemish {
			continue
		}
		if n := len(b.damaged); n > 0 {
			b.damaged[n-1].isFollowed, b.isEnded = true, b.onDamage != Skip
			if b.isEnded {
				break
			}
		}
		b.lines++
		if damage == nil {
			b.tally.Add(&l.Entry)
			return true
		}
		isRead := damage != b.Unread && damage.Code != segment.LineTooLong
		b.damaged = append(b.damaged, damagedLine{damage, l.Index, l.Start, b.lines == 1, false, isRead, l.Plausible()})
	}
	return false
}

// Fail ends the scan at b.Line, if err is not nil. The block's result is still
// yielded, and then err with the line's position.
func (b *Block) Fail(err error) {
	if err != nil && !b.isEnded {
		b.err, b.isEnded = err, true
	}
}

// Position returns where the line with that index starts, at that byte of the
// block. Call it in the body of the scan's loop.
func (b *Block) Position(index int64, start int) Position {
	p := Position{Path: b.Range.Path, Offset: b.Offset + int64(start)}
	if b.Range.From == 0 || b.Range.Line > 0 {
		p.Line = b.Range.Line + b.LinesBefore + index + 1
	}
	return p
}

// Sums describes the segment, in the body of the loop for its last block. The hashes
// are those that the options ask for.
func (b *Block) Sums() (Content, Stored) {
	c, t := b.check, b.check.tally
	content := Content{t.Entries, b.End, t.MinTimestampMs, t.MaxTimestampMs, t.LastSeq, "", ""}
	if c.content != nil {
		content = c.content.Content(t)
	}
	if c.stored == nil {
		return content, Stored{}
	}
	return content, c.stored.Stored()
}

// passed returns how many bytes and lines of the block need not be read again.
func (b *Block) passed() (bytes int, lines int64) {
	n := len(b.damaged)
	switch {
	case b.err != nil:
		return b.Line.Start, b.Line.Index
	case n > 0 && (b.onDamage != Skip || !b.damaged[n-1].isRead || b.damaged[n-1].damage.Code == segment.TornTail):
		return b.damaged[n-1].start, b.damaged[n-1].index
	}
	return len(b.Data), b.Lines()
}
