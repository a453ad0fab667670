package rewrite

import (
	"context"
	"encoding/binary"
	"os"

	"jrnl/internal/copier"
	"jrnl/internal/keyset"
	"jrnl/pkg/journal"
	"jrnl/pkg/logentry"
)

// A rescue brings back the entries that a process has written to a journal.Stray.
type rescue struct {
	strays []journal.Stray
	has    keyset.Set // the entries of the journal
	added  int64      // bytes
}

// newRescue returns nil if there is no such file.
func newRescue(strays []journal.Stray) *rescue {
	if len(strays) > 0 {
		return &rescue{strays: strays}
	}
	return nil
}

// identity knows an entry again after the edit that replaced its file.
func identity(e *logentry.Entry) keyset.Hash {
	var key [16]byte
	binary.BigEndian.PutUint64(key[:], e.Seq)
	binary.BigEndian.PutUint64(key[8:], uint64(e.TimestampMs))
	if e.Seq == 0 || e.TimestampMs == 0 {
		return keyset.Of(e.Append(nil))
	}
	return keyset.Of(key[:])
}

func (r *rescue) saw(entries []keyset.Hash) {
	for _, h := range entries {
		r.has.Add(h)
	}
}

// addTo appends each stray's entries from after the last one that the journal
// has. Any that it lacks before that one were taken out on purpose.
func (r *rescue) addTo(ctx context.Context, c *copier.Copy) (rescued int64, _ error) {
	for _, stray := range r.strays {
		var from int64
		err := eachEntry(ctx, stray.File, c.Read, func(l *journal.Line) error {
			if r.has.Has(identity(&l.Entry)) {
				from = l.Position.Offset + 1
			}
			return nil
		})
		if err != nil {
			return rescued, err
		}
		var lines []byte
		var tally journal.Tally
		flush := func() error {
			defer func() { lines, tally = lines[:0], journal.Tally{} }()
			rescued, r.added = rescued+tally.Entries, r.added+int64(len(lines))
			return c.Add(lines, tally)
		}
		err = eachEntry(ctx, stray.File, c.Read, func(l *journal.Line) error {
			if l.Position.Offset >= from {
				lines = append(append(lines, l.Text...), '\n')
				tally.Add(&l.Entry)
				r.has.Add(identity(&l.Entry)) // a file may be open twice
			}
			if len(lines) < 1<<20 {
				return nil
			}
			return flush()
		})
		if err == nil {
			err = flush()
		}
		if err != nil {
			return rescued, err
		}
	}
	return rescued, nil
}

func eachEntry(ctx context.Context, path string, read journal.ReadOptions, visit func(*journal.Line) error) error {
	f, err := os.Open(path)
	if err != nil {
		return err
	}
	defer f.Close() //nolint:errcheck // only read
	read = journal.ReadOptions{Options: read.Options, OnDamage: journal.Skip, Report: read.Report}
	for l, err := range journal.Stream(path, f, read).Entries(ctx, journal.Query{}) {
		if err == nil {
			err = visit(l)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
