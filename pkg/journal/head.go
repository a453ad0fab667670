package journal

import (
	"bytes"
	"context"
	"errors"
	"io"
	"time"

	"jrnl/internal/discover"
	"jrnl/internal/guard"
	"jrnl/pkg/logentry"
	"jrnl/pkg/segment"
)

// A head is what the first lines of a file show.
type head struct {
	start          string // the hash of the first line, or "" if there is none
	firstLine      []byte // of a plain file, once it has its newline; cut if it is long
	startsWithTime bool   // the first line is an entry with a time
	mark           string // the hash of all up to the first such entry, or ""

	entries      int // that were seen
	firstMs      int64
	span         discover.Span
	hasEnd       bool // span has the last entries too
	holdsEntries bool // damaged lines included
	hasLines     bool // whole ones, with more than spaces and NULs
	hasNUL       bool

	isPlain bool
	damage  error // in the compression, if that ended the head
	err     error // that kept it from being read
}

// A time before this is that of a clock that was never set.
var firstRealTime = time.Date(2000, 1, 1, 0, 0, 0, 0, time.UTC).UnixMilli()

// IsRealTime reports whether a timestamp can have come from a clock that was set.
func IsRealTime(ms int64) bool { return ms >= firstRealTime }

// probe reads the head of s, once. If s has not been seen yet, that settles which file it is.
func (s *Segment) probe(ctx context.Context) *head {
	s.probed.Do(func() {
		s.head = new(head)
		if !s.Missing && s.stream == nil {
			s.head.err = s.withFile(ctx, func(f *guard.File) error {
				if s.info == nil {
					s.see(f)
				}
				return s.head.read(f)
			})
		}
	})
	return s.head
}

// read takes in the first two entries, unless they lie too far in.
func (h *head) read(f *guard.File) error {
	content := segment.Content(f, f.Compression, 0)
	defer content.Close() //nolint:errcheck // only read
	var data []byte
	for size := 1 << 10; ; size *= 4 {
		data = append(data, make([]byte, size-len(data))...)[:len(data)]
		n, err := io.ReadFull(content, data[len(data):size])
		data = data[:len(data)+n]
		isAll := errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF)
		if err != nil && !isAll && !logentry.IsDamage(err) {
			return err
		}
		lines := h.parse(data, isAll, f.IsPlain())
		if logentry.IsDamage(err) {
			h.damage = err
		}
		isHopeless := size >= maxStart && (lines >= 2 || h.hasNUL) || size >= 32<<20
		if err != nil || h.isEnough() || isHopeless {
			return nil
		}
	}
}

func (h *head) isEmpty() bool { return h.start == "" && h.err == nil && h.damage == nil }

func (h *head) isEnough() bool { return h.entries >= 2 && h.mark != "" }

// parse fills in h, and returns how many whole lines data has.
func (h *head) parse(data []byte, isAll, isPlain bool) (lines int) {
	*h = head{start: startSum(data), hasEnd: isAll, isPlain: isPlain, hasNUL: bytes.IndexByte(data, 0) >= 0}
	if end := bytes.IndexByte(data, '\n'); end >= 0 && isPlain {
		h.firstLine = bytes.Clone(data[:min(end+1, 4<<10)])
	}
	var last lastTwo
	b := &segment.Block{Data: data}
	if !isAll {
		b.Data = data[:bytes.LastIndexByte(data, '\n')+1]
	}
	for l := &b.Line; (isAll || !h.isEnough()) && b.Next(); lines++ {
		h.hasLines = h.hasLines || l.Terminated() && len(bytes.Trim(l.Text, "\x00 \t")) > 0
		if l.Damage != nil {
			h.holdsEntries = h.holdsEntries || l.Damage.HidesRecord || bytes.Contains(l.Text, []byte(`"actionType"`))
			continue
		}
		h.addEntry(&l.Entry)
		last.add(&l.Entry)
		if h.mark == "" && l.TimestampMs != 0 {
			h.mark, h.startsWithTime = h.start, l.Start == 0
			if !h.startsWithTime {
				h.mark = Sum(segment.TrimLine(data[:l.End()]))
			}
		}
	}
	h.holdsEntries = h.holdsEntries || lines == 0 && bytes.Contains(data, []byte(`"actionType"`))
	if isAll {
		last.finish(&h.span)
	}
	return lines
}

