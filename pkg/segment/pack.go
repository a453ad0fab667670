package segment

import (
	"bytes"
	"errors"
	"io"
	"slices"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
)

// A Packer compresses each block on its own, as one zstd frame or gzip member, so
// that all cores can work on one file. Any zstd or gzip tool reads the result. It
// serves one goroutine.
type Packer struct {
	Compression Compression

	packed   bytes.Buffer
	unpacked []byte
	zstdOut  *zstd.Encoder
	zstdIn   *zstd.Decoder
	gzipOut  *gzip.Writer
	gzipIn   gzip.Reader
}

// Pack returns data as it is to be stored, having read that back. The result
// lasts until the next call.
func (p *Packer) Pack(data []byte) (packed []byte, err error) {
	p.packed.Reset()
	p.unpacked = slices.Grow(p.unpacked[:0], len(data)+64)
	switch p.Compression {
	case None:
		return data, nil
	case Zstd:
		packed, err = p.zstd(data)
	case Gzip:
		packed, err = p.gzip(data)
	}
	if err == nil && !bytes.Equal(p.unpacked, data) {
		err = errors.New("the compressed data does not read back")
	}
	return packed, err
}

func (p *Packer) zstd(data []byte) (packed []byte, err error) {
	if p.zstdOut == nil {
		p.zstdOut, err = zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithEncoderConcurrency(1), zstd.WithZeroFrames(true))
		if err != nil {
			return nil, err
		}
		if p.zstdIn, err = zstd.NewReader(nil, zstd.WithDecoderConcurrency(1)); err != nil {
			return nil, err
		}
	}
	p.packed.Grow(len(data) / 2)
	packed = p.zstdOut.EncodeAll(data, p.packed.AvailableBuffer())
	p.unpacked, err = p.zstdIn.DecodeAll(packed, p.unpacked)
	return packed, err
}

func (p *Packer) gzip(data []byte) ([]byte, error) {
	if p.gzipOut == nil {
		p.gzipOut = gzip.NewWriter(nil)
	}
	p.gzipOut.Reset(&p.packed)
	_, err := p.gzipOut.Write(data)
	if err = errors.Join(err, p.gzipOut.Close(), p.gzipIn.Reset(bytes.NewReader(p.packed.Bytes()))); err != nil {
		return nil, err
	}
	unpacked := bytes.NewBuffer(p.unpacked)
	_, err = io.Copy(unpacked, &p.gzipIn)
	p.unpacked = unpacked.Bytes()
	return p.packed.Bytes(), err
}
