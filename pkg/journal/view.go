package journal

import (
	"context"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"jrnl/internal/discover"
	"jrnl/internal/durable"
	"jrnl/internal/guard"
	"jrnl/internal/shell"
)

// StateDir is the directory, beside a journal, in which jrnl keeps all but the manifest.
const StateDir = guard.StateDir

// Options say what a path means, and how it is read.
type Options struct {
	ReadOptions
	Recursive bool // a directory includes its subdirectories
	NoSealed  bool // an active file stands for itself alone
	// AsNamed takes unlisted files for one journal, in the order of their names, whatever their times say.
	AsNamed bool
	Copies  Copies
	Stdin   io.Reader    // what the path - reads
	Note    func(string) // if set, hears of directories that were passed over
}

// A View is one journal at one moment. It never changes, and holds no file open. It
// still reads what it listed after a rotation or a compression has moved that.
type View struct {
	Dir, Name string
	// Active is the path of the active file, which need not exist.
	Active string
	// Link, if set, is the symbolic link by which the journal was found.
	Link string
	// Segments has the sealed ones, oldest first, and then the active file.
	Segments []*Segment
	// FormerIndexes is where a journal that was renamed may have left its indexes.
	FormerIndexes string
	// Manifest is nil if there is none, or if it is bad.
	Manifest *Manifest
	// Findings are about the journal as a whole, and about files that are no segment of it.
	Findings []*Finding
	// Partial is set for a stream, or if only some of the files were named.
	Partial bool
	Omitted int // how many were not

	opts         Options
	isListed     bool // it is complete
	pruned       []*Row
	unknown      []*Segment      // files that may hold entries, and are not read
	compacted    map[string]bool // by SHA-256
	files        []string        // the names of all that have to do with it
	isCrowded    bool            // its directory has many other files
	manifestInfo fs.FileInfo
	tracing      sync.Once
	traced       trail
}

// Open lists the one journal that path names: a directory, an active file or a segment.
func Open(ctx context.Context, path string, opts Options) (*View, error) {
	found, err := Find(ctx, []string{path}, opts)
	if err != nil {
		return nil, err
	}
	return found.One()
}

// OpenListed returns just the segment that a manifest beside path lists under that name,
// though it may since have been compressed or staged. It returns nil if there is none.
func OpenListed(ctx context.Context, path string, opts Options) *View {
	found, _ := Find(ctx, []string{filepath.Dir(path)}, opts) // what cannot be listed has no such segment
	for _, v := range found {
		for _, s := range v.Segments {
			if s.Row != nil && !s.Missing && v.RowPath(s.Row) == filepath.Clean(path) {
				v.Segments, v.Partial, v.Omitted, s.index = []*Segment{s}, true, len(v.Segments)-1, 0
				return v
			}
		}
	}
	return nil
}

// Stream returns a journal that reads r once. It may be compressed.
func Stream(name string, r io.Reader, opts ReadOptions) *View {
	v := &View{Dir: filepath.Dir(name), Name: name, Active: name, Partial: true, opts: Options{ReadOptions: opts}}
	v.Segments = []*Segment{{View: v, Path: name, stream: r}}
	return v
}

// IsStream reports whether the journal can be read only once.
func (v *View) IsStream() bool { return len(v.Segments) == 1 && v.Segments[0].stream != nil }

// ManifestPath returns where the manifest is, or would be.
func (v *View) ManifestPath() string { return filepath.Join(v.Dir, v.Name+discover.ManifestExt) }

// BadManifest returns what is wrong with the manifest itself, or nil.
func (v *View) BadManifest() error {
	if i := slices.IndexFunc(v.Findings, func(f *Finding) bool { return f.Code == BadManifest }); i >= 0 {
		return v.Findings[i]
	}
	return nil
}

// IsAccounted reports whether every file that may hold entries is read.
func (v *View) IsAccounted() bool {
	return !slices.ContainsFunc(v.Findings, func(f *Finding) bool { return f.fails == Accounted })
}

