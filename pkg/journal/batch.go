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
	data    []byte // each line from the comma after its seq on
	entries []batched
	hasKeys bool
	longest int
}

type batched struct {
	size int
	key  keyset.Hash // zero for none
}

const seqKey = `{"seq":`

// Add encodes an entry, and gives it the time if it has none. It refuses one that
// would not read back as it is.
func (b *Batch) Add(e *logentry.Entry) error {
	if err := e.Check(); err != nil {
		return err
	}
	stored := *e
	if stored.Seq = 0; stored.TimestampMs == 0 {
		stored.TimestampMs = time.Now().UnixMilli()
	}
	from := len(b.data)
	b.data = slices.Delete(append(stored.Append(b.data), '\n'), from, from+len(seqKey+"0"))
	added := batched{size: len(b.data) - from}
	if len(e.IdempotencyKey) > 0 {
		added.key, b.hasKeys = keyset.Of(e.IdempotencyKey.Value()), true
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

// Reset empties b.
func (b *Batch) Reset() { *b = Batch{data: b.data[:0], entries: b.entries[:0]} }

// Len returns how many entries b holds.
func (b *Batch) Len() int { return len(b.entries) }

// Size returns about how many bytes they take up.
func (b *Batch) Size() int { return len(b.data) }

// number appends the lines of the entries whose keys are new, numbered on from r.LastSeq.
func (b *Batch) number(dst []byte, keys *keyset.Set, r *Result) []byte {
	rest := b.data
	for _, e := range b.entries {
		if e.key == (keyset.Hash{}) || keys.Add(e.key) {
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
