package segment

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"io"
	"math"
	"slices"
	"sync/atomic"

	"github.com/klauspost/compress/zstd"

	"jrnl/pkg/logentry"
)

// A Source is what a scan reads of one segment.
type Source struct {
	Blob        Blob // which the scan closes
	Compression Compression
	// Stream, in place of Blob, is read once. It may be compressed.
	Stream io.Reader

	// From and To are offsets in the content. From starts a line, and a To of 0 is the end.
	From, To int64
	// Picks, if there are any, are all that is read, each as one block.
	Picks []Pick
	// Salvage goes on past a bad frame, and keeps nothing from it. It decompresses
	// twice, and on one core.
	Salvage bool

	// Content and Stored, if set, are given those bytes in order, and must not fail.
	// They need a source that is read whole, and Stored one that is not salvaged.
	Content, Stored io.Writer
}

const (
	headroom = 16 << 10 // before a chunk, so that most lines are joined in place
	maxFrame = 8 << 20  // a larger one is read as a stream
)

// A reading is one Source on its way through a scan. Each task is cut under the
// scan's mutex, loaded beside other tasks, and joined in its turn.
type reading struct {
	Source
	index     int
	blockSize int
	ended     atomic.Bool

	// For cutting:
	stored, content int64 // the offsets of the next task
	isCutUp         bool
	isStreamed      bool

	// For joining:
	joiner     joiner
	unreported int64 // stored bytes that no block has counted yet
	stream     io.ReadCloser
	counted    countingReader
}

// A task is the extents that make one block. With none, it is the next chunk of a stream.
type task struct {
	Extent
	frames     []frame // nil in a plain file
	pick       *Pick
	content    int64 // the offset at which its content starts
	isLast     bool
	isStreamed bool
}

// A loaded task has its bytes in a worker's buffers.
type loaded struct {
	chunk
	stored []byte
	err    error // io.EOF at the end of the source
}

func newReading(source Source, opts Options) *reading {
	source.To = cmp.Or(source.To, math.MaxInt64)
	r := &reading{Source: source, blockSize: opts.BlockSize}
	r.joiner = joiner{maxLine: opts.MaxLine, maxSkip: 2 << 30, offset: source.From}
	isPlain := r.Stream == nil && r.Compression == None
	if isPlain {
		r.stored, r.To = r.From, min(r.To, r.Blob.Size())
	}
	if isPlain || r.Salvage {
		r.joiner.maxSkip = math.MaxInt64
	}
	r.isStreamed = !isPlain && (r.Stream != nil || r.Salvage || r.Compression != Zstd)
	return r
}

// cut returns the next task. It reads nothing but the headers of frames.
func (r *reading) cut() (t task) {
	switch {
	case len(r.Picks) > 0:
		t = r.cutPick()
	case r.isStreamed:
		return task{Extent: Extent{Offset: r.stored}, content: r.content, isStreamed: true}
	case r.Compression == None:
		// The last task takes up to two blocks, so that a torn tail is not joined from two
		// reads: the producer may cut it, and write another line, in between.
		size := max(0, r.To-r.stored)
		if t.isLast = size < 2*int64(r.blockSize); !t.isLast {
			size = int64(r.blockSize)
		}
		t.Extent, t.content = Extent{r.stored, size}, r.stored
		r.stored += size
	default:
		t = r.cutFrames()
	}
	r.isCutUp = t.isLast
	return t
}

func (r *reading) cutFrames() task {
	t := task{Extent: Extent{Offset: r.stored}, content: r.content}
	for !t.isLast && max(r.content-t.content, t.Size) < int64(r.blockSize) {
		f, ok := frameAt(r.Blob, r.stored, maxFrame)
		if !ok {
			r.isStreamed = true
			t.isStreamed = t.frames == nil
			return t
		}
		r.stored, r.content = f.End(), r.content+f.content
		t.isLast = r.stored == r.Blob.Size() || r.content >= r.To
		if r.content < r.From && !t.isLast {
			t.Offset, t.content = r.stored, r.content
			continue
		}
		t.frames, t.Size = append(t.frames, f), t.Size+f.Size
	}
	return t
}

// buffers are what one worker reads into.
type buffers struct{ content, stored, spare []byte }

// chunk returns an empty chunk with room for that much content.
func (b *buffers) chunk(size int) chunk {
	room := min(headroom, size)
	b.content = slices.Grow(b.content[:0], room+size+64)
	return chunk{b.content[:room], room}
}

// load reads and decompresses the extents of a task.
func (r *reading) load(t task, bufs *buffers) (l loaded) {
	if t.frames == nil {
		l.chunk = bufs.chunk(int(t.Size))
		n, err := r.Blob.ReadAt(l.buf[l.from:l.from+int(t.Size)], t.Offset)
		l.buf = l.buf[:l.from+n]
		l.stored, l.err = l.content(), err
		// Cutting a torn tail is harmless, but not cutting what may have been read already.
		if errors.Is(err, io.EOF) && int64(n) < t.Size && (!t.isLast || n == 0 && t.Offset > r.From) {
			l.err = ErrShrank
		}
	} else {
		l = r.loadFrames(t, bufs)
	}
	if t.pick != nil && !t.pick.matches(l) {
		l.err = ChangedError{r.index}
	}
	if l.err == nil && t.isLast {
		l.err = io.EOF
	}
	return l
}

