package segment

import (
	"bytes"
	"path"
	"strings"
)

// A Compression is the way that a segment is stored.
type Compression string

// The compressions. All are read, and the first three are written.
const (
	None  Compression = ""
	Zstd  Compression = "zstd"
	Gzip  Compression = "gzip"
	XZ    Compression = "xz"
	Bzip2 Compression = "bzip2"
)

// MaxWindow is the largest zstd window that is read.
const MaxWindow = 128 << 20

var compressions = [...]struct {
	Compression
	ext, magic string
}{
	{Zstd, ".zst", "\x28\xb5\x2f\xfd"},
	{Gzip, ".gz", "\x1f\x8b"},
	{XZ, ".xz", "\xfd7zX"},
	{Bzip2, ".bz2", "BZh"},
}

// Compressions returns every way to store a segment, the plain one first.
func Compressions() []Compression { return []Compression{None, Zstd, Gzip, XZ, Bzip2} }

// Ext returns the ending that c adds to a file's name.
func (c Compression) Ext() string {
	for _, known := range &compressions {
		if known.Compression == c {
			return known.ext
		}
	}
	return ""
}

// Written returns the compression in which a copy of a segment stored as c is written.
func (c Compression) Written() Compression {
	if c == XZ || c == Bzip2 {
		return Zstd
	}
	return c
}

// SplitExt returns a name without its compression ending, and what that ending stands for.
func SplitExt(name string) (plain string, c Compression) {
	ext := path.Ext(name)
	for _, known := range &compressions {
		if strings.EqualFold(ext, known.ext) {
			return strings.TrimSuffix(name, ext), known.Compression
		}
	}
	return name, None
}

// Detect tells the compression from a segment's first four bytes. Its name counts
// only if it is too damaged to have any that can be told apart.
func Detect(start []byte, name string) Compression {
	if bytes.HasPrefix(start, []byte("{")) {
		return None
	}
	for _, known := range &compressions {
		if bytes.HasPrefix(start, []byte(known.magic)) {
			return known.Compression
		}
	}
	if len(start) >= 4 && start[0]&0xF0 == 0x50 && string(start[1:4]) == "\x2a\x4d\x18" {
		return Zstd // the skippable frame that pzstd puts first
	}
	_, c := SplitExt(name)
	return c
}
