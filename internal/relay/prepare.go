package relay

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"net/http"
	"strconv"

	"jrnl/internal/config"
	"jrnl/internal/exit"
	"jrnl/internal/filter"
	"jrnl/pkg/journal"
	"jrnl/pkg/logentry"
)

// A draft is a write that still lacks its ordinal, which is known only in its turn.
type draft struct {
	Write
	nth     int64 // among the block's entries, from 1
	index   int64 // of its line in the block
	end     int   // of its line in the block
	lineSum [8]byte
	keyAt   int   // where in Body the key goes, or 0
	err     error // why no request can be made of it
}

// A preparer turns the entries that an outbox delivers into writes.
type preparer struct {
	outbox *Outbox
	match  journal.Matcher
	picker filter.Picker

	unrouted map[[2]string]bool

	// Of the block:
	block   *journal.Block
	entries int64
	drafts  []draft
	bodies  []byte
}

func (o *Outbox) preparers() (func() func(*journal.Block) *preparer, error) {
	f, err := o.Filters.Compile(o.Created)
	return func() func(*journal.Block) *preparer {
		return (&preparer{outbox: o, match: f.NewMatcher(), unrouted: map[[2]string]bool{}}).prepareBlock
	}, err
}

// keySize is the length of a key that is made here: the outbox's id, an ordinal, and a hash of the line.
const (
	ordinalDigits = 12
	keySize       = 16 + 1 + ordinalDigits + 1 + 16
)

// blankKey is a JSON string that holds room for a key. No line has its NULs.
var blankKey = []byte(`"` + string(make([]byte, keySize)) + `"`)

// prepareBlock counts only the entries that the cursor will pass, so that ordinals stay true after an error.
func (p *preparer) prepareBlock(b *journal.Block) *preparer {
	p.block, p.entries, p.drafts = b, 0, p.drafts[:0]
	// The bodies may wait for a batch to fill, so they are not reused.
	p.bodies = make([]byte, 0, len(p.bodies)+len(p.bodies)/16)
	for b.Next() {
		err := p.prepare(b)
		if err == nil {
			p.entries++
		}
		b.Fail(err)
	}
	return p
}

func (p *preparer) prepare(b *journal.Block) error {
	l := &b.Line
	if ok, err := p.match(b); !ok {
		return err
	}
	d, from := draft{Write: Write{Method: http.MethodPost}, nth: p.entries + 1, index: l.Index, end: l.End()}, len(p.bodies)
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
		sum := sha256.Sum256(l.Text)
		d.lineSum = [8]byte(sum[:])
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

// number gives a draft its id and its key.
func (o *Outbox) number(d *draft, ordinal int64) {
	var buf [keySize]byte
	digits := strconv.AppendInt(buf[:0], ordinal, 10)
	if d.ID = o.ID[:4] + "-" + string(digits); d.Key != "" {
		return
	}
	key := append(append(append(make([]byte, 0, keySize), o.ID...), "-000000000000"[:1+ordinalDigits-len(digits)]...), digits...)
	if d.Key = string(hex.AppendEncode(append(key, '-'), d.lineSum[:])); d.keyAt > 0 {
		copy(d.Body[d.keyAt:], d.Key)
	}
}
