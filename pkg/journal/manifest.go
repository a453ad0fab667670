package journal

import (
	"cmp"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"jrnl/pkg/segment"
)

// ManifestFormat is the newest format of a manifest.
const ManifestFormat = 2

// A Manifest lists a journal's sealed segments, oldest first.
type Manifest struct {
	Format int `json:"format"`
	// ID stays with the journal through renames, copies and rewrites. Format 1 has none.
	ID string `json:"id,omitempty"`
	// Envelope says where a line keeps each role. Format 1 has none, and means morph.
	Envelope string `json:"envelope,omitempty"`
	Active   string `json:"active"` // the name of the active file
	// WithoutActive is set in an archive or a copy that was never meant to hold that file.
	WithoutActive bool `json:"withoutActive,omitempty"`
	// Relayed is set once a relay has made idempotency keys for the journal's entries.
	Relayed Relayed `json:"relayed,omitempty"`
	// RelayedFrom is the StartSHA256 of the oldest segment that the first relay found. Keys count from there.
	RelayedFrom string    `json:"relayedFrom,omitempty"`
	Segments    []*Row    `json:"segments"`
	Rewrites    []Rewrite `json:"rewrites,omitempty"`
	// Staged is set while a change is under way. It names the state directory in
	// which those segments wait that have not been moved into place.
	Staged string `json:"staged,omitempty"`
}

const morph = "morph"

// Relayed says what kind of keys relays have made.
type Relayed string

// The kinds.
const (
	UnderOwnKeys   Relayed = "ownKeys"   // which the journal's ID gives again
	UnderOtherKeys Relayed = "otherKeys" // which only an outbox knows
)

// A Row is what a manifest says of one segment.
type Row struct {
	// File is where it lies: from the manifest's directory, and without a compression ending.
	File string `json:"file"`
	Content
	Stored      Stored `json:"stored,omitzero"`
	SinceLatest int64  `json:"sinceLatest,omitempty"` // as in a Tally; format 1 lacks it
	// IndexSHA256 is the hash of the segment's index, if it has one.
	IndexSHA256 string    `json:"indexSha256,omitempty"`
	SealedAt    time.Time `json:"sealedAt,omitzero"`
	PrunedAt    time.Time `json:"prunedAt,omitzero"`
	Chain       string    `json:"chain,omitempty"`
	// Supersedes is set while the segment is staged in place of a file.
	Supersedes *FormerFile `json:"supersedes,omitempty"`
	// ListedStartSHA256, in the source of a repair, is the start that it had before it was changed.
	ListedStartSHA256 string `json:"listedStartSha256,omitempty"`
	// Edits, in the result of a repair, are where it differs from its source.
	Edits Edits `json:"edits,omitempty"`
}

// Tally sums up the segment's entries.
func (r *Row) Tally() Tally {
	return Tally{r.Entries, r.MinTimestampMs, r.MaxTimestampMs, r.LastSeq, cmp.Or(r.SinceLatest, r.Entries)}
}

// Pruned reports whether the segment was deleted on purpose.
func (r *Row) Pruned() bool { return !r.PrunedAt.IsZero() }

// A FormerFile is known by more than its name, since logrotate may give that to another.
type FormerFile struct {
	File        string `json:"file"` // from the manifest's directory
	Bytes       int64  `json:"bytes"`
	StartSHA256 string `json:"startSha256"`
	// SHA256 is that of its content, by which it is known once another tool has compressed it.
	// If it is empty, the content is that of the row.
	SHA256 string `json:"sha256,omitempty"`
}

// A Rewrite records that segments were made from others.
type Rewrite struct {
	Operation   string    `json:"operation"`
	At          time.Time `json:"at"`
	RulesSHA256 string    `json:"rulesSha256,omitempty"`
	// Sources are the files that were read, and Results what became of each.
	Sources []*Row `json:"sources"`
	Results []*Row `json:"results"`
	// WithActive is set if the last of those is the active file.
	WithActive bool `json:"withActive,omitempty"`

	// What the copy lacks until it is installed: the entries of the source's active
	// file, and files that were not named or not read.
	EntriesLeft int64 `json:"entriesLeft,omitempty"`
	Partial     bool  `json:"partial,omitempty"`
	// LinesLost counts damaged lines, and missing segments, that a repair left out.
	LinesLost int64 `json:"linesLost,omitempty"`
	// StrayBytes is the size of the strays from which a repair has rescued entries.
	StrayBytes int64 `json:"strayBytes,omitempty"`

	// ShiftsKeys is set if entries were added, dropped, moved or renamed, so that a new
	// outbox would give some another key than they had. That matters if AfterRelay is set.
	ShiftsKeys bool `json:"shiftsKeys,omitempty"`
	AfterRelay bool `json:"afterRelay,omitempty"`
	// Outboxes has, by id, how many entries each had passed at the install.
	Outboxes map[string]int64 `json:"outboxes,omitempty"`
}

