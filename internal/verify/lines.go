package verify

import (
	"fmt"

	"jrnl/internal/fault"
	"jrnl/internal/holder"
	"jrnl/internal/journal"
	"jrnl/internal/keyset"
	"jrnl/pkg/logentry"
	"jrnl/pkg/migrate"
	"jrnl/pkg/segment"
)

// A note is something about one line that the commit has to report or decide.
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
	*verifier
	gate     *migrate.Gate // nil without rules
	notes    []note
	tally    journal.Tally
	lastSeq  uint64
	sawLines bool
}

func (c *checker) Process(at journal.Place) {
	b, l := at.Block, &at.Block.Line
	c.notes, c.tally, c.lastSeq, c.sawLines = c.notes[:0], journal.Tally{}, 0, false
	for ; b.Next(); c.sawLines = true {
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
		c.tally.Add(&l.Entry)
		if !c.sawLines || c.lastSeq != 0 && !follows(c.lastSeq, l.Seq) {
			n := c.note(SeqGap, l)
			n.seq, n.seqBefore = l.Seq, c.lastSeq
		}
		c.lastSeq = l.Seq
		if !b.Decoder.ValidUTF8() {
			c.note(InvalidUTF8, l)
		}
		if l.Outcome == logentry.Succeeded && !b.Decoder.PayloadIsJSON() {
			c.note(PayloadNotJSON, l)
		}
		if c.gate != nil && l.Outcome == logentry.Succeeded {
			c.checkSchema(l)
		}
		if len(l.IdempotencyKey) > 0 {
			n := c.note(DuplicateKey, l)
			n.text, n.hash = l.IdempotencyKey, keyset.Of(l.IdempotencyKey.Value())
		}
		if !l.Terminated() {
			c.note(UnterminatedRecord, l)
		}
	}
}

// follows reports whether seq may come after before: 1 is a restart, and 0 is absent.
func follows(before, seq uint64) bool { return seq == before+1 || seq <= 1 }

func (c *checker) note(code logentry.Code, l *segment.Line) *note {
	c.notes = append(c.notes, note{code: code, index: l.Index, start: l.Start})
	return &c.notes[len(c.notes)-1]
}

func (c *checker) Commit(at journal.Place) error {
	b := at.Block
	if c.segment != at.Part.Segment {
		c.enter(at.Part.Segment)
	}
	if earlier := c.starts.Repeats(at); earlier != "" {
		c.add(SegmentRepeated, Warning, at.Position(0, 0), "it begins with the same entry as "+earlier+", so the history has some entries twice",
			"if one of them is a backup, move it out of the directory")
	}
	for i := range c.notes {
		c.keys.Warm(c.notes[i].hash)
	}
	for i := range c.notes {
		switch n := &c.notes[i]; {
		case n.code == DuplicateKey && c.keys.Add(n.hash):
		case n.code == SeqGap:
			c.judgeSeq(at, n)
		case n.err != nil || n.code == Unstamped:
			c.judgeSchema(at, n)
		case n.damage != nil:
			c.judgeDamage(at, n)
		default:
			c.judgeEntry(at, n)
		}
	}
	if c.sawLines {
		c.seq = c.lastSeq
	}
	if b.Fault != nil {
		c.addProblem(&journal.Problem{Position: at.Position(0, 0), Damage: b.Fault, Journal: c.segment.Journal}, Error)
		c.seq, c.incomplete = 0, true
	}
	if c.digest.Add(b.Data, c.tally); b.Last {
		c.leave()
	}
	return nil
}

func (c *checker) judgeSeq(at journal.Place, n *note) {
	before := n.seqBefore
	if before == 0 {
		before = c.seq
	}
	if before == 0 || follows(before, n.seq) || c.compacted {
		return
	}
	code, hint := SeqGap, "a write failed, or lines were removed; compare with a backup or the application's own log"
	if n.seq <= before {
		code, hint = SeqOrder, "two processes may have written this file at once, or lines were moved or copied"
	}
	if c.count(code, Warning) {
		c.list(code, Warning, at.Position(n.index, n.start), fmt.Sprintf("seq goes from %d to %d", before, n.seq), hint)
	}
}

func (c *checker) judgeDamage(at journal.Place, n *note) {
	s, severity := c.segment, Error
	if c.foreign || n.code == segment.TornTail && s.Writing() == holder.Yes {
		return
	}
	if n.code == segment.TornTail && !s.Sealed {
		severity = Warning
	}
	c.foreign = n.damage.Foreign && at.Block.Offset == 0 && n.start == 0
	c.addProblem(&journal.Problem{Position: at.Position(n.index, n.start), Damage: n.damage, Journal: s.Journal}, severity)
}

func (c *checker) judgeEntry(at journal.Place, n *note) {
	if n.code == UnterminatedRecord && c.segment.Writing() == holder.Yes || !c.count(n.code, Warning) {
		return
	}
	position, path := at.Position(n.index, n.start), fault.Word(c.segment.Journal.Path())
	var message, hint string
	switch n.code {
	case UnterminatedRecord:
		message = "the last record is whole but has no newline, and the application deletes such a record when it opens the file"
		hint = fmt.Sprintf("end the line: jrnl repair %s", path)
	case InvalidUTF8:
		message = "the line is not valid UTF-8, which newer builds of the application refuse"
		hint = "fix the code that records this text before the application is upgraded"
	case PayloadNotJSON:
		message = fmt.Sprintf("the action succeeded, but its payload is not JSON (or is nested over %d deep), so it cannot be replayed", logentry.MaxDepth)
		hint = "look at the entry, and at the code that recorded it"
	case DuplicateKey:
		key := fmt.Sprintf("%.200s", n.text.String())
		message = fmt.Sprintf("idempotency key %q was used before, so the application would replay the action twice", key)
		hint = fmt.Sprintf("jrnl cat %s --idempotency-key %s shows each use; jrnl replay applies only the first", path, fault.Word(key))
	}
	c.list(n.code, Warning, position, message, hint)
}