// StatePath returns a path in the journal's own state directory.
func (v *View) StatePath(elem ...string) string {
	name := v.Name
	if !filepath.IsLocal(name) || name == "." {
		name = "_" + name
	}
	return filepath.Join(v.Dir, StateDir, name, filepath.Join(elem...))
}

// TombstonePaths returns where an empty file may say that r, and every row before
// it, is pruned. Unlike a new manifest, it fits on a full disk. The second path is
// that of format 1.
func (v *View) TombstonePaths(r *Row) [2]string {
	return [2]string{filepath.Join(v.Dir, "."+v.Name+".pruned-"+r.Chain[:16]), v.StatePath("pruned-" + r.Chain)}
}

// RowPath returns where the manifest says that a segment is, less any compression ending.
func (v *View) RowPath(r *Row) string { return Dir{Path: v.Dir}.path(r.File) }

// Path returns the shortest path that names the journal.
func (v *View) Path() string {
	switch {
	case v.ActiveSegment() != nil:
		return v.Active
	case v.Partial && len(v.Segments) > 0:
		return v.Segments[0].Path
	case v.manifestInfo != nil:
		return v.ManifestPath()
	}
	return v.Dir
}

// Word returns Path as one word of a shell command.
func (v *View) Word() string { return shell.Path(v.Path()) }

// ActiveSegment returns the active file, or nil if there is none.
func (v *View) ActiveSegment() *Segment {
	if n := len(v.Segments); n > 0 && !v.Segments[n-1].Sealed {
		return v.Segments[n-1]
	}
	return nil
}

// Sealed returns all segments but the active file.
func (v *View) Sealed() []*Segment {
	if v.ActiveSegment() != nil {
		return slices.Clip(v.Segments[:len(v.Segments)-1])
	}
	return v.Segments
}

// Pruned returns the rows of the segments that were deleted on purpose, and not put back.
func (v *View) Pruned() []*Row { return v.pruned }

// Rewrites returns the rewrites that made the journal what it is.
func (v *View) Rewrites() []Rewrite {
	if v.Manifest == nil {
		return nil
	}
	return v.Manifest.Rewrites
}

func (v *View) rows() []*Row {
	if v.Manifest == nil {
		return nil
	}
	return v.Manifest.Segments
}

// Size returns the stored size of all segments.
func (v *View) Size() (size int64) {
	for _, s := range v.Segments {
		size += s.Size()
	}
	return size
}

// NextSealedPath returns the path that the next rotation uses.
func (v *View) NextSealedPath() string {
	last := 0
	for _, r := range v.rows() {
		last = max(last, discover.OwnNumber(v.Name, filepath.Base(r.File)))
	}
	for _, file := range v.files {
		last = max(last, discover.OwnNumber(v.Name, file))
	}
	return filepath.Join(v.Dir, discover.OwnName(v.Name, discover.NextNumber(last)))
}

// Claims reports whether a file of that name, in v's directory, would be read as part of v.
func (v *View) Claims(file string) bool {
	name := discover.Parse(file)
	return file == filepath.Base(v.Active) || name.IsSealed() && name.Journal == v.Name
}

func (v *View) add(f *Finding) { v.Findings = append(v.Findings, f) }

// perm returns the mode, owner and access list of the journal's newest file.
func (v *View) perm() (durable.Perm, error) { return durable.PermOf(v.NewestPath()) }

// NewestPath returns the file whose mode and owner the journal's new files get.
func (v *View) NewestPath() string {
	for _, s := range slices.Backward(v.Segments) {
		if _, err := os.Stat(s.Path); !isAbsent(err) {
			return s.Path
		}
	}
	return v.ManifestPath() // which may be all that is left
}

// HasListed reports whether a manifest vouches for the journal's files. One that a relay
// has made just for the journal's id does not.
func (v *View) HasListed() bool { return len(v.rows())+len(v.Rewrites()) > 0 }
