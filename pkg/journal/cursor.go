package journal

import (
	"bytes"
	"context"
	"encoding/json"
	"os"
	"path/filepath"
	"slices"

	"jrnl/internal/durable"
)

// CursorFormat is the format number of the cursors that this build writes.
const CursorFormat = 1

// A Cursor is the place after a line. It knows its segment by content, so it
// survives renaming, compression and copying. The zero value is a journal's start.
type Cursor struct {
	Start  string `json:"startSha256,omitempty"` // of the segment's first line
	Offset int64  `json:"offset"`
	Line   int64  `json:"line"` // lines before Offset, or 0 if they were not counted
	// The hash and length of the bytes just before Offset.
	Before      string `json:"beforeSha256,omitempty"`
	BeforeBytes int64  `json:"beforeBytes"`
	// After names the segment before this one, to tell apart two that begin alike.
	After string `json:"after,omitempty"`
	// Trail knows the last segments that were passed, by content. Without it, one that arrives late goes unnoticed.
	Trail string `json:"trail,omitempty"`
}

const maxBefore = 4096

// CursorAfter returns the place after the line that has that index and ends at
// that byte of the block. Call it in the body of the scan's loop.
func (b *Block) CursorAfter(index int64, end int) Cursor {
	data := b.Data[:end]
	last := data[max(end-maxBefore, bytes.LastIndexByte(data[:max(0, end-1)], '\n')+1):]
	return b.Range.cursorAt(b.Offset+int64(end), b.Position(index, end).Line, last)
}

func (s *Segment) cursorAt(offset, lines int64, before []byte) Cursor {
	return Cursor{
		Start: s.start(), Offset: offset, Line: lines, Before: Sum(before), BeforeBytes: int64(len(before)),
		After: s.View.nameBefore(s.index), Trail: s.View.trail().of(s.index, s.start()),
	}
}

// cursorFor reads what a cursor at that offset has to know.
func (s *Segment) cursorFor(ctx context.Context, offset int64) (Cursor, error) {
	const enough = 256
	before, err := s.slice(ctx, max(0, offset-enough), min(offset, enough))
	return s.cursorAt(offset, 0, before), err
}

// nameBefore returns the name of the segment or pruned row before the one at that index, or "".
func (v *View) nameBefore(index int) string {
	switch {
	case index > 0:
		return filepath.Base(v.Segments[index-1].PlainPath())
	case len(v.pruned) > 0:
		return filepath.Base(v.pruned[len(v.pruned)-1].File)
	}
	return ""
}

// startCursor notes what is pruned, so as to tell if more goes before the cursor moves.
func (v *View) startCursor() Cursor {
	if name := v.nameBefore(0); name != "" {
		return Cursor{After: name}
	}
	return Cursor{After: "."}
}

// isIn reports whether s holds the content that c points into.
func (c Cursor) isIn(ctx context.Context, s *Segment) (bool, error) {
	if s.Row == nil && s.head != nil && s.head.err != nil {
		return false, s.head.err
	}
	if s.start() != c.Start || s.IsCopy {
		return false, nil
	}
	if c.BeforeBytes == 0 {
		return c.endsALine(ctx, s)
	}
	before, err := s.slice(ctx, c.Offset-c.BeforeBytes, c.BeforeBytes)
	return Sum(before) == c.Before, err
}

// endsALine is all that can be checked of a cursor that was carried over a rewrite.
func (c Cursor) endsALine(ctx context.Context, s *Segment) (bool, error) {
	if c.Offset == 0 || s.Row != nil && s.Row.Bytes == c.Offset {
		return true, nil
	}
	last, err := s.slice(ctx, c.Offset-1, 1)
	return string(last) == "\n", err
}

// A Place is where a cursor points in one view: Offset bytes into the segment at
// Index. That may be one past the last, if all before it was pruned.
type Place struct {
	Index        int
	Offset, Line int64
	// Cursor is the one that was located or, if that was at the end of a segment that
	// has since been rewritten, the one at the end of the result.
	Cursor Cursor
}

