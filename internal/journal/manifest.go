package journal

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"jrnl/internal/fault"
	"jrnl/pkg/segment"
)

// ManifestFormat is the format number of the manifests that this build writes.
const ManifestFormat = 1

// A Manifest lists a journal's sealed segments, oldest first.
type Manifest struct {
	Format   int       `json:"format"`
	Active   string    `json:"active"` // the name of the active file
	Segments []*Record `json:"segments"`
	Rewrites []Rewrite `json:"rewrites,omitempty"`

	// Staged is set while an install is under way. It names the state directory in
	// which those segments wait that have not been moved into place.
	Staged string `json:"staged,omitempty"`
}

// A Record describes the uncompressed content of one segment.
type Record struct {
	File string `json:"file"` // from the manifest's directory, without a compression ending
	Content
	SealedAt time.Time `json:"sealedAt,omitzero"`
	PrunedAt time.Time `json:"prunedAt,omitzero"`
	Chain    string    `json:"chain,omitempty"`
}

// Content is what a Record says that a segment holds.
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

// Pruned reports whether the segment was deleted on purpose.
func (r *Record) Pruned() bool { return !r.PrunedAt.IsZero() }

// A Rewrite records that segments were made from others.
type Rewrite struct {
	Operation   string    `json:"operation"`
	At          time.Time `json:"at"`
	RulesSHA256 string    `json:"rulesSha256,omitempty"`

	// Sources are the files that were read, and Results what became of each.
	Sources []*Record `json:"sources"`
	Results []*Record `json:"results"`

	// WithActive is set if the last of those is the active file.
	WithActive bool `json:"withActive,omitempty"`

	// What the copy lacks until it is installed: the entries of the source's active
	// file, and segments that were not named.
	EntriesLeft int64 `json:"entriesLeft,omitempty"`
	Partial     bool  `json:"partial,omitempty"`

	// LinesLost counts damaged lines, and missing segments, that a repair left out.
	LinesLost int64 `json:"linesLost,omitempty"`
}

// Sum returns the SHA-256 of data, in hex.
func Sum(data []byte) string {
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:])
}

// Head returns the last link of the chain, which stands for every segment listed.
func (m *Manifest) Head() string {
	if len(m.Segments) == 0 {
		return ""
	}
	return m.Segments[len(m.Segments)-1].Chain
}

// Encode chains each record to the one before, and returns the manifest as it is stored.
func (m *Manifest) Encode() ([]byte, error) {
	m.Format = ManifestFormat
	if m.Segments == nil {
		m.Segments = []*Record{}
	}
	link := ""
	for _, r := range m.Segments {
		link = Sum([]byte(link + r.SHA256))
		r.Chain = link
	}
	data, err := json.MarshalIndent(m, "", "  ")
	return append(data, '\n'), err
}

// A ManifestError says why a manifest cannot be trusted.
type ManifestError struct {
	Path string
	Err  error
}

func (e *ManifestError) Error() string { return fmt.Sprintf("%s: %v", e.Path, e.Err) }

// ReadManifest reads and checks a manifest. A fault in its content is a *ManifestError.
func ReadManifest(path string) (*Manifest, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	m, err := parseManifest(data)
	if err != nil {
		return nil, &ManifestError{path, err}
	}
	return m, nil
}

// ReadManifestCopy reads a manifest that the user named. A fault in it counts as damage.
func ReadManifestCopy(path string) (*Manifest, error) {
	m, err := ReadManifest(path)
	if _, isBad := errors.AsType[*ManifestError](err); isBad {
		return nil, fault.Damage.New("%s: %w", BadManifest, err)
	}
	return m, err
}

func parseManifest(data []byte) (*Manifest, error) {
	var m Manifest
	err := json.Unmarshal(segment.TrimLine(data), &m)
	switch {
	case m.Format > ManifestFormat:
		return nil, fmt.Errorf("the manifest has format %d, and this jrnl reads up to %d", m.Format, ManifestFormat)
	case err != nil:
		return nil, fmt.Errorf("the manifest cannot be read: %w", err)
	case m.Format < 1 || m.Segments == nil:
		return nil, errors.New("this is not a jrnl manifest")
	case filepath.Base(m.Active) != m.Active || !filepath.IsLocal(m.Active) || m.Staged != "" && !filepath.IsLocal(m.Staged):
		return nil, errors.New("the manifest points outside its directory")
	}
	link, kept := "", false
	for i, r := range m.Segments {
		if r == nil || r.File == "" {
			return nil, fmt.Errorf("segment %d of the manifest has no file", i+1)
		}
		if link = Sum([]byte(link + r.SHA256)); link != r.Chain {
			return nil, fmt.Errorf("the manifest's hash chain breaks at %s", r.File)
		}
		if r.Pruned() && kept {
			return nil, fmt.Errorf("the manifest calls %s pruned, though an older segment is kept", r.File)
		}
		kept = !r.Pruned()
	}
	for _, rewrite := range m.Rewrites {
		if slices.Contains(rewrite.Sources, nil) || slices.Contains(rewrite.Results, nil) || len(rewrite.Sources) != len(rewrite.Results) {
			return nil, errors.New("a rewrite in the manifest is incomplete")
		}
	}
	return &m, nil
}
