package rewrite

import (
	"bytes"
	"context"
	"fmt"
	"slices"

	"jrnl/internal/copier"
	"jrnl/internal/exit"
	"jrnl/internal/filter"
	"jrnl/internal/jsonpath"
	"jrnl/internal/keep"
	"jrnl/pkg/journal"
	"jrnl/pkg/logentry"
)

// A Redaction says what was blanked. It holds no value.
type Redaction struct {
	*Copy
	Redacted int64            `json:"redacted"`     // entries that changed
	Fields   map[string]int64 `json:"fields"`       // how many values each led to
	Whole    int64            `json:"blankedWhole"` // payloads and results that are not JSON
	searched int64            // those that are

	// Copies are where jrnl holds data that this has not touched.
	Copies []string `json:"copies"`
}

// Redact writes a copy of a journal in which the fields of the matching entries are blank.
// A field that none of them has is likely misspelt, and so an error unless allowMissing is set.
func Redact(
	ctx context.Context, job Job, fields []filter.Field, allowMissing bool, newMatcher func() journal.Matcher,
) (_ *Redaction, err error) {
	total := &Redaction{Fields: map[string]int64{}, Copies: append([]string{}, keep.Copies(job.View)...)}
	for _, f := range fields {
		if slices.Contains(neededByReplay, f.Key) {
			return nil, exit.Usage.New("%s cannot be blanked, since replay depends on it", f.Key)
		}
		total.Fields[f.Name] = 0
	}
	// The rules are not the filters, which may spell out the secret.
	record := journal.Rewrite{Operation: "redact", WithActive: true, RulesSHA256: journal.Sum(fmt.Append(nil, total.Fields))}
	r, err := job.begin(ctx, record, journal.StopAlways)
	if err != nil {
		return nil, err
	}
	defer r.end()
	newBlanker := func() *blanker {
		return &blanker{fields: fields, match: newMatcher(), found: make([]int64, len(fields))}
	}
	for b, err := range editAll(r, newBlanker) {
		if err != nil {
			return nil, err
		}
		b.addTo(total)
	}
	for _, f := range fields {
		if total.Fields[f.Name] == 0 && !allowMissing && (total.Whole == 0 || total.searched > 0) {
			return nil, exit.Mismatch.New("no entry that matches has %s, so a secret may have been missed", f.Name).
				WithHint("check the spelling with jrnl fingerprint, or add --allow-missing")
		}
	}
	total.Copy, err = r.finish()
	return total, err
}

var neededByReplay = []string{
	"seq", "time", "timestampMs", "v", "outcome", "modelType", "actionType", "schema", "entityKey", "idempotencyKey",
}

type blanker struct {
	fields []filter.Field
	match  journal.Matcher

	picker                    filter.Picker
	lines                     [2][]byte
	inner                     []byte
	found                     []int64
	redacted, whole, searched int64
}

func (r *blanker) Line(b *journal.Block, out *copier.Output) error {
	if ok, err := r.match(b); !ok {
		return err
	}
	line := b.Line.Text
	for i := range r.fields {
		// The line is read as plain JSON, since the decoder shows only the last of two equal keys.
		root, f := jsonpath.Root(line), &r.fields[i]
		edited, err := jsonpath.Path{{Key: f.Key}}.Map(append(r.lines[i%2][:0], line[:root.Start]...), root, func(dst []byte, v jsonpath.Value) ([]byte, error) {
			return r.blankField(dst, v, f, &r.found[i])
		})
		if err != nil {
			return err
		}
		line = append(edited, line[root.End():]...)
		r.lines[i%2] = line
	}
	if !bytes.Equal(line, b.Line.Text) {
		r.redacted++
		out.Replace(line)
	}
	return nil
}

func (r *blanker) blankField(dst []byte, v jsonpath.Value, f *filter.Field, found *int64) (_ []byte, err error) {
	blank := func(dst []byte, v jsonpath.Value) ([]byte, error) {
		*found++
		return append(dst, blanks[v.Kind()]...), nil
	}
	if !f.HoldsJSON() {
		return f.Inside.Map(dst, v, blank)
	}
	text, before := logentry.Text(v.Raw[1:len(v.Raw)-1]), *found
	doc := r.picker.Inner(text)
	if doc == nil && len(text) > 0 { // no path can be followed in it
		if r.whole++; len(f.Inside) == 0 {
			*found++
		}
		return append(dst, `""`...), nil
	}
	if doc != nil {
		r.searched++
		r.inner, err = f.Inside.Map(r.inner[:0], jsonpath.Root(doc), blank)
	}
	if *found == before {
		return append(dst, v.Raw...), err
	}
	return logentry.AppendString(dst, r.inner), err
}

var blanks = map[jsonpath.Kind]string{
	jsonpath.Null: "null", jsonpath.Bool: "false", jsonpath.Number: "0", jsonpath.String: `""`, jsonpath.Array: "[]", jsonpath.Object: "{}",
}

// addTo moves the counts of a block to the total.
func (r *blanker) addTo(t *Redaction) {
	for i, f := range r.fields {
		t.Fields[f.Name] += r.found[i]
	}
	t.Redacted, t.Whole, t.searched = t.Redacted+r.redacted, t.Whole+r.whole, t.searched+r.searched
	r.redacted, r.whole, r.searched = 0, 0, 0
	clear(r.found)
}
