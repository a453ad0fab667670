package journal

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"jrnl/internal/durable"
	"jrnl/internal/fault"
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
}

const maxBefore = 4096

// advance returns the cursor after that many bytes and lines of a block of c's segment.
func (c Cursor) advance(at Place, end int, lines int64) Cursor {
	data := at.Block.Data[:end]
	if at.Block.Offset == 0 {
		c.Start = startSum(data)
	}
	last := data[max(end-maxBefore, bytes.LastIndexByte(data[:end-1], '\n')+1):]
	c.Offset, c.Line = at.Block.Offset+int64(end), max(0, at.Position(lines, end).Line-1)
	c.Before, c.BeforeBytes = Sum(last), int64(len(last))
	return c
}

// isIn reports whether s holds the content that c points into.
func (c Cursor) isIn(s *Segment) (bool, error) {
	if s.Missing || s.Listed != nil && s.Listed.StartSHA256 != c.Start {
		return false, nil
	}
	if start, err := s.startSum(); err != nil || start != c.Start {
		return false, err
	}
	before, err := s.slice(c.Offset-c.BeforeBytes, c.BeforeBytes)
	return c.BeforeBytes == 0 || Sum(before) == c.Before, err
}

// Locate returns the index of the segment that c points into, and whether there
// is one. If all up to c was pruned, it returns -1 and true. A cursor at the end
// of a segment that has been rewritten is moved to the end of the result.
func (j *Journal) Locate(c *Cursor) (int, bool, error) {
	i, found, err := j.locate(*c)
	for _, rewrite := range j.Rewrites() {
		k := slices.IndexFunc(rewrite.Sources, func(r *Record) bool { return r.StartSHA256 == c.Start && r.Bytes == c.Offset })
		if !found && err == nil && k >= 0 && rewrite.Results[k].Bytes > 0 {
			*c = Cursor{Start: rewrite.Results[k].StartSHA256, Offset: rewrite.Results[k].Bytes, After: c.After}
			i, found, err = j.locate(*c)
		}
	}
	return i, found, err
}

func (j *Journal) locate(c Cursor) (int, bool, error) {
	if c.Start == "" {
		return -1, c.After == "" || c.After == j.lastPruned(), nil
	}
	if pruned := j.Pruned(); len(pruned) > 0 {
		// Records tell their neighbours too, so they settle it where contents are alike.
		after := ""
		for i, r := range pruned {
			if r.StartSHA256 == c.Start && (c.After == after || i == len(pruned)-1 && !j.has(c.Start)) {
				return -1, i == len(pruned)-1 && r.Bytes == c.Offset, nil
			}
			after = filepath.Base(r.File)
		}
	}
	likely := slices.IndexFunc(j.Segments, func(s *Segment) bool { return filepath.Base(s.PlainPath()) == c.After }) + 1
	for k := range j.Segments {
		i := (likely + k) % len(j.Segments)
		if found, err := c.isIn(j.Segments[i]); found || err != nil {
			return i, found, err
		}
	}
	return -1, false, nil
}

// lastPruned is what a cursor at the start notes, so as to tell if more is pruned before it moves.
func (j *Journal) lastPruned() string {
	if pruned := j.Pruned(); len(pruned) > 0 {
		return filepath.Base(pruned[len(pruned)-1].File)
	}
	return "."
}

// has reports whether a segment that is still there starts with that line.
func (j *Journal) has(start string) bool {
	return slices.ContainsFunc(j.Segments, func(s *Segment) bool {
		found, _ := Cursor{Start: start}.isIn(s) // Locate meets the same error
		return found
	})
}

// Rest returns the parts of j that lie after c.
func (j *Journal) Rest(c *Cursor) ([]Part, error) {
	i, found, err := j.Locate(c)
	if err != nil {
		return nil, err
	}
	if !found {
		return nil, j.cursorGone()
	}
	parts := History{j}.Parts()[max(i, 0):]
	if i >= 0 {
		parts[0].From, parts[0].Line = c.Offset, c.Line
	}
	return parts, nil
}

func (j *Journal) cursorGone() error {
	return fault.Damage.New("%s: the place of the cursor is gone: its segment was deleted, cut or rewritten", j.Path()).
		WithHint("entries may have been missed; restore the segment, or start over without this cursor")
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

// ParseCursor reads what String returns.
func ParseCursor(text string) (Cursor, error) {
	var stored cursorFile
	switch err := json.Unmarshal([]byte(text), &stored); {
	case stored.Format > CursorFormat:
		return Cursor{}, fmt.Errorf("the cursor has format %d, and this jrnl reads up to %d", stored.Format, CursorFormat)
	case err != nil || stored.Format < 1 || stored.BeforeBytes < 0 || stored.BeforeBytes > min(stored.Offset, maxBefore):
		return Cursor{}, errors.New("this is not a jrnl cursor")
	}
	return stored.Cursor, nil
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
		return c, fault.Config.New("%s: %w", path, err).WithHint("name a new file to start at the beginning")
	}
	return c, nil
}

// Save writes a cursor file.
func (c Cursor) Save(disk durable.Disk, path string) error {
	return disk.Replace(path, []byte(c.String()+"\n"), durable.Private)
}
