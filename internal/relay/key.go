package relay

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"strconv"

	"jrnl/internal/keyset"
	"jrnl/pkg/journal"
	"jrnl/pkg/logentry"
)

// A key that is made here has three parts. The first is a hash of the outbox's seed and of
// what the entry says about itself, less all that may hold a secret. The other two are the
// entry's position, which no other entry of the journal shares.
const (
	countDigits = 12
	keySize     = 16 + 1 + 16 + 1 + countDigits
)

// blankKey is a JSON string that holds room for a key. No line has its NULs.
var blankKey = []byte(`"` + string(make([]byte, keySize)) + `"`)

// A position is where an entry stands in its journal. Unlike the ordinal, the latest time so far
// and the count of entries since then come out the same when older segments have expired.
type position struct {
	Ordinal     int64 `json:"ordinal"` // entries that the outbox has passed
	LatestMs    int64 `json:"latestMs,omitempty"`
	SinceLatest int64 `json:"sinceLatest,omitempty"`
}

func (p position) after(more journal.Tally) position {
	t := journal.Tally{Entries: p.Ordinal, MinTimestampMs: p.LatestMs, MaxTimestampMs: p.LatestMs, SinceLatest: p.SinceLatest}
	t.Merge(more)
	return position{t.Entries, t.MaxTimestampMs, t.SinceLatest}
}

// firstPosition is the one before a journal's oldest entry, given what was pruned.
func firstPosition(j *journal.View) (p position) {
	if j.Manifest == nil {
		return p
	}
	for _, row := range j.Manifest.Segments {
		isPutBack := len(j.Segments) > 0 && j.Segments[0].Row == row
		if !row.Pruned() || isPutBack {
			break
		}
		p = p.after(row.Tally())
	}
	p.Ordinal = 0
	return p
}

// sumOf returns the part of an entry's key that does not depend on its position.
func (o *Outbox) sumOf(e *logentry.Entry, line []byte) [8]byte {
	if o.Seed == "" {
		sum := sha256.Sum256(line)
		return [8]byte(sum[:])
	}
	var buf [192]byte
	text := binary.BigEndian.AppendUint64(append(buf[:0], o.Seed...), e.Seq)
	text = append(binary.BigEndian.AppendUint64(text, uint64(e.TimestampMs)), byte(e.Outcome))
	for _, name := range [...]logentry.Text{e.ModelType, e.ActionType} {
		text = append(append(text, name.Value()...), 0)
	}
	sum := keyset.DigestOf(append(text, e.EntityKey.Value()...))
	return [8]byte(sum[:])
}

// number gives a draft its id and, unless the entry has its own, its key.
func (o *Outbox) number(d *draft, at position) {
	if d.ID = o.ID[:4] + "-" + strconv.FormatInt(at.Ordinal, 10); d.Key != "" {
		return
	}
	key := make([]byte, 0, keySize)
	if o.Seed == "" {
		key = appendCount(append(key, o.ID...), at.Ordinal)
		key = hex.AppendEncode(append(key, '-'), d.sum[:])
	} else {
		var latest [8]byte
		binary.BigEndian.PutUint64(latest[:], uint64(at.LatestMs))
		key = append(hex.AppendEncode(key, d.sum[:]), '-')
		key = appendCount(hex.AppendEncode(key, latest[:]), at.SinceLatest)
	}
	if d.Key = string(key); d.keyAt > 0 {
		copy(d.Body[d.keyAt:], d.Key)
	}
}

func appendCount(key []byte, n int64) []byte {
	var buf [20]byte
	digits := strconv.AppendInt(buf[:0], n, 10)
	return append(append(key, "-000000000000"[:1+countDigits-len(digits)]...), digits...)
}

// withKey returns an entry's line with another key.
func withKey(line []byte, key string) ([]byte, error) {
	var d logentry.Decoder
	var e logentry.Entry
	if err := d.Decode(line, &e); err != nil {
		return nil, err
	}
	change := logentry.Change{Field: logentry.IdempotencyKey, Value: logentry.AppendString(nil, []byte(key))}
	return bytes.TrimSpace(e.AppendChanged(nil, line, change)), nil
}
