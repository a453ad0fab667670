package journal

import (
	"context"
	"path/filepath"
	"slices"
)

// An Edit says that a repair put that many Bytes in place of its source's [From:To].
type Edit struct {
	From  int64 `json:"from"`
	To    int64 `json:"to"`
	Bytes int64 `json:"bytes"`
	// Rescued is set if they are entries that no reader had before.
	Rescued bool `json:"rescued,omitempty"`
	// IsVague is set if it stands for more edits than are worth listing.
	IsVague bool `json:"vague,omitempty"`
}

// Edits are in the order of their source.
type Edits []Edit

// Add adds a later edit, unless it changes nothing.
func (all *Edits) Add(e Edit) {
	const maxEdits = 2000
	n := len(*all)
	switch {
	case e.From == e.To && e.Bytes == 0:
	case n > 0 && (*all)[n-1].To == e.From && (*all)[n-1].Bytes+e.Bytes == 0, n == maxEdits:
		last := &(*all)[n-1]
		last.IsVague = last.IsVague || last.To < e.From || last.Bytes+e.Bytes > 0
		last.To, last.Bytes = e.To, last.Bytes+e.From-last.To+e.Bytes
	default:
		*all = append(*all, e)
	}
}

// carry returns where a cursor into the source is in the result, if that can be told.
func (all Edits) carry(c Cursor) (_ Cursor, ok bool) {
	offset := c.Offset
	for _, e := range all {
		if e.From >= offset {
			break
		}
		if e.To > offset && e.Bytes > 0 {
			return c, false
		}
		c.Offset, c.Line = c.Offset+e.Bytes-(min(e.To, offset)-e.From), 0
		if e.To > offset-c.BeforeBytes {
			c.Before, c.BeforeBytes = "", 0
		}
	}
	return c, true
}

// carry returns where a cursor is once a rewrite has been installed, if that can be told.
func (v *View) carry(c Cursor, rewrite Rewrite) (_ Cursor, ok bool) {
	isAtEnd := func(r *Row) bool { return r.StartSHA256 == c.Start && r.Bytes == c.Offset }
	k := slices.IndexFunc(rewrite.Sources, isAtEnd)
	if k < 0 {
		k = slices.IndexFunc(rewrite.Sources, func(r *Row) bool { return r.StartSHA256 == c.Start })
	}
	if k < 0 || c.Start == "" || rewrite.Sources[k].SHA256 == rewrite.Results[k].SHA256 {
		return c, true
	}
	source, result := rewrite.Sources[k], rewrite.Results[k]
	if len(result.Edits) > 0 {
		c, ok = result.Edits.carry(c)
	} else {
		c, ok = Cursor{Offset: result.Bytes, After: c.After, Trail: c.Trail}, isAtEnd(source)
	}
	if c.Start = result.StartSHA256; c.Offset == 0 {
		return v.cursorBefore(result), ok
	}
	return c, ok
}

// cursorBefore returns the place just before a rewrite's result. That is the end of
// the last segment before it that is not empty.
func (v *View) cursorBefore(result *Row) Cursor {
	rows := v.rows()
	for i, r := range slices.Backward(rows) {
		if filepath.Base(r.File) == result.File || r.SHA256 == result.SHA256 && r.Bytes > 0 {
			rows = rows[:i]
			break
		}
	}
	for i, r := range slices.Backward(rows) {
		if r.Bytes > 0 {
			c := Cursor{Start: r.StartSHA256, Offset: r.Bytes}
			if i > 0 {
				c.After = filepath.Base(rows[i-1].File)
			}
			return c
		}
	}
	return v.startCursor()
}

