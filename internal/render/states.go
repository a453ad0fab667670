package render

import (
	"bufio"
	"cmp"
	"path/filepath"
	"strconv"
	"strings"

	"jrnl/internal/jsonpath"
	"jrnl/internal/replay"
	"jrnl/pkg/logentry"
)

// StateLines writes one JSON line for each entity.
func (s *Screen) StateLines(states []replay.State) error {
	w := bufio.NewWriterSize(s.Data(), 64<<10)
	var line []byte
	for _, state := range states {
		line = logentry.AppendString(append(line[:0], `{"model":`...), []byte(state.Model))
		line = logentry.AppendString(append(line, `,"entity":`...), []byte(state.Entity))
		line = strconv.AppendInt(append(line, `,"entries":`...), state.Entries, 10)
		if line = append(append(append(line, `,"state":`...), state.State...), "}\n"...); w.Available() < len(line) {
			_ = w.Flush() // in whole lines; the last Flush reports any error
		}
		_, _ = w.Write(line)
	}
	return w.Flush()
}

// State lays out one entity's state.
func (p *Page) State(s replay.State) {
	p.Line(In(&p.Accent, "%s", cmp.Or(s.Entity, `""`)), In(&p.Faint, "%s, after %s", s.Model, Count(s.Entries, "entry")))
	p.value(2, jsonpath.Root(s.State))
}

// value gives each member a line, and goes into those that are too long for one.
func (p *Page) value(indent int, v jsonpath.Value) {
	if kind := v.Kind(); kind != jsonpath.Object && kind != jsonpath.Array || len(v.Raw) == 2 {
		p.Indented(indent, Plain("%s", v.Raw))
		return
	}
	width := 0
	for m := range v.Members() {
		width = min(max(width, len([]rune(m.Key.String()))), 24)
	}
	for m := range v.Members() {
		label := In(&p.Bold, "%-*s", width+1, m.Key.String()+":")
		if m.Key == nil {
			label = In(&p.Faint, "-")
		}
		if indent+width+2+len(m.Raw) <= cmp.Or(p.Width, 100) || indent > 20 || m.Kind() == jsonpath.String {
			p.Indented(indent, label, Plain("%s", m.Raw))
		} else {
			p.Indented(indent, Cell{strings.TrimRight(label.Text, " "), label.Style})
			p.value(indent+2, m.Value)
		}
	}
}

// Trace lays out what one action changed.
func (p *Page) Trace(s *replay.Step) {
	p.Line(In(&p.Faint, "%s", p.Time(s.TimestampMs)), In(&p.Accent, "%s", s.Entity), In(&p.Bold, "%s", s.Action), In(&p.Faint, "%s:%d", filepath.Base(s.Path), s.Line))
	for _, c := range s.Changes {
		switch {
		case c.From == nil:
			p.Indented(2, In(&p.Good, "+"), Plain("%s: %s", c.Path, c.To))
		case c.To == nil:
			p.Indented(2, In(&p.Bad, "-"), Plain("%s: %s", c.Path, c.From))
		default:
			p.Indented(2, In(&p.Warn, "~"), Plain("%s: %s → %s", c.Path, c.From, c.To))
		}
	}
}
