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
	Redacted int64            `json:"redacted"` // entries that changed
	Fields   map[string]int64 `json:"fields"`   // how many values each led to

	// Copies are where jrnl holds data that this has not touched.
	Copies []string `json:"copies"`
}

// Redact writes a copy of a journal in which the fields of the matching entries are blank.
func Redact(k *keep.Keeper, j *journal.Journal, to keep.Target, fields []filter.Field, newMatcher func() journal.Matcher) (r *Redaction, err error) {
	r = &Redaction{Fields: map[string]int64{}, Copies: append([]string{}, keep.Copies(j)...)}
	for _, f := range fields {
		if slices.Contains([]string{"seq", "time", "timestampMs", "v", "outcome", "modelType", "actionType", "schema"}, f.Key) {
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
			for _, n := range r.Fields {
				if n > 0 {
					return nil
				}
			}
			return fault.Mismatch.New("no entry that matches has such a field, so there is nothing to redact").
				WithHint("check the spelling: jrnl fingerprint lists the members of each payload")
		},
	})
	return r, err
}

type blanker struct {
	total  *Redaction
	fields []filter.Field
	match  journal.Matcher

	picker   filter.Picker
	lines    [2][]byte
	inner    []byte
	found    []int64
	redacted int64
}

func (r *blanker) Line(b *segment.Block, out *keep.Output) error {
	if b.Line.Damage != nil {
		return nil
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
		return blank(dst, v)
	}
	if doc != nil {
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
	r.total.Redacted, r.redacted = r.total.Redacted+r.redacted, 0
	clear(r.found)
	return nil
}
