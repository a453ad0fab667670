// Package guard opens and changes files that an application may be writing.
package guard

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"jrnl/pkg/segment"
)

// StateDir is the directory, beside a journal, in which jrnl keeps all but the manifest.
const StateDir = ".jrnl"

// A File is a segment.Blob on the local disk. An open File never stops a writer
// from renaming it.
type File struct {
	OS          *os.File
	Info        fs.FileInfo // as it was when opened or refreshed
	Compression segment.Compression
	// Start, if set, is how the file must still begin after each read. So what
	// copytruncate has put in its place is never taken for its content.
	Start []byte
}

// Open opens a regular file. Its first bytes, and not its name, tell how it is compressed.
func Open(path string) (*File, error) {
	file, err := openShared(path)
	if err != nil {
		return nil, err
	}
	f := &File{OS: file}
	if err := f.Refresh(); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return f, nil
}

// Refresh takes in what was appended since f was opened.
func (f *File) Refresh() (err error) {
	if f.Info, err = f.OS.Stat(); err != nil {
		return err
	}
	if !f.Info.Mode().IsRegular() {
		return fmt.Errorf("%s is not a regular file", f.Path())
	}
	var start [4]byte
	n, err := f.OS.ReadAt(start[:], 0)
	if err != nil && !errors.Is(err, io.EOF) {
		return err
	}
	f.Compression = segment.Detect(start[:n], f.Path())
	return nil
}

// Path returns the path by which f was opened.
func (f *File) Path() string { return f.OS.Name() }

// Size returns the bytes that f takes up as stored.
func (f *File) Size() int64 { return f.Info.Size() }

// IsPlain reports whether f is uncompressed, so that any offset is cheap to reach.
func (f *File) IsPlain() bool { return f.Compression == segment.None }

// Close closes the file.
func (f *File) Close() error { return f.OS.Close() }

// ReadAt fails with segment.ErrShrank if the file no longer has its Start.
func (f *File) ReadAt(p []byte, offset int64) (int, error) {
	n, err := f.OS.ReadAt(p, offset)
	if !f.HasStart() {
		return 0, &fs.PathError{Op: "read", Path: f.Path(), Err: segment.ErrShrank}
	}
	return n, err
}

// HasStart reports whether the file still begins with Start.
func (f *File) HasStart() bool {
	if len(f.Start) == 0 {
		return true
	}
	start := make([]byte, len(f.Start))
	n, _ := f.OS.ReadAt(start, 0) // what cannot be read is no match
	return bytes.Equal(start[:n], f.Start)
}

func statePath(path, suffix string) string {
	return filepath.Join(filepath.Dir(path), StateDir, filepath.Base(path)+suffix)
}