func (r *reading) loadFrames(t task, bufs *buffers) (l loaded) {
	var size int64
	for _, f := range t.frames {
		size += f.content
	}
	bufs.stored = slices.Grow(bufs.stored[:0], int(t.Size))[:t.Size]
	l.chunk, l.stored = bufs.chunk(int(size)), bufs.stored
	if n, err := r.Blob.ReadAt(l.stored, t.Offset); n < len(l.stored) {
		if l.err = err; errors.Is(err, io.EOF) {
			l.err = ErrShrank
		}
		return l
	}
	decoder := zstdDecoders.Get().(*zstd.Decoder)
	defer zstdDecoders.Put(decoder)
	for _, f := range t.frames {
		buf, err := decoder.DecodeAll(l.stored[f.Offset-t.Offset:][:f.Size], l.buf)
		if err != nil {
			l.err = badStream(Zstd, err)
			break
		}
		l.buf = buf
	}
	return l
}

// loadStream reads until the chunk is full, the source ends, or a pipe pauses after a whole line.
func (r *reading) loadStream(t task, bufs *buffers) (l loaded) {
	if r.stream == nil {
		r.openStream(t)
		_, l.err = io.CopyN(io.Discard, r.stream, max(0, r.From-t.content))
	}
	l.chunk = bufs.chunk(r.blockSize)
	end := l.from + int(min(int64(r.blockSize), r.To-r.joiner.end()))
	for isPaused := false; len(l.buf) < end && l.err == nil && !isPaused; {
		var n int
		free := l.buf[len(l.buf):end]
		n, l.err = r.stream.Read(free)
		l.buf = l.buf[:len(l.buf)+n]
		isPaused = r.Stream != nil && bytes.IndexByte(free[:n], '\n') >= 0
	}
	if l.err == nil && r.joiner.end()+int64(len(l.content())) == r.To {
		l.err = io.EOF
	}
	return l
}

func (r *reading) openStream(t task) {
	var stored io.Reader
	switch {
	case r.Stream != nil:
		buffered := bufio.NewReader(r.Stream)
		stored = buffered
		// Looking further than a brace could wait for a line that is shorter. Read reports any error.
		if start, _ := buffered.Peek(1); len(start) > 0 && start[0] != '{' {
			start, _ = buffered.Peek(4)
			r.Compression = Detect(start, "")
		}
	case r.Salvage:
		r.stream = &salvager{blob: r.Blob, compression: r.Compression}
		return
	default:
		stored = io.NewSectionReader(r.Blob, t.Offset, r.Blob.Size()-t.Offset)
	}
	if r.Stored != nil {
		stored = io.TeeReader(stored, r.Stored)
	}
	r.counted.Reader = stored
	if r.stream = io.NopCloser(&r.counted); r.Compression != None {
		r.stream = decompress(&r.counted, r.Compression)
	}
}

// join makes a block of a task, in the task's turn.
func (r *reading) join(b *Block, t task, l loaded, bufs *buffers) error {
	if t.isStreamed {
		l = r.loadStream(t, bufs)
		b.Stored, r.counted.count = r.counted.count, 0
	} else {
		r.clip(&l.chunk, t.content)
		b.Stored = t.Size
		tap(r.Stored, l.stored)
	}
	bad, goesOn := errors.AsType[*badFrames](l.err)
	damage, isBad := errors.AsType[*logentry.Damage](l.err)
	isEnd := errors.Is(l.err, io.EOF)
	if l.err != nil && !goesOn && !isBad && !isEnd {
		return l.err
	}
	tap(r.Content, l.content())
	if b.pick = t.pick; t.pick != nil {
		r.joiner.offset = t.content
	}
	r.joiner.join(b, l.chunk, isEnd, &bufs.spare)
	b.isPlain, b.frames, b.stored = r.Stream == nil && r.Compression == None, nil, l.stored
	if b.Offset == t.content && !isBad {
		b.frames = t.frames
	}
	if goesOn {
		b.Unread, b.BadFrames = bad.Damage, bad.Extent
		r.joiner.drop()
	} else if isBad {
		b.Unread = damage
	}
	b.End, b.Last = r.joiner.end(), b.Last || isEnd || isBad
	return nil
}

// clip drops what a chunk that starts at that offset holds outside From and To.
func (r *reading) clip(c *chunk, offset int64) {
	size := int64(len(c.content()))
	c.buf = c.buf[:c.from+int(max(0, min(size, r.To-offset)))]
	c.from = min(len(c.buf), c.from+int(max(0, min(size, r.From-offset))))
}

func tap(w io.Writer, data []byte) {
	if w != nil {
		_, _ = w.Write(data) // it must not fail
	}
}

// close ends the reading. Tasks that were cut beyond its end come to nothing.
func (r *reading) close() {
	if r.ended.Swap(true) {
		return
	}
	if r.stream != nil {
		_ = r.stream.Close() // Read has reported its errors
	}
	if r.Blob != nil {
		_ = r.Blob.Close() // nothing was written
	}
}