// ID tells a rewrite from the journal's others.
func (r Rewrite) ID() string {
	text := r.At.UTC().Format(time.RFC3339Nano)
	for _, result := range r.Results {
		text += result.SHA256
	}
	return Sum([]byte(text))[:16]
}

// Head returns the last link of the chain, which stands for every segment listed.
func (m *Manifest) Head() string {
	if len(m.Segments) == 0 {
		return ""
	}
	return m.Segments[len(m.Segments)-1].Chain
}

// Upgrade brings m to the newest format, and reports whether it was of another.
func (m *Manifest) Upgrade() bool {
	if m.Format == ManifestFormat {
		return false
	}
	m.Format, m.ID, m.Envelope = ManifestFormat, strings.ToLower(rand.Text()), morph
	return true
}

// StagedName returns what a segment is called while it is staged, less its compression ending.
func (m *Manifest) StagedName(r *Row) string {
	if m.Format == 1 {
		return filepath.Base(r.File)
	}
	return strings.ReplaceAll(r.File, "/", "%2F")
}

// Encode chains each row to the one before, and returns the manifest as it is stored.
func (m *Manifest) Encode() ([]byte, error) {
	if m.Segments == nil {
		m.Segments = []*Row{}
	}
	link := ""
	for _, r := range m.Segments {
		link = Sum([]byte(link + r.SHA256))
		r.Chain = link
	}
	data, err := json.MarshalIndent(m, "", "  ")
	return append(data, '\n'), err
}

// ReadManifest reads and checks a manifest. A flaw in its content is a *Finding.
func ReadManifest(path string) (*Manifest, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	m, err := parseManifest(data)
	if err == nil {
		return m, nil
	}
	f := newFinding(BadManifest, SeverityError, path, "%v", err)
	if errors.Is(err, errNewer) {
		return nil, f.withHint("upgrade jrnl")
	}
	return nil, f.withHint("restore the manifest from a copy; failing that, keep it elsewhere, " +
		"and have jrnl seal list the segments as they are now")
}

var errNewer = errors.New("it is from a newer jrnl")

func parseManifest(data []byte) (*Manifest, error) {
	var m Manifest
	err := json.Unmarshal(segment.TrimLine(data), &m)
	staysInside := filepath.Base(m.Active) == m.Active && filepath.IsLocal(m.Active) &&
		(m.Staged == "" || filepath.IsLocal(m.Staged))
	switch {
	case m.Format > ManifestFormat:
		return nil, fmt.Errorf("the manifest has format %d, and not up to %d: %w", m.Format, ManifestFormat, errNewer)
	case err != nil:
		return nil, fmt.Errorf("the manifest cannot be read: %w", err)
	case m.Format < 1 || m.Segments == nil:
		return nil, errors.New("this is not a jrnl manifest")
	case m.Envelope != "" && m.Envelope != morph:
		return nil, fmt.Errorf("the manifest has the envelope %q: %w", m.Envelope, errNewer)
	case !staysInside:
		return nil, errors.New("the manifest points outside its directory")
	}
	for _, rewrite := range m.Rewrites {
		hasNull := slices.Contains(rewrite.Sources, nil) || slices.Contains(rewrite.Results, nil)
		if hasNull || len(rewrite.Sources) != len(rewrite.Results) {
			return nil, errors.New("a rewrite in the manifest is incomplete")
		}
	}
	return &m, m.checkChain()
}

func (m *Manifest) checkChain() error {
	link, anyKept := "", false
	for i, r := range m.Segments {
		if r == nil || r.File == "" {
			return fmt.Errorf("segment %d of the manifest has no file", i+1)
		}
		if link = Sum([]byte(link + r.SHA256)); link != r.Chain {
			return fmt.Errorf("the manifest's hash chain breaks at %s", r.File)
		}
		if r.Pruned() && anyKept {
			return fmt.Errorf("the manifest calls %s pruned, though an older segment is kept", r.File)
		}
		anyKept = !r.Pruned()
	}
	return nil
}
