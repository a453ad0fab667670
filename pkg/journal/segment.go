package journal

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"jrnl/internal/discover"
	"jrnl/internal/guard"
	"jrnl/internal/writers"
	"jrnl/pkg/logentry"
	"jrnl/pkg/segment"
)

// A Segment is one file of a journal.
type Segment struct {
	View   *View
	Path   string
	Sealed bool
	// Row is what the manifest says of it, or nil if it is not listed.
	Row *Row
	// Missing is set if the manifest lists it and no file holds it.
	Missing bool
	// IsCopy is set if other segments hold all of it, so that no plan reads it.
	IsCopy bool
	// Doubted is set if its times say that it may be another application's.
	Doubted bool
	// Staged is set if a change that is under way has yet to move it into place.
	Staged *Staged
	// Copies are the paths of files that hold nothing but it, or a start of it.
	Copies []string
	// Findings are what the listing shows to be wrong with it, or just before it.
	Findings []*Finding

	name                          discover.Name
	isLink, isSteady, isMisplaced bool
	endsBadly                     bool        // as far as comparing it has shown
	info                          fs.FileInfo // as listed; nil for a stream or a missing file
	unfinished                    int64
	stream                        io.Reader
	held                          *guard.File // by a follower
	probed                        sync.Once
	head                          *head
	index                         int // in the view
	mending                       sync.Once
	mends                         []guard.Mend // that its end needs
	summing                       sync.Mutex
	content                       *Content // once it has been hashed
}

// Staged says what is left to do for a segment.
type Staged struct {
	To         string
	Supersedes []*Segment
}

// Info describes the file as it was listed. It is nil for a stream or a missing file.
func (s *Segment) Info() fs.FileInfo { return s.info }

// Size returns the bytes that the file takes up, less those of a write that is not finished.
func (s *Segment) Size() int64 {
	if s.info == nil {
		return 0
	}
	return s.info.Size() - s.unfinished
}

// Number returns the number that jrnl gave the segment, or 0.
func (s *Segment) Number() int {
	if s.name.Style != discover.Own {
		return 0
	}
	return s.name.Number
}

// PlainPath returns the path without a compression ending.
func (s *Segment) PlainPath() string {
	plain, _ := segment.SplitExt(s.Path)
	return plain
}

// AsFormer describes the file for the row that supersedes it.
func (s *Segment) AsFormer(ctx context.Context) (*FormerFile, error) {
	file, err := filepath.Rel(s.View.Dir, s.Path)
	if err != nil {
		file, err = filepath.Abs(s.Path)
	}
	h := s.probe(ctx)
	return &FormerFile{File: filepath.ToSlash(file), Bytes: s.Size(), StartSHA256: h.start}, errors.Join(err, h.err)
}

// stat settles which file s is, unless that is known.
func (s *Segment) stat() (err error) {
	if s.info == nil {
		s.info, err = os.Stat(s.Path)
	}
	return movedIfAbsent(s.Path, err)
}

// see takes s to be the file as it is open now.
func (s *Segment) see(f *guard.File) {
	if s.info, s.unfinished = f.Info, 0; !s.Sealed {
		s.unfinished = f.Size() - f.Finished()
	}
}

// is reports whether info is of the listed file.
func (s *Segment) is(info fs.FileInfo) bool { return os.SameFile(s.info, info) }

// A fileKey is the same for all names of one file, and seldom for two files.
type fileKey struct{ size, modified int64 }

func (s *Segment) fileKey() fileKey {
	if s.info == nil {
		return fileKey{}
	}
	return fileKey{s.info.Size(), s.info.ModTime().UnixNano()}
}

// Open opens the content that was listed, even if its file has since been renamed,
// copied away or compressed. The caller closes it.
func (s *Segment) Open(ctx context.Context) (segment.Blob, error) {
	f, err := s.open(ctx)
	if err != nil {
		return nil, err
	}
	return f, nil
}

func (s *Segment) open(ctx context.Context) (*guard.File, error) {
	if s.stream != nil || s.Missing {
		return nil, &fs.PathError{Op: "open", Path: s.Path, Err: fs.ErrInvalid}
	}
	f, err := s.openListed(ctx)
	if !s.View.isListed {
		return f, err // the listing itself starts over
	}
	for tries := 0; errors.Is(err, ErrMoved) && tries < 10; tries++ {
		f, err = s.openMoved(ctx)
	}
	if errors.Is(err, ErrMoved) {
		return nil, newError(ErrMoved, "%s: %v", s.Path, ErrMoved)
	}
	return f, err
}

