// Package journal reads many files as one history. It finds a journal's segments
// and their order, holds its manifest, and follows it across rotations.
package journal

import (
	"errors"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"jrnl/pkg/segment"
)

// A Journal is a listing of one journal's files, taken at one moment.
type Journal struct {
	Dir, Name string

	// Active is the path of the active file, which need not exist.
	Active string

	// Segments has the sealed ones, oldest first, and then the active file.
	Segments []*Segment

	// Manifest is nil if there is none, or if BadManifest is set.
	Manifest    *Manifest
	BadManifest *ManifestError

	// Partial is set if the user named only some of the files, or a stream.
	Partial bool
	Omitted int // files of the journal that were not named

	manifestInfo fs.FileInfo
}

// ManifestPath returns where the manifest is, or would be.
func (j *Journal) ManifestPath() string { return filepath.Join(j.Dir, j.Name+manifestExt) }

// StatePath returns a path in the journal's own state directory.
func (j *Journal) StatePath(elem ...string) string {
	name := j.Name
	if !filepath.IsLocal(name) || name == "." {
		name = "_" + name
	}
	return filepath.Join(j.Dir, segment.StateDir, name, filepath.Join(elem...))
}

// TombstonePath returns the empty file by which prune marks a segment that it is
// about to delete. Unlike a new manifest, it fits on a full disk.
func (j *Journal) TombstonePath(r *Record) string { return j.StatePath("pruned-" + r.Chain) }

// Path returns the shortest path that names the journal.
func (j *Journal) Path() string {
	if path := j.path(); !strings.HasPrefix(path, "-") {
		return path
	}
	return "./" + j.path() // which no command takes for a flag
}

func (j *Journal) path() string {
	switch {
	case j.ActiveSegment() != nil:
		return j.Active
	case j.Partial && len(j.Segments) > 0:
		return j.Segments[0].Path
	}
	return j.Dir
}

// ActiveSegment returns the active file, or nil if there is none.
func (j *Journal) ActiveSegment() *Segment {
	if n := len(j.Segments); n > 0 && !j.Segments[n-1].Sealed {
		return j.Segments[n-1]
	}
	return nil
}

// Sealed returns all segments but the active file.
func (j *Journal) Sealed() []*Segment {
	if j.ActiveSegment() != nil {
		return j.Segments[:len(j.Segments)-1]
	}
	return j.Segments
}

// Pruned returns the records of the segments that were deleted on purpose.
func (j *Journal) Pruned() []*Record {
	if j.Manifest == nil {
		return nil
	}
	kept := slices.IndexFunc(j.Manifest.Segments, func(r *Record) bool { return !r.Pruned() })
	if kept < 0 {
		return j.Manifest.Segments
	}
	return j.Manifest.Segments[:kept]
}

// Rewrites returns the rewrites that made the journal what it is.
func (j *Journal) Rewrites() []Rewrite {
	if j.Manifest == nil {
		return nil
	}
	return j.Manifest.Rewrites
}

// NextSealedPath returns the path that the next rotation uses.
func (j *Journal) NextSealedPath() string {
	last := 0
	for _, r := range j.Pruned() {
		last = max(last, ownNumber(j.Name, r.File))
	}
	for _, s := range j.Segments {
		last = max(last, s.Number())
	}
	if last+1 == firstMonth {
		last = lastMonth
	}
	return filepath.Join(j.Dir, ownName(j.Name, last+1))
}

// Relist takes a new listing of the whole journal. The caller closes it.
func (j *Journal) Relist() (*Journal, error) {
	found, err := list(j.Dir, selection{journal: j})
	if err != nil {
		return nil, err
	}
	return found[0], nil
}

// Close closes the files that the listing holds open.
func (j *Journal) Close() {
	for _, s := range j.Segments {
		s.release()
	}
}

func isAbsent(err error) bool { return errors.Is(err, fs.ErrNotExist) }
