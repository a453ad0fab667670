// Package evolve applies catalogs and migration sets to whole journals: which
// stamps they hold, and how those differ from a build's.
package evolve

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"jrnl/internal/infer"
	"jrnl/pkg/fingerprint"
	"jrnl/pkg/journal"
	"jrnl/pkg/logentry"
	"jrnl/pkg/migrate"
)

// A Schema is all entries of one model, action and stamp.
type Schema struct {
	fingerprint.Name
	Fingerprint      string             `json:"fingerprint"`
	Entries          int64              `json:"entries"`
	Failed           int64              `json:"failed"`
	FirstTimestampMs int64              `json:"firstTimestampMs"`
	LastTimestampMs  int64              `json:"lastTimestampMs"`
	Shape            *fingerprint.Shape `json:"shape"`
	Confirmed        bool               `json:"confirmed"` // Shape has this fingerprint; otherwise it is a guess
	Status           migrate.Status     `json:"status,omitempty"`

	tally    journal.Tally
	last     [2]int64             // the block and line of its last entry
	payloads [2]infer.Observation // by outcome
}

type schemaKey struct {
	fingerprint.Name
	stamp string
}

// sampled is how many payloads of a schema each worker looks at in the first pass.
const sampled = 300

// Inventory lists the schemas of a history, with their shapes. A sample of the
// payloads confirms most shapes. Only for the others is the history read again.
func Inventory(ctx context.Context, p journal.Plan, rules Rules) ([]*Schema, error) {
	once := p.HasStream()
	all, err := survey(ctx, p, func(_ schemaKey, seen int) bool { return once || seen < sampled })
	if err != nil {
		return nil, err
	}
	gate, again := rules.Gate(), false
	for _, s := range all {
		if rules.Catalog != nil {
			s.Status = gate.RouteOf(s.Name, s.Fingerprint).Status
		}
		if s.Shape = gate.Shape(s.Fingerprint); s.Shape != nil {
			s.Confirmed = true
		} else {
			s.recover(s, infer.Quick)
		}
		again = again || !s.Confirmed && s.Entries > sampled && !once
	}
	whole := all
	if again {
		p.Report = nil // they have been reported
		if whole, err = survey(ctx, p, func(key schemaKey, _ int) bool { return all[key] != nil && !all[key].Confirmed }); err != nil {
			return nil, err
		}
	}
	for key, s := range all {
		if !s.Confirmed {
			s.recover(cmp.Or(whole[key], s), infer.Thorough)
		}
	}
	return slices.SortedFunc(maps.Values(all), func(a, b *Schema) int {
		return cmp.Or(a.Compare(b.Name), slices.Compare(a.last[:], b.last[:]))
	}), nil
}

// recover goes by the payloads that succeeded, and takes in the others only if that fails.
func (s *Schema) recover(from *Schema, effort infer.Effort) {
	succeeded, failed := &from.payloads[logentry.Succeeded], &from.payloads[logentry.Failed]
	if s.Shape, s.Confirmed = infer.Recover(succeeded, s.Fingerprint, effort); !s.Confirmed && failed.Seen() > 0 {
		var both infer.Observation
		both.Merge(succeeded)
		both.Merge(failed)
		if shape, confirmed := infer.Recover(&both, s.Fingerprint, infer.Quick); confirmed || s.Shape == nil {
			s.Shape, s.Confirmed = shape, confirmed
		}
	}
}

func survey(ctx context.Context, p journal.Plan, observes func(schemaKey, int) bool) (map[schemaKey]*Schema, error) {
	var surveyors []*surveyor
	newWorker := func() func(*journal.Block) *surveyor {
		w := &surveyor{observes: observes, schemas: map[*migrate.Route]*Schema{}}
		surveyors = append(surveyors, w)
		return w.survey
	}
	var blocks int64
	for w, err := range journal.Scan(ctx, p, newWorker) {
		if err != nil {
			return nil, err
		}
		blocks++
		for _, s := range w.touched {
			s.last[0] = blocks
		}
	}
	all := map[schemaKey]*Schema{}
	for _, w := range surveyors {
		for _, part := range w.schemas {
			key := schemaKey{part.Name, part.Fingerprint}
			s := cmp.Or(all[key], &Schema{Name: part.Name, Fingerprint: part.Fingerprint})
			s.tally.Merge(part.tally)
			s.Entries, s.Failed, s.FirstTimestampMs, s.LastTimestampMs = s.tally.Entries, s.Failed+part.Failed, s.tally.MinTimestampMs, s.tally.MaxTimestampMs
			if all[key] = s; slices.Compare(part.last[:], s.last[:]) > 0 {
				s.last = part.last
			}
			for outcome := range s.payloads {
				s.payloads[outcome].Merge(&part.payloads[outcome])
			}
		}
	}
	return all, nil
}

type surveyor struct {
	observes func(schemaKey, int) bool

	gate    migrate.Gate // without rules, it just tells schemas apart
	schemas map[*migrate.Route]*Schema
	touched []*Schema
	payload []byte
}

func (w *surveyor) survey(b *journal.Block) *surveyor {
	for w.touched = w.touched[:0]; b.Next(); {
		w.add(b)
	}
	return w
}

func (w *surveyor) add(b *journal.Block) {
	l := &b.Line
	route := w.gate.Route(&l.Entry)
	s := w.schemas[route]
	if s == nil {
		s = &Schema{Name: route.Name, Fingerprint: route.Stamp}
		w.schemas[route] = s
	}
	if s.last[0] >= 0 {
		w.touched = append(w.touched, s)
	}
	s.tally.Add(&l.Entry)
	s.Failed, s.last = s.Failed+int64(l.Outcome), [2]int64{-1, l.Index}
	if o := &s.payloads[l.Outcome]; w.observes(schemaKey{s.Name, s.Fingerprint}, o.Seen()) && b.Decoder.PayloadIsJSON() {
		w.payload = l.Payload.AppendValue(w.payload[:0])
		o.Add(w.payload)
	}
}

// Newest returns each action's last schema that has a stamp or, if it has none, its unstamped one.
func Newest(schemas []*Schema) (newest []*Schema) {
	for _, s := range schemas {
		if n := len(newest); n == 0 || newest[n-1].Name != s.Name {
			newest = append(newest, s)
		} else if s.Fingerprint != "" {
			newest[n-1] = s
		}
	}
	return newest
}
