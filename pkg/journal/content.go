package journal

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"hash"

	"github.com/zeebo/xxh3"

	"jrnl/pkg/logentry"
	"jrnl/pkg/segment"
)

// Content describes what a segment holds, however it is stored.
type Content struct {
	Entries        int64  `json:"entries"`
	Bytes          int64  `json:"bytes"`
	MinTimestampMs int64  `json:"minTimestampMs"`
	MaxTimestampMs int64  `json:"maxTimestampMs"`
	LastSeq        uint64 `json:"lastSeq"`
	SHA256         string `json:"sha256"`
	// StartSHA256 is the hash of the first line. It finds a segment without reading all of it.
	StartSHA256 string `json:"startSha256"`
}

// Stored describes a segment's file. Its hash is fast enough for every read to
// check. It is no proof: that is the SHA-256 of the content, which the chain covers.
type Stored struct {
	Bytes  int64  `json:"bytes"`
	XXH128 string `json:"xxh128"`
}

// Sum returns the SHA-256 of data, in hex.
func Sum(data []byte) string {
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:])
}

// A Tally sums up a run of entries.
type Tally struct {
	Entries, MinTimestampMs, MaxTimestampMs int64
	LastSeq                                 uint64
	// SinceLatest counts the entries from the first that has MaxTimestampMs on. Together the
	// two rise with every entry, whatever the clock does.
	SinceLatest int64
}

// Add counts one entry. A timestamp of 0 is a missing one.
func (t *Tally) Add(e *logentry.Entry) {
	latest := t.MaxTimestampMs
	t.Entries, t.LastSeq, t.SinceLatest = t.Entries+1, e.Seq, t.SinceLatest+1
	if t.widen(e.TimestampMs); t.MaxTimestampMs != latest {
		t.SinceLatest = 1
	}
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
	if next.Entries == 0 {
		return
	}
	latest := t.MaxTimestampMs
	t.Entries, t.LastSeq, t.SinceLatest = t.Entries+next.Entries, next.LastSeq, t.SinceLatest+next.Entries
	t.widen(next.MinTimestampMs)
	if t.widen(next.MaxTimestampMs); t.MaxTimestampMs != latest {
		t.SinceLatest = next.SinceLatest
	}
}

// A ContentHash is a writer that works out a segment's Content. The zero value is ready.
type ContentHash struct {
	hash  hash.Hash
	bytes int64
	start []byte // up to the first newline
}

// Write never fails.
func (h *ContentHash) Write(data []byte) (int, error) {
	if h.hash == nil {
		h.hash = sha256.New()
	}
	if !bytes.HasSuffix(h.start, []byte("\n")) {
		more := data[:min(len(data), maxStart-len(h.start))]
		if i := bytes.IndexByte(more, '\n'); i >= 0 {
			more = more[:i+1]
		}
		h.start = append(h.start, more...)
	}
	h.bytes += int64(len(data))
	return h.hash.Write(data)
}

// Content describes what was written, given the tally of its entries.
func (h *ContentHash) Content(t Tally) Content {
	sum := Sum(nil)
	if h.hash != nil {
		sum = hex.EncodeToString(h.hash.Sum(nil))
	}
	return Content{t.Entries, h.bytes, t.MinTimestampMs, t.MaxTimestampMs, t.LastSeq, sum, startSum(h.start)}
}

// A StoredHash is a writer that works out a file's Stored. The zero value is ready.
type StoredHash struct {
	hash  *xxh3.Hasher
	bytes int64
}

// Write never fails.
func (h *StoredHash) Write(data []byte) (int, error) {
	if h.hash == nil {
		h.hash = xxh3.New()
	}
	h.bytes += int64(len(data))
	return h.hash.Write(data)
}

// Stored describes what was written.
func (h *StoredHash) Stored() Stored {
	sum := xxh3.Hash128(nil).Bytes()
	if h.hash != nil {
		sum = h.hash.Sum128().Bytes()
	}
	return Stored{h.bytes, hex.EncodeToString(sum[:])}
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
