package render

import (
	"cmp"
	"strings"
	"time"

	"github.com/charmbracelet/x/ansi"

	"jrnl/internal/jsonpath"
	"jrnl/internal/stats"
)

// maxKeyWidth holds where lines may be of any length too, since every row is padded to the longest key.
const maxKeyWidth = 200

// Groups lays out a row for each group, and the totals.
func (p *Page) Groups(g stats.Grouping, r *stats.GroupReport) {
	var columns []Column
	if !g.Every.IsZero() {
		columns = append(columns, Column{Heading: "FROM", Right: true}) // so that it is never cut
	}
	for _, f := range g.By {
		columns = append(columns, Column{Heading: f.Name})
	}
	columns = append(columns, Columns(">ENTRIES", ">FAILED")...)
	if g.Sum != nil {
		columns = append(columns, Column{Heading: "SUM", Right: true})
	}
	rows := make([][]Cell, len(r.Groups))
	for i, group := range r.Groups {
		rows[i] = p.groupRow(g, group)
	}
	alignPoints(g, rows)
	p.section(columns, rows)

	p.Gap()
	total := Count(r.Entries, "entry") + " in " + Count(r.GroupCount, "group")
	if left := r.GroupCount - len(r.Groups); left > 0 {
		total += "; " + Number(left) + " not shown, see --top"
	}
	p.Line(In(&p.Faint, "%s", total))
	if g.Sum != nil && 0 < r.Failed && r.Failed < r.Entries {
		p.Line(In(&p.Faint, "failed entries count in the sums; --outcome succeeded leaves them out"))
	}
}

func (p *Page) groupRow(g stats.Grouping, group stats.Group) (row []Cell) {
	if start := group.StartMs; start != nil && start.IsKnown() {
		row = append(row, Cell{time.UnixMilli(int64(*start)).In(p.Zone).Format(g.Every.Layout()), &p.Faint})
	} else if start != nil {
		row = append(row, Cell{"(no time)", &p.Faint})
	}
	for _, key := range group.Key {
		switch v := jsonpath.Root(key); {
		case v.Kind() == jsonpath.Null:
			row = append(row, Cell{"(none)", &p.Faint})
		case len(v.Text()) == 0:
			row = append(row, Cell{"(empty)", &p.Faint})
		default:
			row = append(row, Cell{ansi.Truncate(Safe(string(v.Text())), maxKeyWidth, "…"), &p.Accent})
		}
	}
	failed := Cell{Number(group.Failed), &p.Faint}
	if group.Failed > 0 {
		failed.Style = &p.Bad
	}
	row = append(row, Cell{Text: Number(group.Entries)}, failed)
	if group.Sum != nil {
		row = append(row, Cell{cmp.Or(withCommas(group.Sum.String()), "-"), &p.Bold})
	}
	return row
}

// withCommas groups the digits before a decimal's point. It leaves a fraction as it is.
func withCommas(number string) string {
	if strings.Contains(number, "/") {
		return number
	}
	whole, _, _ := strings.Cut(number, ".")
	for i := len(whole) - 3; i > 0 && number[i-1] != '-'; i -= 3 {
		number = number[:i] + "," + number[i:]
	}
	return number
}

// alignPoints gives the sums, which end the rows, the same number of places, unless that is many.
func alignPoints(g stats.Grouping, rows [][]Cell) {
	const maxPlaces = 6
	if g.Sum == nil {
		return
	}
	most := 0
	for _, row := range rows {
		if _, places, _ := strings.Cut(row[len(row)-1].Text, "."); len(places) <= maxPlaces {
			most = max(most, len(places))
		}
	}
	for _, row := range rows {
		sum := &row[len(row)-1].Text
		whole, places, _ := strings.Cut(*sum, ".")
		if isDecimal := *sum != "-" && !strings.Contains(*sum, "/"); isDecimal && len(places) < most {
			*sum = whole + "." + places + strings.Repeat("0", most-len(places))
		}
	}
}
