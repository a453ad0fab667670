package index

import (
	"encoding/binary"

	"jrnl/pkg/logentry"
)

// Rows are a table, as each part has it. So a name may come more than once.
type Rows struct {
	table Table
	parts [][]byte
}

// Rows reads a table.
func (x *Index) Rows(which Table) (Rows, error) {
	rows := Rows{table: which}
	err := x.eachSection(func(p *part) section { return p.Tables[which] }, func(data []byte) bool {
		rows.parts, x.buf = append(rows.parts, data), nil
		return true
	})
	return rows, err
}

// Each gives every name with its count. Among entities, a count of 0 says which model has that
// number from then on. Rows that make no sense, which only a forgery has, end their part.
func (r Rows) Each(visit func(model int32, name []byte, count int64)) {
	// Names are put together a run at a time: looking one up just after writing it stalls the processor.
	const run = 128
	names, rows := make([]byte, 0, 32*run), make([]decodedRow, 0, run)
	for _, data := range r.parts {
		d := rowDecoder{data: data, hasModels: r.table == Entities}
		for len(d.data) > 0 {
			for names, rows = names[:0], rows[:0]; len(rows) < run && d.next(); {
				names = append(names, d.name...)
				rows = append(rows, decodedRow{d.model, d.count, len(names)})
			}
			from := 0
			for _, row := range rows {
				visit(int32(row.model), names[from:row.end], int64(row.count))
				from = row.end
			}
		}
	}
}

type decodedRow struct {
	model, count uint64
	end          int // of its name
}

type rowDecoder struct {
	data      []byte
	hasModels bool
	models    uint64

	name         []byte
	model, count uint64
}

func (d *rowDecoder) next() bool {
	data := d.data
	d.data = nil
	count, n := binary.Uvarint(data)
	model, m := binary.Uvarint(data[max(n, 0):])
	if n <= 0 || m <= 0 || n+m == len(data) || int(data[n+m]) > len(d.name) {
		return false
	}
	own, rest, ok := cutText(data[n+m+1:])
	if count == 0 {
		model, d.models = d.models, d.models+1
	}
	if !ok || d.hasModels && model >= d.models {
		return false
	}
	d.name, d.data, d.model, d.count = append(d.name[:data[n+m]], own...), rest, model, count
	return true
}

// A Kind is what many entries have in common.
type Kind struct {
	Model, Action, Stamp, Error []byte
	Outcome                     logentry.Outcome
}

// Kinds is Each for the table of that name.
func (r Rows) Kinds(visit func(k *Kind, count int64)) {
	var k Kind
	r.Each(func(_ int32, row []byte, count int64) {
		var outcome []byte
		for _, field := range [...]*[]byte{&k.Model, &k.Action, &k.Stamp, &outcome, &k.Error} {
			*field, row, _ = cutText(row)
		}
		if k.Outcome = logentry.Succeeded; len(outcome) == 1 && outcome[0] == byte(logentry.Failed) {
			k.Outcome = logentry.Failed
		}
		visit(&k, count)
	})
}

// Seconds counts the entries that have a time. Each call is for a run of them that lie in one
// stretch of that many seconds, counted from 1970, and gives the second of the first.
func (x *Index) Seconds(stretch int64, visit func(second, entries, failed int64)) error {
	stretch = max(stretch, 1)
	return x.eachSection(func(p *part) section { return p.Times }, func(data []byte) bool {
		var second, first, from, entries, failures int64
		for len(data) > 0 {
			step, n := int64(data[0]>>1)^-int64(data[0]&1), 1
			if data[0] >= 0x80 {
				if step, n = binary.Varint(data); n <= 0 {
					return false
				}
			}
			if data = data[n:]; step&untimed != 0 {
				continue
			}
			if second += step >> flagBits; entries == 0 || uint64(second-from) >= uint64(stretch) {
				if entries > 0 {
					visit(first, entries, failures)
				}
				first, from, entries, failures = second, second-(second%stretch+stretch)%stretch, 0, 0
			}
			entries, failures = entries+1, failures+step&failed
		}
		if entries > 0 {
			visit(first, entries, failures)
		}
		return true
	})
}
