package relay

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"jrnl/internal/fault"
	"jrnl/pkg/logentry"
	"jrnl/pkg/segment"
)

// An Item is a write that waits, or was set aside.
type Item struct {
	Format int `json:"format,omitempty"`
	Write
	Status string `json:"status"`
	Refusal
	At time.Time `json:"at,omitzero"`
}

// An item's status is the ending of its file's name, so that an idle relay sees it without reading any.
const (
	failed  = "failed"
	pending = "pending"
	dropped = "dropped" // an empty file, for a write in a batch that the cursor has yet to pass
)

func (o *Outbox) itemPath(id, status string) string { return filepath.Join(o.dir, id+"."+status) }

func (o *Outbox) store(it *Item) error {
	it.Format = Format
	return o.writeJSON(it.ID+"."+it.Status, it)
}

// itemIDs returns the ids of the stored items by status, oldest first.
func (o *Outbox) itemIDs() (map[string][]string, error) {
	entries, err := os.ReadDir(o.dir)
	slices.SortStableFunc(entries, func(a, b os.DirEntry) int { return strings.IndexByte(a.Name(), '.') - strings.IndexByte(b.Name(), '.') })
	ids := map[string][]string{}
	for _, entry := range entries {
		if id, status, _ := strings.Cut(entry.Name(), "."); status == failed || status == pending || status == dropped {
			ids[status] = append(ids[status], id)
		}
	}
	return ids, err
}

func (o *Outbox) item(id, status string) (*Item, error) {
	it := new(Item)
	err := readJSON(o.itemPath(id, status), it)
	it.Status = status
	return it, err
}

// SetAside returns the ids of the writes that were set aside, retried or not.
func (o *Outbox) SetAside() ([]string, error) {
	ids, err := o.itemIDs()
	return slices.Concat(ids[pending], ids[failed]), err
}

// withItem calls change under the lock on items, which a running relay takes too.
func (o *Outbox) withItem(id string, change func(*Item) error) error {
	unlock, err := o.lock("items", time.Minute)
	if err != nil {
		return err
	}
	defer unlock()
	it, err := o.item(id, pending)
	if errors.Is(err, fs.ErrNotExist) {
		it, err = o.item(id, failed)
	}
	if err != nil {
		return err
	}
	return change(it)
}

// restate stores an item, and then gives it a status in one step.
func (o *Outbox) restate(it *Item, status string) error {
	if err := o.store(it); err != nil || it.Status == status {
		return err
	}
	return o.disk.RenameOver(o.itemPath(it.ID, it.Status), o.itemPath(it.ID, status))
}

func (o *Outbox) drop(it *Item) error {
	if ordinal, _ := strconv.ParseInt(it.ID[strings.IndexByte(it.ID, '-')+1:], 10, 64); ordinal > o.Ordinal {
		if err := o.disk.Touch(o.itemPath(it.ID, dropped), o.perm); err != nil {
			return err
		}
	}
	return o.disk.Remove(o.itemPath(it.ID, it.Status))
}

// attempt sends a pending item once.
func (o *Outbox) attempt(ctx context.Context, s sink, id string, event func(Event) error) error {
	err := o.withItem(id, func(it *Item) error {
		if it.Status != pending {
			return nil
		}
		err := s.send(ctx, []Write{it.Write})
		if refusal, isRefusal := errors.AsType[*Refusal](err); isRefusal {
			it.Refusal = *refusal
			return cmp.Or(o.restate(it, failed), event(Event{"failed", it.ID, it.Key, *refusal}), err)
		} else if err != nil {
			return err
		}
		return cmp.Or(o.drop(it), event(Event{Event: "sent", ID: it.ID, Key: it.Key}))
	})
	if errors.Is(err, fs.ErrNotExist) {
		return nil // someone else has settled it
	}
	return err
}

// A Retry says how a write that was set aside is sent again. Its key, method and path stay.
type Retry struct {
	Body     []byte // nil keeps the body
	KeepMine bool   // without the precondition
	Client   ClientOptions
}

func (o *Outbox) server(opts ClientOptions) (*server, error) {
	opts.User = o.User
	c, err := newClient(o.Target, opts)
	return &server{client: c, now: time.Now}, err
}

// Retry sends a write again. If the server cannot take it now, it waits for the next relay.
func (o *Outbox) Retry(ctx context.Context, id string, r Retry) error {
	s, err := o.server(r.Client)
	if err != nil {
		return err
	}
	err = o.withItem(id, func(it *Item) (err error) {
		switch {
		case o.Routes != nil && it.Path == "":
			return fault.Refused.New("%s cannot be sent: %s", id, it.Message).WithHint("append a corrected entry, and discard this one")
		case r.KeepMine && it.Reason != "conflict":
			return notAConflict(id)
		case r.KeepMine:
			it.UnlessChangedSince = ""
		case r.Body != nil:
			if it.Body, err = o.newBody(it, r.Body); err != nil {
				return err
			}
		}
		return o.restate(it, pending)
	})
	if err == nil {
		if err = o.delayed; err == nil {
			err = o.attempt(ctx, s, id, func(Event) error { return nil })
		}
	}
	if _, isDelay := errors.AsType[*delay](err); isDelay {
		o.delayed = err
		return fault.Queued.New("%s waits for the next relay: %w", id, err)
	} else if _, isRefusal := errors.AsType[*Refusal](err); isRefusal {
		return fault.Refused.New("%s is set aside again: %w", id, err)
	}
	return err
}

func notAConflict(id string) error {
	return fault.Usage.New("%s was not set aside for a conflict", id).WithHint("jrnl outbox retry or discard settles it")
}

// newBody returns a route's body as it is. Without routes the body is an entry:
// a whole new one keeps the key, and any other JSON becomes the payload.
func (o *Outbox) newBody(it *Item, body []byte) ([]byte, error) {
	var line bytes.Buffer
	if err := json.Compact(&line, segment.TrimLine(body)); err != nil {
		return nil, fault.Usage.New("the body is not JSON")
	}
	if o.Routes != nil {
		return line.Bytes(), nil
	}
	var d logentry.Decoder
	var e logentry.Entry
	if d.Decode(line.Bytes(), &e) == nil {
		return e.AppendChanged(nil, line.Bytes(), logentry.Change{Field: logentry.IdempotencyKey, Value: logentry.AppendString(nil, []byte(it.Key))}), nil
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
			} else if a.status/100 == 2 {
				record = a.body
			}
		}
		return o.drop(it)
	})
	return record, err
}
