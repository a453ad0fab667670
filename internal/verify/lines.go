package verify

import (
	"cmp"
	"fmt"

	"jrnl/internal/index"
	"jrnl/internal/keyset"
	"jrnl/internal/shell"
	"jrnl/pkg/journal"
	"jrnl/pkg/logentry"
	"jrnl/pkg/migrate"
	"jrnl/pkg/segment"
)

// A note is something about one line that the verifier has to report or decide.
// Its message is put together only if it is listed.
type note struct {
	code   logentry.Code
	index  int64
	start  int
	damage *logentry.Damage

	seq, seqBefore uint64        // seqBefore is 0 for the block's first entry
	text           logentry.Text // the key, or what the gate's finding is about
	err            error
	hash           keyset.Hash
}

// A checker checks the lines of one block.
type checker struct {
	gate     *migrate.Gate // nil without rules
	block    *journal.Block
	notes    []note
	lastSeq  uint64
	sawLines bool

	// For checking indexes:
	indexed  map[*journal.Segment]bool
	hasIndex bool
	survey   index.Survey
	pieces   []segment.Piece
}

func (v *verifier) newChecker() func(*journal.Block) *checker {
	return (&checker{gate: v.newGate(), indexed: v.isAddressable}).check
}

func (v *verifier) newGate() *migrate.Gate {
	if v.Rules.Catalog == nil && v.Rules.Set == nil {
		return nil
	}
	return v.Rules.Gate()
}

func (c *checker) check(b *journal.Block) *checker {
	l := &b.Line
	c.block, c.notes, c.lastSeq, c.sawLines = b, c.notes[:0], 0, false
	_, c.hasIndex = c.indexed[b.Range.Segment]
	c.survey.Reset()
	for ; b.Next(); c.sawLines = true {
		flaws := b.Flaws()
		if c.hasIndex {
			c.survey.Add(b.Block, flaws)
		}
		if l.HasBOM() {
			if c.note(logentry.Encoding, l).damage = segment.BOMDamage(); len(l.Text) == 0 {
				continue
			}
		}
		if l.Damage != nil {
			if c.note(l.Damage.Code, l).damage = l.Damage; l.Damage.Code != logentry.BlankLine {
				c.lastSeq = 0
			}
			continue
		}
		if !c.sawLines || c.lastSeq != 0 && !logentry.Follows(c.lastSeq, l.Seq) {
			n := c.note(SeqGap, l)
			n.seq, n.seqBefore = l.Seq, c.lastSeq
		}
		c.lastSeq = l.Seq
		if flaws&segment.InvalidUTF8 != 0 {
			c.note(InvalidUTF8, l)
		}
		if flaws&segment.PayloadNotJSON != 0 {
			c.note(PayloadNotJSON, l)
		}
		if c.gate != nil && l.Outcome == logentry.Succeeded {
			c.checkSchema(l)
		}
		if len(l.IdempotencyKey) > 0 {
			n := c.note(DuplicateKey, l)
			n.text, n.hash = l.IdempotencyKey, keyset.OfEntry(&l.Entry)
		}
		if flaws&segment.Unterminated != 0 {
			c.note(UnterminatedRecord, l)
		}
	}
	return c
}

func (c *checker) note(code logentry.Code, l *segment.Line) *note {
	c.notes = append(c.notes, note{code: code, index: l.Index, start: l.Start})
	return &c.notes[len(c.notes)-1]
}

// take judges a block's notes, in their turn.
func (v *verifier) take(c *checker) {
	b := c.block
	isFirst := v.segment != b.Range.Segment
	if isFirst {
		v.enter(b.Range.Segment)
	}
	if c.hasIndex {
		v.checkIndex(c, isFirst)
	}
	for i := range c.notes {
		v.keys.Warm(c.notes[i].hash)
	}
	for i := range c.notes {
		switch n := &c.notes[i]; {
		case n.code == DuplicateKey && v.keysTaken > 0:
			v.keysTaken--
		case n.code == DuplicateKey && v.keys.Add(n.hash):
		case n.code == SeqGap:
			v.judgeSeq(b, n)
		case n.err != nil || n.code == Unstamped:
			v.judgeSchema(b, n)
		case n.damage != nil:
			v.judgeDamage(b, n)
		default:
			v.judgeEntry(b, n)
		}
	}
	if c.sawLines {
		v.seq, v.hasLines = c.lastSeq, true
	}
	if b.Last {
		content, _ := b.Sums()
		v.leave(content)
	}
}

func (v *verifier) judgeSeq(b *journal.Block, n *note) {
	before := cmp.Or(n.seqBefore, v.seq)
	if before == 0 || logentry.Follows(before, n.seq) || v.segment.Compacted() {
		return
	}
	if n.seqBefore == 0 && !v.hasLines {
		v.goesOn = false
	}
	code, hint := SeqGap, "a write failed, or lines were removed; compare with a backup or the application's own log"
	if n.seq <= before {
		code, hint = SeqOrder, "two processes may have written this file at once, or lines were moved or copied"
	}
	if v.count(code, journal.SeverityWarning, b.Range.Path) {
		message := fmt.Sprintf("seq goes from %d to %d", before, n.seq)
		v.list(code, journal.SeverityWarning, b.Position(n.index, n.start), message, hint)
	}
}

func (v *verifier) judgeDamage(b *journal.Block, n *note) {
	s := v.segment
	if v.isForeign || n.code == segment.TornTail && s.IsWritten(v.ctx) {
		return
	}
	v.isForeign = n.damage.Foreign && b.Offset == 0 && n.start == 0
	if v.count(n.code, s.SeverityOf(n.damage), s.Path) {
		v.report.Findings = append(v.report.Findings, s.Finding(v.ctx, b.Position(n.index, n.start), n.damage))
	}
}

func (v *verifier) judgeEntry(b *journal.Block, n *note) {
	isBeingWritten := n.code == UnterminatedRecord && v.segment.IsWritten(v.ctx)
	if isBeingWritten || !v.count(n.code, journal.SeverityWarning, b.Range.Path) {
		return
	}
	path := v.segment.View.Word()
	var message, hint string
	switch n.code {
	case UnterminatedRecord:
		message = "the last record is whole but has no newline, and the application deletes such a record when it opens the file"
		hint = fmt.Sprintf("end the line: jrnl repair %s", path)
	case InvalidUTF8:
		message = "the line is not valid UTF-8, which newer builds of the application refuse"
		hint = "fix the code that records this text before the application is upgraded"
	case PayloadNotJSON:
		const format = "the action succeeded, but its payload is not JSON (or is nested over %d deep), so it cannot be replayed"
		message = fmt.Sprintf(format, logentry.MaxDepth)
		hint = "look at the entry, and at the code that recorded it"
	case DuplicateKey:
		key := fmt.Sprintf("%.200s", n.text.String())
		message = fmt.Sprintf("this repeats an earlier entry with the idempotency key %q, and the application would replay both", key)
		hint = fmt.Sprintf("jrnl cat %s --idempotency-key %s shows each use; jrnl replay applies only the first",
			path, shell.Quote(key))
	}
	v.list(n.code, journal.SeverityWarning, b.Position(n.index, n.start), message, hint)
}
