package journal

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"hash"

	"jrnl/pkg/logentry"
	"jrnl/pkg/segment"
)

// A Tally sums up the entries of one block.
type Tally struct {
	Entries, MinTimestampMs, MaxTimestampMs int64
	LastSeq                                 uint64
}

// Add counts one entry. A timestamp of 0 is a missing one.
func (t *Tally) Add(e *logentry.Entry) {
	t.Entries, t.LastSeq = t.Entries+1, e.Seq
	t.widen(e.TimestampMs)
}

func (t *Tally) widen(ms int64) {
	switch {
	case ms == 0:
	case t.MinTimestampMs == 0:
		t.MinTimestampMs, t.MaxTimestampMs = ms, ms
	default:
		t.MinTimestampMs, t.MaxTimestampMs = min(t.MinTimestampMs, ms), max(t.MaxTimestampMs, ms)
	}
}

// Merge adds the tally of later entries.
func (t *Tally) Merge(next Tally) {
	if next.Entries > 0 {
		t.Entries, t.LastSeq = t.Entries+next.Entries, next.LastSeq
		t.widen(next.MinTimestampMs)
		t.widen(next.MaxTimestampMs)
	}
}

// A Digest works out a segment's Content from its blocks. The zero value counts,
// but does not hash.
type Digest struct {
	tally Tally
	bytes int64
	start string
	hash  hash.Hash
}

// NewDigest returns a Digest that hashes too.
func NewDigest() Digest { return Digest{hash: sha256.New()} }

// Add takes the next block's bytes and the tally of its entries.
func (d *Digest) Add(data []byte, tally Tally) {
	d.tally.Merge(tally)
	if d.hash != nil {
		if d.bytes == 0 {
			d.start = startSum(data)
		}
		d.hash.Write(data)
	}
	d.bytes += int64(len(data))
}

// Content returns what was added so far.
func (d *Digest) Content() Content {
	t := d.tally
	c := Content{t.Entries, d.bytes, t.MinTimestampMs, t.MaxTimestampMs, t.LastSeq, "", d.start}
	if d.hash != nil {
		c.SHA256 = hex.EncodeToString(d.hash.Sum(nil))
	}
	return c
}

// maxStart is how much of a long first line identifies a segment.
const maxStart = 64 << 10

// startSum hashes the first line of content that starts with data, or returns ""
// if there is none.
func startSum(data []byte) string {
	if len(data) == 0 {
		return ""
	}
	line, _, _ := bytes.Cut(data[:min(len(data), maxStart)], []byte("\n"))
	return Sum(segment.TrimLine(line))
}
