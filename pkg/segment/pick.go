package segment

import (
	"jrnl/pkg/logentry"

	"github.com/zeebo/xxh3"
)

// A Piece is whole lines that are stored so that they can be read alone.
type Piece struct {
	Size   int // of the lines
	Stored []byte
}

// A Pick is a piece of a plain or a zstd blob that is to be read.
type Pick struct {
	Stored, Content Extent
	LinesBefore     int64
	Sum             uint64 // the XXH3 of the stored bytes
}

// A ChangedError says that the bytes of a Pick are not those that it describes.
type ChangedError struct{ Source int }

func (ChangedError) Error() string { return "the stored bytes have changed" }

// Pieces appends those of the block: all of it, or none if it was read from a stream
// or its frames do not end where lines do.
func (b *Block) Pieces(dst []Piece) []Piece {
	if b.isPlain {
		for data := b.Data; len(data) > 0; {
			end := frameEnd(data)
			dst, data = append(dst, Piece{end, data[:end]}), data[end:]
		}
		return dst
	}
	all, end, stored := dst, 0, b.stored
	for _, f := range b.frames {
		end += int(f.content)
		isWhole := f.content > 0 && end <= len(b.Data) && (b.Data[end-1] == '\n' || b.Last && end == len(b.Data))
		if !isWhole {
			return dst
		}
		all, stored = append(all, Piece{int(f.content), stored[:f.Size]}), stored[f.Size:]
	}
	if end != len(b.Data) {
		return dst
	}
	return all
}

func (r *reading) cutPick() task {
	p := &r.Picks[0]
	r.Picks = r.Picks[1:]
	t := task{Extent: p.Stored, content: p.Content.Offset, pick: p, isLast: len(r.Picks) == 0}
	if r.Compression != None {
		t.frames = []frame{{p.Stored, p.Content.Size}}
	}
	return t
}

// matches holds what was loaded to the pick's checksum, unless reading has failed.
func (p *Pick) matches(l loaded) bool {
	isRead := l.err == nil || logentry.IsDamage(l.err)
	return !isRead || xxh3.Hash(l.stored) == p.Sum
}
