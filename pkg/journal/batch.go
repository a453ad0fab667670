package journal

import (
	"cmp"
	"slices"
	"strconv"
	"time"

	"jrnl/internal/keyset"
	"jrnl/pkg/logentry"
)

// A Batch is encoded entries that wait for their seq. The zero value is empty.
type Batch struct {
	// ForSink leaves a failed entry that has a key without a time if it has none. Given one,
	// it would not be known for a repeat when it is sent again.
	ForSink bool

	data    []byte // each line from the comma after its seq on
	entries []batched
	hasKeys bool
	longest int
}

type batched struct {
	size          int
	identity, key keyset.Hash // zero for none
}

const seqKey = `{"seq":`

// Add encodes an entry, and gives it the time if it has none. It refuses one that
// would not read back as it is.
func (b *Batch) Add(e *logentry.Entry) error {
	if err := e.Check(); err != nil {
		return err
	}
	stored := *e
	isKnownByTime := b.ForSink && e.Outcome == logentry.Failed && len(e.IdempotencyKey) > 0
	if stored.Seq = 0; stored.TimestampMs == 0 && !isKnownByTime {
		stored.TimestampMs = time.Now().UnixMilli()
	}
	from := len(b.data)
	b.data = slices.Delete(append(stored.Append(b.data), '\n'), from, from+len(seqKey+"0"))
	added := batched{size: len(b.data) - from}
	if len(e.IdempotencyKey) > 0 {
		added.identity, added.key, b.hasKeys = keyset.OfEntry(&stored), keyset.Of(e.IdempotencyKey.Value()), true
	}
	b.entries, b.longest = append(b.entries, added), max(b.longest, added.size)
	return nil
}

// Take moves all of other's entries to the end of b.
func (b *Batch) Take(other *Batch) {
	b.data, b.entries = append(b.data, other.data...), append(b.entries, other.entries...)
	b.hasKeys, b.longest = b.hasKeys || other.hasKeys, max(b.longest, other.longest)
	other.Reset()
}

// Grow makes room for that many more entries, which take up about that many bytes.
func (b *Batch) Grow(entries, bytes int) {
	b.entries, b.data = slices.Grow(b.entries, entries), slices.Grow(b.data, bytes)
}

// Reset empties b.
func (b *Batch) Reset() { *b = Batch{ForSink: b.ForSink, data: b.data[:0], entries: b.entries[:0]} }

// Len returns how many entries b holds.
func (b *Batch) Len() int { return len(b.entries) }

// Size returns about how many bytes they take up.
func (b *Batch) Size() int { return len(b.data) }

// number appends the lines of the entries that are no repeats, numbered on from r.LastSeq.
func (b *Batch) number(dst []byte, keys *keys, r *Result) []byte {
	rest := b.data
	for i, e := range b.entries {
		for ahead := i; b.hasKeys && i%keyset.WarmRun == 0 && ahead < min(i+keyset.WarmRun, len(b.entries)); ahead++ {
			keys.identities.Warm(b.entries[ahead].identity)
		}
		if e.key == (keyset.Hash{}) || !keys.bare.Has(e.key) && keys.identities.Add(e.identity) {
			r.Written, r.LastSeq = r.Written+1, max(1, r.LastSeq+1)
			dst = append(strconv.AppendUint(append(dst, seqKey...), r.LastSeq, 10), rest[:e.size]...)
		} else {
			r.Duplicates++
		}
		rest = rest[e.size:]
	}
	return dst
}

// A Result says what became of a batch.
type Result struct {
	Written    int    `json:"written"`
	Duplicates int    `json:"duplicates"`
	LastSeq    uint64 `json:"lastSeq"`
}

// Add adds a later result to r.
func (r *Result) Add(next Result) {
	*r = Result{r.Written + next.Written, r.Duplicates + next.Duplicates, cmp.Or(next.LastSeq, r.LastSeq)}
}
