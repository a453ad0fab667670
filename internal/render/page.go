package render

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/charmbracelet/lipgloss"
	"github.com/charmbracelet/x/ansi"
)

// A Page is a report in text, put together and then written at once.
type Page struct {
	*Screen
	text strings.Builder
}

// Page starts an empty page.
func (s *Screen) Page() *Page { return &Page{Screen: s} }

// Flush writes the page, and empties it.
func (p *Page) Flush() error {
	_, err := io.WriteString(p.Writer, p.text.String())
	p.text.Reset()
	return err
}

// A Cell is text, which need not be safe, and its style.
type Cell struct {
	Text  string
	Style *lipgloss.Style
}

// Plain returns a cell without a style.
func Plain(format string, args ...any) Cell { return In(nil, format, args...) }

// In returns a cell in a style.
func In(style *lipgloss.Style, format string, args ...any) Cell {
	return Cell{fmt.Sprintf(format, args...), style}
}

func (c Cell) paint(safe string) string {
	if c.Style == nil || safe == "" {
		return safe
	}
	return c.Style.Render(safe)
}

// Line adds cells, a space apart, wrapped between words.
func (p *Page) Line(cells ...Cell) { p.Indented(0, cells...) }

// Indented is Line, that many columns from the left.
func (p *Page) Indented(indent int, cells ...Cell) {
	column := 0
	for _, c := range cells {
		var run []string
		for word := range strings.SplitSeq(Safe(c.Text), " ") {
			width := ansi.StringWidth(word)
			if column > indent && p.Width > 0 && column+1+width > p.Width {
				p.text.WriteString(c.paint(strings.Join(run, "")) + "\n")
				run, column = nil, 0
			}
			gap := " "
			if column == 0 {
				gap = strings.Repeat(" ", indent)
			}
			run, column = append(run, gap, word), column+len(gap)+width
		}
		p.text.WriteString(c.paint(strings.Join(run, "")))
	}
	p.text.WriteString("\n")
}

// Hint adds a line that is never wrapped, so that a command in it can be pasted.
func (p *Page) Hint(indent int, label, text string) {
	p.text.WriteString(strings.Repeat(" ", indent) + p.Accent.Render(label) + " " + Safe(text) + "\n")
}

// Gap adds an empty line, unless the page is empty or ends in one.
func (p *Page) Gap() {
	if p.text.Len() > 0 && !strings.HasSuffix(p.text.String(), "\n\n") {
		p.text.WriteString("\n")
	}
}

// A Column is a heading, and how the cells under it behave.
type Column struct {
	Heading string
	Right   bool // as numbers are
	IsPath  bool // loses its start, and not its end, where it is too long
	width   int
}

// Columns makes columns from headings. A leading > aligns one to the right, and
// a leading / marks a path.
func Columns(headings ...string) (columns []Column) {
	for _, h := range headings {
		columns = append(columns, Column{Heading: strings.TrimLeft(h, ">/"), Right: strings.HasPrefix(h, ">"), IsPath: strings.HasPrefix(h, "/")})
	}
	return columns
}

// Table adds a heading row and rows, narrowed to fit the screen.
func (p *Page) Table(columns []Column, rows [][]Cell) {
	heading := make([]Cell, len(columns))
	for i, c := range columns {
		heading[i] = Cell{c.Heading, &p.Faint}
	}
	p.Rows(columns, append([][]Cell{heading}, rows...))
}

// Rows adds rows. The columns keep the widths that they have grown to, so that
// later rows line up with these.
func (p *Page) Rows(columns []Column, rows [][]Cell) {
	for _, row := range rows {
		for i := range row {
			row[i].Text = Safe(row[i].Text)
			columns[i].width = max(columns[i].width, ansi.StringWidth(row[i].Text))
		}
	}
	widths := p.fit(columns)
	for _, row := range rows {
		var line strings.Builder
		for i, cell := range row {
			text := cell.Text
			if over := ansi.StringWidth(text) - widths[i]; over > 0 && columns[i].IsPath {
				text = ansi.TruncateLeft(text, over+1, "…")
			} else if over > 0 {
				text = ansi.Truncate(text, widths[i], "…")
			}
			padding := strings.Repeat(" ", max(0, widths[i]-ansi.StringWidth(text)))
			if columns[i].Right {
				line.WriteString(padding + cell.paint(text) + "  ")
			} else if line.WriteString(cell.paint(text)); i < len(row)-1 {
				line.WriteString(padding + "  ")
			}
		}
		p.text.WriteString(strings.TrimRight(line.String(), " ") + "\n")
	}
}

// fit narrows the widest columns of text until all fit. Numbers are never cut.
func (p *Page) fit(columns []Column) []int {
	widths, total := make([]int, len(columns)), -2
	for i, c := range columns {
		if widths[i] = c.width; p.Width > 0 {
			widths[i] = min(c.width, p.Width)
		}
		total += widths[i] + 2
	}
	for ; p.Width > 0 && total > p.Width; total-- {
		widest := -1
		for i, c := range slices.Backward(columns) {
			if !c.Right && widths[i] > 4 && (widest < 0 || widths[i] > widths[widest]) {
				widest = i
			}
		}
		if widest < 0 {
			break
		}
		widths[widest]--
	}
	return widths
}
