package render

import (
	"cmp"

	"jrnl/internal/stats"
)

// Stats lays out a summary.
func (p *Page) Stats(r *stats.Report) {
	label := func(text string) Cell { return Cell{text, &p.Faint} }
	rows := [][]Cell{
		{label("Entries"), Plain("%s, of which %s failed (%s)", Number(r.Entries), Number(r.Failed), Percent(r.Failed, r.Entries))},
		{label("Segments"), Plain("%s, %s (%s on disk)", Number(len(r.Segments)), Size(r.Bytes), Size(r.StoredBytes))},
		{label("Restarts"), {Text: Number(r.Restarts)}},
	}
	if r.PrunedEntries > 0 {
		rows = append(rows, []Cell{label("Pruned"), {Text: Count(r.PrunedEntries, "entry")}})
	}
	if a := r.Activity; len(a.Counts) > 0 {
		rows = append(rows,
			[]Cell{label("Span"), Plain("%s to %s (%s)", p.Time(r.FirstTimestampMs), p.Time(r.LastTimestampMs),
				Duration(r.LastTimestampMs-r.FirstTimestampMs))})
		rows = append(rows, p.chart(a)...)
	}
	p.Rows(Columns("", ""), rows)

	rows = nil
	for _, a := range r.Actions {
		style := &p.Faint
		if a.Failed > 0 {
			style = &p.Bad
		}
		rows = append(rows, []Cell{{Text: a.Model}, {a.Action, &p.Bold}, {Text: Number(a.Entries)}, {Number(a.Failed), style}, {Percent(a.Failed, a.Entries), style}})
	}
	p.section(Columns("MODEL", "ACTION", ">ENTRIES", ">FAILED", ">RATE"), rows)

	rows = nil
	for _, f := range r.TopErrors {
		entries, share := Number(f.Entries), Percent(f.Entries, r.Failed)
		if !f.Exact {
			entries, share = "≥"+entries, "≥"+share
		}
		rows = append(rows, []Cell{{cmp.Or(f.Error, "(none)"), &p.Bad}, {Text: entries}, {share, &p.Faint}})
	}
	p.section(Columns("COMMONEST ERRORS", ">FAILED", ">SHARE"), rows)

	rows = nil
	for _, e := range r.TopEntities {
		rows = append(rows, []Cell{{cmp.Or(e.Entity, "(none)"), &p.Accent}, {Text: e.Model}, {Text: Number(e.Entries)}, {Percent(e.Entries, r.Entries), &p.Faint}})
	}
	p.section(Columns("BUSIEST OF "+Number(r.Entities)+" ENTITIES", "MODEL", ">ENTRIES", ">SHARE"), rows)

	rows = nil
	for _, who := range r.TopPrincipals {
		rows = append(rows, []Cell{{cmp.Or(who.Principal, "(none)"), &p.Accent}, {Text: Number(who.Entries)}, {Percent(who.Entries, r.Entries), &p.Faint}})
	}
	p.section(Columns("BUSIEST OF "+Number(r.Principals)+" PRINCIPALS", ">ENTRIES", ">SHARE"), rows)
}

// section adds a table after a gap, unless it has no rows.
func (p *Page) section(columns []Column, rows [][]Cell) {
	if len(rows) > 0 {
		p.Gap()
		p.Table(columns, rows)
	}
}
