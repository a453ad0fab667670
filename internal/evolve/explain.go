package evolve

import (
	"bytes"
	"context"
	"errors"
	"strings"

	"jrnl/internal/exit"
	"jrnl/internal/infer"
	"jrnl/pkg/fingerprint"
	"jrnl/pkg/journal"
	"jrnl/pkg/logentry"
	"jrnl/pkg/migrate"
)

// A Blocked error is an entry that does not pass the gate.
type Blocked struct {
	Err      error
	Payloads [][]byte // of the entries concerned
}

func (b *Blocked) Error() string { return b.Err.Error() }
func (b *Blocked) Unwrap() error { return b.Err }

// Explain gives an error from the gate its kind and its next step, and names the
// members behind a mismatch.
func (f *ShapeFinder) Explain(ctx context.Context, err error) error {
	blocked, ok := errors.AsType[*Blocked](err)
	if _, isFileFault := errors.AsType[*migrate.FileError](err); !ok || isFileFault {
		return err
	}
	// The text around it has been put together already, so put the fuller one in its place.
	where, _ := strings.CutSuffix(err.Error(), blocked.Error())
	return exit.Mismatch.New("%s%w", where, f.Name(ctx, blocked.Err, blocked.Payloads...)).WithHint("%s", Hint(blocked.Err))
}

// Hint returns the next step for an error from the gate.
func Hint(err error) string {
	if _, ok := errors.AsType[*migrate.MismatchError](err); ok {
		return "jrnl fingerprint diff JOURNAL CATALOG --scaffold drafts the migration; pass it with --migrations"
	}
	if _, ok := errors.AsType[*migrate.UnknownActionError](err); ok {
		return "add the action to the catalog, or rename it with toAction in a migration"
	}
	if _, ok := errors.AsType[*migrate.StepError](err); ok {
		return "look at the entry, and make the migration cover it"
	}
	if err != nil {
		return "correct the migration, or give such entries a stamp with from: unstamped"
	}
	return "a migration with from: unstamped gives such entries a stamp"
}

// Block returns err as the reason that e does not pass.
func Block(err error, e *logentry.Entry) error {
	return &Blocked{err, [][]byte{bytes.Clone(e.Payload.Value())}}
}

// A ShapeFinder fills in the shapes that a mismatch lacks, so that it can name the members that differ.
type ShapeFinder struct {
	Journals journal.Selection

	shapes map[string]*fingerprint.Shape
}

// Name returns the mismatch in err with its shapes, or else err. The payloads of
// the entries concerned may spare reading the history again.
func (f *ShapeFinder) Name(ctx context.Context, err error, payloads ...[]byte) error {
	mismatch, ok := errors.AsType[*migrate.MismatchError](err)
	if !ok {
		return err
	}
	named := *mismatch
	for _, v := range []*migrate.Version{&named.Have, &named.Want} {
		if v.Shape == nil {
			v.Shape = f.shape(ctx, v.Stamp, payloads)
		}
	}
	return &named
}

func (f *ShapeFinder) shape(ctx context.Context, stamp string, payloads [][]byte) *fingerprint.Shape {
	for _, payload := range payloads {
		if f.shapes[stamp] == nil && new(logentry.Decoder).IsJSON(payload) {
			var o infer.Observation
			o.Add(payload)
			if shape, confirmed := infer.Recover(&o, stamp, infer.Quick); confirmed {
				return shape
			}
		}
	}
	if f.shapes == nil && !f.Journals.HasStream() {
		f.shapes = map[string]*fingerprint.Shape{}
		all := f.Journals.Plan(journal.Query{})
		all.ReadOptions = journal.ReadOptions{Options: all.Options, OnDamage: journal.Skip}
		schemas, _ := Inventory(ctx, all, Rules{}) // the mismatch stands without names
		for _, s := range schemas {
			if s.Confirmed {
				f.shapes[s.Fingerprint] = s.Shape
			}
		}
	}
	return f.shapes[stamp]
}
