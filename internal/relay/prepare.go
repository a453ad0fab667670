package relay

import (
	"bytes"
	"errors"
	"net/http"

	"jrnl/internal/config"
	"jrnl/internal/exit"
	"jrnl/internal/filter"
	"jrnl/internal/keyset"
	"jrnl/pkg/journal"
	"jrnl/pkg/logentry"
)

// A draft is a write that still lacks its position, which is known only in its turn.
type draft struct {
	Write
	tally    journal.Tally // of the block, up to and with its entry
	index    int64         // of its line in the block
	end      int           // of its line in the block
	sum      [8]byte       // for the key, if the entry has none
	identity keyset.Digest // if it has one
	keyAt    int           // where in Body the key goes, or 0
	err      error         // why no request can be made of it
}

func (d *draft) refusal() *Refusal {
	return &Refusal{Reason: "refused", Message: d.err.Error(), NeedsNewKey: errors.Is(d.err, errKeyTaken)}
}

// A preparer turns the entries that an outbox delivers into writes.
type preparer struct {
	outbox *Outbox
	match  journal.Matcher
	picker filter.Picker

	unrouted map[[2]string]bool

	// Of the block:
	block  *journal.Block
	tally  journal.Tally
	drafts []draft
	bodies []byte
	gaps   []skip
}

func (o *Outbox) preparers() (func() func(*journal.Block) *preparer, error) {
	f, err := o.Filters.CompileStored(o.Created)
	return func() func(*journal.Block) *preparer {
		return (&preparer{outbox: o, match: f.NewMatcher(), unrouted: map[[2]string]bool{}}).prepareBlock
	}, err
}

// prepareBlock counts only the entries that the cursor will pass, so that positions stay true after an error.
func (p *preparer) prepareBlock(b *journal.Block) *preparer {
	p.block, p.tally, p.drafts = b, journal.Tally{}, p.drafts[:0]
	// The bodies may wait for a batch to fill, so they are not reused.
	p.bodies = make([]byte, 0, len(p.bodies)+len(p.bodies)/16)
	p.gaps = p.gaps[:0]
	end := 0
	for b.Next() {
		if b.Line.Start > end {
			p.noteGap(end, b.Line.Start)
		}
		end = b.Line.End()
		if err := p.prepare(b); err != nil {
			b.Fail(err)
			return p
		}
		p.tally.Add(&b.Line.Entry)
	}
	// Any read goes on past the torn tail of a sealed segment.
	isTornTail := b.Range.Sealed && bytes.IndexByte(b.Data[end:], '\n') < 0
	if isTornTail || p.outbox.skipsDamage {
		p.noteGap(end, len(b.Data))
	}
	return p
}

func (p *preparer) prepare(b *journal.Block) error {
	l := &b.Line
	if ok, err := p.match(b); !ok {
		return err
	}
	d, from := draft{Write: Write{Method: http.MethodPost}, tally: p.tally, index: l.Index, end: l.End()}, len(p.bodies)
	d.tally.Add(&l.Entry)
	switch route := routeOf(p.outbox.Routes, &l.Entry); {
	case route != nil && l.Outcome == logentry.Succeeded:
		d.Write, d.err = route.request(&p.picker, &l.Entry)
		p.bodies = l.Payload.AppendValue(p.bodies)
	case p.outbox.Routes != nil:
		return p.checkSpelling(&l.Entry)
	case len(l.IdempotencyKey) > 0:
		p.bodies = append(p.bodies, l.Text...)
	default:
		p.bodies = l.AppendChanged(p.bodies, l.Text, logentry.Change{Field: logentry.IdempotencyKey, Value: blankKey})
		d.keyAt = bytes.IndexByte(p.bodies[from:], 0)
	}
	if d.Body, d.Key = p.bodies[from:], l.IdempotencyKey.String(); d.Key == "" {
		d.sum = p.outbox.sumOf(&l.Entry, l.Text)
	} else {
		d.identity = keyset.Identity(&l.Entry)
	}
	p.drafts = append(p.drafts, d)
	return nil
}

// checkSpelling refuses to pass over an entry that a route was all but certainly meant for.
func (p *preparer) checkSpelling(e *logentry.Entry) error {
	name := [2]string{e.ModelType.String(), e.ActionType.String()}
	if e.Outcome == logentry.Failed || p.unrouted[name] {
		return nil
	}
	for _, r := range p.outbox.Routes {
		if config.Alike(r.Action, name[1]) && (r.Model == "" || config.Alike(r.Model, name[0])) {
			return exit.Config.New("the route is for %q, and the journal spells it %q", r.Action, name[1]).
				WithHint("correct the routes file, and end this outbox with jrnl outbox close --discard")
		}
	}
	p.unrouted[name] = true
	return nil
}
