package relay

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"
)

// An Item is a write that waits, or was set aside.
type Item struct {
	Format int `json:"format,omitempty"`
	Write
	Status string `json:"status"`
	Refusal
	At         time.Time  `json:"at,omitzero"`
	Unanswered unanswered `json:"unanswered,omitzero"`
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
	if errors.Is(err, fs.ErrNotExist) { // it is only planned
		return nil, nil
	}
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

// takeRetryNote reports whether an item has come to wait since it was last called.
func (o *Outbox) takeRetryNote() bool { return os.Remove(filepath.Join(o.dir, retryFile)) == nil }

func (o *Outbox) drop(it *Item) error {
	if ordinal, _ := strconv.ParseInt(it.ID[strings.IndexByte(it.ID, '-')+1:], 10, 64); ordinal > o.Ordinal {
		if err := o.disk.Touch(o.itemPath(it.ID, dropped), o.perm); err != nil {
			return err
		}
	}
	return o.disk.Remove(o.itemPath(it.ID, it.Status))
}

// attempt sends a pending item once.
func (o *Outbox) attempt(ctx context.Context, s sink, id string, now func() time.Time, event func(Event) error) error {
	err := o.withItem(id, func(it *Item) error {
		if it.Status != pending {
			return nil
		}
		repeats, err := it.Unanswered.send(ctx, s, []Write{it.Write}, now, func() error { return o.store(it) })
		if refusal, isRefusal := errors.AsType[*Refusal](err); isRefusal {
			it.Refusal = *refusal
			again := Event{Event: "failed", ID: it.ID, Key: it.Key, Refusal: *refusal}
			return cmp.Or(o.restate(it, failed), event(again), err)
		} else if err != nil {
			return err
		}
		return cmp.Or(o.drop(it), announce(event, []Write{it.Write}, repeats))
	})
	if errors.Is(err, fs.ErrNotExist) {
		return nil // someone else has settled it
	}
	return err
}
