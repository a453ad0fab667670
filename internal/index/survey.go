package index

import (
	"jrnl/internal/keyset"
	"jrnl/pkg/logentry"
	"jrnl/pkg/segment"
)

// A Survey is what one worker notes of a block, for a Writer. It lasts as long as the block.
type Survey struct {
	entries []surveyed
	kinds   []byte // each entry's row of Kinds
	keys    []keyset.Digest
	terms   []Term // of keys and causal parents

	isFlawed, isDamaged bool
	longestLine         int
}

type surveyed struct {
	entity, principal []byte
	seq               uint64
	ms                int64
	end               int32 // in the block
	model             int32 // its number, which the Writer fills in
	kindEnd           int32
	terms             uint8
	hasKey, isFailed  bool
}

// Reset readies s for another block.
func (s *Survey) Reset() {
	*s = Survey{entries: s.entries[:0], kinds: s.kinds[:0], keys: s.keys[:0], terms: s.terms[:0]}
}

// Add notes the line that b has just decoded, and its flaws.
func (s *Survey) Add(b *segment.Block, flaws segment.Flaws) {
	l := &b.Line
	if l.Damage != nil || l.HasBOM() {
		s.isDamaged = true
		return
	}
	s.isFlawed, s.longestLine = s.isFlawed || flaws != 0, max(s.longestLine, len(l.Raw))
	s.kinds = appendText(appendText(s.kinds, l.ModelType.Value()), l.ActionType.Value())
	s.kinds = append(appendText(s.kinds, l.Schema.Value()), 1, byte(l.Outcome))
	s.kinds = appendText(s.kinds, l.Error.Value())
	e := surveyed{
		entity: l.EntityKey.Value(), principal: l.Principal.Value(), seq: l.Seq, ms: l.TimestampMs,
		end: int32(l.End()), kindEnd: int32(len(s.kinds)), isFailed: l.Outcome == logentry.Failed,
	}
	if e.hasKey = len(l.IdempotencyKey) > 0; e.hasKey {
		s.keys = append(s.keys, keyset.Identity(&l.Entry))
		s.addTerm(&e, logentry.IdempotencyKey, l.IdempotencyKey)
	}
	if len(l.CausalParentID) > 0 {
		s.addTerm(&e, logentry.CausalParentID, l.CausalParentID)
	}
	s.entries = append(s.entries, e)
}

func (s *Survey) addTerm(e *surveyed, field logentry.Field, text logentry.Text) {
	term, _ := TermOf(field, text.Value())
	s.terms, e.terms = append(s.terms, term), e.terms+1
}
