package render

import (
	"fmt"
	"path/filepath"

	"jrnl/internal/keep"
	"jrnl/internal/rewrite"
	"jrnl/internal/shell"
)

// Step describes one change, or in a dry run what it would be.
func Step(s keep.Step, dryRun bool) string {
	verb := s.Action + "d"
	switch {
	case dryRun:
		verb = "would " + s.Action
	case s.Action == "cut":
		verb = "cut"
	case s.Action[len(s.Action)-1] != 'e':
		verb = s.Action + "ed"
	}
	to := s.To
	if filepath.Dir(to) == filepath.Dir(s.Path) {
		to = filepath.Base(to)
	}
	switch {
	case s.Action == "cut":
		return fmt.Sprintf("%s %s off the end of %s, with a copy in %s", verb, Size(s.Bytes), s.Path, s.To)
	case s.Action == "record":
		return fmt.Sprintf("%s %s (%s) as pruned, though it was gone already", verb, s.Path, Count(s.Entries, "entry"))
	case s.Action == "separate":
		return fmt.Sprintf("%s %s as a journal of its own, with %s", verb, s.Path, to)
	case s.Action == "cancel":
		return fmt.Sprintf("%s the %s of a write to %s that was never finished", verb, Size(s.Bytes), s.Path)
	case s.Action == "terminate":
		return fmt.Sprintf("%s the last record of %s with its newline", verb, s.Path)
	case s.To != "":
		return fmt.Sprintf("%s %s to %s", verb, s.Path, to)
	case s.Bytes > 0:
		return fmt.Sprintf("%s %s (%s, %s)", verb, s.Path, Count(s.Entries, "entry"), Size(s.Bytes))
	}
	return verb + " " + s.Path
}

// Steps lays out the changes that a command made.
func (p *Page) Steps(steps []keep.Step, dryRun bool) {
	for _, s := range steps {
		p.Line(p.mark(dryRun), Cell{Text: Step(s, dryRun)})
	}
	if len(steps) == 0 {
		p.Line(In(&p.Faint, "nothing to do"))
	}
}

func (p *Page) mark(dryRun bool) Cell {
	if dryRun {
		return In(&p.Faint, "·")
	}
	return In(&p.Good, "✓")
}

// Copy lays out the end of a rewrite of the journal at source.
func (p *Page) Copy(c *rewrite.Copy, source string) {
	if c.ActiveEntriesLeft > 0 {
		p.Line(In(&p.Warn, "left behind:"), Plain("%s in the active file; rotate first to include them", Count(c.ActiveEntriesLeft, "entry")))
	}
	what := Count(c.Written, "entry") + " in " + Count(c.Segments, "segment")
	if c.DryRun {
		p.Line(p.mark(true), Plain("would write %s", what))
		return
	}
	p.Line(p.mark(false), Plain("wrote %s to %s", what, c.Out))
	p.Hint(0, "next:", "jrnl install "+shell.Path(c.Out)+" "+shell.Path(source))
}

// Repaired lays out a repaired copy of the journal at source.
func (p *Page) Repaired(r *rewrite.Repair, source string) {
	p.Line(Plain("rescued %s from damaged lines", Count(r.Rescued, "record")))
	if r.SetAside > 0 {
		p.Line(In(&p.Warn, "set aside %s", Count(r.SetAside, "line")), Plain("in %s", filepath.Join(r.Out, keep.RejectsFile)))
	}
	if lost := Count(r.Lost, "entry"); r.Lost > 0 {
		if !r.IsLostExact {
			lost = "at least " + lost
		}
		p.Line(In(&p.Bad, "lost %s", lost), Plain("in bad frames, or in changed or missing segments"))
	}
	p.Copy(r.Copy, source)
}