func (v *View) locate(ctx context.Context, c Cursor) (_ Place, found bool, _ error) {
	if c.Start == "" {
		return Place{Cursor: c}, c.After == "" || c == v.startCursor(), nil
	}
	// Two segments can start with the same line. The name of the one before tells them apart.
	var candidates []int
	for i, s := range v.Segments {
		if isUnreadable := s.head != nil && s.head.err != nil; s.start() == c.Start || isUnreadable {
			candidates = append(candidates, i)
		}
	}
	before := ""
	for i, r := range v.pruned {
		isLast := !slices.ContainsFunc(v.pruned[i+1:], func(later *Row) bool { return later.Bytes > 0 })
		if r.StartSHA256 == c.Start && (c.After == before || isLast && len(candidates) == 0) {
			return Place{Index: v.putBackBefore(r), Cursor: c}, isLast && r.Bytes == c.Offset, nil
		}
		before = filepath.Base(r.File)
	}
	if k := slices.IndexFunc(candidates, func(i int) bool { return v.nameBefore(i) == c.After }); k > 0 {
		candidates = slices.Concat(candidates[k:], candidates[:k])
	}
	var unreadable error
	for _, i := range candidates {
		found, err := c.isIn(ctx, v.Segments[i])
		if found && err == nil {
			if c.BeforeBytes == 0 { // so that it is not taken for a place in what the next rewrite makes
				c, err = v.Segments[i].cursorFor(ctx, c.Offset)
			}
			return Place{i, c.Offset, c.Line, c}, true, err
		}
		if unreadable == nil {
			unreadable = err
		}
	}
	return Place{}, false, unreadable
}

// putBackBefore returns how many segments stand before a pruned row.
func (v *View) putBackBefore(r *Row) (n int) {
	earlier := v.rows()[:slices.Index(v.rows(), r)]
	for i, s := range v.Segments {
		if s.Row != nil && s.Row.Pruned() && slices.Contains(earlier, s.Row) {
			n = i + 1
		}
	}
	return n
}

// PlanAfter returns the plan of all that follows a place.
func (v *View) PlanAfter(at Place) Plan {
	p := Plan{ReadOptions: v.opts.ReadOptions, views: []*View{v}}
	for i, s := range v.Segments[at.Index:] {
		r := Range{Segment: s}
		if i == 0 {
			r.From, r.Line = at.Offset, at.Line
		}
		isRead := s.Row != nil && r.From > 0 && r.From == s.Row.Bytes
		if !isRead && (!s.IsCopy || len(s.Findings) > 0) {
			p.Ranges = append(p.Ranges, r)
		}
	}
	return p
}

type cursorFile struct {
	Format int `json:"format"`
	Cursor
}

// String returns the cursor as it is stored and sent: one line of JSON.
func (c Cursor) String() string {
	data, _ := json.Marshal(cursorFile{CursorFormat, c}) // it has only strings and integers
	return string(data)
}

// ParseCursor reads what String returns. Its error is ErrBadCursor.
func ParseCursor(text string) (Cursor, error) {
	var c cursorFile
	err := json.Unmarshal([]byte(text), &c)
	isSound := 0 <= c.BeforeBytes && c.BeforeBytes <= min(c.Offset, maxBefore)
	switch {
	case c.Format > CursorFormat:
		return Cursor{}, newError(ErrBadCursor, "the cursor has format %d, and this jrnl reads up to %d", c.Format, CursorFormat)
	case err != nil || c.Format < 1 || !isSound:
		return Cursor{}, ErrBadCursor
	}
	return c.Cursor, nil
}

// ReadCursor reads a cursor file. One that is absent or empty means the start.
func ReadCursor(path string) (Cursor, error) {
	data, err := os.ReadFile(path)
	if isAbsent(err) || err == nil && len(data) == 0 {
		return Cursor{}, nil
	} else if err != nil {
		return Cursor{}, err
	}
	c, err := ParseCursor(string(data))
	if err != nil {
		return c, newError(ErrBadCursor, "%s: %v", path, err).withHint("name a new file to start at the beginning")
	}
	return c, nil
}

// Save writes a cursor file, which after a crash holds the old cursor or the new.
func (c Cursor) Save(ctx context.Context, path string) error {
	return durable.From(ctx).Replace(path, []byte(c.String()+"\n"), durable.Private)
}
