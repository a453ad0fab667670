package relay

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"path/filepath"
	"time"

	"jrnl/internal/exit"
	"jrnl/pkg/logentry"
	"jrnl/pkg/segment"
)

// A Retry says how a write that was set aside is sent again. Its method and path stay.
type Retry struct {
	Body     []byte // nil keeps the body
	KeepMine bool   // without the precondition
	NewKey   bool   // for a server that remembers a refusal by its key
	Client   ClientOptions
}

func (o *Outbox) server(opts ClientOptions) (*server, error) {
	stated := opts.User
	opts.User = o.User
	c, err := newClient(o.Target, opts)
	if err != nil {
		return nil, err
	}
	return &server{client: c, routes: o.Routes, now: time.Now}, o.admit(stated, c.Token)
}

// Retry sends a write again. If the server cannot take it now, it waits for the next relay,
// as it always does for a file.
func (o *Outbox) Retry(ctx context.Context, id string, r Retry) (err error) {
	var s *server
	if !IsURL(o.Target) {
		o.delayed = &delay{Connection: Retrying, err: errors.New("only jrnl relay writes to a file")}
	} else if s, err = o.server(r.Client); err != nil {
		return err
	}
	err = o.withItem(id, func(it *Item) error {
		if err := o.amend(it, r); err != nil {
			return err
		}
		return cmp.Or(o.restate(it, pending), o.disk.Touch(filepath.Join(o.dir, retryFile), o.perm))
	})
	if err == nil {
		if err = o.delayed; err == nil {
			err = o.attempt(ctx, s, id, time.Now, func(Event) error { return nil })
		}
	}
	if _, isDelay := errors.AsType[*delay](err); isDelay {
		o.delayed = err
		return exit.Queued.New("%s waits for the next relay: %w", id, err)
	} else if _, isRefusal := errors.AsType[*Refusal](err); isRefusal {
		return exit.Refused.New("%s is set aside again: %w", id, err).
			WithHint("if the server remembers a refusal by its key, add --new-key")
	}
	return err
}

func (o *Outbox) amend(it *Item, r Retry) (err error) {
	switch {
	case o.Routes != nil && it.Path == "":
		return exit.Refused.New("%s cannot be sent: %s", it.ID, it.Message).
			WithHint("append a corrected entry, and discard this one")
	case it.NeedsNewKey && !r.NewKey:
		return exit.Refused.New("%s cannot be sent: %s", it.ID, it.Message).WithHint("add --new-key")
	case r.NewKey && it.Unanswered.ID != "":
		return exit.Refused.New("%s may have arrived, and under a new key it would be applied twice", it.ID).
			WithHint("retry it under its key first")
	case r.KeepMine && it.Reason != "conflict":
		return notAConflict(it.ID)
	case r.KeepMine:
		it.UnlessChangedSince, it.IfMatch = "", ""
	case r.Body != nil:
		it.Body, err = o.newBody(it, r.Body)
	}
	if err != nil || !r.NewKey {
		return err
	}
	if it.Key, it.NeedsNewKey = newID()+newID(), false; o.Routes == nil {
		it.Body, err = withKey(it.Body, it.Key)
	}
	return err
}

func notAConflict(id string) error {
	return exit.Usage.New("%s was not set aside for a conflict", id).WithHint("jrnl outbox retry or discard settles it")
}

// newBody returns a route's body as it is. Without routes the body is an entry:
// a whole new one keeps the key, and any other JSON becomes the payload.
func (o *Outbox) newBody(it *Item, body []byte) ([]byte, error) {
	var line bytes.Buffer
	if err := json.Compact(&line, segment.TrimLine(body)); err != nil {
		return nil, exit.Usage.New("the body is not JSON")
	}
	if o.Routes != nil {
		return line.Bytes(), nil
	}
	var d logentry.Decoder
	var e logentry.Entry
	if d.Decode(line.Bytes(), &e) == nil {
		return withKey(line.Bytes(), it.Key)
	}
	if err := d.Decode(it.Body, &e); err != nil {
		return nil, err
	}
	return e.AppendChanged(nil, it.Body, logentry.Change{Field: logentry.Payload, Value: logentry.AppendString(nil, line.Bytes())}), nil
}

// Discard gives up a write that was set aside. Its entry stays in the journal.
func (o *Outbox) Discard(id string) error {
	return o.withItem(id, func(it *Item) error { return o.drop(it) })
}

// TakeTheirs gives up a write that met a conflict, and returns the server's record,
// or nil if it has none. Without an answer, the write stays.
func (o *Outbox) TakeTheirs(ctx context.Context, id string, opts ClientOptions) (record []byte, err error) {
	s, err := o.server(opts)
	if err != nil {
		return nil, err
	}
	err = o.withItem(id, func(it *Item) error {
		if it.Reason != "conflict" {
			return notAConflict(id)
		}
		if it.Path != "" {
			a, err := s.ask(ctx, http.MethodGet, s.urlOf(it.Path), http.Header{"Accept": {"application/json"}}, nil)
			if err != nil || a.status/100 != 2 && a.status != http.StatusNotFound && a.status != http.StatusGone {
				return s.readError(a, err)
			} else if a.isPage() && a.status/100 == 2 {
				return s.pageError()
			} else if a.status/100 == 2 {
				record = a.body
			}
		}
		return o.drop(it)
	})
	return record, err
}
