package rewrite

import (
	"bytes"
	"fmt"
	"slices"

	"jrnl/internal/fault"
	"jrnl/internal/filter"
	"jrnl/internal/journal"
	"jrnl/internal/jsonpath"
	"jrnl/internal/keep"
	"jrnl/pkg/logentry"
	"jrnl/pkg/segment"
)

// A Redaction says what was blanked. It holds no value.
type Redaction struct {
	*keep.Copy
	Redacted int64            `json:"redacted"`     // entries that changed
	Fields   map[string]int64 `json:"fields"`       // how many values each led to
	Whole    int64            `json:"blankedWhole"` // payloads and results that are not JSON
	searched int64            // those that are

	// Copies are where jrnl holds data that this has not touched.
	Copies []string `json:"copies"`
}

// Redact writes a copy of a journal in which the fields of the matching entries are blank.
// A field that none of them has is likely misspelt, and so an error unless allowMissing is set.
func Redact(k *keep.Keeper, j *journal.Journal, to keep.Target, fields []filter.Field, allowMissing bool, newMatcher func() journal.Matcher) (r *Redaction, err error) {
	r = &Redaction{Fields: map[string]int64{}, Copies: append([]string{}, keep.Copies(j)...)}
	for _, f := range fields {
		if slices.Contains([]string{"seq", "time", "timestampMs", "v", "outcome", "modelType", "actionType", "schema", "entityKey", "idempotencyKey"}, f.Key) {
			return nil, fault.Usage.New("%s cannot be blanked, since replay depends on it", f.Key)
		}
		r.Fields[f.Name] = 0
	}
	r.Copy, err = k.Rewrite(j, to, keep.Edit{
		Operation: "redact", WithActive: true,
		Rules: journal.Sum(fmt.Append(nil, r.Fields)), // not the filters, which may spell out the secret
		NewEditor: func() keep.Editor {
			return &blanker{total: r, fields: fields, match: newMatcher(), found: make([]int64, len(fields))}
		},
		Accept: func() error {
			for _, f := range fields {
				if r.Fields[f.Name] == 0 && !allowMissing && (r.Whole == 0 || r.searched > 0) {
					return fault.Mismatch.New("no entry that matches has %s, so a secret may have been missed", f.Name).
						WithHint("check the spelling with jrnl fingerprint, or add --allow-missing")
				}
			}
			return nil
		},
	})
	return r, err
}

type blanker struct {
	total  *Redaction
	fields []filter.Field
	match  journal.Matcher

	picker                    filter.Picker
	lines                     [2][]byte
	inner                     []byte
	found                     []int64
	redacted, whole, searched int64
}

func (r *blanker) Line(b *segment.Block, out *keep.Output) error {
	if b.Line.Damage != nil {
		return nil //nolint:nilerr // a blank line, which is copied
	}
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

func (r *blanker) Commit(journal.Place) error {
	for i, f := range r.fields {
		r.total.Fields[f.Name] += r.found[i]
	}
	t := r.total
	t.Redacted, t.Whole, t.searched = t.Redacted+r.redacted, t.Whole+r.whole, t.searched+r.searched
	r.redacted, r.whole, r.searched = 0, 0, 0
	clear(r.found)
	return nil
}
