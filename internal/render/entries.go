package render

import (
	"bytes"
	"encoding/json"

	"jrnl/internal/filter"
	"jrnl/internal/jsonpath"
	"jrnl/pkg/logentry"
)

// An EntryPrinter prints entries as text, detail, json or csv.
type EntryPrinter struct {
	Screen *Screen
	Format string
	Fields []filter.Field // nil for the whole entry
	Expand bool
	// Labels has a short name for each journal that is read. If there are several, rows show them.
	Labels map[string]string
	// Merges has each batch keep its entries apart, for Times and Take.
	Merges bool

	grid grid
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
	case p.Format == "text":
		p.grid = p.newGrid()
	}
	return nil
}

// A Batch formats entries on one goroutine, to be printed in their turn.
type Batch struct {
	*EntryPrinter
	Place Place // of the entry that is added next

	picker  filter.Picker
	times   []int64
	ends    []int // of each entry in out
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
		start := len(b.out)
		for i := range b.Fields {
			text, isString := b.text(&b.Fields[i], e)
			b.out = appendCell(append(b.out, ","[:min(i, 1)]...), text, isString)
		}
		if len(b.out) == start { // readers of CSV pass over an empty line
			b.out = append(b.out, `""`...)
		}
		b.out = append(b.out, '\n')
	case b.Format == "detail":
		b.addDetail(line, e)
	case b.Fields != nil:
		b.rows = append(b.rows, b.fieldsRow(e))
	default:
		b.rows = append(b.rows, b.row(e))
	}
	if b.Merges {
		b.times, b.ends = append(b.times, e.TimestampMs), append(b.ends, len(b.out))
	}
}

// Times returns the time of each entry, if the printer merges.
func (b *Batch) Times() []int64 { return b.times }

// Take adds the entries of other from one index up to another. The printer must merge.
func (b *Batch) Take(other *Batch, from, to int) {
	switch {
	case from == to:
	case len(other.rows) > 0:
		b.rows = append(b.rows, other.rows[from:to]...)
	case from == 0:
		b.out = append(b.out, other.out[:other.ends[to-1]]...)
	default:
		b.out = append(b.out, other.out[other.ends[from-1]:other.ends[to-1]]...)
	}
}

// Measure makes room in the columns for the batch, if nothing has been printed yet. It takes turns with Flush.
func (b *Batch) Measure() { b.grid.measure(b.rows) }

// IsEmpty reports whether Flush would print nothing.
func (b *Batch) IsEmpty() bool { return len(b.rows)+len(b.out) == 0 }

// Clear empties the batch.
func (b *Batch) Clear() {
	b.out, b.rows, b.times, b.ends = b.out[:0], b.rows[:0], b.times[:0], b.ends[:0]
}

// Flush prints the batch, and empties it. Only one batch may flush at a time.
func (b *Batch) Flush() (err error) {
	switch {
	case len(b.rows) > 0:
		err = b.grid.print(b.Screen, b.rows)
	case len(b.out) > 0 && b.Format == "detail": // which is safe already, and may have colours
		_, err = b.Screen.Write(b.out)
	case len(b.out) > 0:
		_, err = b.Screen.Data().Write(b.out)
	}
	b.Clear()
	return err
}

// appendValue appends what f leads to: null for nothing, and an array if f spreads.
func (b *Batch) appendValue(dst []byte, f *filter.Field, e *logentry.Entry) []byte {
	if part := f.Place(); part != "" {
		return b.appendPlace(dst, part)
	}
	start, spreads := len(dst), f.Inside.Spreads()
	b.picker.Each(f, e, func(v jsonpath.Value) bool {
		if spreads {
			dst = append(dst, "[,"[min(len(dst)-start, 1)])
		}
		dst = appendOneLine(dst, v.Raw)
		return true
	})
	switch {
	case len(dst) == start:
		return append(dst, "null"...)
	case spreads:
		return append(dst, ']')
	}
	return dst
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

const preciseTime = "2006-01-02 15:04:05.000 MST"

// shown is text for the formats that give times in the screen's zone.
func (b *Batch) shown(f *filter.Field, e *logentry.Entry) []byte {
	if f.IsTime() {
		return []byte(b.Screen.formatTime(e.TimestampMs, preciseTime))
	}
	text, _ := b.text(f, e)
	return text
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