// Locate finds a cursor's place, also if its segment has since been repaired, or was
// read to its end and then rewritten. The error is ErrCursorGone if there is none, and
// ErrIncomplete if a segment has since turned up before it.
func (v *View) Locate(ctx context.Context, c Cursor) (Place, error) {
	rewrites := v.Rewrites()
	// Nothing says how many rewrites the cursor is older than, so the fewest are tried first.
	for from := len(rewrites); from >= 0; from-- {
		carried, ok := c, true
		for i := from; i < len(rewrites) && ok; i++ {
			carried, ok = v.carry(carried, rewrites[i])
		}
		if !ok || from < len(rewrites) && carried == c {
			continue
		}
		place, found, err := v.locate(ctx, carried)
		if err != nil {
			return Place{}, err
		}
		if found {
			return v.checkTrail(c, place)
		}
	}
	return Place{}, newError(ErrCursorGone, "%s: %v: its segment was deleted, cut or rewritten", v.Path(), ErrCursorGone).
		withHint("entries may have been missed; restore the segment, or start over without this cursor")
}

// Start returns the hash of the first line of the oldest segment that is there, or "" if there is no line yet.
func (v *View) Start() string {
	for _, s := range v.Segments {
		isUnfinished := !s.Sealed && s.head != nil && s.head.isPlain && s.head.firstLine == nil
		if start := s.start(); start != "" && !s.IsCopy && !isUnfinished {
			return start
		}
	}
	return ""
}

// Has reports whether a segment, or one that was pruned, begins with the line that has this hash.
func (v *View) Has(start string) bool {
	return slices.ContainsFunc(v.Segments, func(s *Segment) bool { return s.start() == start }) ||
		slices.ContainsFunc(v.pruned, func(r *Row) bool { return r.StartSHA256 == start })
}

// StartsFrom reports whether the segment that was once the Start still is, rewritten or not, or was pruned.
func (v *View) StartsFrom(start string) bool {
	starts := []string{start}
	for _, r := range v.Rewrites() {
		for i, source := range r.Sources {
			isIt := slices.Contains(starts, source.StartSHA256) || source.ListedStartSHA256 == start
			if result := r.Results[i].StartSHA256; isIt && result != "" {
				starts = append(starts, result)
			}
		}
	}
	isPruned := slices.ContainsFunc(v.pruned, func(r *Row) bool { return slices.Contains(starts, r.StartSHA256) })
	return isPruned || slices.Contains(starts, v.Start())
}

// A Rescue is a run of entries that a repair made of one piece of damage.
type Rescue struct {
	Edit
	// Of the repair:
	Source, Result *Row
	// Plan reads the entries. It has no range if the result has since been rewritten or deleted,
	// or if the edit is vague.
	Plan Plan
}

// RescuedBefore returns what a repair has rescued before a place, and all that it rescued into
// segments that are gone.
func (v *View) RescuedBefore(at Place, repair Rewrite) (rescues []Rescue) {
	for k, result := range repair.Results {
		i := slices.IndexFunc(v.Segments, func(s *Segment) bool { return s.start() == result.StartSHA256 })
		if v.isRewrittenAfter(repair, result) {
			i = -1
		}
		var shift int64
		for _, e := range result.Edits {
			from := e.From + shift
			shift += e.Bytes - (e.To - e.From)
			isBefore := i < at.Index || i == at.Index && from+e.Bytes <= at.Offset
			if !isBefore || !e.Rescued && !e.IsVague {
				continue
			}
			p := Plan{ReadOptions: v.opts.ReadOptions, isAlone: true}
			if i >= 0 && !e.IsVague {
				p.Ranges = []Range{{Segment: v.Segments[i], From: from, To: from + e.Bytes}}
			}
			rescues = append(rescues, Rescue{e, repair.Sources[k], result, p.unchecked()})
		}
	}
	return rescues
}

// isRewrittenAfter reports whether a later rewrite has changed one of a repair's results.
func (v *View) isRewrittenAfter(repair Rewrite, result *Row) bool {
	for _, later := range slices.Backward(v.Rewrites()) {
		if later.At.Equal(repair.At) {
			break
		}
		for i, source := range later.Sources {
			if source.StartSHA256 == result.StartSHA256 && source.SHA256 != later.Results[i].SHA256 {
				return true
			}
		}
	}
	return false
}
