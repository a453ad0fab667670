// Package segment reads and writes one file of a journal, plain or compressed.
package segment

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"io/fs"
	"os"
)

// StateDir is the directory, beside a journal, in which jrnl keeps all but the manifest.
const StateDir = ".jrnl"

// A File is a segment that is open for reading. Its size is fixed when it is
// opened, so that a reader ends even if a writer goes on.
type File struct {
	Path string

	file        *os.File
	info        fs.FileInfo
	compression Compression
	stream      *bufio.Reader // of a pipe, which can be read only once
}

// Open opens a segment. Its first bytes, and not its name, tell how it is
// compressed. An open File never stops a writer from renaming it.
func Open(path string) (*File, error) {
	file, err := openShared(path)
	if err != nil {
		return nil, err
	}
	f := &File{Path: path, file: file}
	if err := f.Refresh(); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return f, nil
}

// NewStream returns a File that reads r, which may be compressed.
func NewStream(name string, r io.Reader) *File {
	return &File{Path: name, stream: bufio.NewReader(r)}
}

// Refresh takes in what was appended since f was opened.
func (f *File) Refresh() (err error) {
	if f.stream != nil {
		return nil
	}
	if f.info, err = f.file.Stat(); err != nil {
		return err
	}
	if !f.info.Mode().IsRegular() {
		f.stream = bufio.NewReader(f.file)
		return nil
	}
	var start [4]byte
	n, err := f.file.ReadAt(start[:], 0)
	if err != nil && !errors.Is(err, io.EOF) {
		return err
	}
	f.compression = compressionOf(start[:n], f.Path)
	return nil
}

// Close closes the file. It does not close the reader of a stream.
func (f *File) Close() {
	if f.file != nil {
		_ = f.file.Close() // nothing was written
	}
}

// OS returns the open file, which is nil for a stream.
func (f *File) OS() *os.File { return f.file }

// Info describes the file as it was when opened or refreshed. It is nil for a stream.
func (f *File) Info() fs.FileInfo { return f.info }

// IsStream reports whether f can be read only once.
func (f *File) IsStream() bool { return f.stream != nil }

// IsPlain reports whether f is an uncompressed file, in which any offset is cheap to reach.
func (f *File) IsPlain() bool { return f.stream == nil && f.compression == None }

// Size returns the bytes that f takes up as stored, or 0 for a stream.
func (f *File) Size() int64 {
	if f.stream != nil {
		return 0
	}
	return f.info.Size()
}

// LineStart reads a plain file backwards, and returns the offset that follows
// the last newline before offset, or 0.
func (f *File) LineStart(offset int64) (int64, error) {
	buf := make([]byte, min(offset, 4096))
	for offset > 0 {
		from := max(0, offset-int64(len(buf)))
		n, err := f.file.ReadAt(buf[:offset-from], from)
		if err != nil && !errors.Is(err, io.EOF) {
			return 0, err
		}
		if i := bytes.LastIndexByte(buf[:n], '\n'); i >= 0 {
			return from + int64(i) + 1, nil
		}
		if offset = from; len(buf) < defaultBlockSize {
			buf = make([]byte, 2*len(buf))
		}
	}
	return 0, nil
}

// Content returns the uncompressed bytes from offset on. The caller closes it.
func (f *File) Content(offset int64) (io.ReadCloser, error) {
	return f.content(offset, new(int64))
}

// content also counts, in stored, the bytes that were read to get them.
func (f *File) content(offset int64, stored *int64) (io.ReadCloser, error) {
	if f.IsPlain() {
		return io.NopCloser(io.NewSectionReader(f.file, offset, max(0, f.Size()-offset))), nil
	}
	source := &countingReader{Reader: f.stream, count: stored}
	compression := f.compression
	if f.stream == nil {
		source.Reader = io.NewSectionReader(f.file, 0, f.Size())
	} else if start, _ := f.stream.Peek(1); len(start) > 0 && start[0] != '{' { // Read reports any error
		start, _ = f.stream.Peek(4)
		compression = compressionOf(start, "")
	}
	r, err := compression.newReader(source)
	if err != nil {
		return nil, err
	}
	if _, err := io.CopyN(io.Discard, r, offset); err != nil && !errors.Is(err, io.EOF) {
		return nil, errors.Join(err, r.Close())
	}
	return r, nil
}

// A countingReader also keeps the error of its source, to tell it from a fault
// in the compressed data.
type countingReader struct {
	io.Reader
	count *int64
	err   error
}

func (c *countingReader) Read(p []byte) (int, error) {
	n, err := c.Reader.Read(p)
	if *c.count += int64(n); !errors.Is(err, io.EOF) {
		c.err = err
	}
	return n, err
}
