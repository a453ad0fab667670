package verify

import (
	"io"

	"jrnl/internal/index"
	"jrnl/internal/keyset"
	"jrnl/internal/shell"
	"jrnl/pkg/journal"
	"jrnl/pkg/logentry"
	"jrnl/pkg/migrate"
)

// A vouched segment is stored as it was sealed, and sealing found nothing in it.
type vouched struct {
	firstSeq uint64
	keys     []keyset.Hash
}

// recall reports whether a segment, whose stored hash holds, can have no finding of its own.
func (v *verifier) recall(s *journal.Segment, file *journal.Index) (vouched, bool) {
	x, err := index.Open(file)
	if err != nil || !x.IsClean || !file.IsListed(s.Row) || !v.passesGate(x) {
		return vouched{}, false
	}
	keys, err := x.Keys()
	return vouched{x.FirstSeq, keys}, err == nil
}

func (v *verifier) passesGate(x *index.Index) bool {
	gate, passes := v.newGate(), true
	if gate == nil {
		return true
	}
	quote := func(value []byte) logentry.Text { return logentry.Quote(string(value)) }
	kinds, err := x.Rows(index.Kinds)
	kinds.Kinds(func(k *index.Kind, _ int64) {
		route := gate.Route(&logentry.Entry{ModelType: quote(k.Model), ActionType: quote(k.Action), Schema: quote(k.Stamp)})
		isUnjudged := route.Status == migrate.Unstamped && gate.Catalog == nil && route.Chain == nil
		passes = passes && (k.Outcome == logentry.Failed || route.Status == migrate.Current || isUnjudged)
	})
	return passes && err == nil
}

// takeVouched declines a segment that has a finding in common with those before it. Decoding then places that.
func (v *verifier) takeVouched(s *journal.Segment, known vouched) bool {
	v.enter(s)
	if v.seq != 0 && !logentry.Follows(v.seq, known.firstSeq) {
		return false
	}
	for i, key := range known.keys {
		for ahead := i; i%keyset.WarmRun == 0 && ahead < min(i+keyset.WarmRun, len(known.keys)); ahead++ {
			v.keys.Warm(known.keys[ahead])
		}
		if !v.keys.Add(key) {
			v.keysTaken = i
			return false
		}
	}
	v.seq, v.report.Indexed = s.Row.LastSeq, v.report.Indexed+s.Row.Entries
	v.leave(s.Row.Content)
	return true
}

// findIndexes notes the segments whose indexes a read would trust, for a deep run to check.
func (v *verifier) findIndexes(p journal.Plan) {
	v.isAddressable = map[*journal.Segment]bool{}
	for _, r := range p.Ranges {
		file := r.OpenIndex()
		if file == nil {
			continue
		}
		if x, err := index.Open(file); err == nil && file.IsListed(r.Row) && p.BlockSize == 0 { // other blocks give other extents
			v.isAddressable[r.Segment] = x.IsAddressable
		}
		file.Close()
	}
}

// checkIndex makes a segment's index again, block by block, and compares the two.
func (v *verifier) checkIndex(c *checker, isFirst bool) {
	b, s := c.block, v.segment
	if isFirst {
		v.indexer.Reset(io.Discard)
	}
	c.pieces = b.Pieces(c.pieces[:0])
	if v.indexer.Add(b.Block, &c.survey, c.pieces); !b.Last {
		return
	}
	sum, _ := v.indexer.Finish(s.Row.IndexBinding()) // it has written nowhere
	// A frame that is too large to be found again in the file can make it so.
	isCutOtherwise := v.indexer.IsAddressable() != v.isAddressable[s]
	if sum == s.Row.IndexSHA256 || isCutOtherwise {
		return
	}
	if x := s.TrustIndex(v.ctx, journal.ReadOptions{Hash: journal.HashListed}); x != nil { // else the segment has changed
		x.Close()
		v.add(BadIndex, journal.SeverityError, journal.Position{Path: s.Path},
			"the manifest names an index that does not describe this segment, so filters and stats may be wrong",
			"make it again: rm "+shell.Path(s.View.StatePath(journal.IndexDir, s.Row.IndexName()))+" && jrnl seal "+s.View.Word())
	}
}
