package segment

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"sync"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
)

// frameSize is about how much content a frame holds. Smaller ones compress worse,
// and larger ones lose more to one flipped bit.
const frameSize = 128 << 10

// A Packer compresses whole lines into zstd frames or gzip members that can each
// be read alone, so that all cores can work on one file. Any zstd or gzip tool
// reads the result. It serves one goroutine.
type Packer struct {
	Compression Compression

	packed, unpacked []byte
	frames           []frame
	gzipIn           gzip.Reader
}

// Pack returns data as it is to be stored, having read that back. The result
// lasts until the next call. Empty data gives one empty frame.
func (p *Packer) Pack(data []byte) ([]byte, error) {
	var pack func([]byte) error
	switch p.Compression {
	case None:
		return data, nil
	case Zstd:
		pack = p.zstd
	case Gzip:
		pack = p.gzip
	default:
		return nil, fmt.Errorf("%s cannot be written", p.Compression)
	}
	for p.packed, p.frames = p.packed[:0], p.frames[:0]; len(data) > 0 || len(p.packed) == 0; {
		lines, from := data[:frameEnd(data)], int64(len(p.packed))
		if err := pack(lines); err != nil {
			return nil, err
		}
		if !bytes.Equal(p.unpacked, lines) {
			return nil, errors.New("the compressed data does not read back")
		}
		p.frames = append(p.frames, frame{Extent{from, int64(len(p.packed)) - from}, int64(len(lines))})
		data = data[len(lines):]
	}
	return p.packed, nil
}

// Pieces appends those that Pack has last made, unless they cannot be picked.
func (p *Packer) Pieces(dst []Piece) []Piece {
	for i := 0; i < len(p.frames) && p.Compression == Zstd; i++ {
		f := p.frames[i]
		dst = append(dst, Piece{int(f.content), p.packed[f.Offset:f.End()]})
	}
	return dst
}

// frameEnd shares data out evenly, and returns where the first share's last line ends.
func frameEnd(data []byte) int {
	share := len(data) / (1 + len(data)/frameSize)
	if i := bytes.IndexByte(data[share:], '\n'); i >= 0 {
		return share + i + 1
	}
	return len(data)
}

var (
	zstdEncoders = sync.Pool{New: func() any {
		// A frame of a single segment states its size, which lets readers share out the frames.
		e, _ := zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedFastest), // these options are valid
			zstd.WithEncoderConcurrency(1), zstd.WithZeroFrames(true), zstd.WithSingleSegment(true))
		return e
	}}
	gzipWriters = sync.Pool{New: func() any { return gzip.NewWriter(nil) }}
)

func (p *Packer) zstd(lines []byte) (err error) {
	encoder, from := zstdEncoders.Get().(*zstd.Encoder), len(p.packed)
	defer zstdEncoders.Put(encoder)
	p.packed = encoder.EncodeAll(lines, p.packed)
	decoder := zstdDecoders.Get().(*zstd.Decoder)
	defer zstdDecoders.Put(decoder)
	p.unpacked, err = decoder.DecodeAll(p.packed[from:], p.unpacked[:0])
	return err
}

func (p *Packer) gzip(lines []byte) error {
	writer := gzipWriters.Get().(*gzip.Writer)
	defer gzipWriters.Put(writer)
	from, packed := len(p.packed), bytes.NewBuffer(p.packed)
	writer.Reset(packed)
	_, err := writer.Write(lines)
	err = errors.Join(err, writer.Close())
	p.packed = packed.Bytes()
	if err := errors.Join(err, p.gzipIn.Reset(bytes.NewReader(p.packed[from:]))); err != nil {
		return err
	}
	unpacked := bytes.NewBuffer(p.unpacked[:0])
	_, err = io.Copy(unpacked, &p.gzipIn)
	p.unpacked = unpacked.Bytes()
	return err
}
