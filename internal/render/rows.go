package render

import (
	"cmp"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/charmbracelet/x/ansi"

	"jrnl/pkg/logentry"
)

// A grid lays out rows that come a few at a time. The first ones settle the widths, and after
// that no column moves.
type grid struct {
	columns   []gridColumn
	gap       int
	isSettled bool
}

type gridColumn struct {
	heading string
	width   int
	isWhole bool // it is never cut
	isPath  bool // it loses its start, and not its end
}

const (
	narrowScreen = 100 // below this, columns are one space apart
	wideScreen   = 110 // from here on, the model has a column
	leastWidth   = 4
	usualWidth   = 12 // that a column is given for later rows, if there is room
)

func (p *EntryPrinter) isWide() bool { return p.Screen.Width == 0 || p.Screen.Width >= wideScreen }

func (p *EntryPrinter) isUTC() bool { return cmp.Or(p.Screen.Zone, time.UTC).String() == "UTC" }

// showsJournal reports whether rows get a column for their journal, beside the chosen ones.
func (p *EntryPrinter) showsJournal() bool { return len(p.Labels) > 1 && p.Fields == nil }

func (p *EntryPrinter) newGrid() grid {
	g := grid{gap: 2}
	if p.Screen.Width > 0 && p.Screen.Width < narrowScreen {
		g.gap = 1
	}
	for _, f := range p.Fields {
		isPath := f.Place() == "journal" || f.Place() == "file"
		g.columns = append(g.columns, gridColumn{heading: f.Name, isWhole: f.IsTime(), isPath: isPath})
	}
	if p.Fields != nil {
		return g
	}
	when := gridColumn{heading: "TIME (UTC)", width: len(time.DateTime), isWhole: true}
	if !p.isUTC() {
		when.heading, when.width = "TIME ("+p.Screen.Zone.String()+")", len(time.DateTime+" CEST")
		if len(when.heading) > when.width {
			when.heading = "TIME"
		}
	}
	g.columns = append(g.columns, when)
	if p.showsJournal() {
		c := gridColumn{heading: "JOURNAL", isPath: true}
		for _, label := range p.Labels {
			c.width = max(c.width, ansi.StringWidth(Safe(label)))
		}
		g.columns = append(g.columns, c)
	}
	g.columns = append(g.columns, gridColumn{width: 1, isWhole: true}, gridColumn{heading: "WHO"})
	if p.isWide() {
		g.columns = append(g.columns, gridColumn{heading: "MODEL"})
	}
	for _, heading := range []string{"ENTITY", "ACTION", "DETAIL"} {
		g.columns = append(g.columns, gridColumn{heading: heading})
	}
	return g
}

func (b *Batch) row(e *logentry.Entry) []Cell {
	s := b.Screen
	mark, detail := Cell{"✓", &s.Good}, Cell{Text: b.clip(e.Payload.Value())}
	if e.Outcome == logentry.Failed {
		mark, detail = Cell{"✗", &s.Bad}, Cell{strings.TrimSpace(b.clip(e.Error.Value()) + " " + detail.Text), &s.Bad}
	}
	when := s.Time(e.TimestampMs) // whose abbreviation tells the two passes of a repeated hour apart
	if b.isUTC() {
		when = strings.TrimSuffix(when, " UTC")
	}
	row := append(make([]Cell, 0, len(b.grid.columns)), Cell{when, &s.Faint})
	if b.showsJournal() {
		row = append(row, Cell{Text: b.label()})
	}
	row = append(row, mark, Cell{Text: b.clip(e.Principal.Value())})
	model, entity := Cell{b.clip(e.ModelType.Value()), &s.Faint}, Cell{b.clip(e.EntityKey.Value()), &s.Accent}
	if b.isWide() {
		row = append(row, model)
	} else if entity.Text == "" {
		entity = model
	}
	return append(row, entity, Cell{b.clip(e.ActionType.Value()), &s.Bold}, detail)
}

func (b *Batch) fieldsRow(e *logentry.Entry) []Cell {
	row := make([]Cell, len(b.Fields))
	for i := range row {
		row[i].Text = b.clip(b.shown(&b.Fields[i], e))
	}
	return row
}

// clip drops what could never be shown, so that a huge value costs no layout.
func (b *Batch) clip(value []byte) string {
	if limit := 4 * utf8.UTFMax * b.Screen.Width; limit > 0 && len(value) > limit {
		return strings.ToValidUTF8(string(value[:limit]), "") + "…"
	}
	return string(value)
}

// measure widens the columns for rows, unless they are settled.
func (g *grid) measure(rows [][]Cell) {
	if g.isSettled {
		return
	}
	for _, row := range rows {
		for i, cell := range row {
			g.columns[i].width = max(g.columns[i].width, ansi.StringWidth(Safe(cell.Text)))
		}
	}
}

// settle shares out the screen. The last column yields first, and in the end gets what is left.
func (g *grid) settle(screen int) {
	g.isSettled = true
	if screen == 0 {
		screen = unlimited
	}
	last := &g.columns[len(g.columns)-1]
	others, wanted := g.columns[:len(g.columns)-1], last.width
	if !last.isWhole {
		last.width = min(last.width, screen/len(g.columns))
	}
	spare := screen - last.width
	for i := range others {
		spare -= others[i].width + g.gap
	}
	for ; spare < 0; spare++ {
		widest := -1
		for i, c := range slices.Backward(others) {
			if !c.isWhole && c.width > leastWidth && (widest < 0 || c.width > others[widest].width) {
				widest = i
			}
		}
		if widest < 0 {
			break
		}
		others[widest].width--
	}
	// Later values may be longer than those seen so far.
	slack := spare - max(0, min(wanted, screen/4)-last.width)
	for step := range usualWidth {
		for i := range others {
			if c := &others[i]; slack > 0 && !c.isWhole && !c.isPath && (step < 2 || c.width < usualWidth) {
				c.width, slack, spare = c.width+1, slack-1, spare-1
			}
		}
	}
	last.width = max(1, last.width+spare)
}

// unlimited is the width of a screen whose lines may be of any length.
const unlimited = 1 << 30

// print writes rows, and before the first of all the heading. Without a screen's width nothing is cut.
func (g *grid) print(s *Screen, rows [][]Cell) error {
	if !g.isSettled {
		heading := make([]Cell, len(g.columns))
		for i, c := range g.columns {
			heading[i] = Cell{c.heading, &s.Faint}
		}
		rows = append([][]Cell{heading}, rows...)
		g.measure(rows)
		g.settle(s.Width)
	}
	page := s.Page()
	for _, row := range rows {
		owed := 0 // spaces, which are written only if text follows
		for i, cell := range row {
			c, text := g.columns[i], Safe(cell.Text)
			width := ansi.StringWidth(text)
			if width > c.width && s.Width > 0 && !c.isWhole {
				text = c.cut(text, width)
				width = ansi.StringWidth(text)
			}
			if text != "" {
				page.text.WriteString(strings.Repeat(" ", owed) + cell.paint(text))
				owed = 0
			}
			owed += max(0, c.width-width) + g.gap
		}
		page.text.WriteString("\n")
	}
	return page.Flush()
}

func (c gridColumn) cut(text string, width int) string {
	if c.isPath {
		text = ansi.TruncateLeft(text, width-c.width+1, "…")
	}
	return ansi.Truncate(text, c.width, "…")
}
