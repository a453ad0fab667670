package segment

import (
	"bufio"
	"compress/bzip2"
	"errors"
	"fmt"
	"io"
	"sync"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"github.com/ulikunitz/xz"

	"jrnl/pkg/logentry"
)

// Content returns a blob's uncompressed bytes from offset on. A flaw in the
// compressed data is a *logentry.Damage from Read. The caller closes the reader.
func Content(b Blob, c Compression, offset int64) io.ReadCloser {
	if c == None {
		return io.NopCloser(io.NewSectionReader(b, offset, max(0, b.Size()-offset)))
	}
	var from int64
	for c == Zstd && offset > 0 {
		f, ok := frameAt(b, from, maxFrame)
		if !ok || f.content > offset || f.End() == b.Size() {
			break
		}
		from, offset = f.End(), offset-f.content
	}
	d := decompress(io.NewSectionReader(b, from, b.Size()-from), c)
	_, _ = io.CopyN(io.Discard, d, offset) // the next Read gives the same error
	return d
}

var zstdDecoders = sync.Pool{New: func() any {
	// These options are valid.
	d, _ := zstd.NewReader(nil, zstd.WithDecoderMaxWindow(MaxWindow), zstd.WithDecoderConcurrency(1))
	return d
}}

// A decompressor reads stored bytes from start to end, on one core.
type decompressor struct {
	compression Compression
	source      countingReader
	buffered    *bufio.Reader
	oneMember   bool // of gzip

	content io.Reader // nil until the first Read
	err     error
	isCut   bool // the stored bytes ended too early
}

func decompress(stored io.Reader, c Compression) *decompressor {
	d := &decompressor{compression: c, source: countingReader{Reader: stored}}
	d.buffered = bufio.NewReaderSize(&d.source, 16<<10)
	return d
}

// used returns how many stored bytes the content has taken so far.
func (d *decompressor) used() int64 { return d.source.count - int64(d.buffered.Buffered()) }

func (d *decompressor) Read(p []byte) (n int, _ error) {
	if d.content == nil && d.err == nil {
		if err := d.start(); err != nil {
			d.err = d.explain(err)
		}
	}
	if d.err != nil {
		return 0, d.err
	}
	n, d.err = d.content.Read(p)
	if member, isGzip := d.content.(*gzip.Reader); isGzip && errors.Is(d.err, io.EOF) {
		d.err = d.nextMember(member)
	}
	if d.err != nil && !errors.Is(d.err, io.EOF) {
		d.err = d.explain(d.err)
	}
	return n, d.err
}

func (d *decompressor) start() error {
	if _, err := d.buffered.Peek(1); err != nil {
		return err
	}
	switch d.compression {
	case Zstd:
		decoder := zstdDecoders.Get().(*zstd.Decoder)
		d.content = decoder
		return decoder.Reset(d.buffered)
	case Gzip:
		member := new(gzip.Reader)
		d.content = member
		return d.startMember(member)
	case XZ:
		var err error
		d.content, err = xz.NewReader(d.buffered)
		return err
	}
	d.content = bzip2.NewReader(d.buffered)
	return nil
}

func (d *decompressor) startMember(member *gzip.Reader) error {
	err := member.Reset(d.buffered)
	member.Multistream(false)
	if errors.Is(err, io.EOF) {
		return io.ErrUnexpectedEOF
	}
	return err
}

// nextMember passes over the zeros with which tape and block tools pad a gzip file.
func (d *decompressor) nextMember(member *gzip.Reader) error {
	for {
		c, err := d.buffered.ReadByte()
		if err != nil {
			return err
		}
		if c != 0 {
			break
		}
	}
	_ = d.buffered.UnreadByte() // it follows a ReadByte
	if d.oneMember {
		return io.EOF
	}
	return d.startMember(member)
}

func (d *decompressor) Close() error {
	if decoder, ok := d.content.(*zstd.Decoder); ok {
		_ = decoder.Reset(nil) // which only lets go of the source
		zstdDecoders.Put(decoder)
	}
	d.content, d.err = nil, io.ErrClosedPipe
	return nil
}

// explain tells a failure to read from a flaw in what was read.
func (d *decompressor) explain(err error) error {
	if d.source.err != nil {
		return d.source.err
	}
	d.isCut = errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF)
	return badStream(d.compression, err)
}

func badStream(c Compression, err error) *logentry.Damage {
	cause := "is corrupt"
	switch {
	case errors.Is(err, io.EOF):
		cause = "has no bytes"
	case errors.Is(err, io.ErrUnexpectedEOF):
		cause = "is cut short"
	case errors.Is(err, zstd.ErrWindowSizeExceeded), errors.Is(err, zstd.ErrDecoderSizeExceeded):
		cause = fmt.Sprintf("needs a window over the limit of %d MiB, or is corrupt", MaxWindow>>20)
	}
	return &logentry.Damage{Code: BadCompression, Cause: fmt.Sprintf("the %s stream %s", c, cause)}
}

// A countingReader also keeps any error of its source but the end.
type countingReader struct {
	io.Reader
	count int64
	err   error
}

func (c *countingReader) Read(p []byte) (int, error) {
	n, err := c.Reader.Read(p)
	c.count += int64(n)
	if !errors.Is(err, io.EOF) {
		c.err = err
	}
	return n, err
}