func (h *head) addEntry(e *logentry.Entry) {
	h.entries, h.holdsEntries = h.entries+1, true
	switch h.entries {
	case 1:
		h.firstMs, h.span.FirstSeq, h.span.FirstMs = e.TimestampMs, e.Seq, realTime(e)
	case 2:
		h.span.SecondMs = realTime(e)
	}
}

func realTime(e *logentry.Entry) int64 {
	if IsRealTime(e.TimestampMs) {
		return e.TimestampMs
	}
	return 0
}

// lastTwo keeps what a Span needs of the last entries that it was given.
type lastTwo struct {
	entries      int
	seq          uint64
	ms, beforeMs int64
}

func (t *lastTwo) add(e *logentry.Entry) { *t = lastTwo{t.entries + 1, e.Seq, realTime(e), t.ms} }

func (t *lastTwo) finish(span *discover.Span) {
	span.LastSeq, span.LastMs, span.SecondLastMs = t.seq, t.ms, t.beforeMs
	if t.entries < 3 { // too few to tell which time is the stray one
		span.SecondMs, span.SecondLastMs = 0, 0
	}
}

// span is ends, but takes the manifest's word for a listed segment.
func (s *Segment) span(ctx context.Context, whole bool) discover.Span {
	if r := s.Row; r != nil {
		span := discover.Span{LastSeq: r.LastSeq}
		if IsRealTime(r.MinTimestampMs) {
			span.FirstMs, span.LastMs = r.MinTimestampMs, r.MaxTimestampMs
		}
		return span
	}
	return s.ends(ctx, whole)
}

// ends returns what the ends of s show. The end of a compressed file is read only if whole is set.
func (s *Segment) ends(ctx context.Context, whole bool) discover.Span {
	if s.Missing {
		return s.span(ctx, whole)
	}
	h := s.probe(ctx)
	if !h.hasEnd && h.err == nil && h.entries > 0 && (h.isPlain || whole) {
		var last lastTwo
		tail, err := s.Plan(ReadOptions{}).unchecked().Last(ctx, 3, nil)
		for l, readErr := range tail.entries(ctx, Query{}) {
			if err == nil && readErr == nil { // the scan reports what cannot be read
				last.add(&l.Entry)
			}
		}
		last.finish(&h.span)
		h.hasEnd = true
	}
	return h.span
}

// isEmpty reports whether s is known to have no entries.
func (s *Segment) isEmpty(ctx context.Context) bool {
	if s.Row != nil {
		return s.Row.Entries == 0
	}
	return s.probe(ctx).isEmpty()
}

// hidesEntries reports whether the file begins with entries once its NULs are left out: those
// of the hole that copytruncate leaves, or of UTF-16. One that cannot be read may.
func (s *Segment) hidesEntries(ctx context.Context) bool {
	var text []byte
	err := s.withFile(ctx, func(f *guard.File) error {
		content := segment.Content(f, f.Compression, 0)
		defer content.Close() //nolint:errcheck // only read
		buf, zeros := make([]byte, maxStart), make([]byte, maxStart)
		for len(text) < maxStart && ctx.Err() == nil {
			n, err := content.Read(buf)
			if !bytes.Equal(buf[:n], zeros[:n]) {
				text = append(text, bytes.ReplaceAll(buf[:n], zeros[:1], nil)...)
			}
			if err != nil {
				return err
			}
		}
		return ctx.Err()
	})
	isUnreadable := err != nil && !errors.Is(err, io.EOF) && !errors.Is(err, ErrMoved)
	return isUnreadable || bytes.Contains(text, []byte(`"actionType"`))
}

// FirstTimestamp returns the time of the first entry, if one can be read.
func (s *Segment) FirstTimestamp(ctx context.Context) (ms int64, found bool) {
	h := s.probe(ctx)
	return h.firstMs, h.entries > 0
}

// start returns the hash of the first line, or "" if there is none.
func (s *Segment) start() string {
	switch {
	case s.Missing || s.stream != nil:
		return ""
	case s.Row != nil:
		return s.Row.StartSHA256
	}
	return s.head.start
}

// day returns about when a file was begun.
func (s *Segment) day() time.Time {
	if s.head.span.FirstMs != 0 || s.info == nil {
		return time.UnixMilli(s.head.span.FirstMs).UTC()
	}
	return s.info.ModTime().UTC()
}
