package relay

import (
	"slices"

	"jrnl/pkg/journal"
)

// A wayBack takes an outbox through the undoing of a rewrite, of which the manifest then knows nothing.
// An undo waits until all is delivered, so it need only lead from the results' end to the sources'.
type wayBack struct {
	Rewrite string         `json:"rewrite"`
	From    journal.Cursor `json:"from"`
	To      journal.Cursor `json:"to"`
}

func wayBackFrom(r journal.Rewrite) wayBack {
	w := wayBack{Rewrite: r.ID()}
	for i, source := range r.Sources {
		result := r.Results[i]
		if result.Bytes > 0 {
			w.From = journal.Cursor{Start: result.StartSHA256, Offset: result.Bytes}
		}
		end := source.Bytes
		if n := len(result.Edits); n > 0 && result.Edits[n-1].To == end && result.Edits[n-1].Bytes == 0 {
			end = result.Edits[n-1].From // the application may yet cut a torn tail
		}
		if end > 0 {
			w.To = journal.Cursor{Start: source.StartSHA256, Offset: end}
		}
	}
	return w
}

// goBack takes the outbox back through the rewrites that were undone, and reports whether there were any.
func (o *Outbox) goBack(v *journal.View) (hasGone bool) {
	if v.Manifest == nil {
		return false
	}
	for n := len(o.WaysBack) - 1; n >= 0; n-- {
		w := o.WaysBack[n]
		if slices.ContainsFunc(v.Rewrites(), func(r journal.Rewrite) bool { return r.ID() == w.Rewrite }) {
			break
		}
		if o.Cursor.Start == w.From.Start && o.Cursor.Offset == w.From.Offset {
			w.To.After = o.Cursor.After
			o.Cursor = w.To
		}
		o.Cursor.Trail = "" // it knows segments by their rewritten content
		o.Seen = slices.DeleteFunc(o.Seen, func(id string) bool { return id == w.Rewrite })
		o.WaysBack, hasGone = o.WaysBack[:n], true
	}
	return hasGone
}
