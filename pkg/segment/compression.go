package segment

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"strings"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"

	"jrnl/pkg/logentry"
)

// A Compression is the way that a segment is stored.
type Compression string

// The compressions.
const (
	None Compression = ""
	Gzip Compression = "gzip"
	Zstd Compression = "zstd"
)

// Compressions returns every way to store a segment, the plain one first.
func Compressions() []Compression { return []Compression{None, Zstd, Gzip} }

// MaxWindow is the largest zstd window that is read.
const MaxWindow = 128 << 20

// Ext returns the ending that c adds to a file's name.
func (c Compression) Ext() string {
	switch c {
	case Gzip:
		return ".gz"
	case Zstd:
		return ".zst"
	}
	return ""
}

// SplitExt returns a name without its compression ending, and what that ending stands for.
func SplitExt(name string) (plain string, c Compression) {
	ext := filepath.Ext(name)
	for _, c := range []Compression{Gzip, Zstd} {
		if strings.EqualFold(ext, c.Ext()) {
			return strings.TrimSuffix(name, ext), c
		}
	}
	return name, None
}

// compressionOf goes by a file's first bytes. A name counts only for a file too
// damaged to have any that can be told apart.
func compressionOf(start []byte, name string) Compression {
	switch {
	case bytes.HasPrefix(start, []byte("{")):
		return None
	case bytes.HasPrefix(start, []byte("\x1f\x8b")):
		return Gzip
	case string(start) == "\x28\xb5\x2f\xfd", len(start) == 4 && start[0]&0xF0 == 0x50 && string(start[1:]) == "\x2a\x4d\x18":
		return Zstd // a frame, or the skippable frame that pzstd puts first
	}
	_, c := SplitExt(name)
	return c
}

func (c Compression) newReader(source *countingReader) (io.ReadCloser, error) {
	if c == None {
		return io.NopCloser(source), nil
	}
	d := &decompressor{compression: c, source: source}
	buffered := bufio.NewReaderSize(source, 32<<10)
	_, err := buffered.Peek(1)
	switch {
	case err != nil:
	case c == Gzip:
		d.ReadCloser, err = gzip.NewReader(buffered)
	default:
		var z *zstd.Decoder
		z, err = zstd.NewReader(buffered, zstd.WithDecoderMaxWindow(MaxWindow), zstd.WithDecoderConcurrency(1))
		if err == nil {
			d.ReadCloser = z.IOReadCloser()
		}
	}
	if err != nil {
		return nil, d.explain(err)
	}
	return d, nil
}

// A decompressor reports faults in the compressed data as *logentry.Damage.
type decompressor struct {
	io.ReadCloser
	compression Compression
	source      *countingReader
}

func (d *decompressor) Read(p []byte) (int, error) {
	n, err := d.ReadCloser.Read(p)
	if err != nil && !errors.Is(err, io.EOF) {
		err = d.explain(err)
	}
	return n, err
}

func (d *decompressor) explain(err error) error {
	cause := "is corrupt"
	switch {
	case d.source.err != nil:
		return d.source.err
	case errors.Is(err, io.EOF):
		cause = "has no bytes"
	case errors.Is(err, io.ErrUnexpectedEOF):
		cause = "is cut short"
	case errors.Is(err, zstd.ErrWindowSizeExceeded), errors.Is(err, zstd.ErrDecoderSizeExceeded):
		cause = fmt.Sprintf("needs a window over the limit of %d MiB, or is corrupt", MaxWindow>>20)
	}
	return &logentry.Damage{Code: BadCompression, Cause: fmt.Sprintf("the %s stream %s", d.compression, cause)}
}
