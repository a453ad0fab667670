package render

import (
	"bytes"
	"encoding/json"
	"strings"
	"unicode/utf8"

	"jrnl/internal/filter"
	"jrnl/pkg/logentry"
)

// An EntryPrinter prints entries as text, json or csv.
type EntryPrinter struct {
	Screen *Screen
	Format string
	Fields []filter.Field // nil for the whole entry
	Expand bool

	columns []Column
}

// Start prints what comes before the first entry.
func (p *EntryPrinter) Start() (err error) {
	if p.Format == "csv" && p.Fields == nil {
		p.Fields, err = filter.ParseFields("time,seq,modelType,entityKey,actionType,payload,schema,result,outcome,error,principal,timestampMs,idempotencyKey,v,causalParentId")
	}
	switch {
	case err != nil:
		return err
	case p.Format == "csv":
		b := p.Batch()
		for i, f := range p.Fields {
			b.out = appendCell(append(b.out, ","[:min(i, 1)]...), []byte(f.Name), true)
		}
		b.out = append(b.out, '\n')
		return b.Flush()
	case p.Fields != nil:
		for _, f := range p.Fields {
			p.columns = append(p.columns, Column{Heading: f.Name})
		}
	case p.isWide():
		p.columns = Columns(">time", "", "model", "entity", "action", "principal", "payload")
	default:
		p.columns = Columns(">time", "", "entity", "action", "payload")
	}
	return nil
}

func (p *EntryPrinter) isWide() bool { return p.Screen.Width == 0 || p.Screen.Width >= 110 }

// A Batch formats entries on one goroutine, to be printed in their turn.
type Batch struct {
	*EntryPrinter
	picker  filter.Picker
	out     []byte
	rows    [][]Cell
	changes []logentry.Change
	values  []byte
	cell    []byte
}

// Batch returns an empty batch.
func (p *EntryPrinter) Batch() *Batch {
	return &Batch{EntryPrinter: p, picker: filter.Picker{Expand: p.Expand}}
}

// Add formats e, which was decoded from line.
func (b *Batch) Add(line []byte, e *logentry.Entry) {
	switch {
	case b.Format == "json" && b.Fields != nil:
		b.addObject(e)
	case b.Format == "json" && b.Expand:
		b.addExpanded(line, e)
	case b.Format == "json":
		b.out = append(append(b.out, line...), '\n')
	case b.Format == "csv":
		for i := range b.Fields {
			text, isString := b.text(&b.Fields[i], e)
			b.out = appendCell(append(b.out, ","[:min(i, 1)]...), text, isString)
		}
		b.out = append(b.out, '\n')
	case b.Fields != nil:
		row := make([]Cell, len(b.Fields))
		for i := range row {
			text, _ := b.text(&b.Fields[i], e)
			if row[i].Text = string(text); b.Fields[i].IsTime() {
				row[i].Text = b.Screen.formatTime(e.TimestampMs, "2006-01-02 15:04:05.000 MST")
			}
		}
		b.rows = append(b.rows, row)
	default:
		b.rows = append(b.rows, b.row(e))
	}
}

// IsEmpty reports whether Flush would print nothing.
func (b *Batch) IsEmpty() bool { return len(b.rows)+len(b.out) == 0 }

// Flush prints the batch, and empties it. Only one batch may flush at a time.
func (b *Batch) Flush() (err error) {
	if len(b.rows) > 0 {
		page := b.Screen.Page()
		page.Rows(b.columns, b.rows)
		err = page.Flush()
	} else if len(b.out) > 0 {
		_, err = b.Screen.Data().Write(b.out)
	}
	b.out, b.rows = b.out[:0], b.rows[:0]
	return err
}

func (b *Batch) row(e *logentry.Entry) []Cell {
	s := b.Screen
	mark, detail := Cell{"✓", &s.Good}, Cell{Text: b.clip(e.Payload)}
	if e.Outcome == logentry.Failed {
		mark, detail = Cell{"✗", &s.Bad}, Cell{strings.TrimSpace(b.clip(e.Error) + " " + detail.Text), &s.Bad}
	}
	when, entity, action := Cell{s.Time(e.TimestampMs), &s.Faint}, Cell{b.clip(e.EntityKey), &s.Accent}, Cell{b.clip(e.ActionType), &s.Bold}
	if b.isWide() {
		return []Cell{when, mark, {Text: b.clip(e.ModelType)}, entity, action, {b.clip(e.Principal), &s.Faint}, detail}
	}
	if entity.Text == "" {
		entity = Cell{Text: b.clip(e.ModelType)}
	}
	return []Cell{when, mark, entity, action, detail}
}

// clip drops what could never be shown, so that a huge value costs no layout.
func (b *Batch) clip(text logentry.Text) string {
	value := text.Value()
	if limit := 4 * utf8.UTFMax * b.Screen.Width; limit > 0 && len(value) > limit {
		value = value[:limit]
	}
	return string(value)
}

// appendValue appends what f leads to: null for nothing, and an array if f spreads.
func (b *Batch) appendValue(dst []byte, f *filter.Field, e *logentry.Entry) []byte {
	values := b.picker.Pick(f, e)
	switch {
	case len(values) == 0:
		return append(dst, "null"...)
	case !f.Inside.Spreads():
		return appendOneLine(dst, values[0].Raw)
	}
	for i, v := range values {
		dst = appendOneLine(append(dst, "[,"[min(i, 1)]), v.Raw)
	}
	return append(dst, ']')
}

// text returns what f leads to as a person reads it: nothing for null, and a string without its quotes.
func (b *Batch) text(f *filter.Field, e *logentry.Entry) (text []byte, isString bool) {
	stored := f.Stored(e)
	if stored == nil || b.Expand {
		switch b.values = b.appendValue(b.values[:0], f, e); b.values[0] {
		case 'n':
			return nil, false
		case '"':
			stored = b.values[1 : len(b.values)-1]
		default:
			return b.values, false
		}
	}
	b.cell = stored.AppendValue(b.cell[:0])
	return b.cell, true
}

func (b *Batch) addObject(e *logentry.Entry) {
	for i := range b.Fields {
		f := &b.Fields[i]
		b.out = logentry.AppendString(append(b.out, "{,"[min(i, 1)]), []byte(f.Name))
		b.out = b.appendValue(append(b.out, ':'), f, e)
	}
	b.out = append(b.out, '}', '\n')
}

func (b *Batch) addExpanded(line []byte, e *logentry.Entry) {
	b.changes, b.values = b.changes[:0], b.values[:0]
	for _, f := range [...]logentry.Field{logentry.Payload, logentry.Result} {
		if doc := b.picker.Inner(*e.Text(f)); doc != nil {
			from := len(b.values)
			b.values = appendOneLine(b.values, doc)
			b.changes = append(b.changes, logentry.Change{Field: f, Value: b.values[from:]})
		}
	}
	b.out = append(e.AppendChanged(b.out, line, b.changes...), '\n')
}

// appendOneLine appends valid JSON without the line breaks that it may have.
func appendOneLine(dst, doc []byte) []byte {
	if bytes.IndexByte(doc, '\n') < 0 && bytes.IndexByte(doc, '\r') < 0 {
		return append(dst, doc...)
	}
	buf := bytes.NewBuffer(dst)
	_ = json.Compact(buf, doc) // fails only for invalid JSON
	return buf.Bytes()
}