func (s *Segment) openListed(ctx context.Context) (*guard.File, error) {
	var store Store = Dir{}
	blob, err := store.Open(ctx, filepath.ToSlash(s.Path))
	switch {
	case isAbsent(err) && s.info != nil:
		return nil, ErrMoved
	case err != nil:
		return nil, err
	}
	f := blob.(*guard.File)
	// An inode is soon reused, so its number alone is no proof.
	isSame := s.info == nil || s.is(f.Info)
	if s.Row != nil && s.info != nil {
		isSame = isSame && f.Info.ModTime().Equal(s.info.ModTime())
	} else if s.head != nil {
		f.Start = s.head.firstLine
	}
	if !isSame || !f.HasStart() {
		return nil, errors.Join(ErrMoved, f.Close())
	}
	return f, nil
}

func (s *Segment) openMoved(ctx context.Context) (*guard.File, error) {
	now, err := s.View.Reopen(ctx)
	if err != nil {
		return nil, err
	}
	isRewritten := len(now.Rewrites()) != len(s.View.Rewrites())
	isSame := func(other *Segment) bool {
		if s.Row != nil && other.Row != nil {
			return s.Row.SHA256 == other.Row.SHA256 && !other.Missing
		}
		return !isRewritten && !other.Missing && other.start() == s.start()
	}
	same := slices.DeleteFunc(slices.Clone(now.Segments), func(other *Segment) bool { return !isSame(other) })
	if len(same) > 1 { // they begin with one banner
		same = slices.DeleteFunc(same, func(other *Segment) bool {
			return !other.is(s.info) && (other.PlainPath() != s.PlainPath() || !s.Sealed || s.name.Counts())
		})
	}
	if len(same) != 1 {
		return nil, ErrMoved
	}
	return same[0].openListed(ctx)
}

func (s *Segment) withFile(ctx context.Context, use func(*guard.File) error) error {
	if s.held != nil {
		return use(s.held)
	}
	f, err := s.open(ctx)
	if err != nil {
		return err
	}
	defer f.Close() //nolint:errcheck // only read
	return use(f)
}

// writing tells whether some process has the file open for writing.
func (s *Segment) writing(ctx context.Context) (answer writers.Answer) {
	_ = s.withFile(ctx, func(f *guard.File) error { // a failure leaves the answer unknown
		answer = writers.Lately(f.OS)
		return nil
	})
	return answer
}

// IsWritten reports whether a process is known to write the file, or has since it was listed.
func (s *Segment) IsWritten(ctx context.Context) (is bool) {
	_ = s.withFile(ctx, func(f *guard.File) error { // without a file there is no writer
		is = f.Size() != s.Size() && s.is(f.Info) || writers.Lately(f.OS) == writers.Yes
		return nil
	})
	return is
}

// slice returns up to n bytes of content from offset on, or as many as come before a flaw in the compression.
func (s *Segment) slice(ctx context.Context, offset, n int64) (data []byte, err error) {
	err = s.withFile(ctx, func(f *guard.File) error {
		content := segment.Content(f, f.Compression, offset)
		defer content.Close() //nolint:errcheck // only read
		data, err = io.ReadAll(io.LimitReader(content, n))
		return err
	})
	if logentry.IsDamage(err) {
		err = nil
	}
	return data, err
}

// copyContent copies up to n bytes from the start of f's content, or all with -1.
func copyContent(w io.Writer, f *guard.File, n int64) error {
	content := segment.Content(f, f.Compression, 0)
	defer content.Close() //nolint:errcheck // only read
	var r io.Reader = content
	if n >= 0 {
		r = io.LimitReader(content, n)
	}
	_, err := io.Copy(w, r)
	return err
}

// Compacted reports whether entries were dropped from the segment on purpose, so
// that only the final state survives.
func (s *Segment) Compacted() bool { return s.Row != nil && s.View.compacted[s.Row.SHA256] }

// madeBy returns the hashes of what an operation has written, and of what later rewrites made of that.
func (v *View) madeBy(operation string) map[string]bool {
	made := map[string]bool{}
	for _, rewrite := range v.Rewrites() {
		for i, result := range rewrite.Results {
			if rewrite.Operation == operation || made[rewrite.Sources[i].SHA256] {
				made[result.SHA256] = true
			}
		}
	}
	return made
}

// FileName returns the name that the segment has, or is about to get, less any compression ending.
func (s *Segment) FileName() string {
	path := s.Path
	if s.Staged != nil {
		path = s.Staged.To
	}
	plain, _ := segment.SplitExt(path)
	return filepath.Base(plain)
}

// indexOf returns where s is in v.Segments, or -1.
func (v *View) indexOf(s *Segment) int {
	if s.index < len(v.Segments) && v.Segments[s.index] == s {
		return s.index
	}
	return slices.Index(v.Segments, s)
}

// Follows reports whether s comes right after another segment of its journal.
func (s *Segment) Follows(before *Segment) bool {
	return s.View == before.View && s.index == before.index+1
}
